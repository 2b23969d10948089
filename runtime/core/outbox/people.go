package outbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

// Read validates a request, and returns it with every typed phone in international form. So what is stored means the
// same whatever the instance's country is later.
func (b *Box) Read(out sdk.Outgoing) (sdk.Outgoing, error) {
	if err := Validate(out); err != nil {
		return out, err
	}
	var c checker
	read := func(typed, field string) (string, *sdk.Chat) {
		chat, err := b.options.Phones.Chat(typed)
		c.ok(err, field)
		if err != nil || chat.Phone == "" || strings.Contains(typed, "@") {
			return typed, chat
		}
		return chat.Phone, chat
	}
	out.To, _ = read(out.To, "to")
	var people []*sdk.Chat
	content, typedMentions := &out.Content, out.Content.Mentions
	content.Mentions = nil
	for i, typed := range typedMentions {
		if typed != sdk.MentionAll {
			var person *sdk.Chat
			typed, person = read(typed, fmt.Sprintf("mentions[%d]", i))
			people = append(people, person)
		}
		content.Mentions = append(content.Mentions, typed)
	}
	if content.Contact != nil && content.Contact.VCard == "" {
		content.Contact = new(*content.Contact)
		content.Contact.Phone, _ = read(content.Contact.Phone, "contact.phone")
	}
	if content.Template != nil { // as texts, since a long number would not survive being stored
		content.Template = new(*content.Template)
		content.Template.Params = content.Template.Values()
	}
	if content.SendAt != "" {
		at, _ := expression.ParseTime(content.SendAt, b.zone()) // Validate has read it
		content.SendAt = at.Format(time.RFC3339Nano)
	}
	if c.first != nil {
		return out, c.first
	}
	content.Text = b.mentioning(content.Text, people)
	return out, nil
}

// mentioning writes each mention in a text with the digits of that person's id, without which phones do not show it.
// The text may have the id itself, the LID, or any form of the phone, with its country code or without.
func (b *Box) mentioning(text string, people []*sdk.Chat) string {
	const longestCountryCode = 3
	mentions := chats.Mentions{}
	for _, person := range people {
		known := b.options.Chats.Describe(b.options.Chats.Known(person))
		if known.LID != "" {
			mentions.Rename(known.LID, person.ID)
		}
		for _, form := range phone.Forms(known.Phone) {
			for skip := range min(longestCountryCode+1, len(form)) {
				mentions.Rename(form[skip:], person.ID)
			}
		}
	}
	for _, person := range people {
		mentions.Rename(person.ID, person.ID)
	}
	return mentions.In(text)
}

// registeredForms are the people in a message, as WhatsApp knows them.
type registeredForms struct {
	mentions  []*sdk.Chat
	cardPhone string
}

// lookUpPeople finds who a job mentions and whose card it shares. An edit mentions whom the original did.
func (b *Box) lookUpPeople(ctx context.Context, j *job, target *provider.Target) (found registeredForms, err error) {
	mentions := j.Content.Mentions
	if j.Action == sdk.ActionEdit && target.Message != nil {
		mentions = target.Message.Mentions
	}
	seen := map[string]bool{}
	for _, mention := range mentions {
		people, err := b.mentioned(ctx, j, mention)
		if err != nil {
			return found, err
		}
		for _, person := range people {
			if !seen[person.ID] {
				seen[person.ID], found.mentions = true, append(found.mentions, person)
			}
		}
	}
	if card := j.Content.Contact; card != nil && card.VCard == "" {
		person, err := b.registered(ctx, card.Phone)
		if err != nil {
			return found, err
		}
		found.cardPhone = person.Phone
	}
	return found, nil
}

// mentioned is one person, or the group's members as they are when the message leaves.
func (b *Box) mentioned(ctx context.Context, j *job, mention string) ([]*sdk.Chat, error) {
	if mention != sdk.MentionAll {
		person, err := b.registered(ctx, mention)
		return []*sdk.Chat{person}, err
	}
	members, err := b.options.Directory.Others(ctx, string(j.Chat))
	if errors.Is(err, provider.ErrNoSuchGroup) {
		err = provider.Fail(provider.WhatsAppError, "%v", err)
	}
	return members, err
}

// registered asks WhatsApp only about a phone that has two forms. One that is not registered stays as it is.
func (b *Box) registered(ctx context.Context, international string) (*sdk.Chat, error) {
	person, err := phone.Chat(international)
	if err != nil {
		return nil, provider.Fail(provider.InvalidMessage, "%v", err)
	}
	if len(formsOf(international, person)) > 1 {
		person, _, err = b.Resolve(ctx, international)
	}
	return person, err
}

func (b *Box) applyForms(found registeredForms, content *sdk.Content) {
	content.Text, content.Mentions = b.mentioning(content.Text, found.mentions), nil
	for _, person := range found.mentions {
		content.Mentions = append(content.Mentions, person.ID)
	}
	if found.cardPhone != "" {
		content.Contact.Phone = found.cardPhone
	}
}
