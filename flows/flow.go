package flows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/sdk"
)

// Flow is a list of steps, and the events that it runs for.
type Flow struct {
	Name      string
	On        []string // types and globs
	Instances []string // empty for all
	If        *Condition
	Steps     *Block
	OnError   *Block // nil when there is none
	Debounce  *Debounce
	Handoff   time.Duration
	Interrupt bool
	Schedule  *Schedule
	Pos       Pos
	// HandoffOff says that it answers even in a chat that the team has.
	HandoffOff bool
	// Replies says that it has a reply or an ask.
	Replies bool
	// WantsReactions says that one of its conditions is about reactions, so it may answer them.
	WantsReactions bool
	// WritesGlobal says that it has a step that writes the instance's state.
	WritesGlobal bool
	// Unusable is why a flow of a recalled config cannot run. It then has no steps.
	Unusable error

	endpoints []string // those that its steps could queue for
}

// Covers reports whether the flow runs on an instance.
func (f *Flow) Covers(instance string) bool { return covers(f.Instances, instance) }

// Wants reports whether an event of a type that the flow is on is for it: on one of its instances, and not the tick
// of another flow's schedule. It does not test If.
func (f *Flow) Wants(event *sdk.Event) bool {
	return f.Covers(event.Instance) && (f.Schedule == nil || event.Data.String("flow") == f.Name)
}

// Opening is the text of the reply or ask that every run of the flow begins with. It is nil when there is none, or it has no expression.
func (f *Flow) Opening() *expression.Template {
	args, _ := f.openingArgs().(objectValue)
	for _, arg := range args {
		if text, isTemplate := arg.value.(templateValue); isTemplate && arg.key == "text" {
			return text.template
		}
	}
	return nil
}

// OpensWithoutTemplate reports whether every run begins with a reply or ask that has no template.
func (f *Flow) OpensWithoutTemplate() bool {
	switch args := f.openingArgs().(type) {
	case objectValue:
		return !slices.ContainsFunc(args, func(arg entry) bool { return arg.key == "template" })
	case constant:
		return sdk.ObjectOf(args.value)["template"] == nil
	}
	return false
}

func (f *Flow) openingArgs() value {
	for _, step := range f.Steps.Steps {
		switch {
		case step.If != nil || step.Plugin != nil:
			return nil
		case step.Def.Name == "reply" || step.Def.Name == "ask":
			return step.args
		case !slices.Contains([]string{"set", "set_global", "log", "wait", "http", "webhook", "typing"}, step.Def.Name):
			return nil // it may send, branch or end the run
		}
	}
	return nil
}

// Debounce makes one run of messages that come in quick succession.
type Debounce struct {
	Wait, MaxWait time.Duration
	MaxMessages   int
}

// Schedule says when a flow fires by itself.
type Schedule struct {
	Cron  string
	Zone  *time.Location // nil for the instance's
	Chats []string       // chat ids

	times cron.Schedule
}

// In returns the schedule of an instance that has this zone, or with nil none.
func (s *Schedule) In(zone *time.Location) *Schedule {
	placed := *s
	placed.Zone = cmp.Or(s.Zone, zone, time.UTC)
	return &placed
}

// Text is the cron expression, and its time zone if it has one.
func (s *Schedule) Text() string {
	if s.Zone == nil {
		return s.Cron
	}
	return s.Cron + " " + s.Zone.String()
}

// Next returns the first tick after a time, of a schedule that has a zone. A schedule that names its hours goes by the clock on the wall, so it fires
// once on a day when daylight saving skips or repeats its hour.
func (s *Schedule) Next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	spec, isCron := s.times.(*cron.SpecSchedule)
	if !isCron || spec.Hour&everyHour == everyHour {
		return s.times.Next(after.In(s.Zone))
	}
	for wall := spec.Next(sameWallTime(after.In(s.Zone), time.UTC)); !wall.IsZero(); wall = spec.Next(wall) {
		tick := sameWallTime(wall, s.Zone)
		if early := wall.Sub(sameWallTime(tick, time.UTC)); early > 0 {
			tick = tick.Add(early) // there is no such time today, and Go chose one before the gap
		}
		if tick.After(after) {
			return tick
		}
	}
	return time.Time{}
}

func sameWallTime(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}

// Block is a list of steps.
type Block struct{ Steps []*Step }

// IsBlock makes it an sdk.Block.
func (*Block) IsBlock() {}

// MarshalText stands for the block in a trace of the step that holds it.
func (b *Block) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "(%d steps)", len(b.Steps)), nil
}

// Step is one use of a built-in or a plugin in a flow.
type Step struct {
	ID              string
	Def             *sdk.Step
	Plugin          *Plugin // nil for a built-in
	If              *Condition
	Retry           *Retry // nil when the file does not say
	Timeout         time.Duration
	ContinueOnError bool
	Pos             Pos
	CodePos         Pos // where its code begins, if it has any

	args  value
	bound sdk.Object // when args is constant
}

// Retry says how often a step is tried in all, and how long the first pause is.
type Retry struct {
	Attempts int
	Delay    time.Duration
}

// Args evaluates the step's arguments and binds them to its spec. Runs share what is constant in the result, so the
// caller must not change it.
func (s *Step) Args(scope *Scope) (sdk.Object, error) {
	if s.bound != nil {
		return s.bound, nil
	}
	given, err := s.args.evaluate(scope)
	if err != nil {
		return nil, err
	}
	return s.Def.Bind(given)
}

var _ sdk.Block = (*Block)(nil)
