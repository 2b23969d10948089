package session

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zapflow/zapflow/internal/backoff"
)

// Process is a running copy of a plugin. It serves one run at a time, so ending it fails no other.
type Process interface {
	// Exchange sends a message and returns the next one. After an error, which says why, the process is of no use.
	Exchange(message []byte) ([]byte, error)
	// Kill ends it. It may be called at any time, and more than once.
	Kill()
	Exited() bool
	// Used is the processor time that it has had so far.
	Used() time.Duration
}

// MaxProcesses bounds the copies of one plugin. An instance that has none of them is given one more, up to mostProcesses.
const (
	MaxProcesses  = 16
	mostProcesses = 64
)

const (
	idleFor      = time.Minute
	reviewEvery  = 100 * time.Millisecond
	slowRun      = 10 * time.Millisecond
	firstBackoff = 10 * time.Millisecond
	lastBackoff  = 2 * time.Second
)

var errClosed = errors.New("the plugin has been closed")

// Pool is the processes of one plugin. It starts them as runs need them, and ends them when they have been idle.
//
// It keeps as many computing as there are cores, and adds more while runs are slow. A run that is on the network lends
// its process back. That is taken only when the pool is full, and the run then catches up in another.
type Pool struct {
	start func(context.Context) (Process, error)

	mu        sync.Mutex
	slots     int
	idle      []*slot // the longest idle first
	lent      []*slot
	tenants   tenants
	served    int // since the last review
	crashes   int // in a row
	starting  atomic.Int32
	plain     atomic.Int64 // runs in a row that would have done well in a batch
	usesState atomic.Bool
	closed    bool

	reviewing, reaping bool
}

// NewPool starts no process yet.
func NewPool(start func(context.Context) (Process, error)) *Pool { return &Pool{start: start} }

// Close ends the idle processes, and the others as their runs end.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.reap()
}

// take returns a slot whose process is ready for an invocation. Given a trial, it may have that run in a batch
// instead, and return no slot but what came of it.
func (p *Pool) take(ctx context.Context, tenant string, trial *Trial) (*slot, *Tried, error) {
	p.mu.Lock()
	w := &waiter{ctx: ctx, tenant: p.tenants.get(tenant), turn: make(chan *slot, 1), trial: trial}
	w.tenant.waiting = append(w.tenant.waiting, w)
	p.dispatch(false)
	p.mu.Unlock()
	for {
		s := p.await(w)
		if s == nil && w.tried == nil {
			return nil, nil, ctx.Err()
		}
		if s == nil {
			return nil, w.tried, nil
		}
		if err := p.prepare(ctx, s); err != nil {
			p.give(s)
			return nil, nil, err
		}
		batch := p.collectBatch(s, w)
		if len(batch) < 2 {
			return s, nil, nil
		}
		p.runBatch(ctx, s, batch)
	}
}

// await waits for a waiter's turn, or takes it out of the line when its context ends.
func (p *Pool) await(w *waiter) *slot {
	select {
	case s := <-w.turn:
		return s
	case <-w.ctx.Done():
	}
	p.mu.Lock()
	if at := slices.Index(w.tenant.waiting, w); at >= 0 {
		w.tenant.waiting = slices.Delete(w.tenant.waiting, at, at+1)
		p.tenants.dropIfIdle(w.tenant)
		w.turn <- nil
	}
	p.mu.Unlock()
	return <-w.turn
}

func (p *Pool) prepare(ctx context.Context, s *slot) (err error) {
	s.halt()
	if s.process != nil && s.process.Exited() {
		s.empty()
	}
	if ctx.Err() != nil || s.process != nil {
		return ctx.Err()
	}
	s.process, err = p.launch(ctx)
	return err
}

func (p *Pool) launch(ctx context.Context) (Process, error) {
	p.mu.Lock()
	crashes, closed := p.crashes, p.closed
	p.mu.Unlock()
	if closed {
		return nil, errClosed
	}
	p.starting.Add(1)
	defer p.starting.Add(-1)
	if crashes > 0 {
		select {
		case <-time.After(backoff.Policy{First: firstBackoff, Longest: lastBackoff}.Wait(crashes)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return p.start(ctx)
}

// give returns a slot. An empty one counts as a crash.
func (p *Pool) give(s *slot) {
	s.halt()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.served++
	s.tenant.computing, s.tenant.slots = s.tenant.computing-1, s.tenant.slots-1
	p.tenants.dropIfIdle(s.tenant)
	if p.closed {
		s.empty()
	}
	if s.process == nil {
		p.slots--
		p.crashes++
	} else {
		s.since, p.crashes, p.idle = time.Now(), 0, append(p.idle, s)
		p.reapLater()
	}
	p.dispatch(false)
}

// lend offers a slot to others during a slow call. reclaim reports whether it is still the caller's.
func (p *Pool) lend(s *slot) (reclaim func() bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lent = append(p.lent, s)
	s.tenant.computing--
	p.dispatch(false)
	return func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		kept := p.unlend(s)
		if kept {
			s.tenant.computing++
		}
		return kept
	}
}

func (p *Pool) unlend(s *slot) bool {
	at := slices.Index(p.lent, s)
	if at >= 0 {
		p.lent = slices.Delete(p.lent, at, at+1)
	}
	return at >= 0
}

// dispatch gives slots to those who wait. With grow, one more may compute than there are cores for.
func (p *Pool) dispatch(grow bool) {
	for t := p.tenants.next(); t != nil; t = p.tenants.next() {
		s := p.freeSlot(t, grow)
		if s == nil {
			if !p.reviewing {
				p.reviewing, p.served = true, 0
				time.AfterFunc(reviewEvery, p.review)
			}
			return
		}
		p.tenants.serve(t, s)
		grow = false
	}
}

func (p *Pool) freeSlot(t *tenant, grow bool) *slot {
	switch last := len(p.idle) - 1; {
	case last >= 0:
		s := p.idle[last]
		p.idle = p.idle[:last]
		return s
	case !grow && p.slots-len(p.lent) >= runtime.GOMAXPROCS(0):
		return nil
	case p.slots < MaxProcesses:
		p.slots++
		return new(slot)
	case len(p.lent) > 0:
		cheapest := slices.MinFunc(p.lent, func(a, b *slot) int { return cmp.Compare(a.calls, b.calls) })
		p.unlend(cheapest)
		cheapest.tenant.slots--
		p.tenants.dropIfIdle(cheapest.tenant)
		return &slot{process: cheapest.process, midRun: true}
	case t.computing == 0 && p.slots < mostProcesses:
		p.slots++
		return new(slot)
	}
	return nil
}

// review grows the pool when runs wait behind slow ones, such as an endless loop, and no help is on its way.
func (p *Pool) review() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reviewing = false
	first := p.tenants.next()
	left := first != nil && first.computing == 0
	p.dispatch((left || p.starting.Load() == 0) && p.served < int(reviewEvery/slowRun))
}

func (p *Pool) reapLater() {
	if !p.reaping && len(p.idle) > 0 {
		p.reaping = true
		time.AfterFunc(idleFor-time.Since(p.idle[0].since), p.reap)
	}
}

func (p *Pool) reap() {
	p.mu.Lock()
	var ended []*slot
	for len(p.idle) > 0 && (p.closed || time.Since(p.idle[0].since) >= idleFor) {
		ended, p.idle = append(ended, p.idle[0]), p.idle[1:]
		p.slots--
	}
	p.reaping = false
	p.reapLater()
	p.mu.Unlock()
	for _, s := range ended {
		s.empty()
	}
}
