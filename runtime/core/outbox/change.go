package outbox

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// editWindow is how long WhatsApp lets a message be edited. It ignores a later edit in silence.
const editWindow = 15 * time.Minute

// Why a message cannot be changed.
var (
	ErrNotFound    = errors.New("no such message")
	ErrNotEditable = errors.New("the message cannot be edited")
)

var editableTypes = []string{sdk.MessageText, sdk.MessageImage, sdk.MessageVideo, sdk.MessageDocument}

// Edit replaces the text or caption of a message of ours: in the queue if it has not left, else on WhatsApp.
func (b *Box) Edit(tx *store.Tx, id, text string) error {
	m, found := b.status(id)
	if !found {
		return ErrNotFound
	}
	edit := sdk.Outgoing{To: b.options.Chats.Describe(m.Chat).ID, Action: sdk.ActionEdit, Target: id, Content: sdk.Content{Text: text}}
	if err := Validate(edit); err != nil {
		return err
	}
	if failure := b.refusal(&job{Outgoing: edit, Chat: m.Chat}); failure != nil {
		return fmt.Errorf("%w: %w", ErrNotEditable, failure)
	}
	if j := b.job(m.Seq); j != nil && !j.Tried && slices.Contains(editableTypes, m.Type) {
		j.Content.Text = text
		b.putJob(tx, j)
		return nil
	}
	switch sent, kept := b.options.Journal.Message(m.Chat, id); {
	case m.Status == sdk.StatusFailed:
		return fmt.Errorf("%w: it was never sent", ErrNotEditable)
	case !slices.Contains(editableTypes, m.Type):
		return fmt.Errorf("%w: a %s has no text to change", ErrNotEditable, m.Type)
	case !m.queued() && (!kept || sent.Event.Chat.Type != sdk.ChatNewsletter && tx.Clock.Now().Sub(sent.Event.Time) > editWindow):
		return fmt.Errorf("%w: WhatsApp allows that for 15 minutes", ErrNotEditable)
	}
	_, err := b.enqueue(tx, edit)
	return err
}

// Delete cancels a message of ours that has not left, and deletes one that has for everyone.
func (b *Box) Delete(tx *store.Tx, id string) error {
	m, found := b.status(id)
	if !found {
		return ErrNotFound
	}
	j := b.job(m.Seq)
	switch {
	case m.Status == sdk.StatusFailed:
	case j == nil:
		if failure := b.refusal(&job{Outgoing: sdk.Outgoing{Action: sdk.ActionDelete}, Chat: m.Chat}); failure != nil {
			return fmt.Errorf("%w: %w", provider.ErrUnsupported, failure)
		}
		_, err := b.enqueue(tx, sdk.Outgoing{To: b.options.Chats.Describe(m.Chat).ID, Action: sdk.ActionDelete, Target: id})
		return err
	case j.Tried: // it is cancelled if the attempt turns out to have sent nothing
		j.Recall, j.Dropped = true, failureOf(provider.Cancelled)
		b.putJob(tx, j)
	default:
		b.finish(tx, j, failureOf(provider.Cancelled))
	}
	return nil
}

// CancelBatch cancels the messages of a batch that have not left, and returns how many those were. It takes many Txs,
// so that the instance keeps working, and batches stand still meanwhile.
func (b *Box) CancelBatch(label string) (count int) {
	if label == "" {
		return 0
	}
	var queued store.Range
	b.db.Update(func(tx *store.Tx) {
		b.cancelling++
		queued.To = tx.Next().Key()
	})
	b.db.Sweep(jobs, queued, func(tx *store.Tx, row store.Row) {
		switch j := b.job(store.SeqOf(row.Key)); {
		case j == nil || j.Content.Batch != label:
		case j.Tried:
			b.drop(tx, j, failureOf(provider.Cancelled))
		default:
			b.finish(tx, j, failureOf(provider.Cancelled))
			count++
		}
	})
	b.db.Update(func(tx *store.Tx) {
		b.cancelling--
		b.dispatch(tx)
	})
	return count
}

// DropFromFlows cancels the chosen ones of what flows have queued or scheduled for a chat, just after this Tx, and
// returns the messages that will therefore not leave.
func (b *Box) DropFromFlows(tx *store.Tx, chat chats.Key, why string, chosen func(*sdk.Outgoing) bool) (ids []string) {
	return b.dropChosen(tx, b.allOf(b.options.Chats.Current(chat)), why, chosen)
}

// DropFromRun cancels all that a run has queued or scheduled, for any chat, just after this Tx.
func (b *Box) DropFromRun(tx *store.Tx, flow string, run store.Seq, why string) {
	b.dropChosen(tx, b.ofRun[run], why, func(out *sdk.Outgoing) bool { return out.Flow == flow })
}

// HasFrom reports whether anything that the runs of an event have queued is yet to leave.
func (b *Box) HasFrom(_ *store.Tx, run store.Seq) bool { return len(b.ofRun[run]) > 0 }

func (b *Box) dropChosen(tx *store.Tx, among []store.Seq, why string, chosen func(*sdk.Outgoing) bool) (ids []string) {
	for j := range b.jobsAt(among) {
		if j.Flow != "" && chosen(&j.Outgoing) {
			b.drop(tx, j, provider.Fail(provider.Cancelled, "%s before the message left", why))
			if j.Action == "" && !j.Tried {
				ids = append(ids, j.ID)
			}
		}
	}
	return ids
}

// drop has a job fail in a Tx of its own, so that callers need not expect events and outcomes from within their call.
func (b *Box) drop(tx *store.Tx, j *job, why *provider.Failure) {
	j.Dropped = why
	b.putJob(tx, j)
	b.reviewAt(tx, j, tx.Clock.Now())
}
