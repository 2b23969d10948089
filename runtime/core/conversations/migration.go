package conversations

import (
	"slices"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/directory"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// ClearLatest empties the list of chats, which counted reactions as messages. FromEvents makes it anew.
var ClearLatest = store.Migration{Name: "conversations-clear-latest", Table: latest, Row: forgetLatest}

// FromEvents fills the conversations from the events of a store that had none.
var FromEvents = journal.Migration("conversations-from-events", func(tx *store.Tx, events *journal.Journal, entry journal.Entry) {
	if !wasReplaced(events, entry) {
		New(Options{DB: tx.DB, Chats: chats.New(tx.DB), Journal: events}).observe(tx, entry, tx.Put)
	}
})

// These make the stored contacts and groups findable.
var (
	NameContacts = directory.ContactsMigration("search-contacts", named)
	NameGroups   = directory.GroupsMigration("search-groups", named)
)

func named(tx *store.Tx, id string, names ...string) { New(Options{DB: tx.DB}).Named(tx, id, names...) }

// wasReplaced reports a stand-in for a message that could be read later.
func wasReplaced(events *journal.Journal, entry journal.Entry) bool {
	message := entry.Event.Message
	if message == nil || message.Kind != sdk.KindUndecryptable {
		return false
	}
	return !slices.ContainsFunc(events.Refs(message.ID), func(ref journal.Ref) bool { return ref.Seq == entry.Seq })
}
