package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/sdk"
)

// This file is a run's side of interrupts.go.

func (r *run) mayBeInterrupted() bool {
	return r.flow != nil && r.flow.Interrupt && r.view.own().Event.Chat != nil
}

func (r *run) exchangeKey() string { return partyOf(r.view.own().Event).key(r.engine.Chats) }

// interrupted reports whether the person has written since the last message that the run was given.
func (r *run) interrupted() bool {
	if !r.mayBeInterrupted() || r.inTools > 0 {
		return false
	}
	var x exchange
	r.tx.GetJSON(interruptsTable, r.exchangeKey(), &x)
	return x.Wrote > max(r.job.Seq, r.record.Heard)
}

// noteProgress changes what is known of the run, for when it is interrupted.
func (r *run) noteProgress(change func(*interruptible)) {
	if !r.mayBeInterrupted() {
		return
	}
	r.engine.interrupts.change(r.tx, r.exchangeKey(), func(x *exchange) {
		at := slices.IndexFunc(x.Runs, func(run *interruptible) bool { return run.Ref == r.job.Ref })
		if at < 0 { // it is being retried
			at, x.Runs = len(x.Runs), append(x.Runs, &interruptible{Ref: r.job.Ref})
		}
		change(x.Runs[at])
		// Nothing is left to drop of a run that ended and said nothing.
		x.Runs = slices.DeleteFunc(x.Runs, func(run *interruptible) bool { return run.Ended && !run.Cut && run.Reply == "" })
	})
}

// inherit gives a new run the messages that its flow was interrupted in answering, as a debounce would have.
func (r *run) inherit() {
	if !r.mayBeInterrupted() {
		return
	}
	e, own := r.engine, &interruptible{Ref: r.job.Ref}
	e.interrupts.change(r.tx, r.exchangeKey(), func(x *exchange) {
		x.dropSpent(r.now())
		if r.view.own().Event.Type == sdk.MessageReceived {
			x.Runs = own.takeOver(x.Runs)
			inherited := e.debouncer.entries(own.Events)
			r.view.originals = append(e.withEdits(inherited), r.view.originals...)
			for _, seq := range own.Events {
				e.Traces.Link(r.tx, seq, r.key())
			}
			own.Events = append(append(own.Events, r.job.Earlier...), r.job.Seq)
		}
		x.Runs = append(x.Runs, own)
	})
	r.record.Leftovers, r.affected = own.Leftovers, true
	r.view.build(r)
}

// takeOver takes what the flow's earlier runs have left, and returns the other runs.
func (own *interruptible) takeOver(runs []*interruptible) (others []*interruptible) {
	for _, run := range runs {
		if !run.Cut || run.Flow != own.Flow {
			others = append(others, run)
			continue
		}
		own.Events, own.Tools = latest(own.Events, run.Events...), latest(own.Tools, run.Tools...)
		own.Delivered = latest(own.Delivered, run.Delivered...)
	}
	return others
}

func latest[T any](items []T, more ...T) []T {
	items = append(items, more...)
	return items[max(len(items)-mostLeftovers, 0):]
}

// withEdits gives messages as they read now, without those that were deleted.
func (e *Engine) withEdits(entries []journal.Entry) (current []journal.Entry) {
	for _, entry := range entries {
		stored, kept := e.Conversations.At(entry.Seq)
		if kept && stored.Edited {
			entry.Event, entry.JSON = new(*entry.Event), nil
			entry.Event.Message = new(*entry.Event.Message)
			entry.Event.Message.Text = stored.Text
		}
		if !stored.Deleted {
			current = append(current, entry)
		}
	}
	return current
}

// undelivered leaves out the events that an interrupted run had already queued for the same endpoints.
func (r *run) undelivered(entries []journal.Entry, to string) []journal.Entry {
	if !r.mayBeInterrupted() {
		return entries
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry journal.Entry) bool {
		return slices.Contains(r.record.Delivered, to+" "+entry.Event.ID)
	})
	r.noteProgress(func(run *interruptible) {
		for _, entry := range entries {
			run.Delivered = latest(run.Delivered, to+" "+entry.Event.ID)
		}
	})
	return entries
}

// think shows typing while the run waits for a model, and gives a context that an interrupt ends.
func (r *run) think() (_ context.Context, done func()) {
	if r.flow.Replies && r.record.Heard != 0 && !r.view.scope.Event.Handled && !r.takenOver() {
		_, _ = r.host.Send(sdk.Outgoing{Action: sdk.ActionTyping}) // the answer matters, and this does not
	}
	ctx, cancel := context.WithCancel(r.engine.life)
	e, cuts := r.engine, 0
	if r.inTools == 0 {
		e.interrupts.thinking[r.job.Ref] = func() {
			cuts++
			e.scheduler.busy.add(1) // from this moment, though it may be idle until the context's end reaches it
			cancel()
		}
	}
	return ctx, func() {
		delete(e.interrupts.thinking, r.job.Ref)
		e.scheduler.busy.add(-cuts)
		cancel()
	}
}

func (s surroundings) ToolsUsed() []string { return s.run.record.Tools }

func (c control) UseTool(call string, do func() (string, error)) (string, error) {
	r := c.run
	if begun := r.record.Next() != nil; !begun && r.interrupted() {
		return "", r.stop(Interrupted)
	}
	r.inTools++
	result, err := do()
	r.inTools--
	if err == nil {
		r.noteProgress(func(run *interruptible) {
			if note := fmt.Sprintf("%.*s", longestNote, r.redact(call+", which gave: "+result)); !slices.Contains(run.Tools, note) {
				run.Tools = latest(run.Tools, note)
			}
		})
	}
	return result, err
}

func (c control) Call(name string, given sdk.Object) (any, error) {
	r, step := c.run, c.run.config.Builtin(name)
	return r.perform(record.Entry{Kind: record.KindCall, Name: name}, func(current *record.Entry) (any, error) {
		args, err := step.Bind(map[string]any(given))
		if err == nil && r.step.Plugin != nil {
			err = grants{r.step.Plugin}.call(step)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		r.show(current, args)
		return step.Run(&r.host, args)
	})
}
