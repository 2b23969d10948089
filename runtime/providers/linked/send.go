package linked

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/zapflow/zapflow/runtime/providers/linked/compose"
	"github.com/zapflow/zapflow/runtime/providers/linked/convert"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	// sendLimit bounds the queries before a send together with the wait for WhatsApp's answer.
	sendLimit = 2 * time.Minute
	// codeRestricted is WhatsApp's refusal of a first contact under the reach-out timelock.
	codeRestricted = "463"
)

// sender is the part of provider.Provider that sends.
type sender struct {
	db      *store.DB
	inbound provider.Inbound
	session *session
	ids     *identities
	rows    *chatRows

	resending sync.Mutex // whatsmeow gives the same message to each device that asks, and several may ask at once
}

// Capabilities implements provider.Provider. A device's messages are encrypted one at a time, so those of a batch are
// few: an answer waits behind each of them.
func (*sender) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		SafeToResend: true, Operations: provider.LinkedOperations, CatchUp: 5 * time.Second,
		Concurrency: provider.Concurrency{Texts: 64, Files: 32, BatchTexts: 1, BatchFiles: 4},
	}
}

// NewMessageID implements provider.Provider.
func (*sender) NewMessageID() string { return provider.WebMessageID() }

// Send implements provider.Provider.
func (s *sender) Send(ctx context.Context, p *provider.Parcel) (sent provider.Sent, err error) {
	to, err := types.ParseJID(compose.Address(p.Chat))
	if err != nil || sdk.IsBusinessScoped(p.Chat.ID) {
		return sent, provider.Fail(provider.InvalidMessage, "%q is not a chat id", p.Chat.ID)
	}
	to = to.ToNonAD()
	ctx, cancel := context.WithTimeout(ctx, sendLimit)
	defer cancel()
	err = s.session.onConnection(func(c *connection) (err error) {
		switch client := c.client; {
		case p.Action == sdk.ActionTyping:
			return client.SendChatPresence(ctx, to, types.ChatPresenceComposing, types.ChatPresenceMediaText)
		case p.Action == sdk.ActionMarkRead:
			return s.markRead(ctx, client, to, p.Target)
		case p.Content.Reaction != nil && to.Server == types.NewsletterServer:
			return reactInChannel(ctx, client, to, p)
		}
		sent.At, err = s.sendMessage(ctx, c, to, p)
		return err
	})
	return sent, err
}

func (s *sender) markRead(ctx context.Context, client *whatsmeow.Client, chat types.JID, target *provider.Target) error {
	if target.FromMe {
		return nil
	}
	var author types.JID
	if target.Author != nil {
		author, _ = types.ParseJID(compose.Address(target.Author)) // it came from WhatsApp
	}
	return client.MarkRead(ctx, []string{target.ID}, s.db.Clock.Now(), chat, author)
}

func (s *sender) sendMessage(ctx context.Context, c *connection, to types.JID, p *provider.Parcel) (accepted time.Time, err error) {
	client := c.client
	if to == types.StatusBroadcastJID {
		ctx, err = s.statusAudience(ctx, client)
		if err != nil {
			return accepted, err
		}
	}
	if p.Content.Poll != nil { // before it leaves, since a vote can overtake WhatsApp's acknowledgement
		s.db.Update(func(tx *store.Tx) { s.rows.rememberPoll(tx, p.Chat.ID, p.ID, p.Content.Poll) })
	}
	message := compose.Message(p, client.Store.GetLID().ToNonAD().String(), s.rows.timerOf(p.Chat.ID), s.db.Clock.Now())
	extra := whatsmeow.SendRequestExtra{ID: p.ID, AdditionalNodes: compose.Nodes(message)}
	switch {
	case to.Server == types.NewsletterServer && p.Content.Poll != nil:
		return accepted, sendError(pollInChannel(ctx, client, to, p.ID, message.PollCreationMessage))
	case to.Server == types.NewsletterServer:
		extra.MediaHandle = compose.Uploaded(p.Files[p.Content.Media]).Handle
	case p.Content.Reaction != nil && s.isAnnouncements(p.Chat):
		if err := sealReaction(ctx, client, to, p.Target, message); err != nil {
			return accepted, err
		}
		extra.Meta = &types.MsgMetaInfo{DeprecatedLIDSession: new(false)}
	case p.Action == "" && p.Content.Reaction == nil:
		// Votes and edits are encrypted under this secret, so it must not depend on which attempt arrives.
		secret := hmac.New(sha256.New, client.Store.NoiseKey.Priv[:])
		secret.Write([]byte("message secret " + p.ID))
		message.MessageContextInfo = &waE2E.MessageContextInfo{MessageSecret: secret.Sum(nil)}
	}
	if p.Content.List != nil { // before it leaves, since the answer can overtake WhatsApp's acknowledgement
		s.reportList(p.Chat.ID, p.ID, provider.Frame(p.Content).Buttons)
	}
	accepted, err = c.send(ctx, to, message, extra)
	if err != nil && p.Content.List != nil && !errors.Is(sendError(err), provider.ErrUnconfirmed) {
		s.reportList(p.Chat.ID, p.ID, nil)
	}
	return accepted, sendError(err)
}

// reportList is for choices that go as numbered text, as every list does: WhatsApp refuses a linked device's lists.
func (s *sender) reportList(chatID, messageID string, choices []sdk.Choice) {
	s.db.Update(func(tx *store.Tx) { s.inbound.NumberedList(tx, chatID, messageID, choices) })
}

// beforeResend turns buttons into numbered text for a device that asks for them again. whatsmeow resends a message
// without the node that makes a phone show buttons, and without that node a phone shows nothing.
func (s *sender) beforeResend(receipt *events.Receipt, id types.MessageID, _ int, message *waE2E.Message) bool {
	s.resending.Lock()
	defer s.resending.Unlock()
	if message.GetInteractiveMessage() == nil || receipt.IsFromMe {
		return true
	}
	content, _ := convert.Read(message, nil)
	message.ExtendedTextMessage = &waE2E.ExtendedTextMessage{
		Text: new(provider.Numbered(content.Message.Text, content.Message.Interactive)), ContextInfo: message.InteractiveMessage.ContextInfo,
	}
	message.InteractiveMessage = nil
	s.reportList(s.ids.identify(receipt.Chat, types.EmptyJID).id, id, provider.Choices(content.Message.Interactive))
	return true
}

// isAnnouncements reports a community's announcement group, whose members are hidden from each other.
func (s *sender) isAnnouncements(chat *sdk.Chat) (is bool) {
	if chat.Type == sdk.ChatGroup {
		s.db.Update(func(tx *store.Tx) {
			group, _ := s.inbound.KnownGroup(tx, chat.ID)
			is = group.Announcements
		})
	}
	return is
}

// sealReaction encrypts a reaction with the secret of its target, as an announcement group requires.
func sealReaction(ctx context.Context, client *whatsmeow.Client, group types.JID, target *provider.Target, message *waE2E.Message) error {
	author := client.Store.GetLID().ToNonAD()
	if !target.FromMe {
		author, _ = types.ParseJID(compose.Address(target.Author)) // it came from WhatsApp
	}
	original := &types.MessageInfo{ID: target.ID, MessageSource: types.MessageSource{Chat: group, Sender: author}}
	sealed, err := client.EncryptReaction(ctx, original, message.ReactionMessage)
	if errors.Is(err, whatsmeow.ErrOriginalMessageSecretNotFound) {
		return provider.Fail(provider.InvalidMessage, "a reaction in an announcement group needs the secret of message %s, which this device does not have", target.ID)
	}
	message.ReactionMessage, message.EncReactionMessage = nil, sealed
	return err
}

// sendError sorts whatsmeow's errors by what is known of the message's fate.
func sendError(err error) error {
	disconnect, disconnected := errors.AsType[*whatsmeow.DisconnectedError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, whatsmeow.ErrServerReturnedError):
		code := err.Error()[strings.LastIndex(err.Error(), " ")+1:] // the code is only in the text
		failure := provider.Fail(provider.WhatsAppError, "WhatsApp refused the message with error %s", code)
		failure.Restricted, failure.Retryable = code == codeRestricted, code != codeRestricted
		if failure.Restricted {
			failure.Message += ": this number may not start new chats for now"
		}
		return failure
	case errors.Is(err, whatsmeow.ErrNotInGroup), errors.Is(err, whatsmeow.ErrGroupNotFound):
		return provider.Fail(provider.WhatsAppError, "%v", provider.ErrNoSuchGroup)
	case errors.Is(err, whatsmeow.ErrUnknownServer), errors.Is(err, whatsmeow.ErrBroadcastListUnsupported):
		return provider.Fail(provider.InvalidMessage, "%v", err)
	case errors.Is(err, whatsmeow.ErrMessageTimedOut), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled),
		disconnected && !disconnect.Is(whatsmeow.ErrIQDisconnected):
		return fmt.Errorf("%w: %w", provider.ErrUnconfirmed, err)
	}
	return err
}

// Annotate implements provider.Annotator.
func (s *sender) Annotate(p *provider.Parcel, sent *sdk.Message) {
	if read, isContent := convert.Read(compose.Message(p, "", convert.Timer{}, s.db.Clock.Now()), nil); isContent {
		sent.Kind, sent.Links = read.Message.Kind, read.Message.Links
	}
	if p.Content.Reaction == nil {
		sent.DisappearsAfter = int(s.rows.timerOf(p.Chat.ID).Seconds)
	}
}
