package conversations

import (
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
)

// Merge implements chats.Keeper.
func (s *Store) Merge(tx *store.Tx, from, into chats.Key) {
	for row := range tx.Rows(rows, store.Prefix(store.Key(string(from)))) {
		tx.Delete(rows, row.Key)
		tx.Put(rows, rowKey(into, store.SeqOf(row.Key)), row.Value)
	}
	mergeLatest(tx, from, into)
	chats.MoveRow(tx, erased, from, into)
	s.Named(tx, string(into)) // by its phone, which may be new
}

// Expire implements chats.Keeper.
func (s *Store) Expire(before time.Time) {
	limit := store.SeqAt(before)
	s.db.Sweep(latest, store.Range{To: limit.Key()}, forgetLatest)
	s.db.Sweep(rows, store.Range{KeysOnly: true}, func(tx *store.Tx, row store.Row) {
		if store.SeqOf(row.Key) < limit {
			tx.Delete(rows, row.Key)
		}
	})
	s.db.Sweep(copies, store.Range{To: limit.Key()}, s.removeCopy)
	s.texts.Expire(limit.Key())
}

// Preserve copies the messages of a period, whose events and statuses are about to expire. Call it outside a Tx.
func (s *Store) Preserve(from, until time.Time) {
	for entry := range s.options.Journal.Entries(journal.Query{After: max(store.SeqAt(from), 1) - 1, Before: max(store.SeqAt(until), 1)}) {
		if entry.Chat == "" || !isMessage(entry.Event) {
			continue
		}
		s.db.Update(func(tx *store.Tx) {
			key := rowKey(s.options.Chats.Current(entry.Chat), entry.Seq)
			value := tx.Get(rows, key)
			if value == nil || tx.Get(copies, entry.Seq.Key()) != nil {
				return
			}
			changed := s.decode(value)
			if entry.Event.Message.FromMe {
				changed.Delivery = s.delivery(entry.Event.Message, changed.Delivery)
				tx.PutJSON(rows, key, changed)
			}
			changed.applyTo(entry.Event)
			s.putCopy(tx, entry.Seq, entry.Event)
		})
	}
}
