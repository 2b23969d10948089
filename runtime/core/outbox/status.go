package outbox

import (
	"cmp"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// storedMessage follows a message of ours, and outlives its job.
type storedMessage struct {
	Seq        store.Seq         `json:"seq"`
	UID        string            `json:"uid"`
	Chat       chats.Key         `json:"chat"`
	Type       string            `json:"type,omitempty"`
	Status     string            `json:"status"`
	Failure    *provider.Failure `json:"failure,omitempty"`
	Origin     string            `json:"origin,omitempty"`
	Batch      string            `json:"batch,omitempty"`
	Updated    time.Time         `json:"updated"`
	ProviderID string            `json:"provider_id,omitempty"`
	Pricing    string            `json:"pricing,omitempty"`
	Author     string            `json:"author,omitempty"` // a flow or an app
	ByPerson   bool              `json:"by_person,omitempty"`
	// DroppedCopies are the provider's ids of the copies that it accepted and did not send.
	DroppedCopies []string `json:"dropped_copies,omitempty"`
	sdk.Ancestry
}

func (m storedMessage) queued() bool { return m.Status == sdk.StatusQueued }

// status finds a message of ours. One that was typed on the phone has no row until its first receipt.
func (b *Box) status(id string) (m storedMessage, found bool) {
	if id == "" || len(id) > maxName {
		return m, false
	}
	if b.db.GetJSON(statuses, id, &m) {
		m.Chat = b.options.Chats.Current(m.Chat)
		return m, true
	}
	for _, ref := range b.options.Journal.Refs(id) {
		if !ref.FromMe {
			continue
		}
		// Once its event has expired, so may a row that said how far it had come.
		if entry, kept := b.options.Journal.At(ref.Seq); kept {
			sent := entry.Event.Message
			return storedMessage{
				Seq: ref.Seq, UID: ref.UID, Chat: ref.Chat, Type: sent.Type, Origin: sent.Origin, Status: sdk.StatusSent, Updated: ref.Seq.Time(),
			}, true
		}
	}
	return m, false
}

func (b *Box) takeOut(tx *store.Tx, j *job) {
	tx.Delete(jobs, j.Seq.Key())
	if !j.deadline().IsZero() || !j.Scheduled.IsZero() {
		b.options.Timers.Cancel(tx, reviewTimer, j.Seq.Key())
	}
	b.eachStoredFile(j, func(id string) { b.options.Media.Release(tx, id) })
	b.remove(j)
}

func (b *Box) cancelAttempt(j *job) {
	if a := b.attempts[j.Seq]; a != nil {
		a.cancel()
	}
}

// finish ends a job: with no failure, as sent.
func (b *Box) finish(tx *store.Tx, j *job, failure *provider.Failure) {
	b.takeOut(tx, j)
	var outcome error
	if failure != nil {
		outcome = failure
		b.cancelAttempt(j)
		b.logFailure(j, failure)
	}
	if failure == nil && j.Once && j.Action == "" {
		tx.PutJSON(resendable, j.Seq.Key(), j)
	}
	if j.Resends > 0 {
		b.endResend(tx, j, failure)
		b.dispatch(tx)
		return
	}
	if j.Action == "" {
		b.raiseOutcome(tx, j, failure)
	}
	b.reportUnannounced(tx, j, failure)
	for _, react := range b.onOutcome {
		react(tx, j.ID, outcome)
	}
	if j.Recall && failure == nil {
		if _, err := b.enqueue(tx, sdk.Outgoing{To: j.To, Action: sdk.ActionDelete, Target: j.ID}); err != nil {
			b.options.Log.Warn("a message cannot be deleted", "id", j.ID, "error", err)
		}
	}
	b.dispatch(tx)
}

// reportUnannounced tells of a job that changes its conversation though no event holds what it says.
func (b *Box) reportUnannounced(tx *store.Tx, j *job, failure *provider.Failure) {
	var event *sdk.Event
	switch {
	case j.Action == "" && failure != nil && failure.Reason != provider.Cancelled:
		event = sentEvent(j, b.options.Chats.Describe(j.Chat))
		m, _ := b.status(j.ID)
		event.Message.UID = m.UID
	case j.Action == sdk.ActionEdit && failure == nil:
		event = &sdk.Event{Type: sdk.MessageEdited, Message: &sdk.Message{ID: j.Target, Text: j.Content.Text}}
	case j.Action == sdk.ActionDelete && failure == nil:
		event = &sdk.Event{Type: sdk.MessageDeleted, Message: &sdk.Message{ID: j.Target}}
	default:
		return
	}
	for _, react := range b.onUnannounced {
		react(tx, b.options.Chats.Current(j.Chat), event)
	}
}

func (b *Box) logFailure(j *job, failure *provider.Failure) {
	if failure.Reason != provider.Cancelled && j.Action != sdk.ActionTyping {
		b.options.Log.Warn("a send failed", "id", j.ID, "what", cmp.Or(string(j.Action), "message"), "reason", failure.Reason, "error", failure.Message)
	}
}

// raiseOutcome raises the one event that says how a message left the queue.
func (b *Box) raiseOutcome(tx *store.Tx, j *job, failure *provider.Failure) {
	m, _ := b.status(j.ID)
	m.Status, m.Failure, m.Updated = sdk.StatusSent, failure, tx.Clock.Now()
	if failure != nil {
		m.Status = sdk.StatusFailed
	} else if j.Shown != nil {
		m.Type = j.Shown.Type
	}
	tx.PutJSON(statuses, j.ID, m)
	if failure != nil {
		b.raiseStatus(tx, m, time.Time{}, sdk.StatusData{
			MessageIDs: []string{j.ID}, UIDs: []string{m.UID}, Status: m.Status, Reason: failure.Reason, Error: failure.Message,
		})
		return
	}
	var event *sdk.Event
	if a := b.attempts[j.Seq]; a != nil && a.sent != nil {
		event = a.sent
	} else { // a receipt has confirmed an earlier attempt
		event = sentEvent(j, b.options.Chats.Describe(j.Chat))
	}
	event.Message.UID = m.UID
	b.onSent(tx, j.Flow)
	b.options.Journal.Append(tx, event, "")
}

func (b *Box) raiseStatus(tx *store.Tx, m storedMessage, at time.Time, data sdk.StatusData) {
	noteFailures(tx, data)
	b.options.Journal.Append(tx, &sdk.Event{
		Type: sdk.MessageStatus, Time: at, Chat: b.options.Chats.Describe(m.Chat), Data: sdk.ObjectOf(data), Ancestry: m.Ancestry,
	}, "")
}
