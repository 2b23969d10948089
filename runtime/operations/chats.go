package operations

import (
	"context"
	"iter"
	"time"

	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/conversations"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

// lookupTimeout is how long a request waits to learn which form of a phone is registered.
const lookupTimeout = 5 * time.Second

// ChatState is a chat and what flows know of it.
type ChatState struct {
	sdk.Chat
	Instance string `json:"instance"`
	engine.ChatView
	Standing
	Labels      []string  `json:"labels,omitempty" doc:"The names of its labels."`
	OptedOut    bool      `json:"opted_out" doc:"It gets answers, but no paced message."`
	WindowUntil time.Time `json:"window_until,omitzero" doc:"24 hours after it last wrote. On the Cloud API, it takes only templates without this. Lists leave it out."`
}

// ChatRequest names a chat.
type ChatRequest struct {
	ID string `path:"id" doc:"A chat id, or a phone as people type it."`
	OfInstance
}

type chatChange struct {
	State    sdk.Object    `json:"state,omitempty" doc:"Keys to write. null deletes a key, and the others stay."`
	Handoff  *sdk.Duration `json:"handoff,omitempty" doc:"Keep the flows that have a handoff out for this long. 0s lets them back in."`
	OptedOut *bool         `json:"opted_out,omitempty"`
	StandingChange
	PhoneChange
	InstanceInBody
}

type chatChangeRequest struct {
	ChatRequest
	Body chatChange
}

// RecentChat is a chat, named after its group or its person, with its latest message.
type RecentChat struct {
	ChatState
	Last *conversations.ChatMessage `json:"last,omitempty" doc:"Its latest message. A chat that waits or is open may have none."`
}

var chatOperations = []*Operation{
	Declare(Spec{ID: "list-chats", Route: "GET /v1/chats", Summary: "List chats by their latest message, newest first.", Needs: CanRead, Inbox: true}, listChats),
	Declare(Spec{ID: "get-chat", Route: "GET /v1/chats/{id}", Summary: "Get a chat's status, notes, state, open question, handoff and opt-out.", Needs: CanRead, Inbox: true},
		func(ctx context.Context, c Caller, in *ChatRequest) (ChatState, error) {
			return changeChat(ctx, c, &chatChangeRequest{ChatRequest: *in})
		}),
	Declare(Spec{
		ID: "change-chat", Tool: true, Route: "PATCH /v1/chats/{id}", Needs: CanSend, Or: CanManage, Inbox: true,
		Summary: "Change a chat's status, assignee, tags, notes, state, handoff or opt-out, or with the permission manage how the phone files it.",
	}, changeChat),
}

func listChats(_ context.Context, c Caller, in *ListRequest) (Page[RecentChat], error) {
	return history[conversations.ChatMessage, RecentChat]{
		rows: func(each *Instance, before store.Seq) iter.Seq[conversations.ChatMessage] {
			return each.parts.Conversations.Latest(before)
		},
		seq: placeOf,
		item: func(each *Instance, last conversations.ChatMessage) (RecentChat, bool) {
			return recentChat(c, each, last.Key, &last), true
		},
	}.page(c, in.Instance, in.Paged)
}

func recentChat(c Caller, in *Instance, key chats.Key, last *conversations.ChatMessage) RecentChat {
	recent := RecentChat{Last: last}
	in.parts.DB.Update(func(tx *store.Tx) { recent.ChatState = describeChat(c, tx, in, key) })
	recent.Name = in.chatName(recent.ID, last)
	return recent
}

// chatName is the name of a chat's group or person. last may be nil.
func (in *Instance) chatName(id string, last *conversations.ChatMessage) string {
	var said *sdk.Event
	if last != nil {
		said = &last.Event
	}
	chat, _ := in.namedChat(chats.Key(id), said)
	return chat.Name
}

// nameOfChat is chatName for a row that has only a chat's id, if that.
func (in *Instance) nameOfChat(id string) string {
	if id == "" {
		return ""
	}
	return in.chatName(id, in.lastMessage(in.parts.Chats.Find(id)))
}

func (in *Instance) lastMessage(key chats.Key) *conversations.ChatMessage {
	if message, found := in.parts.Conversations.LastMessage(key); found {
		return &message
	}
	return nil
}

func changeChat(ctx context.Context, c Caller, in *chatChangeRequest) (ChatState, error) {
	change := in.Body
	changesOurs := change.State != nil || change.Handoff != nil || change.OptedOut != nil
	switch {
	case changesOurs && !c.Can(CanSend):
		return ChatState{}, Forbidden(CanSend)
	case !change.isEmpty() && !c.Can(CanSend) && !c.Can(CanInbox):
		return ChatState{}, Forbidden(CanInbox)
	case change.PhoneChange != PhoneChange{} && !c.Can(CanManage):
		return ChatState{}, Forbidden(CanManage)
	}
	open, err := instanceIn(c, in.Instance, change.Instance)
	if err != nil {
		return ChatState{}, err
	}
	chat, err := resolveChat(ctx, open, in.ID, open.parts.Outbox.LookUp)
	if err != nil {
		return ChatState{}, Invalid("id", err.Error())
	}
	filesStranger := !change.isEmpty() && !open.parts.Chats.Exists(chat.Phone)
	if change.OptedOut != nil && *change.OptedOut || change.Handoff != nil && change.Handoff.Duration > 0 || filesStranger {
		if err := checkSomeoneHas(ctx, open, chat, in.ID); err != nil {
			return ChatState{}, err
		}
	}
	if err := change.perform(ctx, c, open.Name(), in.ID); err != nil {
		return ChatState{}, err
	}
	return within(open, func(tx *store.Tx) (ChatState, error) {
		key := open.parts.Chats.Known(chat)
		if err := change.check(c, open, key); err != nil {
			return ChatState{}, err
		}
		if changesOurs || !change.isEmpty() {
			key = recorded(tx, open, key)
		}
		if err := change.apply(tx, open, key); err != nil {
			return ChatState{}, err
		}
		change.StandingChange.apply(c, tx, open, key)
		shown := describeChat(c, tx, open, key)
		if shown.Status != "" { // so the caller may know the conversation
			shown.Name, shown.Notes = open.chatName(shown.ID, open.lastMessage(key)), open.parts.Inbox.Notes(key)
			shown.WindowUntil = open.parts.Outbox.WindowEnd(&shown.Chat).UTC()
		}
		return shown, nil
	})
}

// describeChat hides the secrets in a chat's state from an app, all that flows know from a member of the team, and the
// inbox too from an app that may only manage.
func describeChat(c Caller, tx *store.Tx, in *Instance, key chats.Key) ChatState {
	view := engine.ChatView{State: sdk.Object{}}
	if c.Can(CanRead) || c.Can(CanSend) {
		view = in.parts.Engine.Chat(tx, key)
	}
	view.State = showState(c, in, view.State)
	shown := ChatState{
		Chat: *in.parts.Chats.Describe(key), Instance: in.Name(), ChatView: view, Labels: in.parts.Directory.LabelsOf(key), OptedOut: in.parts.Outbox.OptedOut(key),
	}
	if c.Can(CanRead) || c.Can(CanSend) || c.Can(CanInbox) {
		shown.Standing = standingOf(in, key)
	}
	return shown
}

func (change chatChange) apply(tx *store.Tx, in *Instance, chat chats.Key) error {
	if change.State != nil {
		if err := in.parts.Engine.State.Set(tx, chat, change.State); err != nil {
			return Invalid("state", err.Error())
		}
	}
	if change.Handoff != nil {
		in.parts.Engine.Takeovers.Pause(tx, chat, change.Handoff.Duration)
	}
	if change.OptedOut != nil {
		in.parts.Outbox.SetOptOut(tx, chat, *change.OptedOut)
	}
	return nil
}

// resolveChat reads a chat id, or a typed phone. A phone that WhatsApp cannot be asked about now stands as typed; its
// chat follows to the registered form once a send has learned that.
func resolveChat(ctx context.Context, in *Instance, typed string, lookUp func(context.Context, string) (*sdk.Chat, bool, error)) (*sdk.Chat, error) {
	chat, err := in.parts.Phones.Chat(typed)
	if err != nil || chat.ID == typed || len(phone.Forms(chat.Phone)) == 1 {
		return chat, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if registered, exists, err := lookUp(ctx, chat.Phone); err == nil && exists {
		return registered, nil
	}
	return chat, nil
}

// chatFilter reads a chat as each instance would, since they may be in different countries. It refuses one that none can read.
func chatFilter(c Caller, name, typed string) (func(*Instance) chats.Key, error) {
	err := phones.Check(typed)
	open, _ := c.Instances(name) // the list itself reports a wrong name
	for _, each := range open {
		_, err = each.parts.Phones.Chat(typed)
		if err == nil {
			break
		}
	}
	if err != nil {
		return nil, Invalid("chat", err.Error())
	}
	return func(in *Instance) chats.Key {
		chat, err := in.parts.Phones.Chat(typed)
		if err != nil {
			return chats.Key(typed) // which no chat has
		}
		return in.parts.Chats.Known(chat)
	}, nil
}
