package engine

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/sdk"
)

// perform does body and records it, or gives what the record says came of it. An entry that is on record but was not
// finished is entered again, so body must be ready to meet its own earlier entries.
func (r *run) perform(next record.Entry, body func(*record.Entry) (any, error)) (any, error) {
	if r.halt != nil {
		return nil, r.halt
	}
	done := &r.record
	current, err := done.Enter(next, r.tx.Clock)
	if err != nil {
		return nil, err
	}
	if current.Done {
		r.replay(current)
		if current.Error != "" {
			return current.Result.Value, errors.New(current.Error)
		}
		return current.Result.Value, nil
	}
	outer := done.Inside
	done.Inside = current
	result, err := catchPanic(func() (any, error) { return body(current) })
	done.Inside = outer
	if r.halt != nil && !errors.Is(r.halt, errStopped) {
		return nil, r.halt
	}
	if unreached := done.Next(); unreached != nil {
		// Nothing can follow an unfinished entry but its own.
		if err == nil {
			err = fmt.Errorf("%w: it ended before %s", sdk.ErrStrayed, unreached.Name)
		}
		done.Truncate(done.At)
	}
	return r.conclude(current, result, err)
}

// conclude finishes an entry. What it returns is what a replay will.
func (r *run) conclude(current *record.Entry, result any, err error) (any, error) {
	result, notPlain := sdk.Plain(result)
	if badResult := cmp.Or(notPlain, sdk.CheckNesting(result)); badResult != nil {
		result, err = nil, cmp.Or(err, badResult)
	}
	current.Done, current.Took, current.Result = true, r.now().Sub(current.Started), record.Plain{Value: result}
	r.learnSecrets(current)
	if err != nil && r.halt == nil {
		current.Error, current.Fatal = r.redact(err.Error()), r.fatal
		err = errors.New(current.Error)
	} else {
		current.Seen = nil // only a retry enters a finished step again
	}
	r.budget.unsaved += int64(trace.Size(result))
	if seen := current.Seen; seen != nil {
		r.budget.unsaved += int64(trace.Size(map[string]any(seen.State)) + trace.Size(map[string]any(seen.Global)) + trace.Size(map[string]any(seen.Vars)))
	}
	r.record.Changed(current)
	r.view.publish(current)
	if r.halt != nil {
		return nil, r.halt
	}
	return result, err
}

// replay passes over a finished entry and those inside it, leaving the scope as they left it.
func (r *run) replay(current *record.Entry) {
	for next := r.record.Next(); next != nil && next.Level > current.Level; next = r.record.Next() {
		r.record.At++
		r.replay(next)
	}
	if current.Amended != nil {
		r.view.amend(*current.Amended)
	}
	r.learnSecrets(current)
	r.view.publish(current)
}

// learnSecrets finds the tokens in what came from outside, so that they stay hidden wherever the flow puts them.
func (r *run) learnSecrets(done *record.Entry) {
	if done.Kind == record.KindInner {
		r.secrets.Learn(done.Result.Value)
	}
}

// show puts a step's arguments into its entry, in the form that a trace has.
func (r *run) show(current *record.Entry, args sdk.Object) {
	if len(args) > 0 {
		current.Args.Value = trace.Show(args, r.redact)
		r.budget.unsaved += int64(trace.Size(current.Args.Value))
	}
}

// catchPanic turns a panic into the failure of one run.
func catchPanic(do func() (any, error)) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			result, err = nil, fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}
