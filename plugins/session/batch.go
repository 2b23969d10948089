package session

import (
	"context"
	"slices"
	"time"
)

// Sandbox is a Process whose runs can act only through their calls. So a run that has made none can be tried in a
// batch, which spares it two switches between processes, and be run again by itself if that comes to nothing.
type Sandbox interface {
	Process
	// Try runs each invocation up to its end or its first call. It gives the last messages of those that ended,
	// and an empty one for each other.
	Try(invocations [][]byte) ([][]byte, error)
	// Calling reports whether the last message was a call, whatever it said.
	Calling() bool
}

const (
	// A plugin's runs go in batches once this many in a row were quick and made no call.
	plainStreak = 8
	batchRuns   = 32
	batchBytes  = 64 << 10
	// batchWithin is all that a run can be held up by another one of its batch.
	batchWithin = 250 * time.Millisecond
)

// note counts the runs that would have done well in a batch.
func (p *Pool) note(plain bool) {
	if p.plain.Add(1); !plain {
		p.plain.Store(0)
	}
}

// board takes the waiting runs that can go in one batch with a run that has a seat.
func (p *Pool) board(first *waiter) []*waiter {
	batch, size := []*waiter{first}, len(first.invocation)
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.waiting) > 0 && len(batch) < batchRuns && p.plain.Load() >= plainStreak {
		next := p.waiting[0]
		if size += len(next.invocation); next.invocation == nil || size > batchBytes {
			break
		}
		batch, p.waiting = append(batch, next), p.waiting[1:]
	}
	return batch
}

// tryBatch runs a waiter in its seat together with those behind it, and reports whether there were any. The seat is
// then given up, and each has its last message or is first in line again.
func (p *Pool) tryBatch(ctx context.Context, s *seat, first *waiter) bool {
	sandbox, sandboxed := s.process.(Sandbox)
	if !sandboxed || first.invocation == nil {
		return false
	}
	batch := p.board(first)
	if len(batch) == 1 {
		return false
	}
	var invocations, lasts [][]byte
	for _, w := range batch {
		invocations = append(invocations, w.invocation)
	}
	err := s.watch(ctx, batchWithin, func() (err error) {
		lasts, err = sandbox.Try(invocations)
		return err
	})
	var again []*waiter
	for i, w := range batch {
		if w.invocation = nil; err != nil || len(lasts[i]) == 0 {
			again = append(again, w)
			continue
		}
		w.last = lasts[i]
		w.turn <- nil
	}
	p.note(len(again) == 0)
	p.mu.Lock()
	p.waiting, p.served = slices.Insert(p.waiting, 0, again...), p.served+len(batch)-len(again)
	p.mu.Unlock()
	p.give(s)
	return true
}
