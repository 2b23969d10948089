// Package record is what a run has done, step by step. A run that waited or crashed is run again from its start, and
// what it had finished is answered from its record.
package record

import (
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// maxEntries bounds what one run may do.
const maxEntries = 200_000

// What an entry records.
const (
	KindStep  = "step"  // a step of the flow
	KindCall  = "call"  // a step that a plugin called
	KindTest  = "test"  // the condition of a branch or an answer
	KindInner = "inner" // a part of a step, which traces leave out
)

// The names of the two entries of one question.
const (
	AwaitTurn   = "turn"
	AwaitAnswer = "answer"
)

// Entry is one thing that a run did. The entries of what it did on the way follow it, one level deeper.
type Entry struct {
	Level    int            `json:"level,omitempty"`
	Kind     string         `json:"kind"`
	Name     string         `json:"name"`
	ID       string         `json:"id,omitempty"`
	Line     int            `json:"line,omitempty"`
	Digest   string         `json:"digest,omitempty"` // of a plugin's arguments
	Started  time.Time      `json:"started"`
	Args     Plain          `json:"args,omitzero"` // for the trace only, so with no secret
	Seen     *Snapshot      `json:"seen,omitempty"`
	Network  bool           `json:"network,omitempty"` // its result came from outside
	Done     bool           `json:"done,omitempty"`
	Took     time.Duration  `json:"took,omitempty"`
	Skipped  bool           `json:"skipped,omitempty"`
	Unsent   string         `json:"unsent,omitempty"` // why the step sent nothing
	Attempts int            `json:"attempts,omitempty"`
	Result   Plain          `json:"result,omitzero"`
	Error    string         `json:"error,omitempty"`
	Fatal    bool           `json:"fatal,omitempty"` // the run passed a limit, which continue_on_error does not excuse
	Amended  *sdk.Amendment `json:"amended,omitempty"`

	Index int `json:"-"`
}

// Snapshot is the state that a step's arguments were computed from. A step that waited is given the same arguments
// again by computing them from it, since the arguments themselves may hold secrets and are not stored.
type Snapshot struct {
	State  sdk.Object `json:"state,omitempty"`
	Global sdk.Object `json:"global,omitempty"`
	Vars   sdk.Object `json:"vars,omitempty"`
}

// Plain is a value that comes back from JSON as it went in.
type Plain struct{ Value any }

// IsZero lets JSON leave it out.
func (p Plain) IsZero() bool { return p.Value == nil }

// MarshalJSON writes the value.
func (p Plain) MarshalJSON() ([]byte, error) { return json.Marshal(p.Value) }

// UnmarshalJSON reads the value into plain form.
func (p *Plain) UnmarshalJSON(data []byte) (err error) {
	p.Value, err = sdk.ParseJSON(data)
	return err
}

// Facts is what a run must remember beyond its steps.
type Facts struct {
	Started time.Time `json:"started"`
	sdk.Ancestry
	// Heard is the last message that the run was given, and HeardAt when that was written.
	Heard    store.Seq `json:"heard,omitempty"`
	HeardAt  time.Time `json:"heard_at,omitzero"`
	Stale    bool      `json:"stale,omitempty"`
	HasTurn  bool      `json:"has_turn,omitempty"`
	Pausing  bool      `json:"pausing,omitempty"` // it began the handoff itself, and may still say so
	Written  int64     `json:"written,omitempty"` // bytes
	Question Question  `json:"question,omitzero"`
	Leftovers
	// RanOnError says that on_error ran before the run was retried.
	RanOnError bool `json:"ran_on_error,omitempty"`
}

// Leftovers is what the runs that were interrupted before this one had done, so that it is not done twice.
type Leftovers struct {
	Tools     []string `json:"tools,omitempty"`     // each call, with its result
	Delivered []string `json:"delivered,omitempty"` // an endpoint and the id of an event
}

// Question is what a step that asks again must know of its earlier tries.
type Question struct {
	Step    int          `json:"step,omitempty"` // the index of its entry, plus one
	Left    store.Moment `json:"left,omitzero"`  // when it was first sent
	Answers []string     `json:"answers,omitempty"`
}

// Record is a run's entries in the order that they began, and the place in them that the run has reached.
type Record struct {
	Facts
	// Events are copies, since the journal's may expire. The last is the run's own.
	Events   []*sdk.Event
	Handled  bool
	Entries  []*Entry
	At       int
	Inside   *Entry
	FailedAt int // where on_error begins

	saved   int      // how many entries have been stored
	changed []*Entry // those of them that have changed since
	chunks  int
}

// Stored reports whether any of the record is in the store.
func (r *Record) Stored() bool { return r.chunks > 0 }

// Next is the entry that a replay must reach next, or nil when the run is past its record.
func (r *Record) Next() *Entry {
	if r.At < len(r.Entries) {
		return r.Entries[r.At]
	}
	return nil
}

// Enter gives the entry for what the run does next: a new one, or the one on record.
func (r *Record) Enter(next Entry, clock interface{ Now() time.Time }) (*Entry, error) {
	if r.Inside != nil {
		next.Level = r.Inside.Level + 1
	}
	if r.Next() == nil {
		if r.At >= maxEntries {
			return nil, fmt.Errorf("the run has passed the limit of %d steps and calls", maxEntries)
		}
		next.Started, next.Index = clock.Now().UTC(), r.At
		r.Entries = append(r.Entries, new(next))
	}
	found := r.Next()
	if found.Level != next.Level || found.Name != next.Name {
		return nil, fmt.Errorf("%w: it reached %s where it had reached %s", sdk.ErrStrayed, next.Name, found.Name)
	}
	if found.Digest != next.Digest {
		return nil, fmt.Errorf("%w: it called %s with other arguments", sdk.ErrStrayed, next.Name)
	}
	r.At++
	return found, nil
}

// Changed has an entry stored again.
func (r *Record) Changed(entry *Entry) {
	if entry.Index < r.saved {
		r.changed = append(r.changed, entry)
	}
}

// Truncate forgets all but the first entries.
func (r *Record) Truncate(count int) {
	r.Entries, r.saved = r.Entries[:count], min(r.saved, count)
}

// failures lists the entries that the run's error passed through, outermost first.
func (r *Record) failures() (chain []*Entry) {
	for from, level := 0, 0; ; level++ {
		var last *Entry
		for _, candidate := range r.Entries[from:r.FailedAt] {
			if candidate.Level == level {
				last = candidate
			}
		}
		if last == nil || last.Error == "" {
			return chain
		}
		chain, from = append(chain, last), last.Index+1
	}
}

// Cause names the innermost step of the flow that failed.
func (r *Record) Cause() (step, message string) {
	for _, failed := range r.failures() {
		if failed.Kind == KindStep {
			step, message = failed.ID, failed.Error
		}
	}
	return step, message
}

// Rewind forgets on_error and the failure, for a retry. Steps that had finished something inside them are opened again.
func (r *Record) Rewind() {
	failures := r.failures()
	if r.FailedAt > 0 {
		r.RanOnError = r.RanOnError || len(r.Entries) > r.FailedAt
		r.Truncate(r.FailedAt)
	}
	for _, failed := range slices.Backward(failures) {
		if failed.Index < len(r.Entries)-1 {
			failed.Done, failed.Error, failed.Fatal, failed.Result = false, "", false, Plain{}
			r.Changed(failed)
			continue
		}
		r.Truncate(failed.Index)
		last := len(r.Entries) - 1
		if failed.Kind == KindInner && failed.Name == AwaitAnswer && r.Entries[last].Name == AwaitTurn {
			r.Truncate(last) // the run gave its turn up when it failed
		}
	}
	r.FailedAt, r.Written, r.Question = 0, 0, Question{}
}
