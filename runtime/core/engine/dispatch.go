package engine

import (
	"slices"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
)

// progress is how far an event has got through the flows. It is stored when a run leaves the Tx halfway.
type progress struct {
	Def     string `json:"def,omitempty"`
	Next    int    `json:"next,omitempty"` // into offers
	Handled bool   `json:"handled,omitempty"`
	Answers *job   `json:"answers,omitempty"` // the run whose question this message closes
	// Unrecorded says that the last flow it was offered to is computing, and has stored nothing.
	Unrecorded bool `json:"unrecorded,omitempty"`

	entry   journal.Entry
	durable *store.Barrier // passes once the event is on disk
	config  *flows.Config
	offers  []*flows.Flow // nil stands for Answers
	skips   trace.Skips
	filter  expression.Prefilter
}

// dispatch takes the event of one task through the flows.
type dispatch struct {
	engine *Engine
	tx     *store.Tx
	task   *task
}

// offerAll offers the event to the flows that have not had it yet, and reports whether a run left the Tx.
// If one did, the task stays first in its lane, and whoever serves the lane next goes on from there.
func (d dispatch) offerAll(l *lane) (detached bool) {
	t := d.task
	if t.config == nil {
		d.plan()
	}
	for t.Next < len(t.offers) {
		t.Next++
		flow := t.offers[t.Next-1]
		j := d.offer(l.current(), flow)
		if j == nil && flow != t.config.Forward {
			d.dropRow("")
		}
		if j == nil {
			continue
		}
		j.task, j.Crashes, t.crashes = t, t.crashes, 0
		detached = d.engine.scheduler.submit(d.tx, l.current(), j)
		if detached {
			return true
		}
		if d.engine.crashes.watching() {
			break // so that a crash is laid to one flow
		}
	}
	d.moveOn(l.current())
	return false
}

// moveOn finishes a task that every flow has had, or else stores how far it is.
func (d dispatch) moveOn(l *lane) {
	if d.task.Next < len(d.task.offers) {
		d.saveProgress()
		return
	}
	d.saveSkips()
	d.engine.scheduler.finishTask(d.tx, l, d.task)
}

// plan lists the flows of an event in file order, with the implicit one first.
func (d dispatch) plan() {
	e, t := d.engine, d.task
	t.config = e.setup.Config
	if t.entry.Event == nil {
		t.entry, _ = e.Journal.At(t.seq)
	}
	if t.entry.Event == nil {
		return // only when the store has failed: Expire keeps what the inbox needs
	}
	t.filter.Event = t.entry.Event
	if t.Def == "" {
		t.Def = t.config.Hash
		t.Answers = e.Questions.takeAnswer(d.tx, t.entry)
		t.Handled = t.Answers != nil
		e.debouncer.revise(d.tx, t.entry)
	} else if config, err := e.definition(t.Def); err == nil {
		t.config = config
	}
	listeners := listenersOf(t.config, t.entry.Event)
	if len(listeners) == 0 {
		d.dropRow("its flow was taken out of the file")
	}
	t.offers = append(append(make([]*flows.Flow, 0, len(listeners)+2), t.config.Forward), listeners...)
	if t.Answers == nil {
		return
	}
	// The asker gets its answer in its own place in the file, instead of a new run.
	t.offers = t.offers[:1]
	for _, flow := range t.config.Flows {
		listens := len(listeners) > 0 && listeners[0] == flow
		if listens {
			listeners = listeners[1:]
		}
		if flow.Name == t.Answers.Flow {
			t.offers = append(t.offers, nil)
		} else if listens {
			t.offers = append(t.offers, flow)
		}
	}
	if !slices.Contains(t.offers, nil) {
		t.offers = append(t.offers, nil)
	}
}

// offer returns the job that the event means for one flow, or nil.
func (d dispatch) offer(l *lane, flow *flows.Flow) *job {
	e, t := d.engine, d.task
	if flow == nil {
		return t.Answers
	}
	event, name := t.entry.Event, flow.Name
	if flow == t.config.Forward {
		if e.setup.Forwards == nil || !e.setup.Forwards(event) {
			return nil
		}
		name = ForwardFlow
	} else if !flow.Wants(event) {
		return nil
	}
	if part, rejected := t.filter.Rejects(flow.If); rejected && flow.Debounce == nil {
		t.skips = e.Traces.AddSkip(d.tx, t.skips, trace.Reason{Flow: name, Text: falseReason, Condition: part}, d.redact)
		return nil
	}
	j := &job{Ref: record.Ref{Seq: t.seq, Flow: name}, Def: t.config.Hash, Handled: t.Handled, Crashes: t.crashes, task: t, flow: flow, entry: t.entry}
	if flow.Debounce != nil {
		return e.debouncer.collect(d.tx, l, j)
	}
	return j
}

func (d dispatch) redact(text string) string { return hide(d.engine.setup.Config, d.task.config, text) }

// saveProgress stores how far a task is, so that a crash offers its event to no flow twice.
func (d dispatch) saveProgress() {
	if d.task != nil && !d.task.finished {
		d.saveSkips()
		d.tx.PutJSON(inboxTable, d.task.seq.Key(), d.task)
	}
}

func (d dispatch) saveSkips() {
	d.engine.Traces.SaveSkips(d.tx, d.task.seq, d.task.skips)
	d.task.skips = nil
}
