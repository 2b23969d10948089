package trace

import (
	"iter"
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
)

var tracesTable = store.Compressed("engine.traces") // run -> Whole, or summary

const (
	byStatusTable store.Table = "engine.noted" // status, run -> definition, for indexedStatuses
	takenTable    store.Table = "engine.taken" // event, run -> nothing, for the answers and debounced messages of a run
)

// Store is the traces of one instance, by the keys of their runs.
type Store struct {
	DB       *store.DB
	Journal  *journal.Journal
	Instance string

	reasons map[Reason]uint64 // the numbers of those that were met under this configuration
}

// Save writes where a run stands. One that has or had a record is also indexed by its status.
func (s *Store) Save(tx *store.Tx, key string, run Whole, recorded bool) {
	put(tx, key, run, recorded)
	if recorded {
		index(tx, key, run.Status, run.Version)
	}
}

func index(tx *store.Tx, key, status, definition string) {
	for _, indexed := range indexedStatuses {
		if indexed == status {
			tx.Put(byStatusTable, store.Key(indexed)+key, []byte(definition))
		} else {
			tx.Delete(byStatusTable, store.Key(indexed)+key)
		}
	}
}

// Link notes that a run took an event other than the one that started it.
func (s *Store) Link(tx *store.Tx, event store.Seq, key string) {
	tx.Put(takenTable, event.Key()+key, nil)
}

// Get returns a trace. One of a run that has not ended has no steps.
func (s *Store) Get(key string) (Run, bool) {
	return s.decode(key, s.whole(key, s.DB.Get(tracesTable, key)))
}

// listed is decode without the steps.
func (s *Store) listed(key string, value []byte) (Run, bool) {
	run, found := s.decode(key, value)
	run.Steps = nil
	return run, found
}

func (s *Store) decode(key string, value []byte) (run Run, found bool) {
	if value == nil || !s.DB.Decode(value, &run) {
		return run, false
	}
	s.name(&run, key)
	return run, true
}

// name fills in what a run's key says of it.
func (s *Store) name(run *Run, key string) {
	run.ID, run.Instance, run.Seq = record.IDOfKey(key), s.Instance, record.SeqOfKey(key)
}

// List walks the runs of the events before a Seq, newest first and without their steps. Given a status that
// has an index, it leaves the others out; any other status is the caller's to filter by.
func (s *Store) List(status string, before store.Seq) iter.Seq[Run] {
	table, prefix := tracesTable, ""
	if slices.Contains(indexedStatuses, status) {
		table, prefix = byStatusTable, store.Key(status)
	}
	span := store.Prefix(prefix)
	span.Reverse = true
	if before != 0 {
		span.To = prefix + before.Key()
	}
	return func(yield func(Run) bool) {
		for row := range s.DB.Rows(table, span) {
			key := row.Key[len(prefix):]
			if table == byStatusTable {
				row.Value = s.DB.Get(tracesTable, key)
			}
			run, found := s.listed(key, row.Value)
			if found && !yield(run) {
				return
			}
		}
	}
}

// OfEvent returns the runs that an event started, or that took it as an answer or in a debounce. They are in the order
// that they started, and without their steps.
func (s *Store) OfEvent(event store.Seq) []Run {
	runs := s.startedBy(event)
	for row := range s.DB.Rows(takenTable, store.Prefix(event.Key())) {
		key := row.Key[store.SeqSize:]
		if run, found := s.listed(key, s.DB.Get(tracesTable, key)); found {
			runs = append(runs, run)
		}
	}
	return byStart(runs)
}

func (s *Store) startedBy(event store.Seq) (runs []Run) {
	for row := range s.DB.Rows(tracesTable, store.Prefix(event.Key())) {
		if run, found := s.listed(row.Key, row.Value); found {
			runs = append(runs, run)
		}
	}
	return runs
}

func byStart(runs []Run) []Run {
	slices.SortStableFunc(runs, func(a, b Run) int { return a.StartedAt.Compare(b.StartedAt) })
	return runs
}

// InChat is List for one chat.
func (s *Store) InChat(chat chats.Key, before store.Seq) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for entry := range s.Journal.Entries(journal.Query{Chat: chat, Before: before, NewestFirst: true}) {
			for _, run := range slices.Backward(byStart(s.startedBy(entry.Seq))) {
				if !yield(run) {
					return
				}
			}
		}
	}
}

// OldestUnfinished is the event of the oldest run that is running or waiting, or else the Seq that it is given.
func (s *Store) OldestUnfinished(oldest store.Seq) store.Seq {
	for _, status := range []string{Running, Waiting} {
		prefix := store.Key(status)
		if row, found := s.DB.First(byStatusTable, store.Prefix(prefix)); found {
			oldest = min(oldest, record.SeqOfKey(row.Key[len(prefix):]))
		}
	}
	return oldest
}

// Definitions shows the hash of the definition of each run that has a record.
func (s *Store) Definitions(visit func(hash string)) {
	s.DB.Sweep(byStatusTable, store.Range{}, func(_ *store.Tx, row store.Row) { visit(string(row.Value)) })
}

// Expire deletes the traces and records of the runs that ended before a time.
func (s *Store) Expire(before time.Time, records *record.Store) {
	old := store.Range{To: store.SeqAt(before).Key()}
	s.DB.Sweep(tracesTable, old, func(tx *store.Tx, row store.Row) {
		run, _ := s.decode(row.Key, row.Value)
		if !run.Ended() || run.EndedAt().After(before) {
			return
		}
		deleteRun(tx, row.Key, run, records)
	})
	for _, table := range []store.Table{skipsTable, takenTable} {
		s.DB.Sweep(table, old, func(tx *store.Tx, row store.Row) { tx.Delete(table, row.Key) })
	}
}

// At walks the runs of an event, without their steps.
func (s *Store) At(event store.Seq) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for row := range s.DB.Rows(tracesTable, store.Range{From: event.Key(), To: (event + 1).Key()}) {
			run, _ := s.listed(row.Key, row.Value)
			if !yield(run) {
				return
			}
		}
	}
}

// Of walks, without their steps, the runs that have something of a person: those of their chat or of their events, and
// those that name them.
func (s *Store) Of(person *chats.Erasure) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for row := range s.DB.Rows(tracesTable, store.Range{}) {
			if !person.Touches(record.SeqOfKey(row.Key)) && !person.NamedIn(s.whole(row.Key, row.Value)) {
				continue
			}
			run, _ := s.listed(row.Key, row.Value)
			if !yield(run) {
				return
			}
		}
	}
}

// Erase deletes those that have ended, with their records. The runs of others that go on lose their quotes of the person.
func (s *Store) Erase(person *chats.Erasure, records *record.Store) {
	for run := range s.Of(person) {
		key := record.Ref{Seq: run.Seq, Flow: run.Flow}.Key(s.Instance)
		s.DB.Update(func(tx *store.Tx) {
			if now, found := s.Get(key); found && now.Ended() {
				deleteRun(tx, key, now, records)
				person.Counts.Runs++
			} else {
				records.DropQuotes(tx, key, person.Is)
			}
		})
	}
}

func deleteRun(tx *store.Tx, key string, run Run, records *record.Store) {
	tx.Delete(tracesTable, key)
	tx.Delete(longTable, key)
	if run.Status == Failed {
		records.Delete(tx, key)
		index(tx, key, "", "")
	}
}
