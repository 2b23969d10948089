// Package trace keeps what users are shown of runs: each step with its arguments and result, and why other flows did
// not run.
package trace

import (
	"time"

	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/store"
)

// The statuses of a run.
const (
	Running = "running"
	Waiting = "waiting"
	Done    = "done"
	Stopped = "stopped"
	Failed  = "failed"
	Skipped = "skipped" // of a step
)

// indexedStatuses are those of runs that have a record, and so need their definition.
var indexedStatuses = []string{Running, Waiting, Failed}

// Run is the trace of a run.
type Run struct {
	ID        string    `json:"id,omitempty" doc:"The run's id."`
	Instance  string    `json:"instance,omitempty" doc:"The instance's name."`
	Flow      string    `json:"flow" doc:"The flow's name. (forward) is the implicit one."`
	Version   string    `json:"version,omitempty" doc:"The version of the files that it ran under."`
	Status    string    `json:"status" enum:"running,waiting,done,stopped,failed" doc:"Where it stands."`
	EventID   string    `json:"event_id" doc:"The event that started it."`
	EventType string    `json:"event_type" doc:"That event's type."`
	Chat      string    `json:"chat,omitempty" doc:"That event's chat."`
	ChatName  string    `json:"chat_name,omitempty" doc:"The name that the chat has now."`
	StartedAt time.Time `json:"started_at" doc:"When it started."`
	Micros    int64     `json:"duration_us,omitempty" doc:"How long it took, waits included, once it has ended."`
	Error     string    `json:"error,omitempty" doc:"Why it failed."`
	StoppedBy string    `json:"stopped_by,omitempty" doc:"Why it ended early, when no stop step did that."`
	Steps     []Step    `json:"steps,omitempty" doc:"What it did, in order. Lists leave this out."`

	Seq store.Seq `json:"-"` // the event's
}

// Step is one line of a trace.
type Step struct {
	Name     string `json:"name" doc:"The step's name, or if for a condition."`
	ID       string `json:"id,omitempty" doc:"Its id in the flow. Absent for a plugin's call and for a condition."`
	Line     int    `json:"line,omitempty" doc:"Its line in its file."`
	Level    int    `json:"level,omitempty" doc:"How deep inside other steps it ran."`
	Status   string `json:"status" enum:"running,waiting,done,skipped,failed" doc:"Where it stands."`
	OnError  bool   `json:"on_error,omitempty" doc:"It belongs to on_error."`
	Args     any    `json:"args,omitempty" doc:"Its arguments as computed, with secrets hidden and long values cut."`
	Result   any    `json:"result,omitempty" doc:"Its result, likewise."`
	Error    string `json:"error,omitempty" doc:"Why it failed."`
	Reason   string `json:"reason,omitempty" doc:"Why it sent nothing, or why its message failed after it was queued."`
	Attempts int    `json:"attempts,omitempty" doc:"How many attempts it made, when more than one."`
	Offset   int64  `json:"offset_us,omitempty" doc:"When it began, after the start of the run."`
	Micros   int64  `json:"duration_us,omitempty" doc:"How long it took."`
}

// Ended reports whether the run is neither running nor waiting.
func (r Run) Ended() bool { return r.Status != Running && r.Status != Waiting }

// EndedAt is when a run that has ended did.
func (r Run) EndedAt() time.Time { return r.StartedAt.Add(time.Duration(r.Micros) * time.Microsecond) }

// maxShown bounds the arguments and results of one trace. Later steps are listed without theirs.
const maxShown = 8 << 20

// Steps lists what a record says was done. Those that are not finished get the run's status.
func Steps(done *record.Record, unfinished string, hide func(string) string) []Step {
	steps, shown := make([]Step, 0, len(done.Entries)), 0
	for i, entry := range done.Entries {
		if entry.Kind == record.KindInner {
			continue
		}
		step := Step{
			Name: entry.Name, ID: entry.ID, Line: entry.Line, Level: entry.Level, Status: Done,
			OnError: done.FailedAt > 0 && i >= done.FailedAt, Error: entry.Error, Reason: entry.Unsent, Attempts: entry.Attempts,
			Offset: entry.Started.Sub(done.Started).Microseconds(), Micros: entry.Took.Microseconds(),
		}
		if shown < maxShown {
			step.Args, step.Result = entry.Args.Value, Show(entry.Result.Value, hide)
			shown += Size(step.Args) + Size(step.Result)
		}
		switch {
		case !entry.Done:
			step.Status = unfinished
		case entry.Error != "":
			step.Status = Failed
		case entry.Skipped || entry.Unsent != "":
			step.Status = Skipped
		}
		steps = append(steps, step)
	}
	return steps
}
