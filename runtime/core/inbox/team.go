package inbox

import (
	"slices"

	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	teamTable store.Table = "inbox.team" // name -> true

	releaseTimer timers.Kind = "inbox.release" // of a member who has left

	releasedAtOnce = 200
)

// SetTeam says who can see the inbox. The chats of whoever no longer can go back to Waiting, since flows would keep out
// of them for good. The team is stored, because someone may leave it while the instance is closed.
func (b *Inbox) SetTeam(names []string) {
	b.db.Update(func(tx *store.Tx) {
		for row := range tx.Rows(teamTable, store.Range{}) {
			if !slices.Contains(names, row.Key) {
				tx.Delete(teamTable, row.Key)
				b.timers.Set(tx, releaseTimer, row.Key, tx.Clock.Now(), nil) // no event may be raised before the engine starts
			}
		}
		for _, name := range names {
			if tx.Get(teamTable, name) == nil {
				tx.PutJSON(teamTable, name, true)
			}
		}
	})
}

func (b *Inbox) release(tx *store.Tx, name string, _ []byte) {
	var theirs []Listed
	for listed := range b.List(AssignedTo(name), 0) {
		theirs = append(theirs, listed)
		if len(theirs) == releasedAtOnce {
			b.timers.Set(tx, releaseTimer, name, tx.Clock.Now(), nil)
			break
		}
	}
	for _, listed := range slices.Backward(theirs) {
		b.Apply(tx, listed.Chat, Change{Status: sdk.ChatWaiting, Assignee: new("")})
	}
}
