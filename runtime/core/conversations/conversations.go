// Package conversations keeps each chat's messages as a phone shows them.
//
// A message is the event that brought it, plus a row of what has changed since, which is empty for most. So receiving
// one stores no second copy. A copy is made only of a message that has no event, or is about to outlive it.
package conversations

import (
	"crypto/sha256"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/core/search"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// A message's place is the Seq of its event, or for one of the phone's history a Seq of its own time.
const (
	rows    store.Table = "messages"      // chat, place -> changes, or nothing
	copies  store.Table = "messages.copy" // place -> event, where the journal has none
	copyIDs store.Table = "messages.id"   // hash of a copy's id, place -> nothing
)

// Options are what a Store is made of.
type Options struct {
	DB      *store.DB
	Chats   *chats.Registry
	Journal *journal.Journal
	// Own, when set, says how far a message of ours has come, for as long as the send queue knows.
	Own func(id string) (outbox.Message, bool)
}

// Store is the conversations of one instance.
type Store struct {
	options      Options
	db           *store.DB
	texts, names *search.Index
	// pastUntil is a place that no message of the phone's history is after. The Tx guards it.
	pastUntil store.Seq
}

// New returns the conversations of an instance.
func New(options Options) *Store {
	return &Store{
		options: options, db: options.DB,
		texts: search.New(options.DB, search.Tables{Pending: textsPending, Batches: textsBatches, Words: textsWords}),
		names: search.New(options.DB, search.Tables{Pending: namesPending, Batches: namesBatches, Words: namesWords}),
	}
}

// Observe takes each event of the journal.
func (s *Store) Observe(tx *store.Tx, entry journal.Entry) { s.observe(tx, entry, tx.Add) }

// writer is tx.Add for rows whose keys were never used, and else tx.Put.
type writer func(table store.Table, key string, value []byte)

func (s *Store) observe(tx *store.Tx, entry journal.Entry, write writer) {
	event := entry.Event
	if entry.Chat == "" || event.Message == nil {
		return
	}
	if !isMessage(event) {
		s.amend(tx, entry.Chat, event)
		return
	}
	if entry.Replaces != 0 {
		s.remove(tx, entry.Chat, entry.Replaces)
	}
	s.dropPastCopy(tx, entry.Chat, event)
	s.add(tx, entry.Chat, entry.Seq, event, write)
}

func (s *Store) add(tx *store.Tx, chat chats.Key, place store.Seq, event *sdk.Event, write writer) {
	write(rows, rowKey(chat, place), nil)
	s.texts.Add(tx, place.Key(), searchable(event.Message))
	first := noteLatest(tx, chat, place, write)
	if first {
		s.Named(tx, event.Chat.ID, NamesIn(event)...)
	}
}

// NamesIn returns what an event says of the names of its chat.
func NamesIn(event *sdk.Event) []string {
	if sender := event.Sender; sender != nil && event.Chat.Type == sdk.ChatDirect {
		return []string{event.Chat.Name, sender.BusinessName, sender.Name}
	}
	return []string{event.Chat.Name}
}

// Unannounced takes what the send queue raises no event for: an edit or a deletion of ours, and a message that failed
// before it left.
func (s *Store) Unannounced(tx *store.Tx, chat chats.Key, event *sdk.Event) {
	if !isMessage(event) {
		if event.Type != sdk.MessageSent { // a reaction that failed changes nothing
			s.amend(tx, chat, event)
		}
		return
	}
	place := tx.Next()
	event.Time = tx.Clock.Now().UTC().Truncate(time.Millisecond)
	s.putCopy(tx, place, event)
	s.texts.Add(tx, place.Key(), searchable(event.Message))
	tx.PutJSON(rows, rowKey(chat, place), changes{Delivery: s.delivery(event.Message, Delivery{})})
}

// isMessage leaves out reactions, which a phone shows on the message that they are for.
func isMessage(event *sdk.Event) bool {
	return (event.Type == sdk.MessageReceived || event.Type == sdk.MessageSent) && event.Message != nil && event.Message.Type != sdk.MessageReaction
}

func rowKey(chat chats.Key, place store.Seq) string { return store.Key(string(chat)) + place.Key() }

func idKey(id string) string {
	sum := sha256.Sum256([]byte(id))
	return string(sum[:12])
}

// storedCopy keeps what led to a message, by which an erasure finds it.
type storedCopy struct {
	*sdk.Event
	sdk.Ancestry
}

// copyAt returns nil for a place that has none.
func (s *Store) copyAt(place store.Seq) *sdk.Event {
	return s.decodeCopy(s.db.Get(copies, place.Key()))
}

func (s *Store) decodeCopy(value []byte) *sdk.Event {
	stored := storedCopy{Event: new(sdk.Event)}
	if value == nil || !s.db.Decode(value, &stored) {
		return nil
	}
	stored.Event.Ancestry = stored.Ancestry
	return stored.Event
}

func (s *Store) putCopy(tx *store.Tx, place store.Seq, event *sdk.Event) {
	event.Chat.Members = nil
	tx.PutJSON(copies, place.Key(), &storedCopy{event, event.Ancestry})
	tx.Put(copyIDs, idKey(event.Message.ID)+place.Key(), nil)
}

func (s *Store) removeCopy(tx *store.Tx, row store.Row) {
	if event := s.decodeCopy(row.Value); event != nil {
		tx.Delete(copyIDs, idKey(event.Message.ID)+row.Key)
		tx.Delete(copies, row.Key)
	}
}

func (s *Store) remove(tx *store.Tx, chat chats.Key, place store.Seq) {
	tx.Delete(rows, rowKey(chat, place))
	if copied := tx.Get(copies, place.Key()); copied != nil {
		s.removeCopy(tx, store.Row{Key: place.Key(), Value: copied})
	}
}

// find returns the place and the changes of the message of a chat that has WhatsApp's id.
func (s *Store) find(chat chats.Key, id string) (place store.Seq, changed changes, found bool) {
	for _, ref := range s.options.Journal.Refs(id) {
		if value := s.db.Get(rows, rowKey(chat, ref.Seq)); value != nil {
			return ref.Seq, s.decode(value), true
		}
	}
	for row := range s.db.Rows(copyIDs, store.Prefix(idKey(id))) {
		if value := s.db.Get(rows, rowKey(chat, store.SeqOf(row.Key))); value != nil {
			return store.SeqOf(row.Key), s.decode(value), true
		}
	}
	return 0, changed, false
}
