package conversations

import (
	"hash/crc32"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// AddPast takes a message of the phone's history, or a change to one, and reports whether it is a message that was new.
// status is how far one of ours had come. Give a chat's messages oldest first.
func (s *Store) AddPast(tx *store.Tx, event *sdk.Event, status string) (isNew bool) {
	chat := s.options.Journal.Identify(tx, event)
	if s.wasErased(chat, event) {
		return false
	}
	if quoted := event.Message.Quoted; quoted != nil && s.erasedSince(s.options.Chats.Find(quoted.Author), event.Time) {
		event.Message.Quoted = nil
	}
	if !isMessage(event) {
		s.amend(tx, chat, event)
		return false
	}
	if _, _, known := s.find(chat, event.Message.ID); known {
		return false
	}
	place := s.freePlace(tx, chat, event.Time)
	event.Message.UID, event.Time = journal.IDAt(place), event.Time.UTC()
	s.putCopy(tx, place, event)
	s.add(tx, chat, place, event, tx.Put)
	if event.Message.FromMe {
		tx.PutJSON(rows, rowKey(chat, place), changes{Delivery: Delivery{Author: Author{Type: sdk.OriginPhone}, Status: status}})
	}
	s.pastUntil = max(s.pastUntil, place)
	return true
}

// freePlace finds a place within a second that is over. Each chat starts at a point of its own, and keeps its order from there.
func (s *Store) freePlace(tx *store.Tx, chat chats.Key, at time.Time) store.Seq {
	const spread = 500_000 // microseconds
	second := min(store.SeqAt(at), store.SeqAt(tx.Clock.Now().Add(-time.Second)))
	place := second + 1 + store.Seq(crc32.ChecksumIEEE([]byte(chat))%spread)
	for s.event(place) != nil {
		place++
	}
	return place
}

// dropPastCopy makes way for a message that the history brought before it arrived by itself.
func (s *Store) dropPastCopy(tx *store.Tx, chat chats.Key, event *sdk.Event) {
	if store.SeqAt(event.Time) > s.pastUntil {
		return
	}
	for row := range tx.Rows(copyIDs, store.Prefix(idKey(event.Message.ID))) {
		if past, found := s.At(store.SeqOf(row.Key)); found && past.Key == chat && s.sameAuthor(&past.Event, event) {
			s.remove(tx, chat, past.Place)
		}
	}
}

func (s *Store) sameAuthor(a, b *sdk.Event) bool {
	if a.Sender == nil || b.Sender == nil {
		return a.Sender == b.Sender
	}
	return s.options.Chats.Find(a.Sender.ID) == s.options.Chats.Find(b.Sender.ID)
}

// mayChange refuses an edit or a deletion of someone else's message, where the journal has none to check it against.
func (s *Store) mayChange(place store.Seq, change *sdk.Event) bool {
	deletes := change.Type == sdk.MessageDeleted
	if change.Sender == nil || !deletes && change.Type != sdk.MessageEdited {
		return true
	}
	if deletes && change.Chat.Type == sdk.ChatGroup && (change.Sender.Admin || change.Chat.Members == nil) {
		return true
	}
	original := s.copyAt(place)
	return original == nil || s.sameAuthor(original, change)
}
