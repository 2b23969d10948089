package engine

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/zapflow/zapflow/runtime/core/engine/guard"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/sdk"
)

var errNoChat = errors.New("this event has no chat")

// effects implements sdk.Effects.
type effects struct{ run *run }

func (f effects) Cause(eventType string) (sdk.Ancestry, error) {
	r := f.run
	parent, cause := r.record.Ancestry, r.view.scope.Event.Type
	return guard.Child(parent, cause), r.engine.descendants.Admit(r.tx, parent, cause, eventType)
}

// Emit takes a chat without an id to be the one that its phone names, as typed.
func (f effects) Emit(event *sdk.Event) error {
	if chat := event.Chat; chat != nil && chat.ID == "" {
		named, err := f.run.engine.Phones.Chat(chat.Phone)
		if err != nil {
			return err
		}
		event.Chat = named
	}
	ancestry, err := f.Cause(event.Type)
	if err == nil {
		f.run.raise(event, ancestry)
	}
	return err
}

// raise copies what the journal would fill in, since the parts may be shared with the run's own event.
func (r *run) raise(event *sdk.Event, ancestry sdk.Ancestry) {
	if event.Chat != nil {
		event.Chat = new(*event.Chat)
	}
	if event.Sender != nil {
		event.Sender = new(*event.Sender)
	}
	if event.Message != nil {
		event.Message = new(*event.Message)
	}
	event.Ancestry, r.affected = ancestry, true
	r.engine.Journal.Append(r.tx, event, "")
}

func (f effects) Send(outgoing sdk.Outgoing) (sdk.Sent, error) {
	r := f.run
	ancestry, err := f.Cause(sdk.MessageSent)
	if err != nil {
		return sdk.Sent{}, err
	}
	if r.campaignCancelled() { // while a plugin was at work
		return sdk.Sent{}, r.stop(cancelledReason)
	}
	r.joinCampaign(&outgoing)
	to := outgoing.To
	skipped, err := reply{r}.address(&outgoing)
	if err != nil || skipped != "" {
		r.record.Inside.Unsent = skipped
		return sdk.Sent{Skipped: skipped}, err
	}
	outgoing.Origin, outgoing.Flow, outgoing.Run, outgoing.Ancestry = sdk.OriginFlow, r.job.Flow, uint64(r.job.Seq), ancestry
	r.affected = true
	id, err := r.engine.Outbox.Enqueue(r.tx, outgoing, "")
	if r.mayBeInterrupted() && outgoing.Action == "" && outgoing.Content.SendAt == "" && (to == "" || reply{r}.isOwnChat(to)) {
		r.noteProgress(func(run *interruptible) { run.Reply = cmp.Or(run.Reply, id) })
	}
	return sdk.Sent{ID: id}, err
}

func (f effects) Deliver(webhook sdk.Webhook) (queued int, err error) {
	r, e := f.run, f.run.engine
	r.affected = true
	chat := r.lane().chat
	if webhook.Body != nil {
		return 1, e.Webhooks.EnqueueBody(r.tx, chat, webhook.To, webhook.Body)
	}
	wanted := func(endpoint string) bool { return webhook.To == "" || endpoint == webhook.To }
	if r.job.Flow == ForwardFlow {
		wanted = func(endpoint string) bool { return e.setup.Unreached[endpoint] }
	}
	entries := r.view.originals
	if webhook.Event != nil {
		// A copy cannot pass as another instance's, or lose the id that makes it count once.
		own, changed := r.view.scope.Event, *webhook.Event
		changed.Instance, changed.ID = own.Instance, own.ID
		if changed.Time.IsZero() {
			changed.Time = own.Time
		}
		entries = []journal.Entry{{Seq: r.job.Seq, Event: &changed}}
	}
	for _, entry := range r.undelivered(entries, webhook.To) {
		entry.Chat = chat
		queued += e.Webhooks.Enqueue(r.tx, entry, wanted)
	}
	return queued, nil
}

func (f effects) Set(global bool, values sdk.Object) error {
	r := f.run
	r.affected = true
	// State is bounded by itself, and each write replaces the last, so it does not count as stored.
	r.countWrites()
	defer func() { r.budget.counted = r.tx.Written() }()
	if global {
		r.readGlobal = false
		return r.engine.State.SetGlobal(r.tx, values)
	}
	return r.engine.State.Set(r.tx, r.lane().chat, values)
}

func (f effects) Pause(d time.Duration) error {
	r := f.run
	if r.view.scope.Event.Chat == nil {
		return errNoChat
	}
	r.affected, r.record.Pausing = true, d > 0
	r.engine.Takeovers.pause(r.tx, r.lane().chat, d, r)
	if d == 0 {
		return f.leaveTeam()
	}
	return nil
}

func (f effects) OptOut(out bool) error {
	r := f.run
	if r.view.scope.Event.Chat == nil {
		return errNoChat
	}
	r.affected = true
	r.engine.Outbox.SetOptOut(r.tx, r.lane().chat, out)
	return nil
}

func (f effects) Amend(amendment sdk.Amendment) {
	inside := f.run.record.Inside
	if inside.Amended != nil {
		panic(fmt.Sprintf("%s amended the event twice", inside.Name))
	}
	inside.Amended = &amendment
	f.run.view.amend(amendment)
}

func (f effects) Log(level, text string) {
	var parsed slog.Level
	_ = parsed.UnmarshalText([]byte(level)) // anything else is info
	f.run.engine.flowLog.write(parsed, "log", "flow", f.run.job.Flow, "text", trace.Text(text, f.run.redact))
}
