// Package metrics counts what the instances of a process do, for Prometheus and for the console's charts.
// Prometheus's counters start from zero with the process. The charts are stored with their instances.
package metrics

import (
	"context"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/service/instance"
	"github.com/zapflow/zapflow/sdk"
)

const sampleEvery = 5 * time.Second

// Meter holds the figures. Its zero value is ready.
type Meter struct {
	tallies sync.Map // by the instance's name
}

// tally is the figures of one instance.
type tally struct {
	sampling  sync.Mutex                      // taken before the instance's Tx, as that is before mu
	opening   weak.Pointer[instance.Instance] // the one whose stored chart was read
	mu        sync.Mutex
	partition string
	events    map[string]int // by type
	runs      map[outcome]int
	chart     chart
}

type outcome struct{ flow, status string }

// lock returns an instance's tally, locked. Given a partition, it starts anew if the name has passed to another instance.
func (m *Meter) lock(name, partition string) *tally {
	found, known := m.tallies.Load(name)
	if !known {
		found, _ = m.tallies.LoadOrStore(name, &tally{events: map[string]int{}, runs: map[outcome]int{}})
	}
	t := found.(*tally)
	t.mu.Lock()
	if partition != "" && partition != t.partition {
		if t.partition != "" {
			t.events, t.runs, t.chart = map[string]int{}, map[outcome]int{}, chart{}
		}
		t.partition = partition
	}
	return t
}

func (m *Meter) lockOf(in *instance.Instance) *tally {
	declared := in.Declared()
	return m.lock(declared.Name, declared.Partition)
}

// OnEvent counts an event.
func (m *Meter) OnEvent(in *instance.Instance, entry journal.Entry) {
	if in.Declared().Deleted {
		return // its name may already be another's
	}
	kind := entry.Event.Type
	if strings.HasPrefix(kind, sdk.CustomPrefix) {
		kind = "custom" // callers choose these names, so there is no end to them
	}
	t := m.lockOf(in)
	t.events[kind]++
	t.mu.Unlock()
}

// OnRun counts a run that has ended.
func (m *Meter) OnRun(name, flow, status string) {
	t := m.lock(name, "")
	t.runs[outcome{flow, status}]++
	t.mu.Unlock()
}

// OnClose stores what was counted since the last sample.
func (m *Meter) OnClose(in *instance.Instance) { m.sample(in, time.Now()) }

// Watch keeps the charts of the instances that are at work, and forgets those that no longer exist, until ctx ends.
func (m *Meter) Watch(ctx context.Context, open func() []*instance.Instance, exists func(name string) bool) {
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, in := range open() {
			m.sample(in, time.Now())
		}
		for name := range m.tallies.Range {
			if !exists(name.(string)) {
				m.tallies.Delete(name)
			}
		}
	}
}
