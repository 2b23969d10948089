package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/sdk"
)

// view is what a run's expressions and steps are shown.
type view struct {
	originals []journal.Entry // the events as webhooks carry them; the last is the run's own
	scope     flows.Scope
	handled   bool
	watching  *record.Entry // the entry whose arguments are being computed
}

func (v *view) own() journal.Entry { return v.originals[len(v.originals)-1] }

func (v *view) build(r *run) {
	v.handled = r.record.Handled
	v.scope = flows.Scope{Event: v.own().Event, Now: r.record.Started, Self: r.engine.Self, Phones: r.engine.Phones, Tenant: r.engine.setup.Config.Tenant}
	v.scope.Settings = func() map[string]any {
		values := r.vars()
		if v.watching != nil {
			v.snapshot().Vars = values
		}
		return values
	}
	v.scope.State = func() map[string]any {
		values := r.engine.State.Cached(r.lane().chat)
		if v.watching != nil {
			v.snapshot().State = values
		}
		return values
	}
	v.scope.Global = func() map[string]any {
		values := r.engine.State.Global()
		r.readGlobal = true
		if v.watching != nil {
			v.snapshot().Global = values
		}
		return values
	}
	for _, original := range v.originals {
		if original.Event.Message != nil {
			v.scope.Messages = append(v.scope.Messages, original.Event.Message)
		}
	}
	if v.handled || len(v.originals) > 1 {
		v.showMessages(v.scope.Messages)
	}
}

// vars is the instance's as they are now, over the defaults of the file that the run began with.
func (r *run) vars() map[string]any {
	setup := r.engine.setup
	if r.config == nil || r.config.Hash == setup.Config.Hash {
		return setup.Config.Vars
	}
	return r.config.VarsWith(setup.Instance.Vars)
}

func (v *view) snapshot() *record.Snapshot {
	if v.watching.Seen == nil {
		v.watching.Seen = new(record.Snapshot)
	}
	return v.watching.Seen
}

// showMessages makes the run's event a copy whose message has the texts of all.
func (v *view) showMessages(messages []*sdk.Message) {
	event := *v.scope.Event
	event.Handled = v.handled
	if len(messages) > 0 {
		var texts []string
		for _, message := range messages {
			if message.Text != "" {
				texts = append(texts, message.Text)
			}
		}
		event.Message = new(*messages[len(messages)-1])
		event.Message.Text = strings.Join(texts, "\n")
	}
	v.scope.Event, v.scope.Messages = &event, messages
}

// with adds variables to the scope, and returns how to take them out again.
func (v *view) with(vars sdk.Object) (restore func()) {
	before := v.scope.Vars
	if len(vars) > 0 {
		v.scope.Vars = make(map[string]any, len(before)+len(vars))
		maps.Copy(v.scope.Vars, before)
		maps.Copy(v.scope.Vars, vars)
	}
	return func() { v.scope.Vars = before }
}

// arguments computes those of a step. For one that is entered again, the state is what it read the first time.
func (v *view) arguments(step *flows.Step, current *record.Entry, again bool) (sdk.Object, error) {
	if again {
		seen, scope := cmp.Or(current.Seen, &record.Snapshot{}), v.scope
		scope.State = func() map[string]any { return seen.State }
		scope.Global = func() map[string]any { return seen.Global }
		scope.Settings = func() map[string]any { return seen.Vars }
		return step.Args(&scope)
	}
	v.watching = current
	args, err := step.Args(&v.scope)
	v.watching = nil
	return args, cmp.Or(err, sdk.CheckNesting(args))
}

// publish makes a step's result steps.ID.
func (v *view) publish(done *record.Entry) {
	if done.ID == "" {
		return
	}
	result := done.Result.Value
	if done.Error != "" {
		fields, _ := result.(map[string]any)
		failed := map[string]any{"error": done.Error}
		maps.Copy(failed, fields)
		result = failed
	}
	if result == nil {
		delete(v.scope.Steps, done.ID)
		return
	}
	if v.scope.Steps == nil {
		v.scope.Steps = map[string]any{}
	}
	v.scope.Steps[done.ID] = result
}

func (v *view) amend(amendment sdk.Amendment) {
	if len(amendment.Texts) > 0 {
		messages := slices.Clone(v.scope.Messages)
		for i, message := range messages {
			if text, changed := amendment.Texts[message.ID]; changed {
				messages[i] = new(*message)
				messages[i].Text = text
			}
		}
		v.showMessages(messages)
	}
	if len(amendment.Photos) > 0 {
		v.scope.Event = withPhotos(v.scope.Event, amendment.Photos)
		for i, original := range v.originals {
			v.originals[i].Event, v.originals[i].JSON = withPhotos(original.Event, amendment.Photos), nil
		}
	}
}

func withPhotos(original *sdk.Event, photos map[string]string) *sdk.Event {
	event := *original
	if event.Chat != nil {
		if photo, known := photos[event.Chat.ID]; known {
			event.Chat = new(*event.Chat)
			event.Chat.PhotoID = photo
		}
	}
	if event.Sender != nil {
		if photo, known := photos[event.Sender.ID]; known {
			event.Sender = new(*event.Sender)
			event.Sender.PhotoID = photo
		}
	}
	return &event
}
