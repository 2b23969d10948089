package operations

import (
	"context"

	"github.com/zapflow/zapflow/flows/redact"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

type globalChange struct {
	Named
	Body sdk.Object `doc:"Keys to write. null deletes a key, and the others stay."`
}

var globalOperations = []*Operation{
	Declare(Spec{ID: "get-global", Route: "GET /v1/instances/{name}/global", Needs: CanRead, Summary: "Get the instance's state, which expressions read as global."},
		func(ctx context.Context, c Caller, in *Named) (sdk.Object, error) {
			return changeGlobal(ctx, c, &globalChange{Named: *in})
		}),
	Declare(Spec{
		ID: "change-global", Tool: true, Route: "PATCH /v1/instances/{name}/global", Needs: CanSend, Example: `{"open": false}`,
		Summary: "Write keys of the instance's state. null deletes a key, and the others stay.",
	}, changeGlobal),
}

func changeGlobal(_ context.Context, c Caller, in *globalChange) (sdk.Object, error) {
	open, err := c.Instance(in.Name)
	if err != nil {
		return nil, err
	}
	return within(open, func(tx *store.Tx) (sdk.Object, error) {
		state := open.parts.Engine.State
		if len(in.Body) > 0 {
			if err := state.SetGlobal(tx, in.Body); err != nil {
				return nil, Invalid("body", err.Error())
			}
		}
		if !c.Can(CanRead) {
			return sdk.Object{}, nil
		}
		return showState(c, open, state.Global()), nil
	})
}

// showState hides the secrets that flows have put into state. The admin, who has the file, is kept only from the instance's own.
func showState(c Caller, in *Instance, state sdk.Object) sdk.Object {
	if c.App() == "" {
		return redact.Object(state, in.parts.Config().HideOwn, false)
	}
	return redact.Object(state, in.parts.Config().HideCredentials, true)
}
