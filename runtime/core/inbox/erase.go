package inbox

import (
	"context"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// storedNote says what a flow wrote a note about, since one on a group's chat may have a member's words.
type storedNote struct {
	Note
	About string    `json:"about,omitempty"` // a note outlives its event
	Root  store.Seq `json:"root,omitempty"`
}

func (b *Inbox) noteOf(person *chats.Erasure, row store.Row) (note storedNote, theirs bool) {
	b.db.Decode(row.Value, &note)
	chat, _ := store.CutKey(row.Key)
	return note, person.Own[note.Root] || !person.Spares(note.Root) && (person.Is(chat) || person.Is(note.About))
}

// NotesAbout returns the notes on a person's chat, and those that flows made of their messages elsewhere.
func (b *Inbox) NotesAbout(person *chats.Erasure) (notes []Note) {
	for row := range b.db.Rows(notesTable, store.Range{}) {
		if note, theirs := b.noteOf(person, row); theirs {
			notes = append(notes, note.Note)
		}
	}
	return notes
}

// Erase implements chats.Eraser. Someone who has written since it began stays in the queue, or nobody would answer them.
func (b *Inbox) Erase(_ context.Context, person *chats.Erasure) error {
	b.db.Sweep(notesTable, store.Range{}, func(tx *store.Tx, row store.Row) {
		if _, theirs := b.noteOf(person, row); theirs {
			tx.Delete(notesTable, row.Key)
		}
	})
	for _, key := range person.Keys {
		b.db.Update(func(tx *store.Tx) {
			chat := b.chats.Current(key)
			old, now := b.Of(chat), Chat{Status: sdk.ChatBot}
			if written := b.receivedSince(chat, person.Until); written > 0 {
				now = Chat{Status: old.Status, Assignee: old.Assignee, Unread: min(old.Unread, written), Seq: old.Seq}
			} else {
				b.timers.Cancel(tx, returnTimer, string(chat))
			}
			b.save(tx, chat, old, now)
		})
	}
	return nil
}

func (b *Inbox) receivedSince(chat chats.Key, since store.Seq) (count int) {
	for entry := range b.journal.Entries(journal.Query{Chat: chat, After: since}) {
		if entry.Event.Type == sdk.MessageReceived {
			count++
		}
	}
	return count
}
