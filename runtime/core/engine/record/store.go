package record

import (
	"encoding/binary"
	"slices"

	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// recordsTable has the records of runs that are unfinished or have failed.
const recordsTable store.Table = "engine.records" // run, number -> chunk

// The last parked runs with long records stay in memory. A loop that waits in each turn would else read all of its
// turns back at every one.
const (
	longRecord    = 100 // entries
	cachedRecords = 8
)

// chunk is what changed in a run since it was last saved, so that a long run stores each entry once or twice.
type chunk struct {
	Facts
	Events   []*sdk.Event   `json:"events,omitempty"` // in the first
	Handled  bool           `json:"handled,omitempty"`
	Count    int            `json:"count"`
	Entries  map[int]*Entry `json:"entries"`
	FailedAt int            `json:"failed_at,omitempty"`
}

// Store keeps records by the keys of their runs.
type Store struct {
	DB     *store.DB
	cached []cachedRecord
}

type cachedRecord struct {
	key string
	Record
}

// Save stores what has changed in a record.
func (s *Store) Save(tx *store.Tx, key string, r *Record) {
	next := chunk{Facts: r.Facts, Count: len(r.Entries), Entries: map[int]*Entry{}, FailedAt: r.FailedAt}
	if !r.Stored() {
		next.Events, next.Handled = r.Events, r.Handled
	}
	for _, entry := range append(r.changed, r.Entries[r.saved:]...) {
		if entry.Index < len(r.Entries) {
			next.Entries[entry.Index] = entry
		}
	}
	tx.PutJSON(recordsTable, string(binary.BigEndian.AppendUint32([]byte(key), uint32(r.chunks))), next)
	r.chunks, r.saved, r.changed = r.chunks+1, len(r.Entries), nil
}

// Load adds a record's chunks up. It has no events when there is none, or the store has failed.
func (s *Store) Load(key string) (r Record) {
	for row := range s.DB.Rows(recordsTable, store.Prefix(key)) {
		var next chunk
		if !s.DB.Decode(row.Value, &next) {
			return Record{}
		}
		if !r.Stored() {
			r.Events, r.Handled = next.Events, next.Handled
		}
		r.Facts, r.FailedAt, r.saved, r.chunks = next.Facts, next.FailedAt, next.Count, r.chunks+1
		for len(r.Entries) < next.Count {
			r.Entries = append(r.Entries, nil)
		}
		r.Entries = r.Entries[:next.Count]
		for index, entry := range next.Entries {
			entry.Index, r.Entries[index] = index, entry
		}
	}
	return r
}

// Events returns the events of a run that has a record. It needs no Tx.
func (s *Store) Events(key string) []*sdk.Event {
	var first chunk
	if row, found := s.DB.First(recordsTable, store.Prefix(key)); found {
		s.DB.Decode(row.Value, &first)
	}
	for _, event := range first.Events {
		event.Ancestry = first.Ancestry
	}
	return first.Events
}

// DropQuotes takes out of a record's events what they quote of someone.
func (s *Store) DropQuotes(tx *store.Tx, key string, isThem func(id string) bool) {
	var first chunk
	row, found := tx.First(recordsTable, store.Prefix(key))
	if !found || !tx.Decode(row.Value, &first) {
		return
	}
	for _, event := range first.Events {
		if m := event.Message; m != nil && m.Quoted != nil && isThem(m.Quoted.Author) {
			m.Quoted = nil
			tx.PutJSON(recordsTable, row.Key, first)
			s.cached = slices.DeleteFunc(s.cached, func(c cachedRecord) bool { return c.key == key })
		}
	}
}

// Delete removes a record.
func (s *Store) Delete(tx *store.Tx, key string) { tx.DeleteRange(recordsTable, store.Prefix(key)) }

// Cache keeps the saved record of a parked run in memory, if it is long.
func (s *Store) Cache(key string, r Record) {
	if len(r.Entries) < longRecord {
		return
	}
	r.At, r.Inside = 0, nil
	if len(s.cached) == cachedRecords {
		s.cached = slices.Delete(s.cached, 0, 1)
	}
	s.cached = append(s.cached, cachedRecord{key, r})
}

// Take is Load for the run that will change the record.
func (s *Store) Take(key string) Record {
	at := slices.IndexFunc(s.cached, func(c cachedRecord) bool { return c.key == key })
	if at < 0 {
		return s.Load(key)
	}
	r := s.cached[at].Record
	s.cached = slices.Delete(s.cached, at, at+1)
	return r
}
