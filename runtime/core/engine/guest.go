package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/sdk"
)

// guest is the one place where plugins meet the engine, so grants, recording and tracing are written once for all kinds.
type guest struct {
	run     *run
	mu      sync.Mutex
	closed  bool
	strayed error
	now     time.Time
	first   int  // the place in the record of the plugin's first call
	inTx    bool // the plugin has returned, so its calls share a commit with the end of its step
}

func newGuest(r *run) *guest { return &guest{run: r, now: r.record.Inside.Started, first: r.record.At} }

func (g *guest) outcome(result any, err error) (any, error) {
	if g.strayed != nil {
		return nil, g.strayed
	}
	return result, err
}

func (g *guest) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed, g.run.onWait = true, nil
}

// OnWait implements sdk.Guest.
func (g *guest) OnWait(begin func() (end func())) { g.run.onWait = begin }

// Restart implements sdk.Guest.
func (g *guest) Restart() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.run.record.At, g.now = g.first, g.run.record.Inside.Started
}

// request is one thing that a plugin asks of the engine.
type request struct {
	entry      record.Entry
	given      any // the arguments, when it is the call of a step
	usesGlobal bool
}

// visit takes the Tx for one recorded call, and stores the record with the effects before giving the Tx back.
func (g *guest) visit(asked request, body func(*record.Entry) (any, error)) (any, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed || g.strayed != nil {
		return nil, sdk.ErrHalted
	}
	if g.inTx {
		return g.perform(asked, body)
	}
	r := g.run
	r.beginTx()
	defer r.endTx()
	defer r.tx.FailOnPanic()
	if r.unrecorded {
		r.detach(true)
	}
	result, err := g.perform(asked, body)
	switch {
	case errors.Is(r.halt, errParked):
		// At once, since its timer or question is already written, and a crash may come before the plugin has unwound.
		// The run keeps its flow until then, so a wake queues behind it.
		r.checkpoint(trace.Waiting)
		r.tx.Delete(queuesTable, r.job.key(r.lane()))
	case r.affected && r.halt == nil && g.strayed == nil:
		r.saveJob(true)
		r.saveRecord()
	}
	return result, err
}

func (g *guest) perform(asked request, body func(*record.Entry) (any, error)) (any, error) {
	r := g.run
	recorded, at := r.record.Next(), r.record.At
	if recorded != nil && recorded.Digest != asked.entry.Digest && g.sameButForSecrets(recorded, asked.given) {
		asked.entry.Digest = recorded.Digest
	}
	if recorded == nil && asked.usesGlobal && r.halt == nil {
		_ = r.lockGlobal() // it halts the run if it fails
	}
	result, err := r.perform(asked.entry, body)
	if at < len(r.record.Entries) {
		entry := r.record.Entries[at]
		if g.inTx && recorded == nil { // a replay must be told the time that the plugin was told
			entry.Started, entry.Took = g.now, 0
		}
		g.now = entry.Started.Add(entry.Took)
	}
	if errors.Is(err, sdk.ErrStrayed) {
		g.strayed = fmt.Errorf("%w; a plugin must make the same calls each time that it is run", err)
		return nil, sdk.ErrHalted
	}
	return result, err
}

// sameButForSecrets lets a plugin go on whose key was changed while it waited.
func (g *guest) sameButForSecrets(recorded *record.Entry, given any) bool {
	step := g.run.config.Builtin(recorded.Name)
	if recorded.Kind != record.KindCall || step == nil {
		return false
	}
	args, err := step.Bind(given)
	return err == nil && sdk.Text(trace.Show(args, g.run.redact)) == sdk.Text(recorded.Args.Value)
}

// Call implements sdk.Guest.
func (g *guest) Call(name string, given any) (any, error) {
	r := g.run
	sum := sha256.Sum256([]byte(sdk.Text(given)))
	step, may := r.config.Builtin(name), grants{r.step.Plugin}
	asked := request{
		entry: record.Entry{Kind: record.KindCall, Name: name, Digest: hex.EncodeToString(sum[:8])}, given: given,
		usesGlobal: step != nil && step.WritesGlobal && may.call(step) == nil,
	}
	return g.visit(asked, func(current *record.Entry) (any, error) {
		if r.record.Next() == nil {
			if err := r.checkLimits(); err != nil {
				return nil, err
			}
		}
		if step == nil || !step.Callable() {
			return nil, fmt.Errorf("there is no built-in step %.60q that a plugin can call", name)
		}
		args, err := step.Bind(given)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		r.show(current, args)
		if err := may.use(step, args); err != nil {
			return nil, err
		}
		return step.Run(&r.host, args)
	})
}

// State implements sdk.Guest.
func (g *guest) State(global bool, key string) (any, error) {
	r := g.run
	may := grants{r.step.Plugin}
	writer := global && may.writesGlobal(r.config)
	asked := request{
		entry:      record.Entry{Kind: record.KindInner, Name: "a read of state", Digest: fmt.Sprint(global, key)},
		usesGlobal: writer || global && may.plugin == nil && r.flow.WritesGlobal, // inline code leaves the write to its flow
	}
	return g.visit(asked, func(*record.Entry) (any, error) {
		read := r.view.scope.State
		if global {
			if may.plugin != nil && !writer {
				return nil, may.refuse("read global", "set_global to the plugin's allow")
			}
			read = r.view.scope.Global
		}
		if key == "" {
			return read(), nil
		}
		return read()[key], nil
	})
}

func recording(name string) request {
	return request{entry: record.Entry{Kind: record.KindInner, Name: name, Digest: "recorded"}}
}

// Recall implements sdk.Guest.
func (g *guest) Recall(name string) (any, bool, error) {
	if g.run.record.Next() == nil {
		return nil, false, nil
	}
	value, err := g.visit(recording(name), nil)
	return value, true, err
}

// Record implements sdk.Guest.
func (g *guest) Record(name string, value any) error {
	_, err := g.visit(recording(name), func(*record.Entry) (any, error) {
		g.run.affected = true
		return value, nil
	})
	return err
}

// Now implements sdk.Guest.
func (g *guest) Now() time.Time { return g.now }
