package engine

import (
	"time"

	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/store"
)

// A person may have taken a chat over on the phone during an outage. So the flows that have a handoff hold back their
// new runs, the ends of their waits and their queued replies until what WhatsApp was holding has arrived.

// MayBePending reports whether WhatsApp may still be holding a takeover or an interrupt that would end a run. Call it in a Tx.
func (t *Takeovers) MayBePending(flow string, run store.Seq) bool {
	questions := t.engine.Questions
	return (t.flows[flow] || t.engine.interrupts.flows[flow]) && questions.catchingUp() && (questions.offline() || run.Time().Before(questions.connectedAt))
}

// extraWait is how much longer a run whose wait is over must wait. Older runs look again less often, since there may be many.
func (t *Takeovers) extraWait(run record.Ref) time.Duration {
	if !t.MayBePending(run.Flow, run.Seq) {
		return 0
	}
	return min(max(t.engine.DB.Clock.Now().Sub(run.Seq.Time())/10, time.Second), time.Minute)
}

// awaitBacklog holds a new run on a message that WhatsApp was holding until the rest has arrived, since a person's
// answer to it may be among that.
func (r *run) awaitBacklog() error {
	if !r.hasHandoff() || len(r.record.Entries) > 0 {
		return nil
	}
	event, questions := r.view.own().Event, r.engine.Questions
	if event.Message == nil || !event.Time.Add(time.Second).Before(questions.connectedAt) { // WhatsApp gives whole seconds
		return nil
	}
	for r.now().Before(questions.caughtUpAt) {
		left := questions.caughtUpAt.Sub(r.now())
		r.job.Retest = r.job.Retest || r.flow.Debounce == nil // other chats may change global meanwhile
		if err := r.idleFor(left); err != nil {
			return err
		}
	}
	if r.takenOver() {
		return r.stop(takenOverReason)
	}
	return nil
}

// idleFor holds the chat for a while. A crash in that time is not laid to the run.
func (r *run) idleFor(d time.Duration) error {
	r.idle = true
	err := r.holdingChat(func() { _ = r.engine.Idle(r.engine.life, d) })
	r.idle = false
	if err != nil {
		return err
	}
	return r.holdingChat(func() {}) // stores it as under way
}
