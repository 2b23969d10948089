package outbox

import (
	"iter"
	"time"

	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// noteFailures lists the messages of a status as failed, unless someone cancelled them.
func noteFailures(tx *store.Tx, data sdk.StatusData) {
	if data.Status != sdk.StatusFailed || data.Reason == provider.Cancelled {
		return
	}
	for _, id := range data.MessageIDs {
		tx.Add(failures, tx.Next().Key(), []byte(id))
	}
}

// Failed walks the messages that have failed since a time, less those that were cancelled, the latest failure first.
// The Seq of each is that of its failure. A before of 0 starts at the latest.
func (b *Box) Failed(since time.Time, before store.Seq) iter.Seq[Message] {
	span := store.Range{Reverse: true}
	if since.Unix() > 0 {
		span.From = store.SeqAt(since).Key()
	}
	if before != 0 {
		span.To = before.Key()
	}
	return func(yield func(Message) bool) {
		for row := range b.db.Rows(failures, span) {
			m, _ := b.Message(string(row.Value))
			if m.Status != sdk.StatusFailed { // it has expired, or has arrived after all
				continue
			}
			m.Seq = store.SeqOf(row.Key)
			if !yield(m) {
				return
			}
		}
	}
}

// forgetFailures drops those whose messages are no longer kept.
func (b *Box) forgetFailures() {
	b.db.Sweep(failures, store.Range{}, func(tx *store.Tx, row store.Row) {
		if tx.Get(statuses, string(row.Value)) == nil {
			tx.Delete(failures, row.Key)
		}
	})
}
