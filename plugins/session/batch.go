package session

import (
	"context"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/sdk/abi"
)

// Sandbox is a Process whose runs can act only through their calls. So a run that has made none can be tried in a
// batch, which spares it two switches between processes, and be run again by itself if that comes to nothing.
type Sandbox interface {
	Process
	// Try runs each up to its end, or to its first call that a Guesser cannot answer.
	Try(trials []*Trial) ([]Tried, error)
	// Calling reports whether the last message was a call, whatever it said.
	Calling() bool
}

// Trial is a run that may go in a batch.
type Trial struct {
	Invocation []byte
	State      []byte // the reply to a read of all the chat's state, or empty
}

// Tried is what came of a Trial.
type Tried struct {
	Guesses []Guess
	Last    []byte // empty if the run did not end
}

const (
	// A plugin's runs go in batches once this many in a row were quick and made no call but on the chat's state.
	plainStreak = 8
	batchRuns   = 32
	batchBytes  = 64 << 10
	// batchWithin is all that a run can be held up by another one of its batch.
	batchWithin = 250 * time.Millisecond
)

// trial is nil for a run that must go alone.
func (s *session) trial(invocation []byte) *Trial {
	if s.calls > 0 || s.timeout < batchWithin {
		return nil
	}
	trial := &Trial{Invocation: invocation}
	if s.state != nil {
		trial.State, _ = json.Marshal(abi.Reply{Result: s.state, Now: s.guest.Now().UnixMilli()}) // without it, nothing is guessed
	}
	return trial
}

func (t *Trial) size() int { return len(t.Invocation) + len(t.State) }

// noteRun counts the runs that would have done well in a batch.
func (p *Pool) noteRun(plain bool) {
	if plain {
		p.plain.Add(1)
	} else {
		p.plain.Store(0)
	}
}

// collectBatch takes the tenant's waiting runs that can go in one batch with a run that has a slot.
func (p *Pool) collectBatch(s *slot, first *waiter) []*waiter {
	if _, sandboxed := s.process.(Sandbox); !sandboxed || first.trial == nil {
		return nil
	}
	batch, size, t := []*waiter{first}, first.trial.size(), first.tenant
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(t.waiting) > 0 && len(batch) < batchRuns && p.plain.Load() >= plainStreak {
		next := t.waiting[0]
		if next.trial == nil || size+next.trial.size() > batchBytes {
			break
		}
		size += next.trial.size()
		batch, t.waiting = append(batch, next), t.waiting[1:]
	}
	return batch
}

// runBatch runs several waiters in one slot. The slot is then given up, and each has its last message or is first in
// line again.
func (p *Pool) runBatch(ctx context.Context, s *slot, batch []*waiter) {
	var trials []*Trial
	var tried []Tried
	for _, w := range batch {
		trials = append(trials, w.trial)
	}
	err := s.watch(ctx, batchWithin, nil, func() (err error) {
		tried, err = s.process.(Sandbox).Try(trials)
		return err
	})
	var again []*waiter
	p.mu.Lock()
	for i, w := range batch {
		w.trial = nil
		if err == nil && len(tried[i].Last) > 0 {
			w.tried = &tried[i]
		} else if w.ctx.Err() == nil {
			again = append(again, w)
			continue
		}
		w.turn <- nil
	}
	s.tenant.waiting, p.served = slices.Insert(s.tenant.waiting, 0, again...), p.served+len(batch)-len(again)
	p.mu.Unlock()
	p.noteRun(len(again) == 0)
	p.give(s)
}
