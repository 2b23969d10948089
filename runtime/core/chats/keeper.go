package chats

import (
	"time"

	"github.com/zapflow/zapflow/runtime/store"
)

// Keeper is a part of an instance that keeps data by chat. If that is personal, it is a Forgetter or an Eraser too.
type Keeper interface {
	// Merge hands everything of one chat to another that turned out to be the same person, in the Tx that learns it.
	Merge(tx *store.Tx, from, into Key)
	// Expire deletes what was finished before a time. Call it outside a Tx.
	Expire(before time.Time)
}

// Forgetter is a Keeper that has rows under a person's chat. One that has more of them is an Eraser.
type Forgetter interface {
	// Forget deletes those rows. Call it outside a Tx, with a current key.
	Forget(chat Key)
}

// MoveRow is Merge for a table that has one row for a chat, under its key.
func MoveRow(tx *store.Tx, table store.Table, from, into Key) {
	if row := tx.Get(table, string(from)); row != nil {
		tx.Put(table, string(into), row)
		tx.Delete(table, string(from))
	}
}
