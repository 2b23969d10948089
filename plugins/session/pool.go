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
)

// Process is a running copy of a plugin. It serves one run at a time, so ending it fails no other.
type Process interface {
	// Exchange sends a message and returns the next one. After an error, which says why, the process is of no use.
	Exchange(message []byte) ([]byte, error)
	// Kill ends it. It may be called at any time, and more than once.
	Kill()
	Exited() bool
}

// MaxProcesses bounds the copies of one plugin.
const MaxProcesses = 16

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

	mu       sync.Mutex
	seats    int
	idle     []*seat // the longest idle first
	lent     []*seat
	waiting  []*waiter
	served   int // since the last review
	crashes  int // in a row
	starting atomic.Int32
	plain    atomic.Int64 // runs in a row that were quick and made no call
	closed   bool

	reviewing, reaping bool
}

// waiter is a run that needs a seat.
type waiter struct {
	turn       chan *seat // gives nil when a batch has served the run
	invocation []byte     // nil if it must go alone
	last       []byte     // its last message, from a batch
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

// take returns a seat whose process is ready for an invocation. Given the invocation, it may have that run in a batch
// instead, and return no seat but its last message.
func (p *Pool) take(ctx context.Context, invocation []byte) (_ *seat, last []byte, _ error) {
	w := &waiter{turn: make(chan *seat, 1), invocation: invocation}
	p.mu.Lock()
	p.waiting = append(p.waiting, w)
	p.dispatch(false)
	p.mu.Unlock()
	for {
		s := <-w.turn // when ctx ends, so do the runs that are ahead
		if s == nil {
			return nil, w.last, nil
		}
		if err := p.prepare(ctx, s); err != nil {
			p.give(s)
			return nil, nil, err
		}
		if !p.tryBatch(ctx, s, w) {
			return s, nil, nil
		}
	}
}

func (p *Pool) prepare(ctx context.Context, s *seat) (err error) {
	if s.halt(); s.process != nil && s.process.Exited() {
		s.empty()
	}
	if err = ctx.Err(); err == nil && s.process == nil {
		s.process, err = p.launch(ctx)
	}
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
		case <-time.After(min(firstBackoff<<min(crashes-1, 16), lastBackoff)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return p.start(ctx)
}

// give returns a seat. An empty one counts as a crash.
func (p *Pool) give(s *seat) {
	s.halt()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.served++; p.closed {
		s.empty()
	}
	if s.process == nil {
		p.seats--
		p.crashes++
	} else {
		s.since, p.crashes, p.idle = time.Now(), 0, append(p.idle, s)
		p.reapLater()
	}
	p.dispatch(false)
}

// lend offers a seat to others during a slow call. reclaim reports whether it is still the caller's.
func (p *Pool) lend(s *seat) (reclaim func() bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lent = append(p.lent, s)
	p.dispatch(false)
	return func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.unlend(s)
	}
}

func (p *Pool) unlend(s *seat) bool {
	at := slices.Index(p.lent, s)
	if at >= 0 {
		p.lent = slices.Delete(p.lent, at, at+1)
	}
	return at >= 0
}

// dispatch gives seats to those who wait, in order. With grow, one more may compute than there are cores for.
func (p *Pool) dispatch(grow bool) {
	for len(p.waiting) > 0 {
		s := p.vacancy(grow)
		if s == nil {
			if !p.reviewing {
				p.reviewing, p.served = true, 0
				time.AfterFunc(reviewEvery, p.review)
			}
			return
		}
		p.waiting[0].turn <- s
		p.waiting, grow = p.waiting[1:], false
	}
}

func (p *Pool) vacancy(grow bool) *seat {
	switch last := len(p.idle) - 1; {
	case last >= 0:
		s := p.idle[last]
		p.idle = p.idle[:last]
		return s
	case !grow && p.seats-len(p.lent) >= runtime.GOMAXPROCS(0):
		return nil
	case p.seats < MaxProcesses:
		p.seats++
		return new(seat)
	case len(p.lent) > 0:
		cheapest := slices.MinFunc(p.lent, func(a, b *seat) int { return cmp.Compare(a.calls, b.calls) })
		p.unlend(cheapest)
		return &seat{process: cheapest.process, midRun: true}
	}
	return nil
}

// review grows the pool when runs wait behind slow ones, such as an endless loop, and no help is on its way.
func (p *Pool) review() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reviewing = false
	p.dispatch(p.starting.Load() == 0 && p.served < int(reviewEvery/slowRun))
}

func (p *Pool) reapLater() {
	if !p.reaping && len(p.idle) > 0 {
		p.reaping = true
		time.AfterFunc(idleFor-time.Since(p.idle[0].since), p.reap)
	}
}

func (p *Pool) reap() {
	p.mu.Lock()
	var ended []*seat
	for len(p.idle) > 0 && (p.closed || time.Since(p.idle[0].since) >= idleFor) {
		ended, p.idle = append(ended, p.idle[0]), p.idle[1:]
		p.seats--
	}
	p.reaping = false
	p.reapLater()
	p.mu.Unlock()
	for _, s := range ended {
		s.empty()
	}
}
