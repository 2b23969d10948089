package operations

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/conversations"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// mostQueuedShown is how many of a chat's queued messages its conversation has.
const mostQueuedShown = 1000

type messagesRequest struct {
	ID       string `path:"id" doc:"A chat id, or a phone as people type it."`
	Instance string `query:"instance" doc:"Only this instance's."`
	Period
	Paged
}

var conversationOperations = []*Operation{
	Declare(Spec{
		ID: "list-messages", Route: "GET /v1/chats/{id}/messages", Needs: CanRead, Inbox: true,
		Summary: "List a chat's messages as a phone shows them, newest first.",
	}, listMessages),
}

func placeOf(message conversations.ChatMessage) store.Seq { return message.Place }

func listMessages(_ context.Context, c Caller, in *messagesRequest) (Page[conversations.ChatMessage], error) {
	chatIn, err := chatFilter(c, in.Instance, in.ID)
	if err != nil {
		return Page[conversations.ChatMessage]{}, err
	}
	return history[conversations.ChatMessage, conversations.ChatMessage]{
		rows: func(each *Instance, before store.Seq) iter.Seq[conversations.ChatMessage] {
			return each.conversation(chatIn(each), store.SeqAt(in.Since), in.end(before))
		},
		seq: placeOf,
		item: func(_ *Instance, message conversations.ChatMessage) (conversations.ChatMessage, bool) {
			return message, true
		},
	}.page(c, in.Instance, in.Paged)
}

// conversation walks a chat's messages and those that wait to be sent, newest first. A before of 0 is now.
func (in *Instance) conversation(chat chats.Key, since, before store.Seq) iter.Seq[conversations.ChatMessage] {
	var queued []conversations.ChatMessage
	in.parts.DB.Update(func(tx *store.Tx) {
		before = cmp.Or(before, tx.Next()) // so that one which leaves meanwhile is not there twice
		for _, message := range slices.Backward(in.parts.Outbox.Waiting(chat, mostQueuedShown)) {
			shown := in.parts.Conversations.Queued(chat, message)
			if shown.Place < before && shown.Status == sdk.StatusQueued && message.Reaction == nil {
				queued = append(queued, shown)
			}
		}
	})
	sources := []iter.Seq[conversations.ChatMessage]{slices.Values(queued), in.parts.Conversations.Messages(chat, before)}
	return func(yield func(conversations.ChatMessage) bool) {
		for _, message := range Merged(sources, func(a, b conversations.ChatMessage) bool { return a.Place > b.Place }) {
			if message.Place < since {
				return
			}
			if !yield(message) {
				return
			}
		}
	}
}
