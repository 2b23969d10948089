package linked

import (
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/providers/linked/keystore"
	"github.com/zapflow/zapflow/runtime/store"
)

// chatRows is what only a linked device must remember of a chat: its disappearing timer and its polls.
type chatRows struct {
	db    *store.DB
	chats *chats.Registry
	keys  *keystore.Store
}

// secretsLife is how long votes, and encrypted edits and reactions, can be read, however soon events expire.
const secretsLife = 30 * 24 * time.Hour

// Expire implements chats.Keeper. It forgets what only messages from before a time could need.
func (r *chatRows) Expire(before time.Time) {
	if least := r.db.Clock.Now().Add(-secretsLife); least.Before(before) {
		before = least
	}
	r.keys.Expire(before)
	r.expirePolls(before)
}

// Merge implements chats.Keeper.
func (r *chatRows) Merge(tx *store.Tx, from, into chats.Key) {
	chats.MoveRow(tx, chatTimers, from, into)
}

// Forget implements chats.Forgetter. The chat's sessions stay, since its next message could not be read without them.
func (r *chatRows) Forget(chat chats.Key) {
	r.db.Update(func(tx *store.Tx) { tx.Delete(chatTimers, string(chat)) })
	r.db.Sweep(polls, store.Range{}, func(tx *store.Tx, row store.Row) {
		var poll storedPoll
		tx.Decode(row.Value, &poll)
		if r.chats.Current(poll.Chat) == chat {
			tx.Delete(polls, row.Key)
		}
	})
}
