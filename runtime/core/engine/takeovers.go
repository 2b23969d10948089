package engine

import (
	"time"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/engine/guard"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// parkedTable lets a takeover find the waiting runs of the flows that have a handoff, and those of others that ask.
const parkedTable store.Table = "engine.parked" // chat, run -> parkedRun

const takenOverReason = "a person has taken over the chat"

type parkedRun struct {
	record.Ref
	guard.Run
	Asks party `json:"asks,omitzero"` // whom, when it has or waits for a turn
}

// Takeovers hands chats to people. The flows that have a handoff then stay out: their queued replies are dropped, their
// questions closed, and their runs ended.
type Takeovers struct {
	engine   *Engine
	handoffs guard.Handoffs
	flows    map[string]bool // those that have a handoff
	exempt   map[string]bool // those that have handoff: off
	longest  time.Duration
}

func newTakeovers(e *Engine) *Takeovers {
	return &Takeovers{engine: e, handoffs: guard.Handoffs{DB: e.DB}}
}

func (t *Takeovers) configure() {
	t.flows, t.exempt, t.longest = map[string]bool{}, map[string]bool{}, 0
	for _, flow := range t.engine.setup.Config.Flows {
		t.exempt[flow.Name] = flow.HandoffOff
		if flow.Handoff > 0 && flow.Covers(t.engine.Instance) {
			t.flows[flow.Name], t.longest = true, max(t.longest, flow.Handoff)
		}
	}
}

// observe acts as the event arrives, not when its turn comes, so that no queued reply gets out in between.
func (t *Takeovers) observe(tx *store.Tx, entry journal.Entry) {
	event := entry.Event
	if event.Type == sdk.MessageSent && event.Message != nil && event.Message.Origin == sdk.OriginPhone {
		t.personWrote(tx, entry.Chat, store.Moment{Seq: entry.Seq, Time: event.Time})
	}
}

// PersonWrote notes that a person has just written in a chat through the API.
func (t *Takeovers) PersonWrote(tx *store.Tx, chat chats.Key) {
	t.personWrote(tx, chat, store.Moment{Seq: tx.Next(), Time: tx.Clock.Now()})
}

func (t *Takeovers) personWrote(tx *store.Tx, chat chats.Key, at store.Moment) {
	if len(t.flows) == 0 {
		return
	}
	h := t.handoffs.Of(chat)
	h.PersonAt, h.Taken = clock.Later(h.PersonAt, at.Time), store.Moment{Seq: at.Seq, Time: clock.Later(h.Taken.Time, at.Time)}
	t.handoffs.Save(tx, chat, h)
	t.clear(tx, chat, h, record.Ref{})
}

// Pause is a person's word to keep the flows that have a handoff out of a chat for d. With 0 it lets them back in.
func (t *Takeovers) Pause(tx *store.Tx, chat chats.Key, d time.Duration) { t.pause(tx, chat, d, nil) }

// pause is Pause by a run, which may go on, or with nil by a person.
func (t *Takeovers) pause(tx *store.Tx, chat chats.Key, d time.Duration, by *run) {
	h, now := t.handoffs.Of(chat), tx.Clock.Now().UTC()
	if d == 0 {
		if h != (guard.Handoff{}) {
			t.handoffs.Save(tx, chat, h.Resumed())
		}
		return
	}
	var spared record.Ref
	h.Until = now.Add(d)
	if by == nil {
		h.Taken = store.Moment{Seq: tx.Next(), Time: now}
	} else {
		spared, h.Paused = by.job.Ref, max(h.Paused, by.job.Seq, by.record.Heard)
	}
	t.handoffs.Save(tx, chat, h)
	t.clear(tx, chat, h, spared)
}

// clear drops the replies and ends the waits that a handoff forbids. A run that is under way ends at its next reply or wait.
func (t *Takeovers) clear(tx *store.Tx, chat chats.Key, h guard.Handoff, spared record.Ref) {
	e := t.engine
	e.Outbox.DropFromFlows(tx, chat, "a person took over the chat", func(out *sdk.Outgoing) bool {
		by := runOf(out)
		return by != spared && (t.flows[by.Flow] || h.Team.Has && t.answers(by.Flow, by.Seq, chat))
	})
	for row := range tx.Rows(parkedTable, store.Prefix(store.Key(string(chat)))) {
		var parked parkedRun
		if !tx.Decode(row.Value, &parked) || !parked.ends(h, tx) {
			continue
		}
		tx.Delete(parkedTable, row.Key)
		e.endWait(tx, parked.Ref, parked.Asks, takenOverReason)
	}
	// Askers from format 1 have no row there.
	for _, c := range e.Questions.line(party{Chat: chat}).claims {
		listed := tx.Get(parkedTable, store.Key(string(chat))+c.Job.Key(e.Instance)) != nil
		if !listed && (t.flows[c.Job.Flow] || h.Team.Has && !t.exempt[c.Job.Flow]) && c.Job.Ref != spared {
			e.Questions.withdraw(tx, party{Chat: chat}, c.Job.Ref, &wake{Stop: takenOverReason})
		}
	}
}

func (r *run) hasHandoff() bool { return r.flow != nil && r.flow.Handoff > 0 }

func (r *run) forHandoff() guard.Run {
	event := r.view.own().Event
	return guard.Run{
		Handoff: r.flow.Handoff, Event: store.Moment{Seq: r.job.Seq, Time: event.Time}, Message: event.Message != nil, Pausing: r.record.Pausing,
	}
}

func (r *run) takenOver() bool {
	return r.hasHandoff() && (r.engine.Takeovers.handoffs.Of(r.lane().chat).KeepsOut(r.forHandoff(), r.now()) || r.withTeam())
}

func parkedKey(r *run) string { return store.Key(string(r.lane().chat)) + r.key() }

func (*Takeovers) park(r *run) {
	if !r.hasHandoff() && (!r.record.HasTurn || r.flow.HandoffOff) {
		return
	}
	parked := parkedRun{Ref: r.job.Ref, Run: r.forHandoff()}
	if r.record.HasTurn {
		parked.Asks = partyOf(r.view.scope.Event)
	}
	r.tx.PutJSON(parkedTable, parkedKey(r), parked)
}

func (*Takeovers) unpark(r *run) {
	if r.flow == nil || r.hasHandoff() || r.record.HasTurn {
		r.tx.Delete(parkedTable, parkedKey(r))
	}
}

// until is when the last flow with a handoff comes back into a chat, or the zero time if none is kept out.
func (t *Takeovers) until(chat chats.Key) time.Time {
	if end := t.handoffs.Of(chat).End(t.longest); end.After(t.engine.DB.Clock.Now()) {
		return end
	}
	return time.Time{}
}

func (t *Takeovers) merge(tx *store.Tx, from, into chats.Key) {
	t.handoffs.Merge(tx, from, into)
	moveRows(tx, parkedTable, from, into)
}
