package engine

import (
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/engine/guard"
	"github.com/zapflow/zapflow/runtime/store"
)

// Expire implements chats.Keeper. It deletes the runs that ended, of events from before a time. Runs that are running or waiting stay.
func (e *Engine) Expire(before time.Time) {
	e.Traces.Expire(before, e.records)
	e.descendants.Expire()
	e.expireVersions(before)
	var loops guard.Loops
	var longest, replyWithin time.Duration
	e.DB.Update(func(*store.Tx) {
		loops, longest, replyWithin = *e.loops, e.Takeovers.longest, e.setup.Instance.ReplyWithin.Duration
	})
	loops.Expire()
	_, waiting := e.Needs()
	oldestWork := e.Traces.OldestUnfinished(store.SeqAt(waiting))
	e.Takeovers.handoffs.Expire(longest, replyWithin, oldestWork)
	e.interrupts.expire(oldestWork, replyWithin)
}

// Forget implements chats.Forgetter.
func (e *Engine) Forget(chat chats.Key) {
	e.DB.Update(func(tx *store.Tx) {
		e.State.Forget(tx, chat)
		tx.DeleteRange(interruptsTable, store.Prefix(store.Key(string(chat))))
		e.loops.Forget(tx, chat)
		if !e.Inbox.Of(chat).WithTeam() { // the team keeps someone who wrote during their erasure
			e.Takeovers.handoffs.Forget(tx, chat)
		}
	})
}

// Needs says what unfinished work still depends on: the definitions by hash, and the events from a time on.
func (e *Engine) Needs() (definitions map[string]bool, eventsFrom time.Time) {
	definitions = map[string]bool{}
	e.DB.Update(func(*store.Tx) { definitions[e.setup.Config.Hash] = true })
	for _, version := range e.Versions() {
		definitions[version.Hash] = true
	}
	oldest := store.SeqAt(e.DB.Clock.Now())
	needs := func(j *job) {
		if j == nil {
			return
		}
		definitions[j.Def] = true
		if !j.Stored {
			oldest = min(oldest, append(j.Earlier, j.Seq)[0])
		} else if j.Wake != nil && j.Wake.Answer != 0 {
			oldest = min(oldest, j.Wake.Answer)
		}
	}
	// Work moves from each of these tables to the next, so what is moving is met at least once.
	e.DB.Sweep(inboxTable, store.Range{}, func(tx *store.Tx, row store.Row) {
		var t task
		tx.Decode(row.Value, &t)
		definitions[t.Def], oldest = true, min(oldest, store.SeqOf(row.Key))
		needs(t.Job)
	})
	e.DB.Sweep(batchesTable, store.Range{}, func(tx *store.Tx, row store.Row) {
		if collected := new(batch); tx.Decode(row.Value, collected) {
			definitions[collected.Def], oldest = true, min(oldest, collected.Events[0])
		}
	})
	e.DB.Sweep(queuesTable, store.Range{}, func(tx *store.Tx, row store.Row) {
		if j := new(job); tx.Decode(row.Value, j) {
			needs(j)
		}
	})
	e.Traces.Definitions(func(hash string) { definitions[hash] = true })
	return definitions, oldest.Time()
}
