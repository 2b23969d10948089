package inbound

import (
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Event implements provider.Inbound.
func (r *Receiver) Event(tx *store.Tx, event *sdk.Event, once string, files ...provider.Download) bool {
	r.options.Directory.Describe(tx, event)
	if event.Message != nil {
		r.useOwnIDs(event.Message)
		r.options.Directory.CompleteQuote(tx, event)
		r.readListAnswer(tx, event)
	}
	if isChange(event) && !r.mayChange(event) {
		return false
	}
	for _, file := range files {
		file.Media.ID = r.options.Media.NewID(tx)
	}
	_, isNew := r.options.Journal.Append(tx, event, once)
	if !isNew {
		return false
	}
	for _, file := range files {
		// Statuses and channels bring many files that nobody wants, so theirs wait until they are asked for, as large ones do.
		early := file.Media.Size <= media.EarlySize && event.Chat.Type != sdk.ChatStatus && event.Chat.Type != sdk.ChatNewsletter
		r.options.Media.Expect(tx, file.Media.ID, media.Info{MimeType: file.Media.MimeType, FileName: file.Media.FileName}, file.Source, early)
	}
	return true
}

// Past implements provider.Inbound. Files wait until they are asked for.
func (r *Receiver) Past(tx *store.Tx, event *sdk.Event, status string, files ...provider.Download) bool {
	if r.options.Conversations == nil {
		return false
	}
	r.options.Directory.Describe(tx, event)
	for _, file := range files {
		file.Media.ID = r.options.Media.NewID(tx)
	}
	isNew := r.options.Conversations.AddPast(tx, event, status)
	if !isNew {
		return false
	}
	for _, file := range files {
		r.options.Media.Expect(tx, file.Media.ID, media.Info{MimeType: file.Media.MimeType, FileName: file.Media.FileName}, file.Source, false)
	}
	return true
}

// useOwnIDs names the messages of ours that a message refers to by the ids that users know.
func (r *Receiver) useOwnIDs(message *sdk.Message) {
	message.ID = r.options.Outbox.OwnID(message.ID) // of an edit or a deletion
	message.QuotedID = r.options.Outbox.OwnID(message.QuotedID)
	if message.Reaction != nil {
		message.Reaction.MessageID = r.options.Outbox.OwnID(message.Reaction.MessageID)
	}
}

func isChange(event *sdk.Event) bool {
	return (event.Type == sdk.MessageEdited || event.Type == sdk.MessageDeleted) && event.Chat != nil && event.Message != nil
}

// mayChange refuses an edit or a deletion of someone else's message. WhatsApp's servers cannot read them, so it is
// the receiver that has to check.
func (r *Receiver) mayChange(event *sdk.Event) bool {
	chat, sender := event.Chat, event.Sender
	if event.Type == sdk.MessageDeleted && chat.Type == sdk.ChatGroup && (sender == nil || sender.Admin || chat.Members == nil) {
		return true
	}
	known := false
	for _, ref := range r.options.Journal.Refs(event.Message.ID) {
		if ref.Chat != r.options.Chats.Find(chat.ID) {
			continue
		}
		known = true
		if ref.FromMe == (sender == nil) && (ref.Sender == "" || ref.Sender == r.options.Chats.Find(sender.ID)) {
			return true
		}
	}
	return !known
}
