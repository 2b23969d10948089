package outbox

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

// Limits on what is stored at all. WhatsApp's own, which are lower, fail a message later.
const (
	maxName       = 256
	maxParts      = 2048
	maxStoredText = 1 << 20
)

var mediaTypes = []string{"image", "video", "audio", "voice", "document", "sticker"}

// FieldError says which part of a request is malformed.
type FieldError struct{ Field, Problem string }

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

// checker keeps the first problem that it is told of.
type checker struct{ first *FieldError }

func (c *checker) need(holds bool, field, problem string) {
	if !holds && c.first == nil {
		c.first = &FieldError{field, problem}
	}
}

func (c *checker) present(text, field string) {
	c.need(strings.TrimSpace(text) != "", field, "is required")
	c.storable(text, field)
}

func (c *checker) storable(text, field string) {
	if len(text) > maxStoredText {
		c.need(false, field, fmt.Sprintf("is longer than %d MB; send it as a file", maxStoredText>>20))
	}
}

func (c *checker) short(text, field string) {
	c.need(len(text) <= maxName, field, fmt.Sprintf("is longer than %d bytes", maxName))
}

func (c *checker) ok(err error, field string) {
	if err != nil {
		c.need(false, field, err.Error())
	}
}

// Validate returns a *FieldError for a malformed request. What is well formed but cannot be sent fails later.
func Validate(out sdk.Outgoing) error {
	var c checker
	c.present(out.To, "to")
	c.ok(phones.Check(out.To), "to")
	c.short(out.Target, "message_id")
	switch out.Action {
	case "":
		c.content(&out.Content)
		if slices.Contains(out.Content.Mentions, sdk.MentionAll) {
			chat, err := phone.Chat(out.To)
			c.need(err == nil && chat.Type == sdk.ChatGroup, "mentions", "can be all only in a group")
		}
	case sdk.ActionEdit:
		c.present(out.Content.Text, "text")
		c.present(out.Target, "message_id")
	case sdk.ActionDelete, sdk.ActionMarkRead:
		c.present(out.Target, "message_id")
	default:
		c.need(out.Action == sdk.ActionTyping, "action", "is not one of edit, delete, mark_read and typing")
	}
	if c.first != nil {
		return c.first
	}
	return nil
}

func (c *checker) content(m *sdk.Content) {
	kinds := provider.KindsIn(m)
	if len(kinds) > 1 {
		c.need(false, kinds[1], "cannot go in one message with "+kinds[0])
		return
	}
	switch kind := cmp.Or(append(kinds, "text")...); kind {
	case "media":
		c.attachment(m.Media, "media")
	case "location":
		c.need(math.Abs(m.Location.Latitude) <= 90, "location.latitude", "must be between -90 and 90")
		c.need(math.Abs(m.Location.Longitude) <= 180, "location.longitude", "must be between -180 and 180")
	case "contact":
		c.contact(m.Contact)
	case "poll":
		c.poll(m.Poll)
	case "reaction":
		c.present(m.Reaction.MessageID, "reaction.message_id")
		c.short(m.Reaction.MessageID, "reaction.message_id")
	case "template":
	default:
		c.present(m.Text, "text")
		c.interactive(m)
	}
	if m.Template != nil {
		c.template(m.Template)
	}
	c.need(!m.Preview || len(kinds) == 0, "preview", "goes only with a plain text")
	c.storable(m.Text, "text")
	c.short(m.QuotedID, "quoted_id")
	c.short(m.Batch, "batch")
	c.schedule(m)
	c.need(m.Expires.Duration >= 0, "expires", "cannot be negative")
	c.need(len(m.Mentions) <= maxParts, "mentions", fmt.Sprintf("has more than %d entries", maxParts))
	for i, mention := range m.Mentions {
		if mention == sdk.MentionAll {
			continue
		}
		field := fmt.Sprintf("mentions[%d]", i)
		person, _ := phone.Chat(mention)
		c.ok(phones.Check(mention), field)
		c.need(person == nil || person.Type == sdk.ChatDirect, field, "is not a person")
	}
}

func (c *checker) attachment(file *sdk.Attachment, field string) {
	c.need(slices.Contains(mediaTypes, file.Type), field+".type", "must be one of "+strings.Join(mediaTypes, ", "))
	sources := slices.DeleteFunc([]string{file.URL.Text, file.ID, file.Base64}, func(source string) bool { return source == "" })
	c.need(len(sources) == 1, field, "needs exactly one of url, id and base64")
	c.short(file.ID, field+".id")
	c.short(file.MimeType, field+".mime_type")
	if file.URL.Text != "" {
		address, err := url.Parse(file.URL.Text)
		c.need(err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https"), field+".url", "must be an http or https URL")
	}
	if file.Base64 != "" {
		_, err := io.Copy(io.Discard, decoded(file.Base64))
		c.ok(err, field+".base64")
	}
}

func (c *checker) template(t *sdk.Template) {
	c.present(t.Name, "template.name")
	c.need(len(t.Values()) <= maxParts, "template.params", fmt.Sprintf("has more than %d entries", maxParts))
	if t.Header.Media != nil {
		c.attachment(t.Header.Media, "template.header.media")
	}
	if place := t.Header.Location; place != nil {
		c.need(math.Abs(place.Latitude) <= 90 && math.Abs(place.Longitude) <= 180, "template.header.location", "is not on the map")
	}
}

func (c *checker) contact(card *sdk.Contact) {
	if card.VCard != "" {
		c.storable(card.VCard, "contact.vcard")
		return
	}
	c.present(card.Name, "contact.name")
	c.need(card.Phone != "", "contact", "needs a phone or a vcard")
	_, _, notPhone := phone.Written(card.Phone)
	c.ok(cmp.Or(notPhone, phones.Check(card.Phone)), "contact.phone")
}

func (c *checker) poll(poll *sdk.Poll) {
	c.present(poll.Question, "poll.question")
	c.need(len(poll.Options) > 0, "poll.options", "is required")
	for i, option := range poll.Options {
		c.present(option, fmt.Sprintf("poll.options[%d]", i))
	}
	c.need(poll.SelectableCount >= 0 && poll.SelectableCount <= len(poll.Options), "poll.selectable_count", "must be between 0 and the number of options")
}

func (c *checker) interactive(m *sdk.Content) {
	c.buttons(m.Buttons, "buttons")
	for i, card := range m.Carousel {
		field := fmt.Sprintf("carousel[%d]", i)
		c.present(card.Text, field+".text")
		c.buttons(card.Buttons, field+".buttons")
		if card.Media != nil {
			c.attachment(card.Media, field+".media")
		}
	}
	if m.List == nil {
		return
	}
	c.present(m.List.Button, "list.button")
	c.need(len(m.List.Sections) > 0, "list.sections", "is required")
	for i, section := range m.List.Sections {
		field := fmt.Sprintf("list.sections[%d].rows", i)
		c.need(len(section.Rows) > 0, field, "is required")
		for k, row := range section.Rows {
			c.choice(row.ID, row.Text, field, k)
		}
	}
}

func (c *checker) buttons(buttons []sdk.Button, field string) {
	for i, button := range buttons {
		c.choice(button.ID, button.Text, field, i)
	}
}

func (c *checker) choice(id, text, field string, index int) {
	c.present(id, fmt.Sprintf("%s[%d].id", field, index))
	c.present(text, fmt.Sprintf("%s[%d].text", field, index))
}
