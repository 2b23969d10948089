package engine

import (
	"context"
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	interruptsTable store.Table = "engine.interrupts" // person or chat, group -> exchange

	// Interrupted is why such a run stopped.
	Interrupted = "the person wrote again"

	// What an interrupted run leaves to the next.
	leftoverLife  = time.Hour
	mostLeftovers = 100
	longestNote   = 2000 // characters
)

// exchange is when one party last wrote, and the runs of the flows that this interrupts.
type exchange struct {
	Wrote store.Seq        `json:"wrote,omitempty"`
	Runs  []*interruptible `json:"runs,omitempty"`
}

// interruptible is a run, with what it leaves to the next if it is cut off. It is kept after its end, while a reply may be queued.
type interruptible struct {
	record.Ref
	record.Leftovers
	Events []store.Seq `json:"events,omitempty"` // the messages that it is to answer
	Reply  string      `json:"reply,omitempty"`  // the id of its first
	Parked bool        `json:"parked,omitempty"` // outside a tool
	Ended  bool        `json:"ended,omitempty"`
	Cut    bool        `json:"cut,omitempty"`
}

// interrupts ends the runs of the flows that say interrupt when the person writes again. A waiting run ends at once, and
// one that is under way at its next request, wait or reply.
type interrupts struct {
	engine   *Engine
	flows    map[string]bool
	thinking map[record.Ref]context.CancelFunc // the runs that wait for a model
}

func (i *interrupts) configure() {
	i.flows = map[string]bool{}
	for _, flow := range i.engine.setup.Config.Flows {
		if flow.Interrupt && flow.Covers(i.engine.Instance) {
			i.flows[flow.Name] = true
		}
	}
}

func (i *interrupts) change(tx *store.Tx, key string, change func(*exchange)) {
	var x exchange
	tx.GetJSON(interruptsTable, key, &x)
	change(&x)
	tx.PutJSON(interruptsTable, key, x)
}

// observe acts as a message arrives, not when its turn comes, so that no queued reply gets out in between.
func (i *interrupts) observe(tx *store.Tx, entry journal.Entry) {
	e, event := i.engine, entry.Event
	if len(i.flows) == 0 || event.Type != sdk.MessageReceived || event.Chat == nil || event.Message == nil ||
		event.Message.Type == sdk.MessageReaction || event.Message.Kind == sdk.KindUndecryptable {
		return
	}
	writer, open := partyOf(event), e.Questions.openTo(event)
	i.change(tx, writer.key(e.Chats), func(x *exchange) {
		x.Wrote = entry.Seq
		for _, run := range x.Runs {
			answers := slices.ContainsFunc(open, func(c *claim) bool { return c.Job.Ref == run.Ref && c.answeredBy(entry) })
			if !run.Cut && !answers {
				i.cut(tx, writer, run)
			}
		}
		x.dropSpent(tx.Clock.Now())
	})
}

func (i *interrupts) cut(tx *store.Tx, writer party, run *interruptible) {
	e := i.engine
	dropped := e.Outbox.DropFromFlows(tx, writer.Chat, Interrupted, func(out *sdk.Outgoing) bool {
		return runOf(out) == run.Ref && out.Content.SendAt == "" // a "thanks" must not cost the person their reminder
	})
	if (run.Ended || run.Parked) && run.Reply != "" && !slices.Contains(dropped, run.Reply) {
		run.Events = nil // it had begun its answer
		if len(dropped) == 0 {
			run.Leftovers = record.Leftovers{}
		}
	}
	run.Cut = run.Ended || run.Parked // after a restart, the next run may begin before a parked one has stopped
	if cancel := i.thinking[run.Ref]; cancel != nil {
		cancel()
	}
	if run.Parked {
		e.endWait(tx, run.Ref, writer, Interrupted)
	}
}

// dropSpent forgets the runs that were cut off and leave nothing that is still of use.
func (x *exchange) dropSpent(now time.Time) {
	x.Runs = slices.DeleteFunc(x.Runs, func(run *interruptible) bool {
		return run.Cut && (len(run.Events)+len(run.Tools) == 0 || now.Sub(run.Seq.Time()) > leftoverLife)
	})
}

func (i *interrupts) merge(tx *store.Tx, from, into chats.Key) {
	for row := range tx.Rows(interruptsTable, store.Prefix(store.Key(string(from)))) {
		var moved exchange
		tx.Decode(row.Value, &moved)
		tx.Delete(interruptsTable, row.Key)
		_, group := store.CutKey(row.Key)
		i.change(tx, store.Key(string(into))+group, func(x *exchange) {
			x.Wrote, x.Runs = max(x.Wrote, moved.Wrote), append(x.Runs, moved.Runs...)
		})
	}
}

// expire deletes the exchanges that no unfinished work is as old as, and whose replies have left.
func (i *interrupts) expire(oldestWork store.Seq, replyWithin time.Duration) {
	over := min(store.SeqAt(i.engine.DB.Clock.Now().Add(-max(replyWithin, leftoverLife))), oldestWork)
	i.engine.DB.Sweep(interruptsTable, store.Range{}, func(tx *store.Tx, row store.Row) {
		var x exchange
		tx.Decode(row.Value, &x)
		before := len(x.Runs)
		x.Runs = slices.DeleteFunc(x.Runs, func(run *interruptible) bool { return run.Seq < over && !i.engine.Outbox.HasFrom(tx, run.Seq) })
		if x.Wrote < over && len(x.Runs) == 0 {
			tx.Delete(interruptsTable, row.Key)
		} else if len(x.Runs) < before {
			tx.PutJSON(interruptsTable, row.Key, x)
		}
	})
}
