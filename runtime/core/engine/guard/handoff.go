// Package guard has the rules that hold flows back: a person's takeover of a chat, the loop guard, and the bound on all
// that descends from one event.
package guard

import (
	"time"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
)

const handoffsTable store.Table = "engine.handoffs" // chat -> Handoff

// Handoff keeps flows out of a chat: each for its own length after a person wrote, and all until a pause ends.
// The runs that had begun by then stay out for good.
type Handoff struct {
	PersonAt time.Time    `json:"person_at,omitzero"`
	Until    time.Time    `json:"until,omitzero"`
	Taken    store.Moment `json:"taken,omitzero"`   // when a person last took the chat over
	Paused   store.Seq    `json:"paused,omitempty"` // the event on which a flow last paused it
	Team     Team         `json:"team,omitzero"`
}

// Team is the handoff of a chat to the inbox. It has no length: it lasts while the chat is waiting or open.
type Team struct {
	Has  bool         `json:"has,omitempty"`
	Left store.Moment `json:"left,omitzero"` // when it last gave the chat back
	// The run that last handed the chat over or took it back, unless a person has since.
	Run  store.Seq `json:"run,omitempty"`
	Flow string    `json:"flow,omitempty"`
}

// KeepsOut reports whether a run must say nothing in the chat: the team has it, or has had it since the run's event.
func (t Team) KeepsOut(run Run, flow string) bool {
	if t.Run == run.Event.Seq && t.Flow == flow {
		return false
	}
	return t.Has || run.Event.Seq < t.Left.Seq || run.Message && run.Event.Time.Add(time.Second).Before(t.Left.Time)
}

// Resumed is the handoff once flows are let back in for new messages.
func (h Handoff) Resumed() Handoff {
	h.PersonAt, h.Until = time.Time{}, time.Time{}
	return h
}

// Run is what a handoff needs to know of a run.
type Run struct {
	Handoff time.Duration `json:"handoff"` // of its flow
	Event   store.Moment  `json:"event"`
	Message bool          `json:"message,omitempty"` // the event is one, so its time is when that was written
	Pausing bool          `json:"pausing,omitempty"` // it began the pause itself, so only a person ends it
}

// End is when a flow with a handoff of this length comes back into the chat.
func (h Handoff) End(length time.Duration) time.Time {
	if end := h.PersonAt.Add(length); end.After(h.Until) {
		return end
	}
	return h.Until
}

// KeepsOut reports whether a run of a flow that has a handoff must leave the chat alone.
func (h Handoff) KeepsOut(run Run, now time.Time) bool {
	if run.Pausing {
		h.Until, h.Paused = time.Time{}, 0
	}
	// What a person wrote before the run's event, and WhatsApp was holding, is not about that run.
	takenSince := run.Event.Seq < h.Taken.Seq && !h.Taken.Time.Before(run.Event.Time.Truncate(time.Second))
	// A message that was written during the handoff was the person's to answer, however late it arrives.
	if written := run.Event.Time.Add(time.Second); run.Message && written.Before(now) { // WhatsApp gives whole seconds
		now = written
	}
	return takenSince || run.Event.Seq < h.Paused || now.Before(h.End(run.Handoff))
}

// Handoffs is those of one instance.
type Handoffs struct{ DB *store.DB }

// Of returns a chat's handoff, which is empty when it has none.
func (s Handoffs) Of(chat chats.Key) (h Handoff) {
	s.DB.GetJSON(handoffsTable, store.Key(string(chat)), &h)
	return h
}

// Save stores a chat's handoff.
func (Handoffs) Save(tx *store.Tx, chat chats.Key, h Handoff) {
	tx.PutJSON(handoffsTable, store.Key(string(chat)), h)
}

// Merge keeps the later of each part of two chats' handoffs.
func (s Handoffs) Merge(tx *store.Tx, from, into chats.Key) {
	moved, kept := s.Of(from), s.Of(into)
	if moved == (Handoff{}) {
		return
	}
	tx.Delete(handoffsTable, store.Key(string(from)))
	if moved.Team.Has || !kept.Team.Has && moved.Team.Left.Seq > kept.Team.Left.Seq {
		kept.Team = moved.Team
	}
	s.Save(tx, into, Handoff{
		Team:     kept.Team,
		PersonAt: clock.Later(moved.PersonAt, kept.PersonAt), Until: clock.Later(moved.Until, kept.Until), Paused: max(moved.Paused, kept.Paused),
		Taken: store.Moment{Seq: max(moved.Taken.Seq, kept.Taken.Seq), Time: clock.Later(moved.Taken.Time, kept.Taken.Time)},
	})
}

// Expire deletes the handoffs that, for the longest length that a flow has, were over before all unfinished work began,
// and before any message that may still be answered was written.
func (s Handoffs) Expire(longest, replyWithin time.Duration, oldestWork store.Seq) {
	over := min(store.SeqAt(s.DB.Clock.Now().Add(-replyWithin)), oldestWork).Time()
	s.DB.Sweep(handoffsTable, store.Range{}, func(tx *store.Tx, row store.Row) {
		var h Handoff
		tx.Decode(row.Value, &h)
		ended := !h.Team.Has && clock.Later(h.End(longest), h.Team.Left.Time).Before(over)
		if ended && max(h.Taken.Seq, h.Paused, h.Team.Left.Seq) < oldestWork {
			tx.Delete(handoffsTable, row.Key)
		}
	})
}

// Forget deletes a chat's handoff.
func (Handoffs) Forget(tx *store.Tx, chat chats.Key) {
	tx.Delete(handoffsTable, store.Key(string(chat)))
}
