// Package operations declares each thing that can be asked of an instance, once: its name, its permission, its types and
// its handler. The doors derive the rest from that: the route and its part of /openapi.json, and for one that flows can
// use, the step with its plugin grant, its TypeScript type and its entry in the reference.
package operations

import (
	"cmp"
	"context"
	"mime"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/zapflow/zapflow/sdk"
)

// All lists the operations.
func All() []*Operation {
	return slices.Concat(
		connectionOperations, passkeyOperations, messageOperations, chatOperations, directoryOperations,
		conversationOperations, inboxOperations, []*Operation{searchOperation}, peopleOperations,
		raiseOperations, eventOperations, runOperations, deliveryOperations, campaignOperations,
		usageOperations, knowledgeOperations, globalOperations, groupOperations, chatActions, accountActions, []*Operation{forwardOperation()},
	)
}

// Steps lists the steps of the operations that flows can use.
func Steps() (steps []*sdk.Step) {
	for _, operation := range All() {
		if operation.Step != nil {
			steps = append(steps, operation.Step)
		}
	}
	return steps
}

// Spec is what doors are told of an operation.
type Spec struct {
	ID      string
	Summary string
	Needs   Permission
	Or      Permission // lets a caller in too
	Inbox   bool       // and so does the permission inbox
	Route   string     // "GET /v1/things/{id}"
	Status  int        // of success, when not 200
	Gives   string     // the type of an answer that is not JSON
	MaxBody int64      // when not the usual
	Example string     // a body as JSON, where the fields that it must have would not make a good one
	Step    *sdk.Step
	Tool    bool // an agent may call it, although it is neither a step nor a read
}

// Permissions lists those of which a caller needs one.
func (s Spec) Permissions() []Permission {
	all := []Permission{s.Needs}
	if s.Or != "" {
		all = append(all, s.Or)
	}
	if s.Inbox {
		all = append(all, CanInbox)
	}
	return all
}

// ToolName is what AI agents call the operation. It is empty for one that they do not get.
func (s Spec) ToolName() string {
	if step, isStep := strings.CutPrefix(s.Route, "POST /v1/steps/"); isStep {
		return step
	}
	if s.Tool || s.Needs == CanRead && s.Gives == "" && strings.HasPrefix(s.Route, "GET ") {
		return strings.ReplaceAll(s.ID, "-", "_")
	}
	return ""
}

// Operation is a Spec with its handler. A request is a struct whose tags place its fields in the path, the query, the
// headers or the Body, and say what they may hold.
type Operation struct {
	Spec
	// Register adds the route. serve is given each request's work, and finds out who is calling.
	Register func(api huma.API, route huma.Operation, serve Serve)
}

// Serve does a request's work as its caller.
type Serve func(ctx context.Context, work func(Caller) error) error

// Declare makes an operation whose handler gives the body of the answer.
func Declare[Request, Result any](spec Spec, handle func(context.Context, Caller, *Request) (Result, error)) *Operation {
	return DeclareRaw(spec, func(ctx context.Context, c Caller, in *Request) (*struct{ Body Result }, error) {
		result, err := handle(ctx, c, in)
		return &struct{ Body Result }{result}, err
	})
}

// DeclareRaw is Declare for an answer that has no body, or streams it.
func DeclareRaw[Request, Response any](spec Spec, handle func(context.Context, Caller, *Request) (*Response, error)) *Operation {
	return &Operation{Spec: spec, Register: func(api huma.API, route huma.Operation, serve Serve) {
		huma.Register(api, route, func(ctx context.Context, in *Request) (out *Response, err error) {
			err = serve(ctx, func(c Caller) (err error) {
				out, err = handle(ctx, c, in)
				return err
			})
			return out, err
		})
	}}
}

// Download is a response that is a small file.
type Download struct {
	Type        string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

// NewDownload returns one that a browser saves under a name.
func NewDownload(contentType, name string, content []byte) *Download {
	return &Download{contentType, mime.FormatMediaType("attachment", map[string]string{"filename": name}), content}
}

// Empty is a request or a response with nothing in it.
type Empty struct{}

// OfInstance is the query parameter that most routes have.
type OfInstance struct {
	Instance string `query:"instance" doc:"The instance's name or id. It may be left out when the token has only one."`
}

// InstanceInBody is the same in a body.
type InstanceInBody struct {
	Instance string `json:"instance,omitempty" doc:"The instance's name or id, in place of the query parameter."`
}

// ByID is a route's {id}, which is looked for in all of the token's instances unless one is named.
type ByID struct {
	ID       string `path:"id"`
	Instance string `query:"instance" doc:"Look only in this instance."`
}

// Named is a route's {name}.
type Named struct {
	Name string `path:"name" maxLength:"64"`
}

// either is the instance that a request names in its query or its body.
func either(c Caller, inQuery, inBody string) (string, error) {
	if inQuery != "" && inBody != "" && !c.SameInstance(inQuery, inBody) {
		return "", Invalid("instance", "the query and the body name different instances")
	}
	return cmp.Or(inQuery, inBody), nil
}

// writableIn is instanceIn for a request that brings new work.
func writableIn(c Caller, inQuery, inBody string) (*Instance, error) {
	open, err := instanceIn(c, inQuery, inBody)
	if err != nil {
		return nil, err
	}
	return open, open.parts.Writable()
}

func instanceIn(c Caller, inQuery, inBody string) (*Instance, error) {
	name, err := either(c, inQuery, inBody)
	if err != nil {
		return nil, err
	}
	return c.Instance(name)
}
