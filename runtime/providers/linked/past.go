package linked

import (
	"cmp"
	"slices"

	"go.mau.fi/whatsmeow/proto/waHistorySync"
	"go.mau.fi/whatsmeow/proto/waWeb"
	"go.mau.fi/whatsmeow/types"

	"github.com/zapflow/zapflow/runtime/providers/linked/convert"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// pastStatuses has those past sent.
var pastStatuses = map[waWeb.WebMessageInfo_Status]string{
	waWeb.WebMessageInfo_DELIVERY_ACK: sdk.StatusDelivered, waWeb.WebMessageInfo_READ: sdk.StatusRead, waWeb.WebMessageInfo_PLAYED: sdk.StatusRead,
}

// learnPastMessages stores the messages of a chunk of history, which may be nil. It fails when the connection has ended.
func (c *connection) learnPastMessages(chunk *waHistorySync.HistorySync) error {
	for _, past := range chunk.GetConversations() {
		chat, err := types.ParseJID(past.GetID())
		if err != nil || chat.Server == types.BroadcastServer {
			continue
		}
		// The phone lists them newest first, which is all that orders those of one second.
		messages := slices.Clone(past.GetMessages())
		slices.Reverse(messages)
		slices.SortStableFunc(messages, func(a, b *waHistorySync.HistorySyncMsg) int {
			return cmp.Compare(a.GetMessage().GetMessageTimestamp(), b.GetMessage().GetMessageTimestamp())
		})
		for _, message := range messages {
			stored := c.learnPastMessage(chat, past.GetName(), message.GetMessage())
			if !stored {
				return provider.ErrOffline
			}
		}
	}
	return nil
}

func (c *connection) learnPastMessage(chat types.JID, chatName string, web *waWeb.WebMessageInfo) bool {
	e, err := c.client.ParseWebMessage(chat, web)
	if err != nil || web.GetKey().GetID() == "" || plausible(e.Info.Timestamp).IsZero() {
		return true
	}
	a, id := c.account, web.GetKey().GetID()
	content, written := convert.Read(e.RawMessage, secrets{c, e})
	revoked := web.GetMessageStubType() == waWeb.WebMessageInfo_REVOKE
	if revoked {
		content = convert.Content{Event: sdk.MessageReceived, Message: &sdk.Message{Type: sdk.MessageText}}
	} else if !written || content.Event == sdk.MessageVoted {
		return true
	}
	event := &sdk.Event{Type: content.Event, Time: e.Info.Timestamp, Message: content.Message}
	a.ids.address(event, &e.Info)
	if event.Chat.Type == sdk.ChatGroup {
		event.Chat.Name = chatName
	}
	if content.Event == sdk.MessageReceived {
		event.Message.ID = id
		if e.Info.IsFromMe {
			event.Type = sdk.MessageSent
		}
	}
	return c.update(func(tx *store.Tx) {
		a.ids.nameReferences(event, content.QuotedMentions)
		isNew := a.inbound.Past(tx, event, cmp.Or(pastStatuses[web.GetStatus()], sdk.StatusSent), downloadsOf(tx, &e.Info, content)...)
		if !isNew {
			return
		}
		if revoked {
			a.inbound.Past(tx, &sdk.Event{Type: sdk.MessageDeleted, Time: event.Time, Chat: event.Chat, Message: &sdk.Message{ID: id}}, "")
		}
		for _, reaction := range web.GetReactions() {
			a.inbound.Past(tx, a.pastReaction(event, reaction), "")
		}
	})
}

func (a *Account) pastReaction(to *sdk.Event, reaction *waWeb.Reaction) *sdk.Event {
	message := &sdk.Message{
		Type: sdk.MessageReaction, FromMe: reaction.GetKey().GetFromMe(), Reaction: &sdk.Reaction{MessageID: to.Message.ID, Emoji: reaction.GetText()},
	}
	event := &sdk.Event{Type: sdk.MessageSent, Time: to.Time, Chat: to.Chat, Message: message}
	if !message.FromMe {
		event.Type, event.Sender = sdk.MessageReceived, a.ids.identifyID(cmp.Or(reaction.GetKey().GetParticipant(), to.Chat.ID)).sender()
	}
	return event
}
