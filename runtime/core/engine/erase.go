package engine

import (
	"context"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/store"
)

const (
	erasedReason = "the person is being erased"
	erasePoll    = 20 * time.Millisecond
)

// Erase implements chats.Eraser. It ends the person's runs, and waits for those that are out on the network. No run
// starts on their events from then until EndErasure.
func (e *Engine) Erase(ctx context.Context, person *chats.Erasure) error {
	e.DB.Update(func(*store.Tx) { e.erasing = person })
	for {
		left := e.endWork(person)
		if !left {
			break
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-e.DB.Failed():
			return e.DB.Err()
		case <-time.After(erasePoll):
		}
	}
	e.Traces.Erase(person, e.records)
	return nil
}

// NoteAnswers adds the messages that the runs of one of a person's events have sent.
func (e *Engine) NoteAnswers(person *chats.Erasure, event store.Seq) {
	for listed := range e.Traces.At(event) {
		run, _ := e.Run(listed.ID)
		for _, step := range run.Steps {
			var sent struct {
				ID string `json:"id"`
			}
			if err := json.Unmarshal(e.DB.Encode(step.Result), &sent); err == nil && sent.ID != "" {
				person.Answers[sent.ID] = true
			}
		}
	}
}

// EndErasure is called once the person's events are gone.
func (e *Engine) EndErasure() { e.DB.Update(func(*store.Tx) { e.erasing = nil }) }

// endWork wakes the person's waiting runs so that they stop, and reports whether any work of theirs is left.
func (e *Engine) endWork(person *chats.Erasure) (left bool) {
	e.DB.Update(func(tx *store.Tx) {
		for row := range tx.Rows(batchesTable, store.Prefix(store.Key(string(person.Key)))) {
			e.debouncer.remove(tx, row.Key)
		}
		for _, l := range e.scheduler.lanes {
			left = left || slices.ContainsFunc(l.tasks, func(t *task) bool { return t.Event && person.Touches(t.seq) })
		}
	})
	// A run may pass from either list to the other while they are read.
	for _, status := range []string{trace.Running, trace.Waiting, trace.Running} {
		for run := range e.Traces.List(status, 0) {
			ref := record.Ref{Seq: run.Seq, Flow: run.Flow}
			events := e.records.Events(ref.Key(e.Instance))
			if len(events) == 0 || !person.Owns(run.Seq, events[0]) {
				continue
			}
			left = true
			var asked party
			if events[0].Chat != nil {
				asked = partyOf(events[0])
			}
			e.DB.Update(func(tx *store.Tx) { e.endWait(tx, ref, asked, erasedReason) })
		}
	}
	return left
}

func (r *run) erased() bool {
	return r.engine.erasing != nil && r.engine.erasing.Owns(r.job.Seq, r.view.own().Event)
}
