package engine

import (
	"errors"
	"log/slog"

	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/sdk"
)

// handleFailure runs on_error. The run has failed whatever becomes of that.
func (r *run) handleFailure() {
	r.record.FailedAt, r.fatal = r.record.At, false
	if r.flow == nil || r.flow.OnError == nil || r.record.RanOnError {
		return
	}
	step, message := r.record.Cause()
	r.view.scope.Vars = map[string]any{"error": map[string]any{"step": step, "message": message}}
	if _, err := r.host.Run(r.flow.OnError, nil); err != nil && r.halt == nil {
		r.engine.flowLog.write(slog.LevelWarn, "on_error failed", "flow", r.job.Flow, "run", r.job.ID(r.engine.Instance))
	}
}

// finish stores the trace of a run that has ended.
func (r *run) finish(err error) {
	e := r.engine
	e.Questions.leaveTurn(r)
	status, failure := trace.Done, ""
	if errors.Is(r.halt, errStopped) {
		status = trace.Stopped
	}
	if err != nil && !sdk.Halts(err) {
		status, failure = trace.Failed, r.redact(err.Error())
		r.saveRecord() // kept for retry
	} else if r.record.Stored() {
		e.records.Delete(r.tx, r.key())
	}
	r.noteProgress(func(run *interruptible) { run.Ended, run.Cut = true, r.stoppedBy == Interrupted })
	r.saveTrace(status, failure)
	_ = r.charge() // the next run that descends from the event meets the limit
	if e.OnFinish != nil {
		e.OnFinish(r.job.Flow, status)
	}
	if status == trace.Failed {
		r.report(failure)
	}
}

// report raises flow.failed. The error may quote a message, so it stays out of the log.
func (r *run) report(failure string) {
	e, event := r.engine, r.view.scope.Event
	ancestry, wanted := e.descendants.Report(r.tx, r.record.Ancestry, event.Type)
	if !wanted {
		return
	}
	step, _ := r.record.Cause()
	data := sdk.FailureData{
		Flow: r.job.Flow, Step: step, Error: failure, Run: r.job.ID(e.Instance), EventID: event.ID, EventType: event.Type,
	}
	e.flowLog.write(slog.LevelWarn, "a run failed; `zapflow runs "+data.Run+"` says why", "flow", data.Flow, "step", step)
	e.flowLog.write(slog.LevelDebug, "why the run failed", "run", data.Run, "error", failure)
	if event.Type != sdk.FlowFailed {
		r.raise(&sdk.Event{Type: sdk.FlowFailed, Chat: event.Chat, Data: sdk.ObjectOf(data)}, ancestry)
	}
}
