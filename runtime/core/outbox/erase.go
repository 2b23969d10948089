package outbox

import (
	"context"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
)

// Erase implements chats.Eraser. It takes out what is for the person, and what flows queued because of their events.
// That raises no event, which would name them again.
func (b *Box) Erase(_ context.Context, person *chats.Erasure) error {
	theirs := func(j *job) bool {
		root := store.Seq(j.Root)
		return person.Is(string(j.Chat)) && !person.Spares(root) || person.Own[root] || root == 0 && person.Answers[j.ID]
	}
	b.db.Sweep(jobs, store.Range{}, func(tx *store.Tx, row store.Row) {
		j := b.job(store.SeqOf(row.Key))
		if j == nil || !theirs(j) {
			return
		}
		b.eachStoredFile(j, person.NoteSent)
		b.takeOut(tx, j)
		b.cancelAttempt(j)
		tx.Delete(statuses, j.ID)
		for _, react := range b.onOutcome {
			react(tx, j.ID, failureOf(provider.Cancelled))
		}
		if j.Action == "" {
			person.Counts.Queued++
		}
	})
	b.db.Update(b.dispatch)
	b.db.Sweep(resendable, store.Range{}, func(tx *store.Tx, row store.Row) {
		if j := b.decodeJob(row); j != nil && theirs(j) {
			tx.Delete(resendable, row.Key)
		}
	})
	b.db.Sweep(absent, store.Range{}, func(tx *store.Tx, row store.Row) {
		if person.NamedIn([]byte(row.Key)) {
			tx.Delete(absent, row.Key)
		}
	})
	return nil
}
