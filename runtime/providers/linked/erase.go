package linked

import (
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/providers/linked/keystore"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Erase deletes what a linked device has kept of a person, also when the number has moved to another provider since.
// Their sessions stay, since their next message could not be read without them.
func Erase(db *store.DB, alarms *timers.Timers, registry *chats.Registry, person *chats.Erasure) {
	keys := keystore.New(db, keystore.Hooks{})
	keys.Erase(person.NamedIn)
	for key, messages := range person.Messages {
		chat := registry.Describe(key)
		for _, message := range messages {
			db.Update(func(tx *store.Tx) {
				if chat != nil && message.FromMe {
					keys.DropOutgoing(tx, message.ID, chat.ID, chat.LID)
				}
				if message.Poll != nil && message.Quoted == nil {
					tx.DeleteRange(polls, store.Prefix(pollPrefix(message.ID)))
				}
			})
		}
	}
	for key, held := range alarms.All(placeholderTimer) {
		if event := new(sdk.Event); held != nil && db.Decode(held, event) && person.Owns(0, event) {
			db.Update(func(tx *store.Tx) { alarms.Cancel(tx, placeholderTimer, key) })
		}
	}
}
