package outbox

import (
	"iter"
	"time"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// job is a stored entry of the queue.
type job struct {
	sdk.Outgoing
	Seq  store.Seq `json:"-"`
	ID   string    `json:"id"`
	Chat chats.Key `json:"chat"` // as it was when queued
	// WindowEnd is set if the chat had written lately when the job was queued. That makes it an answer, not a first contact.
	WindowEnd time.Time `json:"warm_until,omitzero"`
	Trust     []trust   `json:"trust,omitempty"` // of each attachment's URL, which its JSON leaves out

	Paced    bool              `json:"paid,omitempty"`     // it has had its turn under the pace
	Tried    bool              `json:"tried,omitempty"`    // it may have reached WhatsApp, so it can no longer be called off
	Failures int               `json:"failures,omitempty"` // attempts that failed while connected
	Dropped  *provider.Failure `json:"dropped,omitempty"`  // it is to fail, unless it was tried
	Recall   bool              `json:"recall,omitempty"`   // delete it for everyone once it is sent
	// ConfirmBy is how long a receipt may take to show that it left, when it cannot safely be sent again.
	ConfirmBy time.Time         `json:"confirm_by,omitzero"`
	PauseEnds time.Time         `json:"pause_ends,omitzero"`    // once it has come first in its chat
	Scheduled time.Time         `json:"scheduled,omitzero"`     // when its send_at and hours let it join its lane, until it has
	Media     *sdk.Media        `json:"media,omitempty"`        // what inspecting its file found
	Preview   *provider.Preview `json:"link_preview,omitempty"` // once its link was visited
	Menu      *sdk.Menu         `json:"menu,omitempty"`         // the content's, which its JSON leaves out
	Shown     *sdk.Message      `json:"shown,omitempty"`        // when it left in another form than it was queued in
	Resends   int               `json:"resends,omitempty"`      // how often a receipt has brought it back
	Once      bool              `json:"once,omitempty"`         // it was tried through a provider that is not safe to resend
}

type trust struct{ Trusted, Pinned bool }

// Attachments lists a message's files, its cards' and its template's included.
func Attachments(content *sdk.Content) (all []*sdk.Attachment) {
	if content.Media != nil {
		all = append(all, content.Media)
	}
	for _, card := range content.Carousel {
		if card.Media != nil {
			all = append(all, card.Media)
		}
	}
	if content.Template != nil && content.Template.Header.Media != nil {
		all = append(all, content.Template.Header.Media)
	}
	return all
}

func (b *Box) putJob(tx *store.Tx, j *job) { tx.PutJSON(jobs, j.Seq.Key(), j) }

// job returns a copy of a job, or nil once it has ended.
func (b *Box) job(seq store.Seq) *job {
	return b.decodeJob(store.Row{Key: seq.Key(), Value: b.db.Get(jobs, seq.Key())})
}

func (b *Box) decodeJob(row store.Row) *job {
	j := &job{Seq: store.SeqOf(row.Key)}
	if row.Value == nil {
		return nil
	}
	if !b.db.Decode(row.Value, j) {
		return nil
	}
	j.Content.Menu = j.Menu
	for i, file := range Attachments(&j.Content) {
		file.URL.Trusted, file.URL.Pinned = j.Trust[i].Trusted, j.Trust[i].Pinned
	}
	return j
}

// jobsIn walks the jobs of a range, leaving out those that the loop's body ends meanwhile.
func (b *Box) jobsIn(span store.Range) iter.Seq[*job] {
	return func(yield func(*job) bool) {
		for row := range b.db.Rows(jobs, span) {
			j := b.job(store.SeqOf(row.Key))
			if j == nil {
				continue
			}
			if !yield(j) {
				return
			}
		}
	}
}

// inLaneOf lists the jobs in the lane of a chat, oldest first. It needs the Tx.
func (b *Box) inLaneOf(chat chats.Key) (seqs []store.Seq) {
	if l := b.lanes[chat]; l != nil {
		for _, waiting := range l.items {
			seqs = append(seqs, waiting.seq)
		}
	}
	return seqs
}

// allOf is inLaneOf, and then the chat's deferred jobs.
func (b *Box) allOf(chat chats.Key) []store.Seq {
	return append(b.inLaneOf(chat), b.deferredOf[chat]...)
}

// typingLife keeps a chat from showing "typing" long after the reason for it.
const typingLife = time.Minute

// deadline is the zero time for a job that waits for as long as it takes.
func (j *job) deadline() time.Time {
	life := j.Content.Expires.Duration
	if j.Action == sdk.ActionTyping {
		life = typingLife
	}
	if life == 0 {
		return time.Time{}
	}
	return j.start().Add(life)
}

// start is when a job's life begins to run.
func (j *job) start() time.Time { return clock.Later(j.Seq.Time(), j.sendAt()) }

// unsolicited reports whether a job is something that an opt-out forbids.
func (j *job) unsolicited() bool {
	return j.Action == "" && (j.WindowEnd.IsZero() || j.Content.Batch != "")
}
