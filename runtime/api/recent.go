package api

import (
	"cmp"
	"context"
	"iter"

	"github.com/zapflow/zapflow/runtime/chats"
	"github.com/zapflow/zapflow/runtime/instance"
	"github.com/zapflow/zapflow/runtime/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// RecentChat is a chat, named after its group or its person, with its latest message.
type RecentChat struct {
	ChatState
	Last *sdk.Event `json:"last" doc:"The event of its latest message."`
}

func (a *API) recentChatRoutes() {
	handle(a, route{id: "list-chats", pattern: "GET /v1/chats", summary: "List chats by their latest message, newest first.", needs: canRead}, listChats)
}

func listChats(_ context.Context, c *caller, in *ListRequest) (*response[Page[RecentChat]], error) {
	type chatOf struct {
		in  *instance.Instance
		key chats.Key
	}
	met := map[chatOf]bool{}
	return history[journal.Entry, RecentChat]{
		rows: func(each *instance.Instance, before store.Seq) iter.Seq[journal.Entry] {
			return each.Journal.Entries(journal.Query{Before: before, NewestFirst: true})
		},
		seq: func(entry journal.Entry) store.Seq { return entry.Seq },
		item: func(each *instance.Instance, entry journal.Entry) (RecentChat, bool) {
			if !bringsMessage(entry) || met[chatOf{each, entry.Chat}] {
				return RecentChat{}, false
			}
			if met[chatOf{each, entry.Chat}] = true; in.Cursor != "" && hasLaterMessage(each, entry) {
				return RecentChat{}, false // it was on an earlier page
			}
			return describeRecent(each, entry), true
		},
	}.page(c, in.Instance, in.Paged)
}

func bringsMessage(entry journal.Entry) bool {
	return entry.Chat != "" && (entry.Event.Type == sdk.MessageReceived || entry.Event.Type == sdk.MessageSent)
}

func hasLaterMessage(in *instance.Instance, entry journal.Entry) bool {
	for later := range in.Journal.Entries(journal.Query{Chat: entry.Chat, After: entry.Seq}) {
		if bringsMessage(later) {
			return true
		}
	}
	return false
}

func describeRecent(in *instance.Instance, entry journal.Entry) RecentChat {
	recent := RecentChat{Last: entry.Event}
	in.DB.Update(func(tx *store.Tx) { recent.ChatState = describeChat(tx, in, entry.Chat) })
	person, _ := in.Account.Contact(recent.ID)
	recent.Name = cmp.Or(entry.Event.Chat.Name, person.SavedName, person.BusinessName, person.Name)
	recent.Last.Chat.Members = nil
	return recent
}
