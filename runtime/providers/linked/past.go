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

// pastStatuses has those other than sent.
var pastStatuses = map[waWeb.WebMessageInfo_Status]string{
	waWeb.WebMessageInfo_DELIVERY_ACK: sdk.StatusDelivered, waWeb.WebMessageInfo_READ: sdk.StatusRead, waWeb.WebMessageInfo_PLAYED: sdk.StatusRead,
	waWeb.WebMessageInfo_ERROR: sdk.StatusFailed,
}

func pastStatus(web *waWeb.WebMessageInfo) string {
	if web.Status == nil { // which would read as an error
		return sdk.StatusSent
	}
	return cmp.Or(pastStatuses[*web.Status], sdk.StatusSent)
}

// learnPastMessages stores the messages of a chunk of history, which may be nil. It fails when the connection has ended.
func (c *connection) learnPastMessages(chunk *waHistorySync.HistorySync) error {
	for _, past := range chunk.GetConversations() {
		chat, err := types.ParseJID(past.GetID())
		if err != nil || chat.Server == types.BroadcastServer {
			continue
		}
		// whatsmeow reads only the chunk's list of phones and LIDs, which may lack this one.
		for _, id := range []string{past.GetPnJID(), past.GetLidJID()} {
			if other, err := types.ParseJID(id); err == nil {
				c.client.StoreLIDPNMapping(c.ctx, plain(chat), plain(other))
			}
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
	// Of a message that was deleted or edited, the phone keeps only that change.
	var change string
	switch stub := web.GetMessageStubType(); {
	case stub == waWeb.WebMessageInfo_REVOKE, stub == waWeb.WebMessageInfo_ADMIN_REVOKE:
		change, content = sdk.MessageDeleted, convert.Content{Event: sdk.MessageReceived, Message: &sdk.Message{Type: sdk.MessageText}}
	case !written, content.Event == sdk.MessageVoted:
		return true
	case content.Event == sdk.MessageEdited:
		change, id, content.Event = sdk.MessageEdited, content.Message.ID, sdk.MessageReceived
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
		isNew := a.inbound.Past(tx, event, pastStatus(web), downloadsOf(tx, &e.Info, content)...)
		if change != "" {
			changed := &sdk.Message{ID: id, Text: event.Message.Text}
			a.inbound.Past(tx, &sdk.Event{Type: change, Time: event.Time, Chat: event.Chat, Sender: event.Sender, Message: changed}, "")
		}
		if !isNew {
			return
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
