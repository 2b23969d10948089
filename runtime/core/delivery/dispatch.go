package delivery

import (
	"github.com/zapflow/zapflow/flows/redact"
	"github.com/zapflow/zapflow/runtime/core/chats"
)

// attempt is a request that is under way.
type attempt struct {
	entry
	lane          *lane
	target        *target
	number, epoch int
	// retry says that the lane's first entry has failed before, and lookAhead that this is a later one.
	retry, lookAhead, scheduledProbe bool
}

// turns is the lanes that wait, oldest first. Some may have been emptied or taken since.
type turns []*lane

// pop takes the oldest or the newest lane that can go, or returns nil.
func (t *turns) pop(newest bool) *lane {
	for len(*t) > 0 {
		at, rest := 0, (*t)[1:]
		if newest {
			at, rest = len(*t)-1, (*t)[:len(*t)-1]
		}
		l := (*t)[at]
		(*t)[at], *t, l.waiting = nil, rest, false
		if l.canGo() {
			return l
		}
	}
	return nil
}

// take starts the next lane's turn, if the endpoint may have another request. If not, the attempt has no lane.
func (q *Queue) take(e *endpoint) attempt {
	ahead := e.lookAhead
	e.lookAhead = nil
	switch {
	case !q.running || e.target == nil || e.isPaused():
		return attempt{}
	case ahead != nil && ahead.canGo() && len(ahead.entries) > 1:
		ahead.lookAheads++
		return e.begin(ahead, 1+(ahead.lookAheads-1)%(len(ahead.entries)-1))
	case e.outage != nil:
		return q.takeProbe(e)
	case e.underWay >= e.limit:
		return attempt{}
	}
	// Retries go first, but leave half of the places to other chats, since payloads that failed may hang again.
	var next *lane
	if e.retries < e.limit/2 {
		next = e.failed.pop(false)
	}
	if next == nil {
		next = e.untried.pop(false)
	}
	return e.begin(next, 0)
}

func (q *Queue) takeProbe(e *endpoint) attempt {
	if e.outage.failed.granted {
		next := e.failed.pop(false)
		if next == nil {
			next = e.untried.pop(false)
		}
		if next != nil {
			e.outage.failed.revoke()
			probe := e.begin(next, 0)
			probe.scheduledProbe = true
			return probe
		}
	}
	if !e.outage.untried.granted {
		return attempt{}
	}
	next := e.untried.pop(true)
	if next != nil {
		q.grantAfter(e, &e.outage.untried, untriedProbeGap)
	}
	return e.begin(next, 0)
}

func (e *endpoint) begin(l *lane, index int) attempt {
	if l == nil {
		return attempt{}
	}
	l.underWay, e.underWay, e.attempts = 1, e.underWay+1, e.attempts+1
	a := attempt{entry: l.entries[index], lane: l, target: e.target, number: e.attempts, epoch: e.epoch, retry: l.failedAt > 0, lookAhead: index > 0}
	if a.retry {
		e.retries++
	}
	return a
}

func (e *endpoint) finish(a attempt) {
	e.underWay--
	if a.retry {
		e.retries--
	}
}

// dispatch starts a worker for each lane that can go now.
func (q *Queue) dispatch(e *endpoint) {
	for {
		a := q.take(e)
		if a.lane == nil {
			return
		}
		q.startWorker(e, a)
	}
}

func (q *Queue) startWorker(e *endpoint, a attempt) { q.workers.Go(func() { q.work(e, a) }) }

// work makes attempts for as long as a lane is ready.
func (q *Queue) work(e *endpoint, a attempt) {
	defer q.DB.FailOnPanic()
	for a.lane != nil {
		select {
		case <-a.stored.Done():
		case <-q.life.Done():
			return
		}
		r := q.mustRecord(a.seq)
		if q.DB.Err() != nil { // which a barrier that failed implies
			return
		}
		result := q.send(a.target, r)
		if result.Outcome == Failed && q.life.Err() != nil {
			return
		}
		next, settled := q.settleAtOnce(e, a, result)
		if !settled {
			q.settle(e, a, result)
		}
		a = next
	}
}

func (q *Queue) send(t *target, r record) Result {
	began := q.DB.Clock.Now().UTC()
	result := t.Deliver(q.life, Message{ID: r.webhookID, Type: r.kind, Chat: chats.Key(r.chat), Time: began, Body: r.body})
	result.Time, result.DurationMS = began, int(max(q.DB.Clock.Now().Sub(began), 0).Milliseconds())
	// A receiver may echo the request.
	result.Response, result.Error = redact.Named(t.secrets.Hide(result.Response)), redact.Named(t.secrets.Hide(result.Error))
	return result
}

// settleAtOnce deals with the usual case, a first attempt that succeeds, without waiting for the instance's Tx.
func (q *Queue) settleAtOnce(e *endpoint, a attempt, result Result) (next attempt, settled bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := a.lane
	if result.Outcome != Delivered || a.hasState || a.retry || l.merged || l.mergedInto != nil || e.target == nil {
		return attempt{}, false
	}
	q.addSuccess(success{l.key(a.entry), a.seq, marshalSuccess(result.Attempt)})
	e.stats.Pending--
	q.noteAnswer(e, a, Delivered)
	q.dropFirst(l)
	l.underWay = 0
	e.finish(a)
	e.offer(l)
	next = q.take(e)
	q.dispatch(e)
	return next, true
}
