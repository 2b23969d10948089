package engine

import (
	"slices"

	"github.com/zapflow/zapflow/runtime/core/engine/guard"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// reply has the rules for what a run may write in its own chat.
type reply struct{ run *run }

// runOf is the run that queued a message.
func runOf(out *sdk.Outgoing) record.Ref { return record.Ref{Seq: store.Seq(out.Run), Flow: out.Flow} }

// address fills in where an answer goes, or says why it must not go. A message sent to the run's own chat by name
// skips the rules for answers, but not those that keep a flow out of the chat.
func (p reply) address(outgoing *sdk.Outgoing) (skipped string, err error) {
	answer := outgoing.To == ""
	if answer {
		outgoing.To = p.recipient()
	}
	switch {
	case outgoing.To == "":
		return "", errNoChat
	case !answer && !p.isOwnChat(outgoing.To), outgoing.Action == sdk.ActionMarkRead, outgoing.Action == sdk.ActionDelete:
		return "", nil
	}
	skipped, err = p.allowed(answer, outgoing.Action == "" && outgoing.Content.Reaction == nil)
	if skipped == "" && err == nil && outgoing.Action == "" {
		skipped = p.countForLoopGuard()
	}
	return skipped, err
}

// allowed says why the run's chat must not be written to, or ends the run when someone else has the word.
func (p reply) allowed(answer, message bool) (skipped string, err error) {
	r := p.run
	event := r.view.scope.Event
	switch {
	case r.takenOver():
		return "", r.stop(takenOverReason)
	case r.interrupted():
		return "", r.stop(Interrupted)
	case r.withTeam():
		return withTeamReason, nil
	case !answer:
	case event.Handled && message:
		return "", r.stop("the message was already handled")
	case event.Chat.Type == sdk.ChatStatus:
		return "a status post is not answered", nil
	case event.Chat.Type == sdk.ChatNewsletter && r.record.Heard != 0:
		return "a channel's post is not answered", nil
	case event.Message != nil && event.Message.Kind == sdk.KindUndecryptable:
		return "the message could not be read yet, and is answered when it can", nil
	case !r.flow.WantsReactions && onlyReactions(r.view.scope.Messages):
		return "a reaction is not answered, unless a condition of the flow is about reactions", nil
	case r.record.Stale:
		return "the message is older than reply_within", nil
	}
	return "", nil
}

func onlyReactions(messages []*sdk.Message) bool {
	return len(messages) > 0 && !slices.ContainsFunc(messages, func(m *sdk.Message) bool { return m.Type != sdk.MessageReaction })
}

func (p reply) recipient() string {
	event := p.run.view.scope.Event
	switch {
	case event.Chat == nil:
		return ""
	case event.Chat.Type == sdk.ChatBroadcast && event.Sender != nil:
		return event.Sender.ID // a list is the sender's own; to us it is a direct chat
	case event.Chat.Phone != "" && event.Chat.LID == "" && event.Message == nil:
		return event.Chat.Phone // WhatsApp may not have confirmed this spelling yet
	}
	return event.Chat.ID
}

func (p reply) isOwnChat(to string) bool {
	r := p.run
	chat := r.view.scope.Event.Chat
	if chat == nil {
		return false
	}
	same, _ := r.engine.Phones.Same(to, "+"+chat.Phone) // the queue refuses a phone with two readings
	return same || r.engine.Chats.Find(to) == r.lane().chat
}

func (p reply) countForLoopGuard() (skipped string) {
	r := p.run
	if r.record.Heard == 0 {
		return ""
	}
	until, tripped := r.engine.loops.Count(r.tx, r.lane().chat, store.Moment{Seq: r.record.Heard, Time: r.record.HeardAt})
	if tripped {
		event := r.view.scope.Event
		r.engine.Log.Warn("the loop guard stopped flows from answering a chat", "until", until)
		r.raise(&sdk.Event{Type: sdk.ChatLoop, Chat: event.Chat, Data: sdk.ObjectOf(sdk.LoopData{Until: until})}, guard.Child(r.record.Ancestry, event.Type))
	}
	if until.IsZero() {
		return ""
	}
	return "the loop guard holds this chat"
}
