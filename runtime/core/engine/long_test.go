package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/store"
)

func TestLongLoopGoesOnFromMemoryAsFromTheStore(t *testing.T) {
	r := newRig(t, `
instances: {shop: {loop_guard: off}}
flows:
  - name: loop
    on: message.received
    steps:
      - for_each:
          items: ${{ 1..80 }}
          steps: [{id: before, set: {n: "${{ item }}"}}, {wait: 1s}, {reply: "${{ item }} ${{ state.n }}"}]`)
	r.says(maria, "go")
	var want []string
	for turn := 1; turn <= 80; turn++ {
		if turn%25 == 0 {
			r.restart()
		}
		r.pass(time.Second)
		want = append(want, fmt.Sprint(turn, " ", turn))
	}
	r.expect(want...)
	if done := r.runs(trace.Done); len(done) != 1 {
		t.Fatalf("%d runs are done", len(done))
	}
}

func TestEachEventKeepsItsOwnSkipsThroughRestarts(t *testing.T) {
	yaml := "flows:\n"
	for i := range 5 {
		yaml += fmt.Sprintf("  - {name: f%[1]d, on: message.received, if: 'message.text == \"%[1]d\"', steps: [stop]}\n", i)
	}
	r := newRig(t, yaml)
	for _, wanted := range []int{2, 0, 4, 2} {
		event := r.message(maria, maria, fmt.Sprint(wanted))
		r.raise(event)
		r.restart()
		var want []trace.Skip
		for i := range 5 {
			if i != wanted {
				want = append(want, trace.Skip{Flow: fmt.Sprint("f", i), Reason: fmt.Sprintf(`false: message.text == "%d"`, i)})
			}
		}
		entry, _ := r.journal.Find(event.ID)
		r.db.Update(func(tx *store.Tx) {
			if got := r.Skips(tx, entry); !slices.Equal(got, want) {
				t.Errorf("after %d: %q", wanted, got)
			}
		})
	}
}

func TestLongTraceIsShownWholeAndKeptOutOfLists(t *testing.T) {
	r := newRig(t, `
flows:
  - name: loop
    on: message.received
    steps:
      - for_each: {items: "${{ 1..1000 }}", steps: [{set: {n: "${{ item }}"}}]}
      - set: {n: "${{ int(message.text) }}"}
      - wait: 1h`)
	stored := func(table store.Table) (size int) {
		for row := range r.db.Rows(table, store.Range{}) {
			size += len(row.Value)
		}
		return size
	}
	r.says(maria, "7")
	r.says(joao, "seven")
	r.pass(2 * time.Hour)
	r.restart()
	done, failed := r.runs(trace.Done), r.runs(trace.Failed)
	if len(done) != 1 || len(failed) != 1 || len(done[0].Steps) != 1003 || len(failed[0].Steps) != 1002 {
		t.Fatalf("%d runs are done and %d failed, or they lack steps", len(done), len(failed))
	}
	var rehearsed []int
	for whole := range r.Wholes(store.Range{}) {
		rehearsed = append(rehearsed, len(whole.Steps))
	}
	if !slices.Equal(rehearsed, []int{1003, 1002}) {
		t.Errorf("a rehearsal gets %v steps", rehearsed)
	}
	if size := stored("engine.traces"); size > 1000 {
		t.Errorf("a list of two runs reads %d bytes", size)
	}

	both := stored("engine.traces.long")
	r.db.Update(func(tx *store.Tx) {
		if err := r.Retry(tx, failed[0].ID); err != nil || stored("engine.traces.long") >= both {
			t.Errorf("the retry keeps the trace of the failure (%v)", err)
		}
	})
	r.pass(time.Hour)
	r.Expire(r.clock.Now())
	if left := stored("engine.traces") + stored("engine.traces.long"); left != 0 {
		t.Errorf("%d bytes outlive their runs", left)
	}
}
