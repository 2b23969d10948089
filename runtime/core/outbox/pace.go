package outbox

import (
	"time"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// conversationWindow is how long after a chat wrote a message to it counts as an answer.
const conversationWindow = 24 * time.Hour

// Rate allows Count first contacts within any stretch of Per.
type Rate struct {
	Count int
	Per   time.Duration
}

// pacer remembers as many recent first contacts as its rates look back on. They are stored, so a restart gives no fresh allowance.
type pacer struct {
	table store.Table
	rates []Rate
	spent []store.Seq // oldest first
}

func (p *pacer) load(db *store.DB, table store.Table) {
	p.table = table
	for row := range db.Rows(table, store.Range{}) {
		p.spent = append(p.spent, store.SeqOf(row.Key))
	}
}

// next is when every rate allows another.
func (p *pacer) next() (due time.Time) {
	for _, rate := range p.rates {
		if rate.Count > 0 && len(p.spent) >= rate.Count {
			due = clock.Later(due, p.spent[len(p.spent)-rate.Count].Time().Add(rate.Per))
		}
	}
	return due
}

func (p *pacer) spend(tx *store.Tx) {
	keep := 0
	for _, rate := range p.rates {
		keep = max(keep, rate.Count)
	}
	if keep == 0 {
		return
	}
	now := tx.Next()
	tx.Put(p.table, now.Key(), nil)
	p.spent = append(p.spent, now)
	for len(p.spent) > keep {
		tx.Delete(p.table, p.spent[0].Key())
		p.spent = p.spent[1:]
	}
}

// SetPace replaces the rates. Call it outside a Tx.
func (b *Box) SetPace(rates []Rate) {
	b.db.Update(func(tx *store.Tx) {
		b.setRates(rates)
		b.dispatch(tx)
	})
}

// Observe notes when each chat last wrote.
func (b *Box) Observe(tx *store.Tx, entry journal.Entry) {
	event := entry.Event
	wrote := event.Type == sdk.MessageReceived || event.Type == sdk.MessageVoted && !event.Posted
	if wrote && entry.Chat != "" && (event.Message == nil || !event.Message.FromMe) {
		b.noteWrote(tx, entry.Chat, event.Time)
	}
}

func (b *Box) noteWrote(tx *store.Tx, chat chats.Key, at time.Time) {
	// A minute's error is nothing in a day, and spares a busy chat most writes.
	if at.Sub(timeIn(tx.Get(lastWrote, string(chat)))) > time.Minute {
		tx.Put(lastWrote, string(chat), timeValue(at))
	}
}

// WindowEnd is 24 hours after a chat last wrote, or the zero time once that has passed.
func (b *Box) WindowEnd(chat *sdk.Chat) time.Time { return b.windowEnd(chat.ID, chat) }

// windowEnd is when messages to a recipient stop being answers, or the zero time if they are none.
// Which form of a typed phone is registered may not be known yet, so any form counts.
func (b *Box) windowEnd(to string, chat *sdk.Chat) time.Time {
	ids := []string{chat.ID}
	for _, form := range formsOf(to, chat) {
		if form != chat.Phone {
			ids = append(ids, form+sdk.PhoneSuffix)
		}
	}
	for _, id := range ids {
		until := timeIn(b.db.Get(lastWrote, string(b.options.Chats.Find(id)))).Add(conversationWindow)
		if until.After(b.db.Clock.Now()) {
			return until
		}
	}
	return time.Time{}
}

// SetOptOut says whether a chat gets only answers. Opting out also fails the first contacts and batch messages
// that are queued for it, just after this Tx.
func (b *Box) SetOptOut(tx *store.Tx, chat chats.Key, out bool) {
	chat = b.options.Chats.Current(chat)
	if chat == "" {
		return
	}
	if !out {
		tx.Delete(optedOut, string(chat))
		return
	}
	tx.Put(optedOut, string(chat), []byte{1})
	b.onOptOut(tx, chat)
	for j := range b.jobsAt(b.inLaneOf(chat)) {
		if j.unsolicited() {
			b.drop(tx, j, failureOf(provider.OptedOut))
		}
	}
}

// OnOptOut has react told of each chat that opts out. Call it before Start.
func (b *Box) OnOptOut(react func(tx *store.Tx, chat chats.Key)) { b.onOptOut = react }

// OptedOut reports whether a chat gets only answers.
func (b *Box) OptedOut(chat chats.Key) bool {
	return chat != "" && b.db.Get(optedOut, string(b.options.Chats.Current(chat))) != nil
}
