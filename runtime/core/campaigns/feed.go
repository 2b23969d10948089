package campaigns

import (
	"time"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	feedTimer timers.Kind = "campaigns.feed" // by id

	// A campaign hands over this many rows at once, whenever fewer than that are in line.
	feedRows = 64
	// engineWait is how soon it looks again while flows have a backlog, and outboxWait while the outbox has no room.
	// A message of its own that leaves ends the latter.
	engineWait = 100 * time.Millisecond
	outboxWait = time.Minute
	// Runs that wake into either backlog are given turns this far apart.
	engineTurn = time.Millisecond
	outboxTurn = 10 * time.Millisecond
)

func (s *Store) feedAt(tx *store.Tx, c *campaign, at time.Time) {
	if c.Status == Running && c.Counts.Queued > 0 {
		s.Timers.Set(tx, feedTimer, c.id.Key(), at, nil)
	}
}

// feed hands over the next rows that are due, and sets the timer for those after them.
func (s *Store) feed(tx *store.Tx, id string, _ []byte) {
	c, now := s.byID[store.SeqOf(id)], tx.Clock.Now()
	if c == nil || c.Status != Running {
		return
	}
	if err := s.prepare(c); err != nil {
		s.pauseItself(tx, c, flowMissing)
		return
	}
	switch opens := c.message.hours.Next(now.In(s.zone())); {
	case opens.After(now):
		s.feedAt(tx, c, opens)
		return
	case s.Outbox.InLine(tx, c.Name) >= feedRows, s.outboxCrowded():
		s.starved[c.id] = c
		s.feedAt(tx, c, now.Add(outboxWait))
		return
	case c.Flow != "" && s.Engine.Backlog() >= feedRows:
		s.feedAt(tx, c, now.Add(engineWait))
		return
	}
	fed := 0
	for pending := range tx.Rows(pendingTable, c.all().First(feedRows+1)) {
		due := store.SeqOf(pending.Key[:2*store.SeqSize]).Time()
		if due.After(now) || fed >= feedRows {
			s.feedAt(tx, c, clock.Later(due, now))
			return
		}
		for _, key := range c.take(tx, pending) {
			fed++
			s.change(tx, key, func(_ *campaign, r *row) { s.start(tx, c, key, r, due) })
		}
	}
}

// outboxCrowded keeps half of the queue for all that is no campaign.
func (s *Store) outboxCrowded() bool { return s.Outbox.Stats().Queued >= outbox.MaxBacklog/2 }

// NextTurn implements engine.Campaigns. All of a campaign's waits can end at once, after a pause or an outage, and
// must then leave room for the people who write.
func (s *Store) NextTurn(tx *store.Tx, run record.Ref) time.Time {
	var gap time.Duration
	switch _, c := s.rowOfRun(run); {
	case c == nil:
		return time.Time{}
	case s.outboxCrowded():
		gap = outboxTurn
	case s.Engine.Backlog() >= feedRows:
		gap = engineTurn
	default:
		return time.Time{}
	}
	s.lastTurn = clock.Later(s.lastTurn, tx.Clock.Now()).Add(gap)
	return s.lastTurn
}

// take deletes an entry of pendingTable, and returns the keys of its rows.
func (c *campaign) take(tx *store.Tx, pending store.Row) (keys []string) {
	var lines []int
	tx.Decode(pending.Value, &lines)
	tx.Delete(pendingTable, pending.Key)
	for _, line := range lines {
		keys = append(keys, c.rowKey(line))
	}
	return keys
}

// prepare fails for a campaign that the flows file no longer allows.
func (s *Store) prepare(c *campaign) (err error) {
	if c.message == nil {
		c.message, err = c.compile()
	}
	if err == nil && c.Flow != "" {
		err = s.checkFlow(c.Flow)
	}
	return err
}

func (s *Store) start(tx *store.Tx, c *campaign, key string, r *row, due time.Time) {
	if r.Status != sdk.StatusQueued { // its person was erased
		return
	}
	if c.Flow != "" {
		s.startRun(tx, c, key, r)
		return
	}
	content, err := c.message.render(s.scope(c.fields(r.Cells)))
	if life := content.Expires.Duration; life > 0 { // it runs as if all rows had been queued when they were posted
		content.Expires.Duration -= tx.Clock.Now().Sub(clock.Later(due, c.id.Time())).Truncate(time.Second)
		if content.Expires.Duration <= 0 {
			r.fail(provider.Expired, "the message had not left after "+life.String())
			return
		}
	}
	if err == nil {
		content.Batch, content.Hours = c.Name, c.Hours
		r.Message, err = s.Outbox.Enqueue(tx, sdk.Outgoing{To: "+" + r.Phone, Content: content, Origin: sdk.OriginAPI, App: c.App}, "")
	}
	if err != nil {
		r.fail(invalid, err.Error())
		return
	}
	tx.Put(messagesTable, r.Message, []byte(key))
}

func (s *Store) startRun(tx *store.Tx, c *campaign, key string, r *row) {
	chat := s.Chats.Known(sdk.ChatOf(r.Phone + sdk.PhoneSuffix))
	if s.Outbox.OptedOut(chat) {
		r.fail(provider.OptedOut, "")
		return
	}
	event := &sdk.Event{Type: sdk.CampaignRow, Chat: s.Chats.Describe(chat), Data: c.eventData(int(store.SeqOf(key)), r.Cells)}
	s.Directory.Describe(tx, event)
	entry, _ := s.Journal.Append(tx, event, "")
	tx.Put(runsTable, entry.Seq.Key(), []byte(key))
	c.Runs++
}
