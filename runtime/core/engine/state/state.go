// Package state keeps what flows have set: an object for each chat, and one for the instance.
// An object is replaced, never changed in place, so whoever has read it may keep it.
package state

import (
	"fmt"
	"maps"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	chatsTable  store.Table = "engine.state" // chat -> object
	globalTable store.Table = "engine"
	globalKey               = "global"

	maxBytes = 1 << 20
)

// Store is the state of one instance. The Tx guards it.
type Store struct {
	DB     *store.DB
	global sdk.Object               // nil until read
	cached map[chats.Key]sdk.Object // until Evict
}

func (s *Store) load(table store.Table, key string) sdk.Object {
	values := sdk.Object{}
	s.DB.GetJSON(table, key, &values)
	return values
}

// Of returns a chat's state.
func (s *Store) Of(chat chats.Key) sdk.Object {
	if values, known := s.cached[chat]; known {
		return values
	}
	return s.load(chatsTable, store.Key(string(chat)))
}

// Stored is Of as JSON.
func (s *Store) Stored(chat chats.Key) []byte {
	if data := s.DB.Get(chatsTable, store.Key(string(chat))); data != nil {
		return data
	}
	return []byte("{}")
}

// Cached is Of for a chat that has work, and keeps the result until Evict.
func (s *Store) Cached(chat chats.Key) sdk.Object {
	if s.cached == nil {
		s.cached = map[chats.Key]sdk.Object{}
	}
	values := s.Of(chat)
	s.cached[chat] = values
	return values
}

// Evict is called when a chat has no more work.
func (s *Store) Evict(chat chats.Key) { delete(s.cached, chat) }

// Set writes keys of a chat's state. A nil value deletes its key.
func (s *Store) Set(tx *store.Tx, chat chats.Key, values sdk.Object) error {
	changed, err := change(tx, chatsTable, store.Key(string(chat)), s.Of(chat), values)
	if _, known := s.cached[chat]; known {
		s.cached[chat] = changed
	}
	return err
}

// Global returns the instance's state.
func (s *Store) Global() sdk.Object {
	if s.global == nil {
		s.global = s.load(globalTable, globalKey)
	}
	return s.global
}

// SetGlobal writes keys of the instance's state. A nil value deletes its key.
func (s *Store) SetGlobal(tx *store.Tx, values sdk.Object) (err error) {
	s.global, err = change(tx, globalTable, globalKey, s.Global(), values)
	return err
}

// change stores state with some keys written, and returns what it is now.
func change(tx *store.Tx, table store.Table, key string, state, values sdk.Object) (sdk.Object, error) {
	if err := sdk.CheckNesting(values); err != nil {
		return state, err
	}
	changed := maps.Clone(state)
	for name, value := range values {
		if value == nil {
			delete(changed, name)
		} else {
			changed[name] = value
		}
	}
	data, err := json.Marshal(changed)
	switch {
	case err != nil:
		return state, err
	case len(data) > maxBytes:
		return state, fmt.Errorf("the state would take %d bytes, and the limit is %d", len(data), maxBytes)
	case len(changed) == 0:
		tx.Delete(table, key)
	default:
		tx.Put(table, key, data)
	}
	return changed, nil
}

// Merge joins what two chats knew. Where both know something, the phone's side wins.
func (s *Store) Merge(tx *store.Tx, from, into chats.Key) {
	s.Evict(from)
	merged := s.Of(from)
	if len(merged) == 0 {
		return
	}
	maps.Copy(merged, s.Of(into))
	tx.PutJSON(chatsTable, store.Key(string(into)), merged)
	tx.Delete(chatsTable, store.Key(string(from)))
	s.Evict(into)
}

// Forget deletes a chat's state.
func (s *Store) Forget(tx *store.Tx, chat chats.Key) {
	tx.Delete(chatsTable, store.Key(string(chat)))
	s.Evict(chat)
}
