package builtin

import (
	"errors"
	"fmt"
	"strings"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

func setStep(global bool) *sdk.Step {
	spec := sdk.Spec{
		Name: "set", AnyArgs: true, Local: true, Example: `set: {visits: "${{ (state.visits ?? 0) + 1 }}"}`,
		Doc: "Writes keys of this chat's state, and leaves the others. null deletes a key.",
	}
	if global {
		spec = sdk.Spec{
			Name: "set_global", AnyArgs: true, WritesGlobal: true, Example: "set_global: {open: true}",
			Doc: "Writes keys of the instance's global, which all its chats share. null deletes a key.",
		}
	}
	return &sdk.Step{Spec: spec, Run: func(host sdk.Host, values sdk.Object) (any, error) {
		return nil, host.Set(global, values)
	}}
}

type durationArgs struct {
	Duration sdk.Duration `json:"duration" doc:"For how long, such as 30m or 2d."`
}

func pauseStep() *sdk.Step {
	return flows.DefineStep[durationArgs, none](sdk.Spec{
		Name: "pause", Shorthand: "duration", Local: true, Example: "pause: 2h",
		Doc: "Hands this chat to a person: the flows that have handoff stay out of it. This run may still reply.",
	}, func(host sdk.Host, args durationArgs) (any, error) {
		if args.Duration.Duration == 0 {
			return nil, errors.New("the duration is zero; resume ends a handoff")
		}
		return nil, host.Pause(args.Duration.Duration)
	})
}

type assignArgs struct {
	To   string `json:"to,omitempty" doc:"The member of the team that it is for. Without one it is for anyone."`
	Note string `json:"note,omitempty" doc:"A private note for whoever takes it."`
}

func assignStep() *sdk.Step {
	const longestName, longestNote = 64, 4096
	return flows.DefineStep[assignArgs, none](sdk.Spec{
		Name: "assign", Shorthand: "to", Local: true, Example: "assign: {to: ana, note: Wants a refund.}",
		Doc: "Has this chat wait in the inbox for a person. No flow answers it until it is closed, except this run and those with handoff: off.",
	}, func(host sdk.Host, args assignArgs) (any, error) {
		if len(args.To) > longestName {
			return nil, fmt.Errorf("to is the name of a member of the team, of at most %d characters", longestName)
		}
		if note := []rune(args.Note); len(note) > longestNote { // a model's long summary must not keep a person from being called
			args.Note = string(note[:longestNote-1]) + "…"
		}
		return nil, host.Assign(strings.TrimSpace(args.To), args.Note)
	})
}

func resumeStep() *sdk.Step {
	return flows.DefineStep[none, none](sdk.Spec{
		Name: "resume", Local: true, Example: "resume", Doc: "Ends the handoff in this chat, and takes it back from the team. Use it in a flow that has no handoff itself, or handoff: off.",
	}, func(host sdk.Host, _ none) (any, error) { return nil, host.Pause(0) })
}

func optStep(out bool) *sdk.Step {
	spec := sdk.Spec{Name: "opt_in", Local: true, Example: "opt_in", Doc: "Undoes opt_out."}
	if out {
		spec.Name, spec.Example = "opt_out", "opt_out"
		spec.Doc = "This chat still gets answers, but no paced message, those already queued included."
	}
	return flows.DefineStep[none, none](spec, func(host sdk.Host, _ none) (any, error) { return nil, host.OptOut(out) })
}
