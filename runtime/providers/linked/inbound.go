package linked

import (
	"slices"
	"strconv"

	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/zapflow/zapflow/runtime/providers/linked/convert"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// received stores all that a message brings, before it is acknowledged.
func (c *connection) received(e *events.Message) bool {
	stored := true
	switch protocol := e.Message.GetProtocolMessage(); {
	case e.SourceWebMsg != nil:
		stored = c.completePhoneCopy(e)
	case e.Info.IsFromMe && protocol.GetHistorySyncNotification() != nil:
		stored = c.storeHistoryNotice(e.Info.ID, protocol.GetHistorySyncNotification())
	case e.Info.IsFromMe && protocol.GetAppStateSyncKeyShare() != nil:
		stored = c.storeSyncKeys(protocol.GetAppStateSyncKeyShare())
	}
	if stored {
		stored = c.message(e)
	}
	if stored && (e.RetryCount > 0 || e.UnavailableRequestID != "") && hasContent(e.RawMessage) {
		stored = c.dropPlaceholder(&e.Info)
	}
	if stored && e.Info.Category == "peer" {
		c.inbox.stored(e.Info.ID)
	}
	return stored
}

func (c *connection) message(e *events.Message) bool {
	content, written := convert.Read(e.RawMessage, secrets{c, e})
	once := e.Info.ID
	// A channel changes a post by sending it again under the same id.
	if e.Info.Chat.Server == types.NewsletterServer {
		switch {
		case e.Info.Edit == types.EditAttributeAdminRevoke:
			content, written = convert.Content{Event: sdk.MessageDeleted, Message: &sdk.Message{ID: e.Info.ID}}, true
		case e.NewsletterMeta != nil && !plausible(e.NewsletterMeta.EditTS).IsZero():
			content.Event, content.Message.ID, content.Files = sdk.MessageEdited, e.Info.ID, nil
			e.Info.Timestamp = e.NewsletterMeta.EditTS
			once += " " + strconv.FormatInt(e.Info.Timestamp.UnixMilli(), 10)
		}
	}
	if !written && content.Timer != nil {
		change := &sdk.Event{Message: content.Message}
		c.account.ids.address(change, &e.Info)
		return c.update(func(tx *store.Tx) {
			c.account.silence.noteTraffic(tx)
			c.account.learnTimer(tx, change.Chat, content.Timer, plausible(e.Info.Timestamp))
		})
	}
	if !written {
		return c.update(c.account.silence.noteTraffic)
	}
	return c.store(&e.Info, content, once)
}

// store journals a message, or a change to one. once tells a change from its repeats.
func (c *connection) store(info *types.MessageInfo, content convert.Content, once string) bool {
	a, message := c.account, content.Message
	event := &sdk.Event{Type: content.Event, Time: plausible(info.Timestamp), Message: message}
	a.ids.address(event, info)
	connected := c.learnGroup(info.Chat)
	if !connected {
		return false
	}
	return c.update(func(tx *store.Tx) {
		a.silence.noteTraffic(tx)
		a.ids.nameReferences(event, content.QuotedMentions)
		if content.Event != sdk.MessageReceived {
			a.storeChange(tx, event, content.Votes, once)
			return
		}
		message.ID = info.ID
		if info.IsFromMe {
			event.Type = sdk.MessageSent
		}
		if message.Kind == sdk.KindUndecryptable {
			a.placeholders.hold(tx, info, event)
			return
		}
		a.learnTimer(tx, event.Chat, content.Timer, event.Time)
		isNew := a.inbound.Event(tx, event, "", downloadsOf(tx, info, content)...)
		if isNew && message.Poll != nil {
			a.rememberPoll(tx, event.Chat.ID, message.ID, message.Poll)
		}
	})
}

func downloadsOf(tx *store.Tx, info *types.MessageInfo, content convert.Content) []provider.Download {
	files := make([]provider.Download, len(content.Files))
	for i, file := range content.Files {
		files[i] = provider.Download{Media: file.Media, Source: tx.Encode(sourceOf(info, file.Source))}
	}
	return files
}

func (a *Account) storeChange(tx *store.Tx, event *sdk.Event, votes [][]byte, once string) {
	if event.Type == sdk.MessageVoted {
		poll := a.poll(event.Chat.ID, event.Message.ID)
		event.Data = sdk.ObjectOf(sdk.VoteData{Question: poll.Question, Options: convert.Chosen(poll.Options, votes)})
	}
	// By its target, since a repeat may come under the other form of its author.
	a.inbound.Event(tx, event, store.Key(event.Type, event.Message.ID, once))
}

func (a *Account) receipt(tx *store.Tx, e *events.Receipt) {
	a.silence.noteTraffic(tx)
	status := sdk.StatusDelivered
	if e.Type == types.ReceiptTypeRead || e.Type == types.ReceiptTypePlayed {
		status = sdk.StatusRead
	} else if e.Type != types.ReceiptTypeDelivered {
		return
	}
	if e.IsFromMe || a.ids.isSelf(a.ids.identify(e.Sender, e.SenderAlt)) {
		return
	}
	at := plausible(e.Timestamp)
	if at.IsZero() {
		at = tx.Clock.Now()
	}
	a.inbound.Receipt(tx, provider.Receipt{IDs: slices.Clone(e.MessageIDs), Status: status, At: at})
}

func (c *connection) call(offer types.BasicCallMeta, video bool) bool {
	a := c.account
	caller := a.ids.identify(offer.CallCreator, offer.CallCreatorAlt)
	event := &sdk.Event{
		Type: sdk.CallReceived, Time: plausible(offer.Timestamp), Chat: caller.chat(), Sender: caller.sender(),
		Data: sdk.ObjectOf(sdk.CallData{ID: offer.CallID, Video: video}),
	}
	if !offer.GroupJID.IsEmpty() {
		event.Chat = a.ids.identify(offer.GroupJID, types.EmptyJID).chat()
	}
	connected := c.learnGroup(offer.GroupJID)
	if !connected {
		return false
	}
	return c.update(func(tx *store.Tx) {
		a.silence.noteTraffic(tx)
		if !a.ids.isSelf(caller) {
			a.inbound.Event(tx, event, store.Key(event.Type, offer.CallID))
		}
	})
}
