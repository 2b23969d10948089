package operations

import (
	"context"
	"iter"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

type runsRequest struct {
	ListRequest
	Status string `query:"status" enum:"running,waiting,done,stopped,failed" doc:"Only those with this status."`
	Flow   string `query:"flow" doc:"Only this flow's."`
	Chat   string `query:"chat" doc:"Only this chat's, by id or phone."`
	Event  string `query:"event" doc:"Only those of the event with this id."`
}

// RunTrace is a run with the event that started it.
type RunTrace struct {
	trace.Run
	Event *sdk.Event `json:"event,omitempty" doc:"Absent once it has expired."`
}

var runOperations = []*Operation{
	Declare(Spec{ID: "list-runs", Route: "GET /v1/runs", Summary: "List runs, those of the newest events first.", Needs: CanRead}, listRuns),
	Declare(Spec{ID: "get-run", Route: "GET /v1/runs/{id}", Summary: "Get a run with each step's arguments, result and time.", Needs: CanRead},
		func(_ context.Context, c Caller, in *ByID) (RunTrace, error) {
			_, shown, err := findRun(c, *in)
			return shown, err
		}),
	Declare(Spec{ID: "get-run-flow", Route: "GET /v1/runs/{id}/flow", Summary: "Get the outline of a run's flow, as it was when the run began.", Needs: CanRead},
		flowOfRun),
	Declare(Spec{
		ID: "retry-run", Tool: true, Route: "POST /v1/runs/{id}/retry", Summary: "Continue a failed run from the step that failed.",
		Needs: CanEvents, Status: http.StatusAccepted,
	}, func(_ context.Context, c Caller, in *ByID) (trace.Run, error) {
		return changeRun(c, in, (*engine.Engine).Retry)
	}),
	Declare(Spec{
		ID: "cancel-run", Tool: true, Route: "DELETE /v1/runs/{id}", Summary: "Cancel a run that waits for a time or for an answer.",
		Needs: CanEvents, Status: http.StatusAccepted,
	}, func(_ context.Context, c Caller, in *ByID) (trace.Run, error) {
		return changeRun(c, in, (*engine.Engine).Cancel)
	}),
}

func changeRun(c Caller, in *ByID, change func(*engine.Engine, *store.Tx, string) error) (trace.Run, error) {
	open, _, err := findRun(c, *in)
	if err != nil {
		return trace.Run{}, err
	}
	_, err = within(open, func(tx *store.Tx) (Empty, error) { return Empty{}, change(open.parts.Engine, tx, in.ID) })
	run, _ := open.parts.Engine.Run(in.ID)
	return run, err
}

func flowOfRun(_ context.Context, c Caller, in *ByID) (flows.Outline, error) {
	open, shown, err := findRun(c, *in)
	if err != nil {
		return flows.Outline{}, err
	}
	var flow *flows.Flow
	config, err := open.parts.Engine.Definition(shown.Version)
	if err == nil {
		flow, err = engine.FlowNamed(config, shown.Flow)
	}
	if err != nil {
		return flows.Outline{}, huma.Error410Gone("the version of the flow that this run had is no longer kept")
	}
	if c.App() != "" {
		return flow.Outline(func(string) string { return "…" }), nil // a flow that instances share may name the others
	}
	return flow.Outline(config.Redact), nil
}

func findRun(c Caller, target ByID) (*Instance, RunTrace, error) {
	return find(c, target.Instance, "run", target.ID, func(in *Instance) (shown RunTrace, found bool) {
		shown.Run, found = in.parts.Engine.Run(target.ID)
		shown.ChatName = in.nameOfChat(shown.Chat)
		if entry, kept := in.parts.Journal.At(shown.Seq); found && kept {
			shown.Event = show(c, in, entry.Event)
		}
		return shown, found
	})
}

func listRuns(_ context.Context, c Caller, in *runsRequest) (Page[trace.Run], error) {
	rows := func(each *Instance, before store.Seq) iter.Seq[trace.Run] {
		return each.parts.Engine.Traces.List(in.Status, before)
	}
	name := in.Instance
	if in.Chat != "" {
		chatIn, err := chatFilter(c, name, in.Chat)
		if err != nil {
			return Page[trace.Run]{}, err
		}
		rows = func(each *Instance, before store.Seq) iter.Seq[trace.Run] {
			return each.parts.Engine.Traces.InChat(chatIn(each), before)
		}
	}
	if in.Event != "" {
		open, entry, err := findEvent(c, name, in.Event)
		if err != nil {
			return Page[trace.Run]{}, err
		}
		name = open.Name()
		rows = func(*Instance, store.Seq) iter.Seq[trace.Run] {
			return slices.Values(open.parts.Engine.Traces.OfEvent(entry.Seq))
		}
	}
	return history[trace.Run, trace.Run]{
		rows: rows,
		seq:  func(run trace.Run) store.Seq { return run.Seq },
		item: func(each *Instance, run trace.Run) (trace.Run, bool) {
			if in.Status != "" && run.Status != in.Status || in.Flow != "" && run.Flow != in.Flow {
				return run, false
			}
			run.ChatName = each.nameOfChat(run.Chat)
			return run, true
		},
	}.page(c, name, in.Paged)
}
