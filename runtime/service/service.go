// Package service keeps a process's instances running as the registry declares them: it opens them, hands them each new
// configuration, builds them anew when their store fails, and closes them.
package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/service/instance"
	"github.com/zapflow/zapflow/runtime/service/registry"
	"github.com/zapflow/zapflow/runtime/store"
)

// Options is what a service is made of.
type Options struct {
	instance.Shared
	Registry   *registry.Registry
	ConfigPath string
	// Language gives what a configuration is compiled with. It is asked each time, since .env may have changed.
	Language func() (flows.Options, error)
	// FreeSpace gives the bytes that are left where data is kept.
	FreeSpace func() (uint64, error)
	// Members is set for a node of a cluster, and URL is then where the others reach it.
	Members Members
	URL     string
}

// Service is the running instances.
type Service struct {
	Options
	definitions definitions
	refusal     atomic.Pointer[Refusal]
	diskLow     atomic.Bool
	events      signal
	reloading   sync.Mutex
	compacting  sync.Mutex
	applying    sync.Mutex
	nodes       atomic.Pointer[[]string]
	placement   atomic.Pointer[Placement]
	cutOff      atomic.Bool

	mu          sync.RWMutex
	supervisors map[string]*supervisor // by partition

	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start loads the configuration and opens every instance.
func Start(options Options) (*Service, error) {
	s := &Service{Options: options, supervisors: map[string]*supervisor{}}
	s.life, s.stop = context.WithCancel(context.Background())
	s.nodes.Store(new([]string))
	s.Definition, s.Shared.Writable = s.definition, s.Writable
	s.OnEvent = func(in *instance.Instance, entry journal.Entry) {
		s.events.fire()
		options.OnEvent(in, entry)
	}
	s.Registry.OnChange = s.apply
	s.checkDisk()
	seen := s.stamp()
	err := s.loadFirst()
	if err == nil && s.Members != nil {
		// Only now, so that a node which cannot start is never given anything.
		err = s.join()
		if err == nil {
			s.apply()
			s.running.Go(func() { s.every(membersEvery, s.Sync) })
		}
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	s.running.Go(func() { s.watchFiles(seen) })
	go s.checkKnowledge() // a stop does not wait for a long PDF
	s.running.Go(s.watchDisk)
	s.running.Go(s.keepExpiring)
	s.running.Go(s.keepCompacting)
	return s, nil
}

// Stop closes every instance, giving what is under way a few seconds to finish.
func (s *Service) Stop() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.Leave()
	s.running.Wait()
	s.compacting.Lock() // one that a request began must end before the store closes
	defer s.compacting.Unlock()
}

// Stopping closes when Stop is called.
func (s *Service) Stopping() <-chan struct{} { return s.life.Done() }

// apply brings the instances in line with the registry and the nodes, and returns once each has taken the change or
// has failed to open.
func (s *Service) apply() {
	s.applying.Lock()
	defer s.applying.Unlock()
	snapshot := s.Registry.Snapshot()
	if s.Members != nil {
		s.placement.Store(place(*s.nodes.Load(), snapshot.Partitions))
	}
	s.Egress.AllowPrivate(snapshot.Config.Network.Ranges)
	for name, endpoint := range snapshot.Endpoints {
		if endpoint.Held() {
			s.Log.Warn("a webhook endpoint is held, since an app that may have made it has lost access; set its owner, or delete it", "endpoint", name)
		}
	}
	wanted := map[string]*registry.Instance{}
	for _, declared := range slices.Concat(slices.Collect(maps.Values(snapshot.Instances)), snapshot.Deleted) {
		wanted[declared.Partition] = declared
	}
	s.mu.Lock()
	for partition, declared := range wanted {
		if _, here := s.Owner(declared); here && s.supervisors[partition] == nil && s.life.Err() == nil {
			s.supervisors[partition] = s.supervise(partition)
		}
	}
	supervisors := maps.Clone(s.supervisors)
	s.mu.Unlock()

	var applied sync.WaitGroup
	for partition, each := range supervisors {
		applied.Go(func() { each.want(wanted[partition], snapshot) })
	}
	applied.Wait()
}

// ErrUnavailable is in the chain of an error that says that nothing can be stored for now.
var ErrUnavailable = operations.ErrUnavailable

// ErrDiskLow is what Writable gives.
var ErrDiskLow = fmt.Errorf("%w: the disk is nearly full", ErrUnavailable)

// Instance returns a declared instance at work, or says why it is not.
func (s *Service) Instance(declared *registry.Instance) (*instance.Instance, error) {
	node, here := s.Owner(declared)
	if !here && node != "" {
		return nil, Elsewhere{node}
	}
	s.mu.RLock()
	found := s.supervisors[declared.Partition]
	s.mu.RUnlock()
	in, err := (*instance.Instance)(nil), errClosed
	if found != nil && here {
		in, err = found.instance()
	}
	if s.Members != nil && !s.cutOff.Load() && (errors.Is(err, errClosed) || errors.Is(err, store.ErrHeld)) {
		return nil, fmt.Errorf("the instance %s is %w", declared.Name, ErrMoving)
	}
	if err != nil {
		return nil, fmt.Errorf("the instance %s is %w: %w", declared.Name, ErrUnavailable, err)
	}
	return in, nil
}

// Instances returns the instances that are at work in this process.
func (s *Service) Instances() (open []*instance.Instance) {
	for _, declared := range s.Registry.Snapshot().Instances {
		if in, err := s.Instance(declared); err == nil {
			open = append(open, in)
		}
	}
	return open
}

// Writable says why nothing new may be taken on, or returns nil.
func (s *Service) Writable() error {
	if s.diskLow.Load() {
		return ErrDiskLow
	}
	return nil
}

// Ready says why the process or its store cannot work, or returns nil. It is not about the numbers' connections.
func (s *Service) Ready() error {
	if s.life.Err() != nil {
		return errors.New("zapflow is stopping")
	}
	if s.cutOff.Load() {
		return errCutOff
	}
	for _, declared := range s.Registry.Snapshot().Instances {
		if _, err := s.Instance(declared); errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrMoving) {
			return errors.New("the store is failing; the log says why") // no name, since this needs no token
		}
	}
	return s.Writable()
}

// NextEvent closes when any instance next stores an event.
func (s *Service) NextEvent() <-chan struct{} { return s.events.next() }

// signal wakes any number of waiters, and costs next to nothing while there are none.
type signal struct{ waiting atomic.Pointer[chan struct{}] }

func (s *signal) next() <-chan struct{} {
	for {
		if waiting := s.waiting.Load(); waiting != nil {
			return *waiting
		}
		s.waiting.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (s *signal) fire() {
	if s.waiting.Load() == nil {
		return
	}
	if waiting := s.waiting.Swap(nil); waiting != nil {
		close(*waiting)
	}
}
