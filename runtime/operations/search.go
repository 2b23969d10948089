package operations

import (
	"cmp"
	"context"
	"iter"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/conversations"
	"github.com/zapflow/zapflow/runtime/core/search"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	// mostChatsFound is how many chats of one instance a search gives.
	mostChatsFound = 20
	// firstChatPlace puts the chats that are found before any message.
	firstChatPlace store.Seq = 1 << 62
)

type searchRequest struct {
	Query    string `query:"q" required:"true" minLength:"1" maxLength:"200" doc:"Words or their beginnings, a name, or the last digits of a phone. Case and accents do not count."`
	Instance string `query:"instance" doc:"Only this instance's."`
	Limit    int    `query:"limit" minimum:"1" maximum:"1000" default:"40" doc:"The most items to give."`
	Cursor   string `query:"cursor" maxLength:"256" doc:"The next of the page before."`
}

// SearchHit is a chat that was found by its name or its phone, or a message.
type SearchHit struct {
	Type     string                     `json:"type" enum:"chat,message"`
	Instance string                     `json:"instance"`
	Chat     sdk.Chat                   `json:"chat" doc:"Named after its group or its person."`
	Message  *conversations.ChatMessage `json:"message,omitempty" doc:"The message that was found."`
}

// candidate is what an index gave: a chat that matches, or the place of a message that may.
type candidate struct {
	place store.Seq
	chat  *sdk.Chat
}

var searchOperation = Declare(Spec{
	ID: "search", Route: "GET /v1/search", Needs: CanRead, Inbox: true,
	Summary: "Find chats by name or by the last digits of their phone, and then messages by their words, newest first.",
}, searchAll)

func searchAll(_ context.Context, c Caller, in *searchRequest) (Page[SearchHit], error) {
	words, name := search.Parse(in.Query), conversations.ParseName(in.Query)
	return history[candidate, SearchHit]{
		rows: func(each *Instance, before store.Seq) iter.Seq[candidate] {
			return each.candidates(words, name, cmp.Or(before, firstChatPlace+1))
		},
		seq: func(found candidate) store.Seq { return found.place },
		item: func(each *Instance, found candidate) (SearchHit, bool) {
			if found.chat != nil {
				return SearchHit{Type: "chat", Instance: each.Name(), Chat: *found.chat}, true
			}
			message, kept := each.parts.Conversations.At(found.place)
			if !kept || !message.Has(words) {
				return SearchHit{}, false
			}
			chat, _ := each.namedChat(message.Key, &message.Event)
			return SearchHit{Type: "message", Instance: each.Name(), Chat: *chat, Message: &message}, true
		},
	}.page(c, in.Instance, Paged{in.Limit, in.Cursor})
}

func (in *Instance) candidates(words search.Query, name conversations.NameQuery, before store.Seq) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		if before > firstChatPlace-mostChatsFound {
			for i, chat := range in.findChats(name) {
				place := firstChatPlace - store.Seq(i)
				if place >= before {
					continue
				}
				if !yield(candidate{place, chat}) {
					return
				}
			}
		}
		for place := range in.parts.Conversations.Search(words) {
			if place >= before {
				continue
			}
			if !yield(candidate{place: place}) {
				return
			}
		}
	}
}

func (in *Instance) findChats(query conversations.NameQuery) (found []*sdk.Chat) {
	looked := 0
	for key := range in.parts.Conversations.SearchChats(query) {
		last := in.parts.Conversations.LatestIn(key)
		chat, names := in.namedChat(key, last)
		if (last != nil || names != nil) && query.Matches(chat, names...) {
			found = append(found, chat)
		}
		looked++
		if len(found) == mostChatsFound || looked == searchBudget {
			break
		}
	}
	return found
}

// namedChat gives a chat the best of its names, and returns them all. said is one of its messages, or nil.
func (in *Instance) namedChat(key chats.Key, said *sdk.Event) (chat *sdk.Chat, names []string) {
	chat = cmp.Or(in.parts.Chats.Describe(key), &sdk.Chat{ID: string(key)})
	names = in.parts.Directory.Names(chat.ID)
	if said != nil {
		names = append(names, conversations.NamesIn(said)...)
	}
	chat.Name = cmp.Or(names...)
	return chat, names
}
