package instance

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/providers/linked"
	"github.com/zapflow/zapflow/runtime/store"
)

// erasures lists those that have begun and not ended, so that they go on after a kill.
const erasures store.Table = "instance.erasures" // seq -> chat

// eraser runs an instance's erasures, one at a time, until the instance closes.
type eraser struct {
	turn    sync.Mutex
	working sync.WaitGroup
	life    context.Context
	stop    context.CancelCauseFunc
}

func (in *Instance) resumeErasures() {
	for row := range in.parts.DB.Rows(erasures, store.Range{}) {
		in.eraser.working.Go(func() { _, _ = in.erase(chats.Key(row.Value), store.SeqOf(row.Key)) }) // one that fails is still listed
	}
}

func (in *Instance) stopErasing() {
	in.parts.DB.Update(func(*store.Tx) { in.eraser.stop(store.ErrClosed) })
	in.eraser.working.Wait()
}

// Forget erases what the instance holds of a person, but for their ids and an opt-out. Once begun, it goes on without
// whoever waits for it.
func (in *Instance) Forget(ctx context.Context, person chats.Key) (chats.Erased, error) {
	var counts chats.Erased
	done := make(chan error, 1)
	in.parts.DB.Update(func(tx *store.Tx) {
		if err := context.Cause(in.eraser.life); err != nil {
			done <- err
			return
		}
		until := tx.Next()
		tx.Put(erasures, until.Key(), []byte(person))
		in.eraser.working.Go(func() {
			erased, err := in.erase(person, until)
			counts = erased
			done <- err
		})
	})
	select {
	case err := <-done:
		return counts, err
	case <-ctx.Done():
		return chats.Erased{}, context.Cause(ctx)
	}
}

// erase deletes the events last, since they say what else is the person's when it has to start again.
func (in *Instance) erase(key chats.Key, until store.Seq) (chats.Erased, error) {
	in.eraser.turn.Lock()
	defer in.eraser.turn.Unlock()
	ctx, db := in.eraser.life, in.parts.DB
	person, err := in.operations.Survey(ctx, key, until)
	if err != nil {
		return chats.Erased{}, err
	}
	defer in.parts.Engine.EndErasure()
	// First their work is ended, and then what it did meanwhile is added.
	if err := errors.Join(in.parts.Engine.Erase(ctx, person), in.parts.Outbox.Erase(ctx, person)); err != nil {
		return person.Counts, err
	}
	for _, later := range []iter.Seq[journal.Entry]{in.parts.Journal.Entries(journal.Query{After: until}), in.parts.Conversations.Copies(until)} {
		for entry := range later {
			db.Update(func(*store.Tx) { person.Note(entry.Seq, entry.Chat, entry.Event) }) // the engine is reading it
		}
	}
	if err := in.parts.Inbox.Erase(ctx, person); err != nil { // before the engine, which asks it whether the team has the chat
		return person.Counts, err
	}
	linked.Erase(db, in.timers, in.parts.Chats, person)
	for _, part := range slices.Backward(in.keepers()) {
		if eraser, erases := part.(chats.Eraser); erases {
			if err := eraser.Erase(ctx, person); err != nil {
				return person.Counts, err
			}
		}
		if forgetter, forgets := part.(chats.Forgetter); forgets {
			for _, chat := range person.Keys {
				forgetter.Forget(in.parts.Chats.Current(chat))
			}
		}
	}
	db.Update(func(tx *store.Tx) { tx.Delete(erasures, until.Key()) })
	return person.Counts, db.Flush() // a backup copies the log too
}
