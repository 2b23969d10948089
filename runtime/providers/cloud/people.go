package cloud

import (
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/providers/cloud/graph"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

const (
	people store.Table = "cloud.people" // chat -> person

	// Window is how long after a person wrote they can be sent anything. After that, only templates reach them.
	Window = 24 * time.Hour
	// repeatsFor is twice as long as Meta repeats a post.
	repeatsFor = 14 * 24 * time.Hour
)

// person is what Meta has told of a chat.
type person struct {
	NumberID string    `json:"number_id,omitempty"` // the window is that number's alone
	Wrote    time.Time `json:"wrote,omitzero"`
	Latest   string    `json:"latest,omitempty"` // their last message, which typing must name
	// SaidClosed is when Meta last called the window closed. It can be wrong, so only a message with a template heeds it.
	SaidClosed time.Time `json:"said_closed,omitzero"`
	// Chose is when they last stopped or resumed offers, so that an older post cannot undo it.
	Chose   time.Time `json:"chose,omitzero"`
	Stopped bool      `json:"stopped,omitempty"`
}

func (n *Number) person(key chats.Key) (p person) {
	n.db.GetJSON(people, string(key), &p)
	if p.NumberID != n.api.NumberID {
		p.NumberID, p.Wrote, p.Latest = n.api.NumberID, time.Time{}, ""
	}
	return p
}

// WindowEnd implements provider.Windowed.
func (n *Number) WindowEnd(chat chats.Key) time.Time { return n.person(chat).Wrote.Add(Window) }

// meet records the forms of a person that Meta has named, and returns their chat.
func (n *Number) meet(tx *store.Tx, chat *sdk.Chat) chats.Key {
	registry := n.options.Chats
	for _, form := range phone.Forms(chat.Phone)[1:] {
		if registry.Exists(form) {
			registry.Respell(tx, form+sdk.PhoneSuffix, chat.ID)
		}
	}
	if chat.Phone != "" && chat.LID != "" && registry.Find(chat.ID) != registry.Find(chat.LID) {
		n.options.Inbound.SamePerson(tx, chat.ID, chat.LID)
	}
	return registry.Resolve(tx, chat.ID, "")
}

// hear opens the window, before a flow can answer.
func (n *Number) hear(tx *store.Tx, key chats.Key, event *sdk.Event) {
	if name := event.Sender.Name; name != "" {
		n.options.Inbound.Contact(tx, event.Sender.ID, provider.Names{Own: &name})
	}
	p, at := n.person(key), notAfterNow(tx, event.Time)
	if event.Type != sdk.MessageReceived && event.Type != sdk.CallReceived || at.Before(p.Wrote) {
		return
	}
	p.Wrote = at
	if m := event.Message; m != nil && m.Type != sdk.MessageReaction {
		p.Latest = m.ID
	}
	tx.PutJSON(people, string(key), p)
}

func notAfterNow(tx *store.Tx, at time.Time) time.Time {
	if now := tx.Clock.Now(); at.IsZero() || at.After(now) {
		return now
	}
	return at
}

// choose applies a wish to stop or resume offers, unless it is a repeat or has been overtaken.
func (n *Number) choose(tx *store.Tx, chat *sdk.Chat, stop bool, at time.Time) {
	key := n.meet(tx, chat)
	p := n.person(key)
	if at.IsZero() {
		at = tx.Clock.Now()
	}
	if at.Before(p.Chose) || at.Equal(p.Chose) && p.Stopped == stop {
		return
	}
	p.Chose, p.Stopped = at, stop
	tx.PutJSON(people, string(key), p)
	n.options.Inbound.OptOut(tx, chat.ID, stop)
}

// learnFrom applies what a failure says of a person.
func (n *Number) learnFrom(tx *store.Tx, chat *sdk.Chat, failure *graph.Error, at time.Time) {
	key := n.options.Chats.Find(chat.ID)
	switch p := n.person(key); {
	case failure.Code == graph.CodeStopped:
		n.choose(tx, chat, true, at)
	case failure.Code == graph.CodeWindowClosed && at.After(p.SaidClosed):
		p.SaidClosed = at
		tx.PutJSON(people, string(key), p)
	}
}

// Merge implements chats.Keeper.
func (n *Number) Merge(tx *store.Tx, from, into chats.Key) {
	n.pace.rename(from, into)
	if tx.Get(people, string(from)) == nil {
		return
	}
	old, kept := n.person(from), n.person(into)
	if old.Wrote.After(kept.Wrote) {
		kept.Wrote, kept.Latest, kept.SaidClosed = old.Wrote, old.Latest, old.SaidClosed
	}
	if old.Chose.After(kept.Chose) {
		kept.Chose, kept.Stopped = old.Chose, old.Stopped
	}
	tx.Delete(people, string(from))
	tx.PutJSON(people, string(into), kept)
}

// Expire implements chats.Keeper. A row is of no use once Meta has stopped repeating what led to it.
func (n *Number) Expire(time.Time) {
	before := n.db.Clock.Now().Add(-repeatsFor)
	n.db.Sweep(people, store.Range{}, func(tx *store.Tx, row store.Row) {
		if p := n.person(chats.Key(row.Key)); p.Wrote.Before(before) && p.Chose.Before(before) {
			tx.Delete(people, row.Key)
		}
	})
}

// Forget implements chats.Forgetter.
func (n *Number) Forget(chat chats.Key) {
	n.db.Update(func(tx *store.Tx) { tx.Delete(people, string(chat)) })
}
