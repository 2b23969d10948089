package conversations

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// erased keeps a late part of the phone's history from bringing a person's messages back.
const erased store.Table = "messages.erased" // chat -> when

func (s *Store) erasedSince(person chats.Key, at time.Time) bool {
	return person != "" && store.SeqOf(string(s.db.Get(erased, string(person)))) > store.SeqAt(at)
}

func (s *Store) wasErased(chat chats.Key, event *sdk.Event) bool {
	return s.erasedSince(chat, event.Time) || event.Sender != nil && s.erasedSince(s.options.Chats.Find(event.Sender.ID), event.Time)
}

// Copies walks the messages that are kept apart from the journal, from a place on.
func (s *Store) Copies(from store.Seq) iter.Seq[journal.Entry] {
	return func(yield func(journal.Entry) bool) {
		for row := range s.db.Rows(copies, store.Range{From: from.Key()}) {
			event := s.decodeCopy(row.Value)
			if event == nil {
				return
			}
			if !yield(journal.Entry{Seq: store.SeqOf(row.Key), Chat: s.options.Chats.Find(event.Chat.ID), Event: event}) {
				return
			}
		}
	}
}

// Erase implements chats.Eraser.
func (s *Store) Erase(_ context.Context, e *chats.Erasure) error {
	for _, key := range e.Keys {
		s.db.Update(func(tx *store.Tx) { tx.Put(erased, string(key), []byte(e.Until.Key())) })
	}
	s.names.Remove(e.Is)
	// The words of a message that expired may still be in a batch, and nothing says whose they were.
	oldest := s.oldestPlace()
	s.texts.Remove(func(document string) bool { return e.Own[store.SeqOf(document)] || store.SeqOf(document) < oldest })

	s.db.Sweep(rows, store.Range{}, func(tx *store.Tx, row store.Row) {
		if len(row.Value) == 0 {
			return
		}
		changed := s.decode(row.Value)
		had := len(changed.Reactions) + len(changed.Votes)
		changed.Reactions = slices.DeleteFunc(changed.Reactions, func(r Reacted) bool { return e.Is(r.By) })
		changed.Votes = slices.DeleteFunc(changed.Votes, func(v Vote) bool { return e.Is(v.By) })
		if len(changed.Reactions)+len(changed.Votes) < had {
			tx.PutJSON(rows, row.Key, changed)
		}
	})
	for place := range e.Quotes {
		s.db.Update(func(tx *store.Tx) {
			if event := s.copyAt(place); event != nil {
				event.Message.Quoted = nil
				s.putCopy(tx, place, event)
			}
		})
	}
	for _, place := range e.NewestFirst() {
		s.db.Update(func(tx *store.Tx) {
			message, found := s.At(place)
			if !found {
				return
			}
			s.remove(tx, message.Key, place)
			s.renewLatest(tx, message.Key, place)
			e.Counts.Messages++
		})
	}
	s.db.Update(func(tx *store.Tx) {
		if event := s.LatestIn(e.Key); event != nil { // they have written since it began
			s.Named(tx, event.Chat.ID, NamesIn(event)...)
		}
	})
	return nil
}

func (s *Store) oldestPlace() store.Seq {
	oldest := store.SeqAt(s.db.Clock.Now())
	for row := range s.db.Rows(rows, store.Range{KeysOnly: true}) {
		oldest = min(oldest, store.SeqOf(row.Key))
	}
	return oldest
}

// renewLatest gives a chat the message before one that was removed.
func (s *Store) renewLatest(tx *store.Tx, chat chats.Key, removed store.Seq) {
	if string(tx.Get(latestOf, string(chat))) != removed.Key() {
		return
	}
	forgetLatest(tx, store.Row{Key: removed.Key(), Value: []byte(chat)})
	span := store.Prefix(store.Key(string(chat)))
	span.To, span.Reverse = store.Key(string(chat))+removed.Key(), true // so that an erasure does not pass its own deletions each time
	if row, found := tx.First(rows, span); found {
		noteLatest(tx, chat, store.SeqOf(row.Key), tx.Put)
	}
}
