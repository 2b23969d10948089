package engine

import (
	"errors"

	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const waitTimer timers.Kind = "wait"

// checkpoint stores the run beside the effects that it has had, before it lets go of the Tx.
func (r *run) checkpoint(status string) {
	r.saveRecord()
	r.saveTrace(status, "")
}

func (r *run) saveRecord() {
	if !r.record.Stored() {
		for _, original := range r.view.originals {
			r.record.Events = append(r.record.Events, original.Event)
		}
	}
	r.engine.records.Save(r.tx, r.key(), &r.record)
	r.affected = false
}

// saveTrace writes where the run stands. Until it has ended, its steps are read from its record instead.
func (r *run) saveTrace(status, failure string) {
	if status == r.traced {
		return
	}
	event := r.view.own().Event
	shown := trace.Run{
		Flow: r.job.Flow, Version: r.job.Def, Status: status, EventID: event.ID, EventType: event.Type,
		StartedAt: r.record.Started, Error: failure, StoppedBy: r.stoppedBy,
	}
	if event.Chat != nil {
		shown.Chat = event.Chat.ID
	}
	var requests []trace.Request
	if shown.Ended() && r.record.Stored() { // else it has never left the Tx
		requests = trace.Requests(&r.record, r.redact)
	}
	if shown.Ended() {
		shown.Steps, shown.Micros = trace.Steps(&r.record, trace.Done, r.redact), r.now().Sub(r.record.Started).Microseconds()
	}
	r.engine.Traces.Save(r.tx, r.key(), trace.Whole{Run: shown, Requests: requests}, r.record.Stored())
	r.traced = status
}

// restore reads the run's record.
func (r *run) restore() {
	r.record = r.engine.records.Take(r.key())
	for _, event := range r.record.Events {
		r.view.originals = append(r.view.originals, journal.Entry{Seq: r.job.Seq, Event: event})
	}
}

// wake gives a run that was parked what it was waiting for.
func (r *run) wake() {
	e, woken, done := r.engine, r.job.Wake, &r.record
	if woken == nil || len(done.Entries) == 0 {
		return
	}
	r.job.Wake = nil
	e.Takeovers.unpark(r)
	r.noteProgress(func(run *interruptible) { run.Parked = false })
	if r.takenOver() {
		woken = &wake{Stop: takenOverReason}
	}
	var answer any
	var err error
	if entry, found := e.Journal.At(woken.Answer); found {
		answer, done.Ancestry = entry.Event.Message, sdk.Ancestry{Root: uint64(entry.Seq)}
		done.Question.Left, done.Question.Answers = woken.Left, append(done.Question.Answers, entry.Event.Message.ID)
		e.Traces.Link(r.tx, entry.Seq, r.key())
		r.noteAnswered(entry)
	}
	if woken.Error != "" {
		err = errors.New(woken.Error)
	}
	_, _ = r.conclude(done.Entries[len(done.Entries)-1], answer, err) // the replay reads it from the record
	if woken.Stop != "" {
		_ = r.stop(woken.Stop)
	}
}

// await parks the run, if start says so, until a wake ends the wait.
func (r *run) await(name string, start func() (park bool, err error)) (any, error) {
	return r.host.Once(name, func() (any, error) {
		if r.takenOver() {
			return nil, r.stop(takenOverReason)
		}
		if r.interrupted() {
			return nil, r.stop(Interrupted)
		}
		park, err := start()
		if park {
			r.halt = errParked
			r.engine.Takeovers.park(r)
			r.noteProgress(func(run *interruptible) { run.Parked = r.inTools == 0 })
		}
		return nil, err
	})
}

// wakeJob is the job that continues this run.
func (r *run) wakeJob() *job {
	return &job{Ref: r.job.Ref, Def: r.job.Def, Stored: true, Wake: &wake{}}
}

// endWait has a parked run stop, whether it waits for a timer or for someone's answer. It reports false for
// one that is not parked, or has just been woken.
func (e *Engine) endWait(tx *store.Tx, run record.Ref, asked party, why string) bool {
	key, end := run.Key(e.Instance), &wake{Stop: why}
	var waking task
	if _, payload, waits := e.Timers.Pending(waitTimer, key); waits && tx.Decode(payload, &waking) {
		e.Timers.Cancel(tx, waitTimer, key)
		waking.Job.Wake = end
		e.scheduler.push(tx, &waking)
		return true
	}
	return e.Questions.withdraw(tx, asked, run, end)
}

func (e *Engine) waitEnded(tx *store.Tx, key string, payload []byte) {
	var t task
	if !tx.Decode(payload, &t) {
		return
	}
	if turn := e.campaignTurn(tx, t.Job.Ref); !turn.IsZero() {
		e.Timers.Set(tx, waitTimer, key, turn, payload)
		return
	}
	if longer := e.Takeovers.extraWait(t.Job.Ref); longer > 0 {
		e.Timers.Set(tx, waitTimer, key, tx.Clock.Now().Add(longer), payload)
		return
	}
	e.scheduler.push(tx, &t)
}
