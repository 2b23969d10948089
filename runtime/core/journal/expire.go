package journal

import (
	"context"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// RepeatWindow is how long a repeat is recognised, however soon events expire. WhatsApp redelivers for that long.
const RepeatWindow = 14 * 24 * time.Hour

// Expire implements chats.Keeper. It deletes the events from before a time. Unfinished runs keep a copy of theirs.
func (j *Journal) Expire(before time.Time) {
	limit := store.SeqAt(before)
	repeats := min(limit, store.SeqAt(j.db.Clock.Now().Add(-RepeatWindow)))

	j.db.Sweep(events, store.Range{To: limit.Key()}, func(tx *store.Tx, row store.Row) {
		if entry, found := j.decode(store.SeqOf(row.Key), row.Value); found && entry.Chat != "" {
			tx.Delete(byChat, chatIndexKey(entry.Chat, entry.Seq))
		}
		tx.Delete(events, row.Key)
	})
	j.db.Sweep(rosters, store.Range{To: store.SeqAt(before.Add(-rosterLife)).Key()}, func(tx *store.Tx, row store.Row) {
		tx.Delete(rosters, row.Key)
	})
	j.seen.expire(repeats, func(first []byte) store.Seq { return store.SeqOf(string(first)) })
	j.messages.expire(repeats, j.newestRef)
}

// Erase implements chats.Eraser. The ids of the person's messages stay for RepeatWindow, so that a repeat is still
// dropped, and a group's rosters stay until they expire.
func (j *Journal) Erase(_ context.Context, person *chats.Erasure) error {
	for seq := range person.Quotes {
		j.db.Update(func(tx *store.Tx) {
			if stored := (storedEvent{Event: new(sdk.Event)}); tx.GetJSON(events, seq.Key(), &stored) {
				stored.Message.Quoted = nil
				tx.PutJSON(events, seq.Key(), &stored)
			}
		})
		person.Counts.Quotes++
	}
	for _, seq := range person.NewestFirst() {
		j.db.Update(func(tx *store.Tx) {
			if entry, found := j.At(seq); found {
				tx.Delete(byChat, chatIndexKey(entry.Chat, seq))
				tx.Delete(events, seq.Key())
				person.Counts.Events++
			}
		})
	}
	return nil
}
