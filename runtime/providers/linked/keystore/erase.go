package keystore

import "github.com/zapflow/zapflow/runtime/store"

// Erase deletes a person's names and settings, and the copies of our messages that are for them or quote them.
func (s *Store) Erase(namesThem func([]byte) bool) {
	for _, table := range []store.Table{names, chatSettings, outgoing} {
		s.db.Sweep(table, store.Range{}, func(tx *store.Tx, row store.Row) {
			if namesThem([]byte(row.Key)) || table == outgoing && namesThem(row.Value) {
				tx.Delete(table, row.Key)
			}
		})
	}
}

// DropOutgoing deletes the copy of one message of ours, under each form of its chat.
func (*Store) DropOutgoing(tx *store.Tx, id string, chats ...string) {
	for _, chat := range chats {
		tx.Delete(outgoing, hashed(chat, id))
	}
}
