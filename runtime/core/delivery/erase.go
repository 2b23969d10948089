package delivery

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	erasePoll = 20 * time.Millisecond
	// shortestTelling is how long a text must be for a body that has it to be taken as the writer's.
	shortestTelling = 8
)

// Of walks the deliveries that have something of a person, besides a quote.
func (q *Queue) Of(person *chats.Erasure) iter.Seq[Delivery] {
	return func(yield func(Delivery) bool) {
		for row := range q.DB.Rows(records, store.Range{}) {
			r := unmarshalRecord(row.Value)
			if !q.isOf(person, r) {
				continue
			}
			d, found := q.Get(r.id)
			if !found {
				continue
			}
			if !yield(d) {
				return
			}
		}
	}
}

func (q *Queue) isOf(person *chats.Erasure, r record) bool {
	queuedAt, _ := journal.SeqIn(r.id)
	event, touched := person.EventIDs[r.eventID]
	if !touched {
		event, _ = journal.SeqIn(r.eventID)
	}
	if queuedAt >= person.Until && r.kind != bodyType && person.Spares(event) {
		return false
	}
	if person.Is(r.chat) || person.Own[event] || person.Naming[event] {
		return true
	}
	if queuedAt < person.FirstEvent {
		return person.NamedIn(r.body)
	}
	// A flow's own body has no event to go by.
	return r.kind == bodyType && (person.NamedIn(r.body) || slices.ContainsFunc(person.Messages[chats.Key(r.chat)], func(m *sdk.Message) bool {
		return m.Quoted == nil && len(m.Text) >= shortestTelling && bytes.Contains(r.body, bytes.Trim(q.DB.Encode(m.Text), `"`))
	}))
}

// Erase implements chats.Eraser. A delivery of someone else's message only loses its quote. One whose request is under
// way is waited for.
func (q *Queue) Erase(ctx context.Context, person *chats.Erasure) error {
	theirs := map[store.Seq]bool{}
	for row := range q.DB.Rows(records, store.Range{}) {
		r := unmarshalRecord(row.Value)
		if q.isOf(person, r) {
			theirs[store.SeqOf(row.Key)] = true
		} else if quote := person.Quotes[person.EventIDs[r.eventID]]; quote != "" {
			q.DB.Update(func(tx *store.Tx) { blankQuote(tx, row.Key, quote) })
		}
	}
	held := map[*lane]*endpoint{}
	for len(theirs)+len(held) > 0 {
		for batch := range slices.Chunk(slices.Sorted(maps.Keys(theirs)), rowsPerTx) {
			q.change(func(tx *store.Tx) { person.Counts.Deliveries += q.erase(tx, batch, theirs, held) })
		}
		q.change(func(tx *store.Tx) { person.Counts.Deliveries += q.erase(tx, nil, theirs, held) })
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(erasePoll):
		}
	}
	return nil
}

func blankQuote(tx *store.Tx, key, quote string) {
	if r := unmarshalRecord(tx.Get(records, key)); r.id != "" {
		r.body = bytes.ReplaceAll(r.body, append([]byte(":"), tx.Encode(quote)...), []byte(`:""`))
		tx.Put(records, key, r.marshal())
	}
}

// erase deletes deliveries and takes them out of left, but for those that are pending in a lane that is under way.
// Such a lane is held until a later call.
func (q *Queue) erase(tx *store.Tx, batch []store.Seq, left map[store.Seq]bool, held map[*lane]*endpoint) (count int) {
	remove := func(seq store.Seq) {
		tx.Delete(records, seq.Key())
		tx.Delete(states, seq.Key())
		delete(left, seq)
		count++
	}
	lanes := maps.Clone(held)
	for _, seq := range batch {
		r, s := unmarshalRecord(tx.Get(records, seq.Key())), q.stateOf(seq)
		switch {
		case r.id == "":
			delete(left, seq)
		case s.Status == StatusDelivered:
			remove(seq)
		case s.Status == StatusDead:
			q.endpoint(r.endpoint).stats.Dead--
			tx.Delete(dead, seq.Key())
			remove(seq)
		case s.Due != 0:
			q.endpoint(r.endpoint).stats.Pending--
			q.Timers.Cancel(tx, asideTimer, seq.Key())
			remove(seq)
		default:
			e := q.endpoint(r.endpoint)
			for _, side := range []bool{false, true} {
				if l := e.lanes[laneName{q.Chats.Current(chats.Key(r.chat)), side}]; l != nil {
					lanes[l] = e
				}
			}
		}
	}
	for l, e := range lanes {
		if l.underWay > 0 {
			l.held, held[l] = true, e
			continue
		}
		l.held = false
		delete(held, l)
		if e.lanes[l.laneName] != l {
			continue // it has ended meanwhile, or was merged
		}
		for row := range tx.Rows(queued, store.Prefix(l.prefix)) {
			if seq := entryIn(row, store.Barrier{}).seq; left[seq] {
				tx.Delete(queued, row.Key)
				e.stats.Pending--
				remove(seq)
			}
		}
		l.forgetFailures()
		q.refill(l, 0)
		e.offer(l)
		q.dispatch(e)
	}
	return count
}
