package outbox

import (
	"iter"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Message is how far a message of ours has come.
type Message struct {
	Seq       store.Seq `json:"-"`
	Author    string    `json:"-"` // the flow or the app that queued it
	ByPerson  bool      `json:"-"`
	ID        string    `json:"id" doc:"WhatsApp's id of the message."`
	UID       string    `json:"uid" doc:"The ULID that events give it."`
	Chat      *sdk.Chat `json:"chat" doc:"Where it goes."`
	Type      string    `json:"type" doc:"What it holds."`
	Text      string    `json:"text,omitempty" doc:"Its text, while it is queued."`
	Status    string    `json:"status" enum:"queued,sent,delivered,read,failed" doc:"How far it has come."`
	Reason    string    `json:"reason,omitempty" doc:"Why it failed."`
	Error     string    `json:"error,omitempty" doc:"What went wrong, in a sentence."`
	Pricing   string    `json:"pricing,omitempty" doc:"On the Cloud API, the category that Meta bills it under."`
	Origin    string    `json:"origin,omitempty" enum:"phone,api,flow" doc:"Where it came from."`
	Batch     string    `json:"batch,omitempty" doc:"Its batch."`
	SendAt    time.Time `json:"send_at,omitzero" doc:"When its send_at and hours let it leave, while it waits for that."`
	CreatedAt time.Time `json:"created_at" doc:"When it was queued."`
	UpdatedAt time.Time `json:"updated_at" doc:"When its status last changed."`
}

// Message finds a message that was queued here or typed on the phone.
func (b *Box) Message(id string) (Message, bool) {
	stored, found := b.status(id)
	if !found {
		return Message{}, false
	}
	m := Message{
		Seq: stored.Seq, ID: id, UID: stored.UID, Chat: b.options.Chats.Describe(stored.Chat), Type: stored.Type, Status: stored.Status,
		Origin: stored.Origin, Batch: stored.Batch, Pricing: stored.Pricing, Author: stored.Author, ByPerson: stored.ByPerson,
		CreatedAt: stored.Seq.Time().UTC().Truncate(time.Millisecond), UpdatedAt: stored.Updated.UTC().Truncate(time.Millisecond),
	}
	if stored.Failure != nil {
		m.Reason, m.Error = stored.Failure.Reason, stored.Failure.Message
	}
	if j := b.job(stored.Seq); j != nil {
		m.Text, m.SendAt = j.Content.Text, j.Scheduled
	}
	return m, true
}

// Failure says why a message has failed, with the reason first. It is empty for one that has not.
func (b *Box) Failure(id string) string {
	if stored, _ := b.status(id); stored.Failure != nil {
		return stored.Failure.Reason + ": " + stored.Failure.Message
	}
	return ""
}

// CountQueued is how many messages Queued would give.
func (b *Box) CountQueued() int { return int(b.messages.Load()) }

// Queued walks the messages that have not left, newest first. A before of 0 starts at the newest.
func (b *Box) Queued(before store.Seq) iter.Seq[Message] {
	span := store.Range{Reverse: true}
	if before != 0 {
		span.To = before.Key()
	}
	return func(yield func(Message) bool) {
		for j := range b.jobsIn(span) {
			m, isMessage := b.Message(j.ID)
			if !isMessage {
				continue
			}
			if !yield(m) {
				return
			}
		}
	}
}

// Waiting returns up to limit messages of a chat that have not left, oldest first. Call it in a Tx.
func (b *Box) Waiting(chat chats.Key, limit int) (messages []*sdk.Message) {
	for j := range b.jobsAt(b.inLaneOf(b.options.Chats.Current(chat))) {
		if len(messages) >= limit {
			break
		}
		if j.Action == "" && j.Dropped == nil {
			messages = append(messages, j.message())
		}
	}
	return messages
}
