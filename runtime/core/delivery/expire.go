package delivery

import (
	"time"

	"github.com/zapflow/zapflow/runtime/store"
)

// Expire implements chats.Keeper. It deletes the deliveries that were delivered, or died, before a time.
func (q *Queue) Expire(before time.Time) {
	q.DB.Sweep(states, store.Range{To: store.SeqAt(before).Key()}, func(tx *store.Tx, row store.Row) {
		s := q.unmarshalState(store.SeqOf(row.Key), row.Value)
		if s.Status == StatusPending || !s.Ended.Before(before) {
			return
		}
		if s.Status == StatusDead {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.endpoint(string(tx.Get(dead, row.Key))).stats.Dead--
			tx.Delete(dead, row.Key)
		}
		tx.Delete(states, row.Key)
		tx.Delete(records, row.Key)
	})
}
