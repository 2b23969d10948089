package engine

import (
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
)

// scheduler gives the lanes that have work to one worker. When a run leaves the Tx it takes the worker's goroutine with
// it, and a new worker is started. So an ordinary event costs no goroutine, and an idle instance has none.
type scheduler struct {
	engine   *Engine
	lanes    map[chats.Key]*lane
	ready    []*lane
	inbox    atomic.Int64 // stored tasks
	queued   atomic.Int64 // stored jobs that wait for their flow
	open     bool
	working  bool
	detached map[string]int     // by flow, the runs that have left the Tx
	blocked  map[string][]*lane // by flow, the lanes that wait for one of those to end
	compiled string             // the old definition that was preloaded for the next piece of work
	workers  sync.WaitGroup
	spare    chan struct{} // wakes a goroutine whose work has ended
	busy     activity
}

func newScheduler(e *Engine) *scheduler {
	return &scheduler{
		engine: e, lanes: map[chats.Key]*lane{}, detached: map[string]int{}, blocked: map[string][]*lane{}, spare: make(chan struct{}),
	}
}

func (s *scheduler) start() {
	s.open = true
	s.startWorker()
}

func (s *scheduler) lane(chat chats.Key) *lane {
	l := s.lanes[chat]
	if l == nil {
		l = &lane{chat: chat}
		s.lanes[chat] = l
	}
	return l
}

// schedule looks at a lane that has changed.
func (s *scheduler) schedule(l *lane) {
	l = l.current()
	switch {
	case l.ready:
	case l.runnable():
		l.ready = true
		s.ready = append(s.ready, l)
		s.startWorker()
	case len(l.tasks) == 0 && len(l.holds) == 0 && s.lanes[l.chat] == l:
		delete(s.lanes, l.chat)
		s.engine.State.Evict(l.chat)
	}
}

func (s *scheduler) startWorker() {
	if !s.open || s.working || len(s.ready) == 0 {
		return
	}
	s.working = true
	s.busy.add(1)
	select {
	case s.spare <- struct{}{}:
	default:
		s.workers.Go(s.workWhileBusy)
	}
}

// workWhileBusy keeps a goroutine for the next worker until the engine is quiet. A new one would grow its stack again, inside the Tx.
func (s *scheduler) workWhileBusy() {
	for {
		s.work()
		select {
		case <-s.spare:
		case <-s.busy.quiet():
			return
		}
	}
}

// detach lets a run keep the worker's goroutine, and hands the lanes to a new worker.
func (s *scheduler) detach(flow string) {
	s.working = false
	s.detached[flow]++
	s.startWorker()
}

// work serves one piece of work to a Tx, a lane at a time, until there is none or a run takes the goroutine away.
func (s *scheduler) work() {
	defer s.busy.add(-1)
	for more := true; more; {
		var first func()
		more = false
		s.engine.DB.Update(func(tx *store.Tx) {
			if len(s.ready) == 0 || !s.open || tx.Err() != nil {
				s.working = false
				return
			}
			l, detached := s.ready[0], false
			first = s.preparation(tx, l)
			if first == nil {
				s.ready[0], s.ready, l.ready = nil, s.ready[1:], false
				s.compiled = "" // a reload may forget it before the next piece
				if l.runnable() {
					detached = s.serve(tx, l)
				}
				s.schedule(l)
			}
			more = !detached
		})
		if first != nil {
			first()
		}
	}
}

// preparation returns what must be done outside the Tx before a lane's next piece of work, if anything.
func (s *scheduler) preparation(tx *store.Tx, l *lane) func() {
	if !l.runnable() {
		return nil
	}
	e := s.engine
	if hash := s.nextDefinition(l); hash != "" && hash != e.setup.Config.Hash && hash != s.compiled {
		s.compiled = hash
		return func() { e.preload(hash) }
	}
	if !e.crashes.watching() {
		return nil
	}
	return e.crashes.mark(tx, s.nextWork(l))
}

// nextDefinition is the version of the flows that a lane's next piece of work needs, if it has begun under one.
func (s *scheduler) nextDefinition(l *lane) string {
	if l.advancesNext() {
		if j := s.firstJob(l, l.advances[0]); j != nil {
			return j.Def
		}
		return ""
	}
	if t := l.tasks[0]; t.Job != nil {
		return t.Job.Def
	}
	return l.tasks[0].Def
}

// nextWork names a lane's next piece of work, in a way that a restart does not change.
func (s *scheduler) nextWork(l *lane) string {
	if l.advancesNext() {
		return queuePrefix(l.chat, l.advances[0])
	}
	return l.tasks[0].seq.Key() + strconv.Itoa(l.tasks[0].Next)
}

// serve does a lane's next piece of work, and reports whether a run left the Tx on the way.
func (s *scheduler) serve(tx *store.Tx, l *lane) (detached bool) {
	e := s.engine
	crashes := e.crashes.unmark(tx)
	if l.advancesNext() {
		flow := l.advances[0]
		l.advances = l.advances[1:]
		return s.advance(tx, l, flow, crashes)
	}
	t := l.tasks[0]
	t.crashes = max(t.crashes, crashes)
	if t.Event {
		return dispatch{e, tx, t}.offerAll(l)
	}
	s.finishTask(tx, l, t)
	j := t.Job
	switch {
	case t.Timeout != "":
		j = e.Questions.close(tx, t.Timeout, &wake{})
	case t.Flush != nil:
		j = e.debouncer.take(tx, *t.Flush, true)
	}
	if j == nil {
		return false
	}
	j.Crashes = t.crashes
	return s.submit(tx, l, j)
}

func (s *scheduler) merge(tx *store.Tx, from, into chats.Key) {
	moveRows(tx, queuesTable, from, into)
	if old := s.lanes[from]; old != nil {
		delete(s.lanes, from)
		l := s.lane(into)
		l.absorb(old)
		s.schedule(l)
	}
}
