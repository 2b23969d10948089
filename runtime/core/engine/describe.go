package engine

import (
	"iter"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Run returns the whole trace of a run. Call it outside a Tx, since it may compile the run's version of the flows.
func (e *Engine) Run(id string) (shown trace.Run, found bool) {
	key, valid := record.KeyOfID(id)
	if !valid {
		return shown, false
	}
	whole, found := e.whole(key)
	shown = whole.Run
	for i := range shown.Steps {
		e.showFailedSend(&shown.Steps[i])
	}
	return shown, found
}

// whole reads the steps of a run that has not ended from its record. It gives the requests of no other.
func (e *Engine) whole(key string) (shown trace.Whole, found bool) {
	r := &run{engine: e}
	var current *flows.Config
	e.DB.Update(func(*store.Tx) {
		current = e.setup.Config
		shown.Run, found = e.Traces.Get(key)
		if found && !shown.Ended() {
			r.record = e.records.Load(key)
		}
	})
	if found && !shown.Ended() {
		own := current
		if shown.Version != current.Hash {
			own, _ = e.Definition(shown.Version)
		}
		for _, entry := range r.record.Entries {
			r.learnSecrets(entry)
		}
		redact := func(text string) string { return hide(current, own, r.secrets.Hide(text)) }
		shown.Steps, shown.Requests = trace.Steps(&r.record, shown.Status, redact), trace.Requests(&r.record, redact)
	}
	return shown, found
}

// Wholes walks the runs in a range of their keys, with their steps and requests. Call it outside a Tx.
func (e *Engine) Wholes(span store.Range) iter.Seq[trace.Whole] {
	return func(yield func(trace.Whole) bool) {
		for run := range e.Traces.Wholes(span) {
			if key, _ := record.KeyOfID(run.ID); !run.Ended() {
				run, _ = e.whole(key)
			}
			if !yield(run) {
				return
			}
		}
	}
}

// showFailedSend marks a step whose message failed after the step had queued it.
func (e *Engine) showFailedSend(step *trace.Step) {
	result, _ := step.Result.(map[string]any)
	if id := sdk.Object(result).String("id"); id != "" && step.Status == trace.Done {
		if reason := e.Outbox.Failure(id); reason != "" {
			step.Status, step.Reason = trace.Failed, reason
		}
	}
}

// Skips returns the flows that did not run for an event. Those that are not on its type are taken from the current file.
func (e *Engine) Skips(_ *store.Tx, entry journal.Entry) []trace.Skip {
	skips := e.Traces.SkipsOf(entry.Seq)
	listeners := e.setup.Config.FlowsFor(entry.Event.Type) // in file order
	for _, flow := range e.setup.Config.Flows {
		if len(listeners) > 0 && listeners[0] == flow {
			listeners = listeners[1:]
		} else if flow.Covers(e.Instance) {
			skips = append(skips, trace.Skip{Flow: flow.Name, Reason: "it is not on " + entry.Event.Type})
		}
	}
	return skips
}

// ChatView is what the engine knows of a chat.
type ChatView struct {
	State        sdk.Object `json:"state" doc:"What flows have set."`
	HandoffUntil time.Time  `json:"handoff_until,omitzero" doc:"When the last flow with a handoff comes back into the chat."`
	LoopUntil    time.Time  `json:"loop_guard_until,omitzero" doc:"When the loop guard lets flows answer again."`
	Question     *Question  `json:"question,omitempty" doc:"The question that the next message answers."`
}

// Chat describes a chat.
func (e *Engine) Chat(_ *store.Tx, chat chats.Key) ChatView {
	return ChatView{e.State.Of(chat), e.Takeovers.until(chat), e.loops.HeldUntil(chat), e.Questions.describe(chat)}
}
