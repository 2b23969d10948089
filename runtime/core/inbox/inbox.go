// Package inbox keeps what the people behind a number know of its chats: who has each, its tags and private notes, what
// is unread, and the answers that they have saved. The engine keeps flows out of the chats that they have.
package inbox

import (
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	chatsTable store.Table = "inbox.chats" // chat -> Chat
	notesTable store.Table = "inbox.notes" // chat, seq -> storedNote

	returnTimer timers.Kind = "inbox.return" // of a closed chat that was written in
)

// Chat is where a chat stands. One that has no row is the bot's, and read.
type Chat struct {
	Status   string    `json:"status,omitempty"`
	Assignee string    `json:"assignee,omitempty"`
	Tags     []string  `json:"tags,omitempty"`
	Unread   int       `json:"unread,omitempty"`
	Seq      store.Seq `json:"seq,omitempty"` // its place in the views: its last message, or its coming to the team
}

// WithTeam reports whether the chat is waiting or open.
func (c Chat) WithTeam() bool { return c.Status == sdk.ChatWaiting || c.Status == sdk.ChatOpen }

func (c Chat) isBlank() bool {
	return c.Status == sdk.ChatBot && c.Assignee == "" && len(c.Tags) == 0 && c.Unread == 0
}

// Note is a remark on a chat, which the contact never sees.
type Note struct {
	Text string    `json:"text"`
	By   string    `json:"by,omitempty" doc:"The app that wrote it, or admin."`
	Flow string    `json:"flow,omitempty" doc:"The flow that wrote it."`
	Time time.Time `json:"time"`
}

// Inbox is that of one instance.
type Inbox struct {
	db      *store.DB
	chats   *chats.Registry
	journal *journal.Journal
	timers  *timers.Timers
	viewers viewers
}

// New returns the inbox of a store.
func New(db *store.DB, registry *chats.Registry, events *journal.Journal, alarms *timers.Timers) *Inbox {
	b := &Inbox{db: db, chats: registry, journal: events, timers: alarms, viewers: viewers{seen: map[visit]sighting{}}}
	alarms.Handle(returnTimer, b.returnToBot)
	alarms.Handle(releaseTimer, b.release)
	return b
}

// Of returns where a chat stands.
func (b *Inbox) Of(chat chats.Key) Chat {
	found := Chat{Status: sdk.ChatBot}
	b.db.GetJSON(chatsTable, string(chat), &found)
	return found
}

// Notes returns a chat's notes, oldest first.
func (b *Inbox) Notes(chat chats.Key) (notes []Note) {
	for row := range b.db.Rows(notesTable, store.Prefix(store.Key(string(chat)))) {
		var note Note
		b.db.Decode(row.Value, &note)
		notes = append(notes, note)
	}
	return notes
}

func (b *Inbox) save(tx *store.Tx, chat chats.Key, old, now Chat) {
	reindex(tx, chat, old, now)
	if now.isBlank() {
		tx.Delete(chatsTable, string(chat))
	} else {
		tx.PutJSON(chatsTable, string(chat), now)
	}
}

// Observe counts what is unread, and keeps the views in the order of their messages.
func (b *Inbox) Observe(tx *store.Tx, entry journal.Entry) {
	event := entry.Event
	if event.Type != sdk.MessageReceived && event.Type != sdk.MessageSent || event.Message == nil || event.Chat == nil {
		return
	}
	if event.Message.Type == sdk.MessageReaction || event.Chat.Type == sdk.ChatStatus || event.Chat.Type == sdk.ChatNewsletter {
		return
	}
	old := b.Of(entry.Chat)
	now := old
	now.Seq = entry.Seq
	switch origin := event.Message.Origin; {
	case event.Type == sdk.MessageReceived:
		now.Unread++
		if old.Status == sdk.ChatClosed {
			b.timers.Set(tx, returnTimer, string(entry.Chat), tx.Clock.Now(), nil) // a subscriber may raise no event itself
		}
	case origin == sdk.OriginPhone, origin == sdk.OriginFlow && !old.WithTeam():
		now.Unread = 0 // it has been answered
	}
	if now.Unread != old.Unread || now.WithTeam() {
		b.save(tx, entry.Chat, old, now)
	}
}

func (b *Inbox) returnToBot(tx *store.Tx, key string, _ []byte) {
	if chat := b.chats.Current(chats.Key(key)); b.Of(chat).Status == sdk.ChatClosed {
		b.Apply(tx, chat, Change{Status: sdk.ChatBot})
	}
}

// MarkRead notes that someone of the team has seen all of a chat.
func (b *Inbox) MarkRead(tx *store.Tx, chat chats.Key) {
	if old := b.Of(chat); old.Unread > 0 {
		now := old
		now.Unread = 0
		b.save(tx, chat, old, now)
	}
}

// Merge implements chats.Keeper. The chat that the team has decides the status.
func (b *Inbox) Merge(tx *store.Tx, from, into chats.Key) {
	for row := range tx.Rows(notesTable, store.Prefix(store.Key(string(from)))) {
		tx.Delete(notesTable, row.Key)
		tx.Put(notesTable, noteKey(into, store.SeqOf(row.Key)), row.Value)
	}
	moved := b.Of(from)
	if moved.isBlank() {
		return
	}
	kept := b.Of(into)
	now := kept
	if moved.WithTeam() && !kept.WithTeam() || kept.Status == sdk.ChatBot {
		now.Status, now.Assignee = moved.Status, moved.Assignee
	}
	now.Tags, now.Unread, now.Seq = tidyTags(slices.Concat(kept.Tags, moved.Tags)), kept.Unread+moved.Unread, max(kept.Seq, moved.Seq)
	b.save(tx, from, moved, Chat{Status: sdk.ChatBot})
	b.save(tx, into, kept, now)
}

// Expire implements chats.Keeper. Only unread counts expire, with the messages that they count.
func (b *Inbox) Expire(before time.Time) {
	b.db.Sweep(chatsTable, store.Range{}, func(tx *store.Tx, row store.Row) {
		var chat Chat
		if tx.Decode(row.Value, &chat) && !chat.WithTeam() && chat.Seq < store.SeqAt(before) {
			b.MarkRead(tx, chats.Key(row.Key))
		}
	})
}

func noteKey(chat chats.Key, seq store.Seq) string { return store.Key(string(chat)) + seq.Key() }
