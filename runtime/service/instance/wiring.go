package instance

import (
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
)

// connect registers the callbacks between the parts. Each runs in the Tx of its cause, in the order given here.
func (in *Instance) connect() {
	// The journal's subscribers. None may append an event, since those after it would see that before its cause.
	in.parts.Journal.Subscribe(in.parts.Conversations.Observe) // adds a message to its chat, or changes one
	in.parts.Journal.Subscribe(in.parts.Media.Observe)         // files a message's media under its id
	in.parts.Journal.Subscribe(in.inbound.Observe)             // closes a numbered list that is answered or replaced
	in.parts.Journal.Subscribe(in.parts.Outbox.Observe)        // notes that the chat wrote, so that a reply is not paced
	in.parts.Journal.Subscribe(in.parts.Inbox.Observe)         // counts what is unread
	in.parts.Journal.Subscribe(in.parts.Engine.Observe)        // applies a takeover, and queues the event for the flows
	in.parts.Journal.Subscribe(in.parts.Campaigns.Observe)     // notes what came of a campaign's row
	in.parts.Journal.Subscribe(in.publish)                     // shows it to streams and metrics
	in.parts.Journal.Subscribe(in.parts.Usage.Observe)         // counts the messages that came in

	in.parts.Outbox.HoldBack(in.parts.Engine.Takeovers.MayBePending)
	in.parts.Directory.OnNames(in.parts.Conversations.Named)
	in.parts.Outbox.OnUnannounced(in.parts.Conversations.Unannounced)
	in.parts.Outbox.OnDeparture(in.parts.Engine.Questions.Departed)
	in.parts.Outbox.OnOutcome(in.parts.Engine.Questions.Outcome)
	in.parts.Outbox.OnSent(in.parts.Usage.Sent)

	in.parts.Engine.Campaigns = in.parts.Campaigns
	in.parts.Outbox.HoldBatches(in.parts.Campaigns.HoldsBatch)
	in.parts.Outbox.OnEnqueue(in.parts.Campaigns.Enqueued)
	in.parts.Outbox.OnOutcome(in.parts.Campaigns.Outcome)
	in.parts.Outbox.OnOptOut(in.parts.Campaigns.OptedOut)

	for _, part := range in.keepers() {
		in.parts.Chats.OnMerge(part.Merge)
	}
}

func (in *Instance) publish(_ *store.Tx, entry journal.Entry) {
	in.latest.Store(uint64(entry.Seq))
	in.shared.OnEvent(in, entry)
}

// keepers lists the parts that keep data by chat, each after those that it reads. So a merge goes through them in this
// order, and whatever deletes goes through them backwards.
func (in *Instance) keepers() []chats.Keeper {
	parts := []chats.Keeper{in.parts.Journal, in.parts.Conversations, in.parts.Media, in.parts.Directory, in.inbound}
	if own, keeps := in.parts.Provider.(chats.Keeper); keeps {
		parts = append(parts, own)
	}
	return append(parts, in.parts.Outbox, in.parts.Deliveries, in.parts.Inbox, in.parts.Engine, in.parts.Campaigns)
}
