package conversations

import (
	"iter"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	latest   store.Table = "events.latest"    // seq of a chat's latest message -> chat
	latestOf store.Table = "events.latest.of" // chat -> that seq
)

// Latest walks each chat's latest message, newest first. A before of 0 is no bound.
func (s *Store) Latest(before store.Seq) iter.Seq[ChatMessage] {
	span := store.Range{Reverse: true}
	if before != 0 {
		span.To = before.Key()
	}
	return func(yield func(ChatMessage) bool) {
		for row := range s.db.Rows(latest, span) {
			message, found := s.At(store.SeqOf(row.Key))
			if !found {
				continue
			}
			if !yield(message) {
				return
			}
		}
	}
}

// noteLatest keeps the later of a message and the one that the chat had.
func noteLatest(tx *store.Tx, chat chats.Key, seq store.Seq, write writer) (first bool) {
	key, had := seq.Key(), string(tx.Get(latestOf, string(chat)))
	if had > key {
		return false
	}
	if had != "" {
		tx.Delete(latest, had)
	}
	write(latest, key, []byte(chat))
	tx.Put(latestOf, string(chat), []byte(key))
	return had == ""
}

func mergeLatest(tx *store.Tx, from, into chats.Key) {
	if had := string(tx.Get(latestOf, string(from))); had != "" {
		forgetLatest(tx, store.Row{Key: had, Value: []byte(from)})
		noteLatest(tx, into, store.SeqOf(had), tx.Put)
	}
}

func forgetLatest(tx *store.Tx, row store.Row) {
	tx.Delete(latest, row.Key)
	tx.Delete(latestOf, string(row.Value))
}

// LastMessage returns a chat's latest message.
func (s *Store) LastMessage(chat chats.Key) (ChatMessage, bool) {
	key := s.db.Get(latestOf, string(chat))
	if key == nil {
		return ChatMessage{}, false
	}
	return s.At(store.SeqOf(string(key)))
}

// LatestIn returns the event of that message, or nil.
func (s *Store) LatestIn(chat chats.Key) *sdk.Event {
	message, found := s.LastMessage(chat)
	if !found {
		return nil
	}
	return &message.Event
}
