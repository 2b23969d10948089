package conversations

import (
	"cmp"
	"iter"

	"github.com/zapflow/zapflow/runtime/base/links"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Who can have written a message, besides the origins of sdk.
const (
	AuthorContact = "contact"
	AuthorPerson  = "person"
)

// Author is who wrote a message.
type Author struct {
	Type string `json:"type" enum:"contact,flow,api,phone,person" doc:"A person is a member of the team, or whoever sent it with handoff."`
	Name string `json:"name,omitempty" doc:"The contact's profile name, or the name of the flow, the app or the member."`
}

// Delivery is who wrote a message, and for one of ours how far it has come.
type Delivery struct {
	Author Author `json:"author"`
	Status string `json:"status,omitempty" enum:"queued,sent,delivered,read,failed" doc:"How far a message of ours has come."`
	Reason string `json:"reason,omitempty" doc:"Why it failed."`
	Error  string `json:"error,omitempty" doc:"What went wrong, in a sentence."`
}

// ChatMessage is a message as a phone shows it: its event, with what has happened to it since.
type ChatMessage struct {
	Place store.Seq `json:"-"`
	Key   chats.Key `json:"-"` // of its chat
	sdk.Event
	Text       string    `json:"text,omitempty" doc:"The text or the caption, with edits applied."`
	Edited     bool      `json:"edited,omitempty"`
	Deleted    bool      `json:"deleted,omitempty" doc:"It was deleted for everyone, and what it held is gone."`
	Transcript string    `json:"transcript,omitempty" doc:"The words of an audio that a flow has transcribed."`
	Reactions  []Reacted `json:"reactions,omitempty"`
	Votes      []Vote    `json:"votes,omitempty"`
	Delivery
}

// Messages walks a chat's messages from before a place, newest first. A before of 0 is no bound.
func (s *Store) Messages(chat chats.Key, before store.Seq) iter.Seq[ChatMessage] {
	chat = s.options.Chats.Current(chat)
	span := store.Prefix(store.Key(string(chat)))
	span.Reverse = true
	if before != 0 {
		span.To = rowKey(chat, before)
	}
	return func(yield func(ChatMessage) bool) {
		for row := range s.db.Rows(rows, span) {
			place := store.SeqOf(row.Key)
			event := s.event(place)
			if event == nil {
				continue
			}
			if !yield(s.show(chat, place, event, s.decode(row.Value))) {
				return
			}
		}
	}
}

// At returns the message in a place.
func (s *Store) At(place store.Seq) (ChatMessage, bool) {
	event := s.event(place)
	if event == nil || event.Chat == nil {
		return ChatMessage{}, false
	}
	chat := s.options.Chats.Find(event.Chat.ID)
	value := s.db.Get(rows, rowKey(chat, place))
	if value == nil {
		return ChatMessage{}, false
	}
	return s.show(chat, place, event, s.decode(value)), true
}

// Queued shows a message that waits in the send queue, in the place of the moment that it was queued.
func (s *Store) Queued(chat chats.Key, message *sdk.Message) ChatMessage {
	own, _ := s.options.Own(message.ID)
	message.UID = own.UID
	return s.show(chat, own.Seq, &sdk.Event{Type: sdk.MessageSent, Time: own.CreatedAt, Chat: own.Chat, Message: message}, changes{})
}

// event returns nil for a place that has none.
func (s *Store) event(place store.Seq) *sdk.Event {
	if entry, kept := s.options.Journal.At(place); kept {
		return entry.Event
	}
	return s.copyAt(place)
}

func (s *Store) show(chat chats.Key, place store.Seq, event *sdk.Event, changed changes) ChatMessage {
	event.Instance = s.options.Journal.Instance()
	if event.Chat != nil {
		event.Chat.Members = nil
	}
	changed.applyTo(event)
	message := event.Message
	if message.Quoted != nil && message.Quoted.ChatID == "" {
		if _, quoted, _ := s.find(chat, message.QuotedID); quoted.Deleted {
			message.Quoted.Text = ""
		}
	}
	shown := ChatMessage{
		Place: place, Key: chat, Event: *event, Text: message.Text, Edited: changed.Text != nil, Deleted: changed.Deleted,
		Transcript: changed.Transcript, Reactions: changed.Reactions, Votes: changed.Votes, Delivery: Delivery{Author: Author{Type: AuthorContact}},
	}
	if message.FromMe || event.Type == sdk.MessageSent {
		shown.Delivery = s.delivery(message, changed.Delivery)
	} else if sender := event.Sender; sender != nil {
		shown.Author.Name = cmp.Or(sender.Name, sender.BusinessName)
	}
	return shown
}

func (c changes) applyTo(event *sdk.Event) {
	switch message := event.Message; {
	case c.Deleted:
		event.Message = &sdk.Message{ID: message.ID, UID: message.UID, Type: message.Type, FromMe: message.FromMe, Origin: message.Origin}
	case c.Text != nil:
		message.Text, message.Links = *c.Text, links.Find(*c.Text)
	}
}

// delivery is how a message of ours stands: by the send queue's word, or else as it was stored.
func (s *Store) delivery(message *sdk.Message, stored Delivery) Delivery {
	var own outbox.Message
	if s.options.Own != nil {
		own, _ = s.options.Own(message.ID)
	}
	if own.Status == "" && stored.Status != "" {
		return stored
	}
	author := Author{Type: cmp.Or(message.Origin, sdk.OriginPhone), Name: own.Author}
	if own.ByPerson {
		author.Type = AuthorPerson
	}
	return Delivery{Author: author, Status: cmp.Or(own.Status, sdk.StatusSent), Reason: own.Reason, Error: own.Error}
}
