package engine_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const crm = "webhooks: {crm: {url: \"http://127.0.0.1:9/\"}}\n"

func TestALongRunCommitsAsItGoesAndEndsAtItsLimit(t *testing.T) {
	r := newRig(t, crm+`
flows:
  - name: import
    on: custom.import
    steps: [{for_each: {items: "${{ 1..5000 }}", steps: [{webhook: {to: crm, body: "${{ data.text }}"}, continue_on_error: true}]}}]
    on_error: [{reply: "${{ error.message }}"}]
  - {name: other, on: message.received, steps: [{reply: served}]}`)
	r.db.Update(func(tx *store.Tx) {
		r.journal.Append(tx, &sdk.Event{Type: "custom.import", Chat: sdk.ChatOf(joao), Data: sdk.Object{"text": strings.Repeat("x", 1<<20)}}, "")
		r.journal.Append(tx, r.written(0, "hi"), "")
	})
	r.settle()
	r.expect("served", "the run has stored more than 256 MB of webhooks, messages, events and results, which is the limit")
}

func TestALongRunGoesOnAfterACrashWithNothingTwice(t *testing.T) {
	reached := make(chan struct{})
	signal := sync.OnceFunc(func() { close(reached) })
	r := newRig(t, crm+`flows: [{name: f, on: custom.x, steps: [{for_each: {items: "${{ 1..5000 }}", steps: [{webhook: {to: crm, body: "${{ item }}"}}, tick]}}]}]`,
		&sdk.Step{Spec: sdk.Spec{Name: "tick"}, Run: func(sdk.Host, sdk.Object) (any, error) {
			signal()
			return nil, nil
		}})
	r.append(&sdk.Event{Type: "custom.x"})
	<-reached
	r.restart()
	r.settle()
	hooks := r.listed("test.webhooks")
	for i, hook := range hooks {
		if hook != fmt.Sprint(" ", i+1) || len(hooks) != 5000 {
			t.Fatalf("webhook %d of %d is %q", i+1, len(hooks), hook)
		}
	}
}

func TestAllThatDescendsFromOneEventIsBounded(t *testing.T) {
	r := newRig(t, `
flows:
  - {name: split, on: "custom.*", steps: [{for_each: {items: "${{ 1..10 }}", steps: [{emit: item}]}}]}
  - {name: alarm, on: flow.failed, steps: [{send: {to: "5511977776666", text: "${{ data.error }}"}}]}`)
	r.raise(&sdk.Event{Type: "custom.order"})
	r.expect("one event has led to 10000 events of a type that led to them, which is the limit; does a flow raise what it listens to?")
	if items := r.count("custom.item"); items != 10_110 {
		t.Errorf("%d events", items)
	}
}

func TestAStepThatCrashesZapflowInsideTheTxFailsItsRun(t *testing.T) {
	var r *rig
	crashes := 0
	r = unstartedRig(t, `
flows:
  - {name: before, on: message.received, steps: [{reply: "before ${{ message.text }}"}]}
  - {name: poison, on: message.received, if: message.text == "poison", steps: [crash]}
  - {name: after, on: message.received, steps: [{reply: "after ${{ message.text }}"}]}`,
		&sdk.Step{Spec: sdk.Spec{Name: "crash"}, Run: func(sdk.Host, sdk.Object) (any, error) {
			crashes++
			r.db.Fail(errors.New("out of memory"))
			return nil, nil
		}})
	r.lockstep = true
	r.start()
	for r.raise(r.written(0, "poison")); r.db.Err() != nil && crashes < 10; r.raise(r.written(0, "poison")) {
		r.restart()
		r.ids = 0 // WhatsApp sends again what was not acknowledged
	}
	r.expect("before poison", "after poison")
	if failed := r.runs(trace.Failed); crashes != 3 || len(failed) != 1 || failed[0].Flow != "poison" {
		t.Fatalf("after %d crashes, failed: %+v", crashes, failed)
	}
}

func TestAStoreThatReopensIsNoCrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := make(chan struct{})
		r := newRig(t, `flows: [{name: f, on: message.received, steps: [{call: x}, {reply: done}]}]`,
			networkStep("call", func(ctx context.Context, _ string) (any, error) {
				select {
				case <-answer:
				case <-ctx.Done():
				}
				return nil, ctx.Err()
			}))
		r.append(r.written(0, "first"))
		r.append(r.written(0, "second"))
		r.append(r.written(0, "third"))
		for range 5 {
			synctest.Wait()
			if waiting := r.Backlog(); waiting != 2 {
				t.Fatalf("%d events count as waiting behind the run", waiting)
			}
			r.kill()
			r.kills--
			r.start()
		}
		close(answer)
		r.settle()
		r.expect("done", "done", "done")
		if waiting := r.Backlog(); waiting != 0 {
			t.Fatalf("%d events still count as waiting", waiting)
		}
	})
}

func TestTheLogOfFlowsIsBounded(t *testing.T) {
	r := newRig(t, `flows: [{name: f, on: message.received, steps: [{for_each: {items: "${{ 1..int(message.text) }}", steps: [{log: "${{ repeat('x', 100000) }}"}]}}]}]`)
	r.says(maria, "2000")
	r.pass(time.Minute)
	r.says(maria, "1")
	if logged := r.logged.String(); len(logged) > 1100<<10 || !strings.Contains(logged, "lines_dropped_before=") {
		t.Errorf("the log has %d bytes, and ends in %s", len(logged), logged[len(logged)-100:])
	}
}

func TestGlobalLosesNoUpdateAmongPluginsFlowsAndCrashes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ticket := pluginStep("ticket", func(_ context.Context, _ *sdk.Event, guest sdk.Guest) (any, error) {
			read, err := guest.State(true, "n")
			if err != nil {
				return nil, err
			}
			n, _ := read.(int)
			if _, err := guest.Call("reply", fmt.Sprint(n+1)); err != nil {
				return nil, err
			}
			runtime.Gosched()
			return guest.Call("set_global", map[string]any{"n": n + 1})
		})
		r := unstartedRig(t, `
plugins: {ticket: {path: ./ticket.js, allow: [set_global]}}
flows:
  - {name: script, on: message.received, if: message.text == "js", steps: [ticket]}
  - {name: yaml, on: message.received, if: message.text == "yaml", steps: [{reply: "${{ (global.n ?? 0) + 1 }}"}, {set_global: {n: "${{ (global.n ?? 0) + 1 }}"}}]}`, ticket)
		r.backend, r.lockstep = &crashing{at: rapid.Int64Range(0, 40).Draw(t, "crash")}, true
		r.start()
		kinds := rapid.SliceOfN(rapid.SampledFrom([]string{"js", "js", "yaml"}), 8, 8).Draw(t, "kinds")
		for stored := false; !stored; {
			r.ids = 0
			for i, kind := range kinds {
				who := fmt.Sprint(5511900000000+i, sdk.PhoneSuffix)
				r.append(r.message(who, who, kind))
			}
			r.settle()
			stored = r.db.Barrier().Wait() == nil
			if !stored {
				r.restart()
			}
		}
		r.expect("1", "2", "3", "4", "5", "6", "7", "8")
	})
}

func TestATokenFromAnAnswerStaysHiddenWhereverTheFlowPutsIt(t *testing.T) {
	r := newRig(t, `
flows:
  - name: f
    on: message.received
    steps:
      - call: login
      - wait: 1s
      - log: "${{ steps.call.access_token }} ${{ toBase64('user:' + env.KEY) }}"
      - call: "${{ steps.call.access_token }}"`,
		networkStep("call", func(_ context.Context, value string) (any, error) {
			if value != "login" {
				return nil, errors.New("refused " + value)
			}
			return map[string]any{"access_token": "OAUTH-SECRET"}, nil
		}))
	r.says(maria, "hi")
	r.pass(time.Second)
	shown := r.logged.String() + sdk.Text(sdk.ObjectOf(r.runs(trace.Failed)[0])) + strings.Join(r.listed("events"), "")
	if strings.Contains(shown, "OAUTH") || strings.Contains(shown, base64.RawStdEncoding.EncodeToString([]byte("user:"+r.key))) {
		t.Error(shown)
	}
}

func TestWhatALoopKeepsInItsRecordCountsAsStored(t *testing.T) {
	text := strings.Repeat("x", 1_000_000)
	large := pluginStep("large", func(context.Context, *sdk.Event, sdk.Guest) (any, error) { return text, nil })
	broken := &sdk.Step{
		Spec: sdk.Spec{Name: "broken", AnyArgs: true},
		Run:  func(sdk.Host, sdk.Object) (any, error) { return nil, errors.New("no") },
	}
	for kind, step := range map[string]string{
		"results of a plugin that has no effect": "large",
		"the state that failed steps read":       `{broken: {n: "${{ len(state) }}"}, continue_on_error: true}`,
	} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, `
flows:
  - name: import
    on: custom.import
    steps: [{for_each: {items: "${{ 1..300 }}", steps: [`+step+`]}}]
    on_error: [{reply: "${{ error.message }}"}]`, large, broken)
			r.db.Update(func(tx *store.Tx) { _ = r.State.Set(tx, joao, sdk.Object{"text": text}) })
			r.raise(&sdk.Event{Type: "custom.import", Chat: sdk.ChatOf(joao)})
			r.expect("the run has stored more than 256 MB of webhooks, messages, events and results, which is the limit")
		})
	}
}

func TestGlobalLosesNoUpdateThatAPluginComputesForItsFlow(t *testing.T) {
	read := pluginStep("read", func(_ context.Context, _ *sdk.Event, guest sdk.Guest) (any, error) {
		n, err := guest.State(true, "n")
		runtime.Gosched()
		return n, err
	})
	think := pluginStep("think", func(context.Context, *sdk.Event, sdk.Guest) (any, error) {
		runtime.Gosched()
		return nil, nil
	})
	for kind, steps := range map[string]string{
		"the plugin reads": `read, think, {set_global: {n: "${{ (steps.read ?? 0) + 1 }}"}}`,
		"the flow reads":   `{set: {n: "${{ global.n ?? 0 }}"}}, think, {set_global: {n: "${{ state.n + 1 }}"}}`,
	} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, `flows: [{name: f, on: custom.x, steps: [`+steps+`]}]`, read, think)
			r.db.Update(func(tx *store.Tx) {
				for i := range 100 {
					r.journal.Append(tx, &sdk.Event{Type: "custom.x", Chat: sdk.ChatOf(fmt.Sprint(5511900000000+i, "@s.whatsapp.net"))}, "")
				}
			})
			r.restart()
			r.settle()
			r.db.Update(func(*store.Tx) {
				if n := sdk.Text(r.State.Global()["n"]); n != "100" {
					t.Errorf("100 runs counted to %s", n)
				}
			})
		})
	}
}

func TestRunsThatGoOutsideShareGoroutinesAndAQuietEngineKeepsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer, used := make(chan struct{}), map[string]bool{}
		r := newRig(t, `flows: [{name: f, on: message.received, steps: [{call: "${{ message.text }}"}]}]`,
			networkStep("call", func(_ context.Context, text string) (any, error) {
				if text == "slow" {
					<-answer
					return nil, nil
				}
				used[strings.Fields(stacks(false))[1]] = true
				return nil, nil
			}))
		r.append(r.message(joao, joao, "slow"))
		for range 20 {
			synctest.Wait()
			r.append(r.written(0, "quick"))
		}
		synctest.Wait()
		if len(used) == 0 || len(used) > 3 {
			t.Errorf("20 runs in a row took %d goroutines", len(used))
		}
		close(answer)
		synctest.Wait()
		if all := stacks(true); strings.Contains(all, "workWhileBusy") {
			t.Errorf("a worker is left:\n%s", all)
		}
	})
}

// stacks begins with "goroutine" and the caller's number.
func stacks(all bool) string {
	text := make([]byte, 1<<20)
	return string(text[:runtime.Stack(text, all)])
}
