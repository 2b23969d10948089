package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/redact"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// The ways in which a run halts without failing.
var (
	errParked   = fmt.Errorf("%w: it is waiting", sdk.ErrHalted)
	errStopped  = fmt.Errorf("%w: it was stopped", sdk.ErrHalted)
	errShutdown = fmt.Errorf("%w: zapflow is stopping", sdk.ErrHalted)
)

// flowCondition names the entry of a flow's if that broke.
const flowCondition = "if"

// falseReason stands before the part of a flow's if that did not hold.
const falseReason = "false: "

// run is one flow acting on one event.
type run struct {
	engine *Engine
	tx     *store.Tx
	home   *lane
	job    *job
	config *flows.Config
	flow   *flows.Flow

	record  record.Record
	view    view
	secrets redact.Secrets // those that its steps were given
	budget  budget
	host    host

	step       *flows.Step // the innermost step of the flow that is running
	halt       error
	stoppedBy  string
	inTools    int    // how many tools of a model it is inside
	tokens     int    // what its requests to models have used
	fatal      bool   // it has passed a limit
	traced     string // the status in its stored trace
	affected   bool   // there are effects that the stored record does not show
	readGlobal bool   // and has not written it since
	computing  bool   // it holds its chat
	idle       bool   // it has not begun, and waits for a backlog
	detached   bool   // it has left the Tx, and taken the worker's goroutine
	unrecorded bool   // it did so with no record; see detachUnrecorded
	onWait     func() (end func())
}

func (e *Engine) newRun(tx *store.Tx, l *lane, j *job) *run {
	r := &run{engine: e, tx: tx, home: l, job: j, budget: budget{counted: tx.Written()}, readGlobal: j.HoldsGlobal}
	r.host = host{surroundings{r}, control{r}, effects{r}}
	return r
}

func (r *run) lane() *lane    { return r.home.current() }
func (r *run) key() string    { return r.job.Key(r.engine.Instance) }
func (r *run) now() time.Time { return r.tx.Clock.Now().UTC() }

// redact is for all that a run shows or logs.
func (r *run) redact(text string) string {
	return hide(r.engine.setup.Config, r.config, r.secrets.Hide(text))
}

func (r *run) dispatch() dispatch { return dispatch{r.engine, r.tx, r.job.task} }

// execute starts or continues a run, until it ends or parks. It reports whether the run left the Tx on the way.
func (e *Engine) execute(tx *store.Tx, l *lane, j *job) (detached bool) {
	r := e.newRun(tx, l, j)
	matched, err := r.prepare()
	if err == nil && matched {
		err = r.runFlow()
	}
	if err != nil && r.halt == nil {
		r.handleFailure()
	}
	if r.detached {
		e.scheduler.detached[j.Flow]--
	}
	switch {
	case errors.Is(r.halt, errShutdown):
		return true
	case errors.Is(r.halt, errParked):
		r.checkpoint(trace.Waiting)
		e.records.Cache(r.key(), r.record)
	case matched || err != nil:
		r.finish(err)
		r.leaveCampaign(err)
	default:
		r.leaveCampaign(nil)
	}
	if r.unrecorded {
		r.endUnrecorded()
		r.dispatch().moveOn(r.lane())
	}
	e.globalLock.release(j.Ref)
	e.scheduler.release(tx, r.lane(), j)
	return r.detached
}

// prepare loads what the run needs, and for a new one decides whether the flow wants the event.
func (r *run) prepare() (matched bool, err error) {
	j := r.job
	if j.Stored {
		r.restore()
	} else {
		r.begin()
	}
	if len(r.view.originals) == 0 {
		return false, nil // the store has failed
	}
	r.view.build(r)
	err = r.findFlow()
	if j.Stored {
		r.wake()
	}
	if r.erased() {
		_ = r.stop(erasedReason)
		return j.Stored, nil
	}
	if err != nil || j.Stored {
		return true, err
	}
	if r.takenOver() {
		r.skip(takenOverReason, "")
		return false, nil
	}
	if !j.Matched {
		matched, err = r.match()
		if !matched {
			return false, err
		}
	}
	if r.engine.Questions.askedSince(j.Flow, r.view.own()) {
		r.skip("it was written before this flow's question, which is still open", "")
		return false, nil
	}
	return true, nil
}

func (r *run) findFlow() (err error) {
	r.config, err = r.engine.definition(r.job.Def)
	if err != nil {
		return err
	}
	flow := r.job.flow
	if flow == nil {
		flow, err = FlowNamed(r.config, r.job.Flow)
		if err != nil {
			return err
		}
	}
	if flow.Unusable != nil {
		return noLongerLoads(flow.Unusable)
	}
	r.flow = flow
	return nil
}

func (r *run) begin() {
	e, j := r.engine, r.job
	if j.entry.Event == nil {
		j.entry, _ = e.Journal.At(j.Seq)
	}
	if j.entry.Event == nil {
		return
	}
	r.view.originals = append(e.debouncer.entries(j.Earlier), j.entry)
	applyEdits(r.view.originals, e.debouncer.entries(j.Edits))
	r.record.Started, r.record.Handled, r.record.Ancestry = r.now(), j.Handled, j.entry.Event.Ancestry
	if r.record.Depth == 0 {
		r.record.Root = uint64(j.Seq)
	}
	r.noteAnswered(j.entry)
}

// noteAnswered notes the message that the run's replies now answer.
func (r *run) noteAnswered(entry journal.Entry) {
	if entry.Event.Message == nil && entry.Event.Type != sdk.CallReceived {
		return
	}
	// After a clock that ran ahead is put right, Seqs stay ahead of it.
	arrival := min(entry.Seq, store.SeqAt(r.now())).Time()
	within := r.engine.setup.Instance.ReplyWithin.Duration
	r.record.Heard, r.record.HeardAt = entry.Seq, entry.Event.Time
	r.record.Stale = within > 0 && arrival.Sub(entry.Event.Time) > within
}

// match tests the flow's if. A broken condition is a failure, and is put on record like a step's.
func (r *run) match() (matched bool, err error) {
	condition := r.flow.If
	if condition == nil {
		return true, nil
	}
	err = r.checkCrashes()
	if err == nil {
		matched, err = condition.Test(&r.view.scope)
	}
	if err != nil {
		_, err = r.perform(record.Entry{Kind: record.KindStep, Name: flowCondition}, func(*record.Entry) (any, error) { return nil, err })
		return false, err
	}
	if !matched {
		r.skip(falseReason, condition.Explain(&r.view.scope))
	}
	return matched, nil
}

// skip notes that the flow did not want its event.
func (r *run) skip(reason, condition string) {
	traces, why := r.engine.Traces, trace.Reason{Flow: r.job.Flow, Text: reason, Condition: condition}
	if t := r.job.task; t != nil && t.seq == r.job.Seq && !t.finished {
		t.skips = traces.AddSkip(r.tx, t.skips, why, r.redact)
	} else {
		traces.SaveSkips(r.tx, r.job.Seq, traces.AddSkip(r.tx, nil, why, r.redact))
	}
}

// runFlow runs the steps of a flow that wants its event.
func (r *run) runFlow() error {
	j := r.job
	if !j.Stored {
		for _, collected := range j.Earlier {
			r.engine.Traces.Link(r.tx, collected, r.key())
		}
		r.inherit()
	}
	if r.halt != nil {
		return r.halt
	}
	if err := r.awaitBacklog(); err != nil {
		return err
	}
	if r.flow.WritesGlobal && len(r.record.Entries) == 0 && !r.engine.globalLock.free(j.Ref) {
		j.Retest = j.Retest || r.flow.Debounce == nil // the if may be about global, which the holder is changing
		if err := r.lockGlobal(); err != nil {
			return err
		}
	}
	if j.Retest {
		j.Retest = false
		if matched, err := r.match(); err != nil {
			return err
		} else if !matched {
			return r.stop("the flow's if is false")
		}
	}
	if next := r.record.Next(); next != nil && next.Name == flowCondition {
		// The if had broken, and the run went on to wait in its on_error.
		_, err := r.perform(record.Entry{Kind: record.KindStep, Name: flowCondition}, nil)
		return err
	}
	_, err := r.host.Run(r.flow.Steps, nil)
	return err
}

func (r *run) stop(reason string) error {
	r.halt, r.stoppedBy = errStopped, reason
	return r.halt
}
