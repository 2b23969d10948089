package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/sdk"
)

type waitArgs struct {
	Duration *sdk.Duration `json:"duration,omitempty" doc:"For how long, such as 30m or 2d."`
	Until    string        `json:"until,omitempty" doc:"In place of duration, a time such as 2027-01-31 09:00, in the instance's time zone unless it has an offset. One that has passed is no wait."`
}

var errWaitForWhat = errors.New("give either a duration or until")

func waitStep() *sdk.Step {
	step := flows.DefineStep[waitArgs, none](sdk.Spec{
		Name: "wait", Shorthand: "duration", Local: true, Example: "wait: 2h",
		Doc: "Parks the run on a stored timer. The chat goes on meanwhile.",
	}, wait)
	step.Check = func(literal sdk.Object) error {
		_, hasDuration := literal["duration"]
		if _, hasUntil := literal["until"]; hasDuration == hasUntil {
			return errWaitForWhat
		}
		return flows.CheckTime(literal, "until")
	}
	return step
}

func wait(host sdk.Host, args waitArgs) (any, error) {
	if (args.Duration == nil) == (args.Until == "") {
		return nil, errWaitForWhat
	}
	if args.Duration != nil {
		return nil, host.Sleep(args.Duration.Duration)
	}
	name, _ := host.Place()
	zone, _ := expression.LoadZone(name) // nil when the instance has none
	until, err := expression.ParseTime(args.Until, cmp.Or(zone, time.UTC))
	if err != nil {
		return nil, fmt.Errorf("until: %w", err)
	}
	return nil, host.Sleep(max(until.Sub(host.Now()), 0))
}
