package campaigns

import (
	"errors"
	"math/bits"
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

const (
	// answerLife is how long after a message a reply or an opt-out counts as its answer.
	answerLife = 7 * 24 * time.Hour
	// mostAnswered is how many of a person's rows one reply counts for.
	mostAnswered = 100
	// A campaign pauses when most of its last sends have failed.
	lastSends = 20
)

// reached is the rows of the last campaign that wrote to a chat.
type reached struct {
	Campaign store.Seq `json:"campaign"`
	Lines    []int     `json:"lines"`
	At       time.Time `json:"at"`
	Replied  bool      `json:"replied,omitempty"`
}

// Observe follows the campaigns' messages, the replies to them, and the number's standing.
func (s *Store) Observe(tx *store.Tx, entry journal.Entry) {
	event := entry.Event
	if len(s.byName) == 0 || event.Posted {
		return
	}
	switch event.Type {
	case sdk.MessageSent:
		s.changeByMessage(tx, event.Message.ID, func(c *campaign, r *row, line int) {
			r.Status, r.SentAt, c.Recent = sdk.StatusSent, tx.Clock.Now().UTC(), c.Recent<<1
			s.noteReached(tx, entry.Chat, c, line)
		})
	case sdk.MessageStatus:
		data := sdk.StatusData{Status: event.Data.String("status"), Reason: event.Data.String("reason"), Error: event.Data.String("error")}
		for _, id := range event.Data.Strings("message_ids") {
			s.changeByMessage(tx, id, func(c *campaign, r *row, _ int) { s.noteStatus(tx, c, r, data) })
		}
	case sdk.MessageReceived, sdk.MessageVoted:
		if last, found := s.lastReached(tx, entry.Chat); found && !last.Replied {
			last.Replied = true
			tx.PutJSON(reachedTable, string(entry.Chat), last)
			s.changeReached(tx, last, func(r *row) { r.Replied = true })
		}
	case sdk.InstanceRestricted:
		s.pauseAll(tx, restricted)
	case sdk.InstanceBanned:
		s.pauseAll(tx, banned)
	case sdk.InstanceLoggedOut:
		s.pauseAll(tx, loggedOut)
	}
}

func (s *Store) changeByMessage(tx *store.Tx, id string, change func(c *campaign, r *row, line int)) {
	if id == "" || len(s.byName) == 0 {
		return
	}
	key := string(tx.Get(messagesTable, id))
	s.change(tx, key, func(c *campaign, r *row) { change(c, r, int(store.SeqOf(key))) })
}

func (s *Store) noteStatus(tx *store.Tx, c *campaign, r *row, data sdk.StatusData) {
	if data.Status != sdk.StatusFailed {
		r.Status, r.Reason, r.Error = data.Status, "", ""
		return
	}
	wasSent := r.Status == sdk.StatusSent
	r.fail(data.Reason, data.Error)
	if r.Status == sdk.StatusFailed && r.Reason != provider.Expired { // being late says nothing of the rows to come
		s.countFailure(tx, c, wasSent)
	}
}

// countFailure takes the place of a success when the message had counted as sent, as Meta's failures come.
func (s *Store) countFailure(tx *store.Tx, c *campaign, wasSent bool) {
	if !wasSent {
		c.Recent <<= 1
	}
	c.Recent |= c.Recent + 1 // the lowest bit that is not set
	if bits.OnesCount32(c.Recent%(1<<lastSends)) > lastSends/2 {
		s.pauseItself(tx, c, failures)
	}
}

// Outcome is told of each message that leaves the outbox. That makes room, and an erasure raises no event to say so.
func (s *Store) Outcome(tx *store.Tx, id string, err error) {
	switch failure, failed := errors.AsType[*provider.Failure](err); {
	case !failed:
	case failure.Restricted: // only the first such refusal raises an event
		s.pauseAll(tx, restricted)
	case failure.Reason == provider.Cancelled:
		s.changeByMessage(tx, id, func(_ *campaign, r *row, _ int) { r.Status = Cancelled })
	}
	for _, c := range s.starved {
		if s.Outbox.InLine(tx, c.Name) < feedRows {
			delete(s.starved, c.id)
			s.feedAt(tx, c, tx.Clock.Now())
		}
	}
}

func (s *Store) noteReached(tx *store.Tx, chat chats.Key, c *campaign, line int) {
	last, _ := s.lastReached(tx, chat)
	if last.Campaign != c.id || last.Replied {
		last.Lines = nil
	}
	lines := last.Lines[max(len(last.Lines)+1-mostAnswered, 0):]
	tx.PutJSON(reachedTable, string(chat), reached{Campaign: c.id, Lines: append(lines, line), At: tx.Clock.Now()})
}

func (s *Store) lastReached(tx *store.Tx, chat chats.Key) (last reached, found bool) {
	found = chat != "" && tx.GetJSON(reachedTable, string(chat), &last)
	return last, found && tx.Clock.Now().Sub(last.At) < answerLife
}

func (s *Store) changeReached(tx *store.Tx, last reached, change func(*row)) {
	for _, line := range last.Lines {
		s.change(tx, last.Campaign.Key()+store.Seq(line).Key(), func(_ *campaign, r *row) { change(r) })
	}
}

// OptedOut is told of each chat that opts out.
func (s *Store) OptedOut(tx *store.Tx, chat chats.Key) {
	if last, found := s.lastReached(tx, chat); found {
		s.changeReached(tx, last, func(r *row) { r.OptedOut = true })
	}
}

// rowOfRun is the key of the row that started a run, and its campaign. That is nil for any other run.
func (s *Store) rowOfRun(run record.Ref) (string, *campaign) {
	if len(s.byName) == 0 {
		return "", nil
	}
	key := string(s.DB.Get(runsTable, run.Seq.Key()))
	if c := s.campaignOf(key); c != nil && c.Flow == run.Flow {
		return key, c
	}
	return "", nil
}

// Enqueued is told of each message that is queued. A row follows the first that its run sends to its person.
func (s *Store) Enqueued(tx *store.Tx, id string, _, out sdk.Outgoing) {
	if out.Content.Batch == "" || out.Action != "" {
		return
	}
	key, _ := s.rowOfRun(record.Ref{Seq: store.Seq(out.Run), Flow: out.Flow})
	s.change(tx, key, func(_ *campaign, r *row) {
		to, _ := phone.Chat(out.To) // the outbox has read it
		if r.Message == "" && r.Phone != "" && slices.Contains(phone.Forms(r.Phone), to.Phone) {
			r.Message = id
			tx.Put(messagesTable, id, []byte(key))
		}
	})
}

// RunEnded implements engine.Campaigns.
func (s *Store) RunEnded(tx *store.Tx, run record.Ref, failure string) {
	key, _ := s.rowOfRun(run)
	s.change(tx, key, func(c *campaign, r *row) {
		tx.Delete(runsTable, run.Seq.Key())
		c.Runs--
		switch {
		case r.Message != "" || r.Status != sdk.StatusQueued:
		case c.Status == Cancelled:
			r.Status = Cancelled
		case failure != "":
			r.fail("flow_failed", failure)
			s.countFailure(tx, c, false)
		default:
			r.Status = skipped
		}
	})
}
