package outbox

import (
	"cmp"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// WhatsApp's limits.
const (
	maxText        = 65536 // characters
	maxButtons     = 3
	maxListRows    = 10
	maxCards       = 10
	maxPollOptions = 12
)

// reviewTimer fails a job without waiting for its turn or for a connection, or releases one whose time has come. Its key is the job's Seq.
const reviewTimer timers.Kind = "outbox.review"

func (b *Box) reviewAt(tx *store.Tx, j *job, at time.Time) {
	b.options.Timers.Set(tx, reviewTimer, j.Seq.Key(), at, nil)
}

func (b *Box) review(tx *store.Tx, key string, _ []byte) {
	j := b.job(store.SeqOf(key))
	if j == nil {
		return
	}
	if failure := b.reasonToFail(j); failure != nil {
		b.finish(tx, j, failure)
		return
	}
	if !j.Scheduled.IsZero() {
		b.release(tx, j)
	}
	b.planReview(tx, j)
	b.dispatch(tx)
}

// reasonToFail says why a job must not be sent, if so. One that may have left goes on, or it could both arrive and fail.
func (b *Box) reasonToFail(j *job) *provider.Failure {
	deadline := j.deadline()
	switch {
	case j.Tried:
		return nil
	case j.Dropped != nil:
		return j.Dropped
	case b.restrictions.LoggedOut && !b.held(j):
		return failureOf(provider.InstanceLoggedOut)
	case !deadline.IsZero() && !b.db.Clock.Now().Before(deadline):
		return provider.Fail(provider.Expired, "the message had not left after %s", deadline.Sub(j.start()))
	case j.unsolicited() && b.OptedOut(j.Chat):
		return failureOf(provider.OptedOut)
	}
	return b.refusal(j)
}

func failureOf(reason string) *provider.Failure {
	switch reason {
	case provider.InstanceLoggedOut:
		return provider.Fail(reason, "the instance was logged out before the message could leave")
	case provider.InstanceDeleted:
		return provider.Fail(reason, "the instance was deleted before the message could leave")
	case provider.OptedOut:
		return provider.Fail(reason, "the chat has opted out of messages that it did not ask for")
	}
	return provider.Fail(reason, "the message was cancelled before it left")
}

// Check is Validate for a message to a chat's id, and also finds what this instance's provider would refuse.
func (b *Box) Check(out sdk.Outgoing) error {
	if err := Validate(out); err != nil {
		return err
	}
	if failure := b.refusal(&job{Outgoing: out, Chat: chats.Key(out.To)}); failure != nil {
		return errors.New(failure.Message)
	}
	return nil
}

// refusal finds what the provider or WhatsApp does not accept, or would drop in silence.
func (b *Box) refusal(j *job) *provider.Failure {
	m, chat := &j.Content, sdk.ChatOf(string(j.Chat))
	if lacking := b.provider.Capabilities().Lacks(&j.Outgoing, chat.Type); lacking != "" {
		return provider.Fail(provider.InvalidMessage, "%s does not support %s", cmp.Or(b.provider.Capabilities().Name, "the instance's provider"), lacking)
	}
	kinds := provider.KindsIn(m)
	if m.Media != nil {
		kinds = []string{m.Media.Type}
	}
	is := func(any ...string) bool { return len(kinds) > 0 && slices.Contains(any, kinds[0]) }
	switch {
	case chat.Type == sdk.ChatBroadcast && j.Action != sdk.ActionMarkRead:
		return provider.Fail(provider.InvalidMessage, "broadcast lists cannot be sent to")
	case chat.Type == sdk.ChatStatus && (len(kinds) > 0 && !is("image", "video", "voice") || j.Action == sdk.ActionEdit || j.Action == sdk.ActionTyping):
		return provider.Fail(provider.InvalidMessage, "a status is a text, an image, a video or a voice note, and cannot be edited")
	case chat.Type == sdk.ChatNewsletter && is("document", "location", "contact", "buttons", "list", "carousel"):
		return provider.Fail(provider.InvalidMessage, "a channel does not accept %s messages", kinds[0])
	case utf8.RuneCountInString(m.Text) > maxText:
		return provider.Fail(provider.InvalidMessage, "the text is longer than %d characters", maxText)
	case m.Text != "" && is("audio", "voice", "sticker", "location", "contact", "poll", "reaction"):
		return provider.Fail(provider.InvalidMessage, "a %s message cannot carry a text; send that on its own", kinds[0])
	case m.Poll != nil:
		return pollRefusal(m.Poll)
	}
	return interactiveRefusal(m)
}

func pollRefusal(poll *sdk.Poll) *provider.Failure {
	count := len(poll.Options)
	if count < 2 || count > maxPollOptions {
		return provider.Fail(provider.InvalidMessage, "a poll has 2 to %d options, not %d", maxPollOptions, count)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(poll.Options)))) < count {
		return provider.Fail(provider.InvalidMessage, "the options of a poll must differ")
	}
	return nil
}

func interactiveRefusal(m *sdk.Content) *provider.Failure {
	buttons, rows := len(m.Buttons), 0
	for _, card := range m.Carousel {
		buttons = max(buttons, len(card.Buttons))
		if card.Media != nil && card.Media.Type != "image" && card.Media.Type != "video" {
			return provider.Fail(provider.InvalidMessage, "a card shows an image or a video, not %s", card.Media.Type)
		}
	}
	if m.List != nil {
		for _, section := range m.List.Sections {
			rows += len(section.Rows)
		}
	}
	switch {
	case buttons > maxButtons:
		return provider.Fail(provider.InvalidMessage, "WhatsApp allows %d reply buttons, not %d", maxButtons, buttons)
	case rows > maxListRows:
		return provider.Fail(provider.InvalidMessage, "WhatsApp allows %d rows in a list, not %d", maxListRows, rows)
	case len(m.Carousel) > maxCards:
		return provider.Fail(provider.InvalidMessage, "WhatsApp allows %d cards in a carousel, not %d", maxCards, len(m.Carousel))
	}
	return nil
}
