package operations

import (
	"iter"
	"time"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
)

// Feed reads the events that a filter selects, a stretch of time after another, for a door that streams them.
type Feed struct {
	filter EventFilter
	query  func(*Instance) journal.Query
	read   map[string]store.Seq // by instance, how far
}

// Frame is one event of a feed, as JSON. With Err, its source has broken off, and nothing more may be written, or a
// reader would resume past a gap.
type Frame struct {
	Seq  store.Seq
	Data []byte
	Err  error
}

// NewFeed checks a filter.
func NewFeed(c Caller, filter EventFilter) (*Feed, error) {
	query, err := filter.query(c)
	return &Feed{filter: filter, query: query, read: map[string]store.Seq{}}, err
}

// Rewind forgets how far the feed has read, for a stretch that is to be read again.
func (f *Feed) Rewind() { clear(f.read) }

// Stretch gives each instance's events that are on disk and not yet read, after a place and up to a moment that has passed.
// With pastNow it goes on to the last event, for when the clock was set back and would else hold those for as long.
func (f *Feed) Stretch(c Caller, instances []*Instance, after, until store.Seq, pastNow bool) (sources []iter.Seq[Frame], err error) {
	for store.SeqAt(time.Now()) <= until {
		time.Sleep(time.Microsecond)
	}
	for _, in := range instances {
		var latest store.Seq
		in.parts.DB.Update(func(*store.Tx) { latest = in.parts.Latest() }) // in the Tx, so that no event is halfway in
		query := f.query(in)
		query.After, query.Before = max(f.read[in.Name()], after), until+1
		if latest <= query.After {
			continue
		}
		if pastNow && latest > store.SeqAt(time.Now()) {
			query.Before = latest + 1
		}
		if err := in.synced(); err != nil {
			return nil, err
		}
		f.read[in.Name()] = max(query.Before-1, query.After)
		sources = append(sources, f.frames(c, in, query))
	}
	return sources, nil
}

func (f *Feed) frames(c Caller, in *Instance, query journal.Query) iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		for entry := range in.parts.Journal.Entries(query) {
			if !f.filter.wants(entry.Event) || !seesEvent(c, entry.Event) {
				continue
			}
			data, _ := json.Marshal(show(c, in, entry.Event)) // it was read from JSON
			if !yield(Frame{Seq: entry.Seq, Data: data}) {
				return
			}
		}
		if in.parts.DB.Err() != nil {
			yield(Frame{Err: in.synced()})
		}
	}
}
