package media

import (
	"context"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
)

// trash lists the files whose record is gone, until their bytes are too.
const trash store.Table = "media.trash" // id -> nothing

// Expire implements chats.Keeper. It deletes the files from before a time, unless they are held.
func (l *Library) Expire(before time.Time) {
	err := l.remove(l.ctx, func(_ string, r record) bool { return r.Holds == 0 && r.Used.Before(before) })
	if err != nil && l.ctx.Err() == nil {
		l.options.Log.Warn("cannot delete expired media", "error", err)
	}
}

// Merge implements chats.Keeper. Files hang on messages, which the journal moves.
func (l *Library) Merge(*store.Tx, chats.Key, chats.Key) {}

// Erase implements chats.Eraser. A file of ours stays while it waits to be sent to someone else.
func (l *Library) Erase(ctx context.Context, person *chats.Erasure) error {
	return l.remove(ctx, func(id string, r record) bool {
		theirs := person.Files[id] || person.SentFiles[id] && r.Holds == 0
		if theirs {
			person.Counts.Media++
		}
		return theirs
	})
}

// RemoveAll deletes every file of the instance.
func (l *Library) RemoveAll(ctx context.Context) error {
	return l.remove(ctx, func(string, record) bool { return true })
}

func (l *Library) remove(ctx context.Context, unwanted func(id string, r record) bool) error {
	l.db.Sweep(records, store.Range{}, func(tx *store.Tx, row store.Row) {
		var r record
		if tx.Decode(row.Value, &r) && unwanted(row.Key, r) {
			tx.Delete(records, row.Key)
			tx.Delete(queue, row.Key)
			tx.Put(trash, row.Key, nil)
		}
	})
	l.db.Sweep(byMessage, store.Range{}, func(tx *store.Tx, row store.Row) {
		if _, exists := l.record(string(row.Value)); !exists {
			tx.Delete(byMessage, row.Key)
		}
	})
	if err := l.db.Barrier().Wait(); err != nil {
		return err
	}
	for row := range l.db.Rows(trash, store.Range{}) {
		if err := l.options.Blobs.Delete(ctx, l.key(row.Key)); err != nil {
			return err
		}
		l.db.Update(func(tx *store.Tx) { tx.Delete(trash, row.Key) })
	}
	return nil
}
