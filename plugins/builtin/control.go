package builtin

import (
	"errors"
	"slices"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

type stopArgs struct {
	Handled bool `json:"handled,omitempty" doc:"Later flows see event.handled, and do not answer this message."`
}

func stopStep() *sdk.Step {
	return flows.DefineStep[stopArgs, none](sdk.Spec{
		Name: "stop", Local: true, Example: "stop: {handled: true}", Doc: "Ends the run well.",
	}, func(host sdk.Host, args stopArgs) (any, error) { return nil, host.Stop(args.Handled) })
}

type branch struct {
	If    sdk.Condition `json:"if,omitempty" doc:"Without it, the branch is taken when no earlier one is."`
	Steps sdk.Block     `json:"steps" doc:"What to do."`
}

type chooseArgs struct {
	Branches []branch `json:"branches" doc:"Tried in order."`
}

type chooseResult struct {
	Branch int `json:"branch" doc:"Which branch was taken, from 1; 0 for none."`
}

func chooseStep() *sdk.Step {
	step := flows.DefineStep[chooseArgs, chooseResult](sdk.Spec{
		Name: "choose", Shorthand: "branches", Doc: "Runs the steps of the first branch whose if is true.",
		Example: "choose:\n  - if: chat.type == \"group\"\n    steps: [stop]\n  - steps:\n      - reply: Hello",
	}, func(host sdk.Host, args chooseArgs) (any, error) {
		for i, candidate := range args.Branches {
			taken, err := true, error(nil)
			if candidate.If != nil {
				taken, err = host.Test(candidate.If, nil)
			}
			if taken {
				_, err = host.Run(candidate.Steps, nil)
			}
			if taken || err != nil {
				return map[string]any{"branch": i + 1}, err
			}
		}
		return map[string]any{"branch": 0}, nil
	})
	step.Check = func(literal sdk.Object) error {
		branches, _ := literal["branches"].([]any)
		always := slices.IndexFunc(branches, func(item any) bool { fields, _ := item.(map[string]any); return fields["if"] == nil })
		if always >= 0 && always < len(branches)-1 {
			return errors.New("a branch with no if must be the last, since none after it can be taken")
		}
		return nil
	}
	return step
}

type forEachArgs struct {
	Items []any     `json:"items,omitempty" doc:"The list. An absent one is empty."`
	Steps sdk.Block `json:"steps" sees:"item,index" doc:"What to do with each. They see item, and index from 0."`
}

type forEachResult struct {
	Results []any `json:"results" doc:"For each item, the result of its last step."`
}

func forEachStep() *sdk.Step {
	return flows.DefineStep[forEachArgs, forEachResult](sdk.Spec{
		Name: "for_each", Doc: "Runs steps for each item of a list, one after another.",
		Example: "for_each:\n  items: ${{ data.phones }}\n  steps:\n    - send: {to: \"${{ item }}\", text: Hello}",
	}, func(host sdk.Host, args forEachArgs) (any, error) {
		results := make([]any, len(args.Items))
		for i, item := range args.Items {
			var err error
			results[i], err = host.Run(args.Steps, sdk.Object{"item": item, "index": i})
			if err != nil {
				return nil, err
			}
		}
		return map[string]any{"results": results}, nil
	})
}
