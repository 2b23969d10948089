package conversations

import (
	"cmp"
	"slices"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// changes is what has happened to a message since its event.
type changes struct {
	Text       *string   `json:"text,omitempty"`
	Deleted    bool      `json:"deleted,omitempty"`
	Transcript string    `json:"transcript,omitempty"`
	Reactions  []Reacted `json:"reactions,omitempty"`
	Votes      []Vote    `json:"votes,omitempty"`
	// Delivery is stored once the send queue may forget it.
	Delivery Delivery `json:"delivery,omitzero"`
}

// Participant is who reacted or voted.
type Participant struct {
	By     string `json:"by,omitempty" doc:"The person's id. Absent for our own number."`
	Name   string `json:"name,omitempty" doc:"Their profile name."`
	FromMe bool   `json:"from_me,omitempty"`
}

// Reacted is someone's emoji on a message.
type Reacted struct {
	Emoji string `json:"emoji"`
	Participant
}

// Vote is someone's answer to a poll.
type Vote struct {
	Options []string `json:"options"`
	Participant
}

func (s *Store) decode(value []byte) (changed changes) {
	if len(value) > 0 {
		s.db.Decode(value, &changed)
	}
	return changed
}

// amend applies an event to the message that it is about, if that is kept.
func (s *Store) amend(tx *store.Tx, chat chats.Key, event *sdk.Event) {
	id, change := event.Message.ID, s.changeOf(event)
	if reaction := event.Message.Reaction; reaction != nil {
		id = reaction.MessageID
	}
	if change == nil || id == "" {
		return
	}
	place, changed, found := s.find(chat, id)
	if !found || changed.Deleted || !s.mayChange(place, event) {
		return
	}
	if event.Type == sdk.MessageEdited || event.Type == sdk.MessageTranscribed {
		s.texts.Add(tx, place.Key(), event.Message.Text)
	}
	change(&changed)
	tx.PutJSON(rows, rowKey(chat, place), changed)
}

// changeOf returns nil for an event that changes no message.
func (s *Store) changeOf(event *sdk.Event) func(*changes) {
	message, who := event.Message, Participant{FromMe: true}
	if sender := event.Sender; sender != nil && !message.FromMe {
		who = Participant{By: sender.ID, Name: sender.Name}
	}
	switch event.Type {
	case sdk.MessageDeleted:
		return func(c *changes) { *c = changes{Deleted: true, Delivery: c.Delivery} }
	case sdk.MessageEdited:
		return func(c *changes) { c.Text = &message.Text }
	case sdk.MessageTranscribed:
		return func(c *changes) { c.Transcript = cmp.Or(message.Text, c.Transcript) }
	case sdk.MessageVoted:
		var vote sdk.VoteData
		_ = event.Data.Decode(&vote) // one that was posted in another shape is no vote
		return func(c *changes) {
			c.Votes = slices.DeleteFunc(c.Votes, func(v Vote) bool { return s.same(v.Participant, who) })
			if len(vote.Options) > 0 {
				c.Votes = append(c.Votes, Vote{vote.Options, who})
			}
		}
	case sdk.MessageReceived, sdk.MessageSent:
		return func(c *changes) {
			c.Reactions = slices.DeleteFunc(c.Reactions, func(r Reacted) bool { return s.same(r.Participant, who) })
			if message.Reaction != nil && message.Reaction.Emoji != "" {
				c.Reactions = append(c.Reactions, Reacted{message.Reaction.Emoji, who})
			}
		}
	}
	return nil
}

func (s *Store) same(a, b Participant) bool {
	return a.By == b.By || s.options.Chats.Find(a.By) == s.options.Chats.Find(b.By)
}
