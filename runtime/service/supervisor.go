package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/zapflow/zapflow/internal/backoff"
	"github.com/zapflow/zapflow/runtime/service/instance"
	"github.com/zapflow/zapflow/runtime/service/registry"
	"github.com/zapflow/zapflow/runtime/store"
)

const (
	drainTime    = 10 * time.Second
	firstReopen  = 500 * time.Millisecond
	latestReopen = 5 * time.Second
	heldReopen   = 100 * time.Millisecond
	// handOverTime is the drain of an instance that another node waits for, which will go on with what is unfinished.
	handOverTime = time.Second
)

// supervisor is the one goroutine that opens, configures and closes a partition's instance.
type supervisor struct {
	service   *Service
	partition string
	orders    chan order
	gone      chan struct{} // closes when the partition has been removed
	status    atomic.Pointer[status]

	declared *registry.Instance // nil while nothing declares it
	snapshot *registry.Snapshot
	open     *instance.Instance
	openedAt time.Time
	linked   bool
	failures int              // in a row
	reopen   <-chan time.Time // set while it waits after a failure

	woundDown  chan error // set while a deleted instance winds down
	endWinding context.CancelFunc
}

// order is what to run from now on. With no snapshot, it only asks for another look at the disk.
type order struct {
	declared *registry.Instance
	snapshot *registry.Snapshot
	done     chan struct{}
}

type status struct {
	open *instance.Instance
	err  error
}

var errClosed = errors.New("it is being opened or closed")

func (s *Service) supervise(partition string) *supervisor {
	added := &supervisor{service: s, partition: partition, orders: make(chan order), gone: make(chan struct{})}
	added.status.Store(&status{err: errClosed})
	s.running.Go(added.run)
	return added
}

func (v *supervisor) instance() (*instance.Instance, error) {
	now := v.status.Load()
	if now.open == nil {
		return nil, now.err
	}
	return now.open, now.open.Err()
}

func (v *supervisor) want(declared *registry.Instance, snapshot *registry.Snapshot) {
	given := order{declared, snapshot, make(chan struct{})}
	select {
	case v.orders <- given:
		<-given.done
	case <-v.gone:
	case <-v.service.life.Done():
	}
}

func (v *supervisor) run() {
	for {
		var failed <-chan struct{}
		if v.open != nil {
			failed = v.open.Failed()
		}
		select {
		case <-v.service.life.Done():
			v.close(v.service.drain())
			return
		case <-v.gone:
			return
		case given := <-v.orders:
			if given.snapshot != nil {
				v.declared, v.snapshot = given.declared, given.snapshot
			}
			v.reconcile()
			close(given.done)
		case <-failed:
			err := v.open.Err()
			v.close(0)
			if time.Since(v.openedAt) > latestReopen {
				v.failures = 0
			}
			v.retryAfter(err)
		case <-v.reopen:
			v.reopen = nil
			v.reconcile()
		case err := <-v.woundDown:
			v.woundDown = nil
			v.purge(err)
		}
	}
}

func (v *supervisor) reconcile() {
	s := v.service
	link := !s.diskLow.Load()
	if v.declared == nil && v.open != nil {
		needs := v.open.Needs()
		needs.Closed = true
		v.close(0)
		if err := s.Registry.ReportNeeds(v.partition, needs); err != nil {
			s.Log.Warn("could not note what a stopped instance needs", "error", err)
		}
	}
	if v.declared == nil {
		return
	}
	_, here := s.Owner(v.declared)
	switch {
	case !here:
		v.close(s.drain())
	case v.linked != link || v.startsWindingDown() && !link:
		v.close(0)
	case v.open != nil && !v.open.Takes(v.declared):
		v.close(handOverTime)
	}
	switch {
	case !here || v.reopen != nil:
		return
	case v.open != nil:
		v.open.Configure(v.declared, v.snapshot)
	default:
		err := s.Registry.ReportNeeds(v.partition, nil)
		if err == nil {
			v.open, err = instance.Open(s.life, &s.Shared, v.declared, v.snapshot, link)
		}
		if errors.Is(err, store.ErrHeld) {
			v.reopen = time.After(heldReopen) // its last node is still closing it
			v.status.Store(&status{err: err})
			return
		}
		if err != nil {
			v.retryAfter(err)
			return
		}
		v.openedAt, v.linked = time.Now(), link
		v.status.Store(&status{open: v.open})
	}
	if v.startsWindingDown() {
		ctx, cancel := context.WithCancel(s.life)
		open, done := v.open, make(chan error, 1)
		v.woundDown, v.endWinding = done, cancel
		go func() { done <- open.WindDown(ctx) }()
	}
}

func (v *supervisor) startsWindingDown() bool { return v.declared.Deleted && v.woundDown == nil }

// drain is how long the runs of an instance that leaves this process may go on.
func (s *Service) drain() time.Duration {
	if slices.ContainsFunc(*s.nodes.Load(), func(node string) bool { return node != s.URL }) {
		return handOverTime
	}
	return drainTime
}

func (v *supervisor) close(drain time.Duration) {
	if v.open == nil {
		return
	}
	if v.woundDown != nil {
		v.endWinding()
		<-v.woundDown // it was cancelled, and starts over at the next open
		v.woundDown = nil
	}
	failure := v.open.Err()
	v.status.Store(&status{err: cmp.Or(failure, errClosed)})
	ctx, cancel := context.WithTimeout(context.Background(), drain)
	defer cancel()
	if err := v.open.Close(ctx); err != nil && failure == nil {
		v.service.Log.Error("the last writes of an instance were not stored", "instance", v.open.Name(), "error", err)
	}
	v.open = nil
}

func (v *supervisor) retryAfter(cause error) {
	v.failures++
	wait := backoff.Policy{First: firstReopen, Longest: latestReopen}.Wait(v.failures)
	v.reopen = time.After(wait)
	v.status.Store(&status{err: cause})
	v.service.Log.Error("the store failed, so the instance is off WhatsApp until it works again",
		"instance", v.declared.Name, "retry_in", wait.Round(time.Millisecond), "error", cause)
}

// purge removes the data of a deleted instance that has wound down.
func (v *supervisor) purge(err error) {
	s := v.service
	v.endWinding()
	v.close(0)
	if err == nil {
		err = s.Backend.Remove(s.life, v.partition)
	}
	if err != nil {
		if s.life.Err() == nil {
			v.retryAfter(err)
		}
		return
	}
	s.mu.Lock()
	delete(s.supervisors, v.partition)
	s.mu.Unlock()
	close(v.gone)
	if err := s.Registry.Purged(v.partition); err != nil {
		s.Log.Warn("could not note that a deleted instance is gone", "error", err)
	}
}
