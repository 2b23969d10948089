// Package harness runs the real binary for tests and benchmarks: the simulator and the service as processes, and a
// webhook receiver beside them. Everything listens on loopback.
package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// T is the part of testing.TB that is used here.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
	Context() context.Context
}

// Patience is how long anything is waited for. It is long because tests share a small machine, and it is never a measure.
const Patience = 90 * time.Second

// Eventually waits until done is true.
func Eventually(t T, what string, done func() bool) {
	t.Helper()
	pause := 100 * time.Microsecond
	for deadline := time.Now().Add(Patience); !done(); pause = min(pause*5/4, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Root is the checkout's folder.
func Root() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "zapflow")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

var builds sync.Map

// Build compiles a package of the checkout into bin/test, once for all the tests that ask. Go relinks it only when it has changed.
func Build(name, pkg string, flags ...string) (string, error) {
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return compile(name, pkg, flags) }))
	return once.(func() (string, error))()
}

func compile(name, pkg string, flags []string) (string, error) {
	path := filepath.Join(Root(), "bin", "test", name)
	build := exec.Command("go", append(append([]string{"build", "-o", path}, flags...), pkg)...)
	build.Dir, build.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if slices.Contains(flags, "-race") {
		build.Env = append(build.Env, "CGO_ENABLED=1")
	}
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	return path, nil
}

// Binary is the path of zapflow, built from the checkout.
func Binary(t T) string {
	t.Helper()
	path, err := Build("zapflow", "./cmd/zapflow")
	Must(t, err)
	return path
}
