package engine

import (
	"errors"

	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/store"
)

const cancelledReason = "it was cancelled"

// ErrNotWaiting says that only a waiting run can be cancelled.
var ErrNotWaiting = errors.New("only a run that is waiting can be cancelled")

// Cancel stops a run that waits for a time or for an answer, and cancels its messages that have not left.
func (e *Engine) Cancel(tx *store.Tx, id string) error {
	key, _ := record.KeyOfID(id)
	waiting, found := e.Traces.Get(key)
	if !found || waiting.Status != trace.Waiting {
		return ErrNotWaiting
	}
	ref := record.Ref{Seq: waiting.Seq, Flow: waiting.Flow}
	var asked party
	if events := e.records.Events(key); len(events) > 0 && events[len(events)-1].Chat != nil {
		asked = partyOf(events[len(events)-1])
	}
	ended := e.endWait(tx, ref, asked, cancelledReason)
	if !ended {
		return ErrNotWaiting
	}
	e.Outbox.DropFromRun(tx, ref.Flow, ref.Seq, "its run was cancelled")
	return nil
}
