package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
)

// profiled runs a command. If ZAPFLOW_PROFILE names a directory, it leaves cpu.prof and heap.prof there for go tool pprof.
func profiled(run func() error) error {
	dir := os.Getenv("ZAPFLOW_PROFILE")
	if dir == "" {
		return run()
	}
	_ = os.Unsetenv("ZAPFLOW_PROFILE") // a child process would write over the files
	cpu, cpuErr := os.Create(filepath.Join(dir, "cpu.prof"))
	heap, heapErr := os.Create(filepath.Join(dir, "heap.prof"))
	defer cpu.Close()
	defer heap.Close()
	if err := errors.Join(cpuErr, heapErr, pprof.StartCPUProfile(cpu)); err != nil {
		return fmt.Errorf("ZAPFLOW_PROFILE: %w", err)
	}
	err := run()
	pprof.StopCPUProfile()
	runtime.GC()
	return errors.Join(err, pprof.WriteHeapProfile(heap))
}
