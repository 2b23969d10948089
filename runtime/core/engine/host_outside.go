package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/zapflow/zapflow/internal/backoff"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	defaultAttempts = 3
	defaultDelay    = time.Second
	longestDelay    = 5 * time.Minute
	tokensPoll      = 250 * time.Millisecond
)

func (c control) Network(name string, timeout time.Duration, do func(context.Context) (any, error)) (any, error) {
	r := c.run
	timeout, step := cmp.Or(r.host.Step().Timeout, timeout), r.record.Inside
	attempts, delay := defaultAttempts, defaultDelay
	if retry := r.step.Retry; retry != nil {
		attempts, delay = retry.Attempts, cmp.Or(retry.Delay, delay)
	}
	return r.perform(record.Entry{Kind: record.KindInner, Name: name, Network: true}, func(*record.Entry) (any, error) {
		if err := r.checkCrashes(); err != nil {
			return nil, err
		}
		if r.interrupted() {
			return nil, r.stop(Interrupted)
		}
		ctx, done := r.engine.life, func() {}
		def := r.config.Builtin(step.Name)
		thinks := def != nil && def.Thinks
		spends := thinks || def != nil && def.Spends != nil && def.Spends(r.host.OpenAI())
		if thinks {
			ctx, done = r.think()
		}
		defer done()
		r.unlockGlobal()
		r.detach(false)
		defer r.announceWait()()
		defer r.yieldChat()()
		made := 0
		result, err := r.outside(r.tx.Barrier(), func() (any, error) {
			if spends {
				end, err := r.awaitTokens(ctx, step.Name)
				if err != nil {
					return nil, err
				}
				defer end()
			}
			for {
				made++
				result, err := attempt(ctx, timeout, do)
				temporary, retryable := errors.AsType[*sdk.TemporaryError](err)
				if !retryable || made >= attempts {
					return result, err
				}
				wait := backoff.Policy{First: delay, Longest: longestDelay}.Wait(made)
				if stopped := r.engine.Idle(ctx, min(max(wait, temporary.After), longestDelay)); stopped != nil {
					return result, err
				}
			}
		})
		r.job.Crashes, r.affected = 0, true
		if made > 1 {
			step.Attempts = made
		}
		if err != nil && r.halt == nil && ctx.Err() != nil {
			return nil, r.stop(Interrupted)
		}
		return result, err
	})
}

// awaitTokens waits until a step's request to a model may begin. Call it outside a Tx.
func (r *run) awaitTokens(ctx context.Context, step string) (end func(), _ error) {
	e, before := r.engine, r.tokens
	for {
		var begun bool
		e.DB.Update(func(tx *store.Tx) { begun = e.Usage.Begin(tx, step) })
		if begun {
			return func() { e.DB.Update(func(tx *store.Tx) { e.Usage.End(tx, step, r.tokens-before) }) }, nil
		}
		if err := e.Idle(ctx, tokensPoll); err != nil {
			return nil, err
		}
	}
}

func attempt(ctx context.Context, timeout time.Duration, do func(context.Context) (any, error)) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err := do(ctx)
	if err == nil || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return result, err
	} else if errors.Is(err, sdk.ErrMayBeDone) {
		return result, fmt.Errorf("no answer within %s; %w", timeout, sdk.ErrMayBeDone)
	}
	return result, sdk.Temporary(fmt.Errorf("no answer within %s", timeout), 0)
}

// Idle has a run that is outside the Tx wait on the instance's clock, and not count as at work. It fails when the context ends.
func (e *Engine) Idle(ctx context.Context, d time.Duration) error {
	awake := make(chan struct{})
	rise := sync.OnceFunc(func() {
		e.scheduler.busy.add(1)
		close(awake)
	})
	defer e.DB.Clock.At(e.DB.Clock.Now().Add(d), rise)()
	e.scheduler.busy.add(-1)
	defer context.AfterFunc(ctx, rise)()
	<-awake
	return ctx.Err()
}

func (c control) Compute(do func(context.Context, sdk.Guest) (any, error)) (any, error) {
	r := c.run
	if err := cmp.Or(r.halt, r.checkCrashes()); err != nil {
		return nil, err
	}
	// The lock stays when the flow may write what the plugin makes of its read, and when a crash may have come between
	// the plugin's own read and its write.
	if midUpdate := r.flow.WritesGlobal && r.readGlobal; !midUpdate && r.record.Next() == nil {
		r.unlockGlobal()
	}
	// A plugin acts only through the host, so it need wait for no more than its event. That lets one busy chat go
	// faster than the disk. After a crash there is no such shortcut, so the count of crashes is exact from then on.
	t := r.job.task
	shortcut := t != nil && t.durable != nil && !r.job.Stored && !r.engine.crashes.watching()
	if r.mayGoUnrecorded() {
		r.detachUnrecorded()
	} else {
		r.detach(true)
	}
	cause := r.tx.Barrier()
	if shortcut {
		cause = *t.durable
	}
	defer r.holdChat(r.computing)
	r.holdChat(true)
	g := newGuest(r)
	result, err := r.outside(cause, func() (any, error) {
		defer g.close()
		return do(r.engine.life, g)
	})
	return g.outcome(result, err)
}

func (c control) AfterCompute(do func(sdk.Guest) (any, error)) (any, error) {
	g := newGuest(c.run)
	g.inTx = true
	defer g.close()
	return g.outcome(do(g))
}
