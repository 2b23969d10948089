package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/zapflow/zapflow/e2e/harness"
)

// scope is the harness.T of one run: it owns the run's processes and folders.
type scope struct {
	mu       sync.Mutex
	cleanups []func()
	failed   bool
}

func inScope(measure func(harness.T) result) result {
	s := &scope{}
	defer s.clean()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	defer close(interrupts)
	defer signal.Stop(interrupts)
	go func() {
		for range interrupts {
			s.clean()
			os.Exit(1)
		}
	}()
	return measure(s)
}

func (s *scope) clean() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	s.cleanups = nil
}

func (s *scope) Helper()                         {}
func (s *scope) Logf(format string, args ...any) { log.Printf(format, args...) }
func (s *scope) Failed() bool                    { return s.failed }
func (s *scope) Context() context.Context        { return context.Background() }

func (s *scope) Cleanup(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *scope) Fatalf(format string, args ...any) {
	s.failed = true
	s.clean()
	log.Fatalf(format, args...)
}

// TempDir is in the checkout, since the system's may be in memory, where a sync costs nothing.
func (s *scope) TempDir() string {
	dir, err := os.MkdirTemp(scratch(s), "run-")
	harness.Must(s, err)
	s.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func scratch(t harness.T) string {
	dir := harness.Root() + "/bin/bench"
	harness.Must(t, os.MkdirAll(dir, 0o700))
	return dir
}
