package testrun

import (
	"context"
	"fmt"
	"strings"

	"github.com/zapflow/zapflow/flows/testfile"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/service/instance"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

// noteSend notes messages in the order that flows queue them, which unlike the order of sending is always the same.
func (w *world) noteSend(_ *store.Tx, id string, typed, read sdk.Outgoing) {
	content, kind := typed.Content, testfile.Bot
	content.Text = read.Content.Text
	value, summary := map[string]any(sdk.ObjectOf(content)), content.Text
	if content.Text == "" || len(value) > 1 {
		summary = sdk.Text(value)
	}
	if typed.Action != "" {
		kind, value["action"], summary = kindAction, string(typed.Action), "("+string(typed.Action)+")"
	}
	value["to"] = typed.To
	if !phone.Same(typed.To, read.To) {
		value["to"] = read.To // it was typed without its country code
	}
	var to chats.Key
	if chat, _ := phone.Chat(read.To); chat != nil {
		to = w.parts.Chats.Known(chat)
	}
	if w.replay == nil && to != "" && to != w.parts.Chats.Find(w.chat) {
		summary = "to " + typed.To + ": " + summary
	}
	w.sends[id] = w.noteIn(string(to), kind, value, summary)
}

// noteForm lets a test see what was decided as a message left: its template, or the buttons or list of its question.
func (w *world) noteForm(parcel *provider.Parcel) {
	w.parts.DB.Update(func(*store.Tx) {
		seen, left := w.sends[parcel.ID], sdk.ObjectOf(parcel.Content)
		if seen == nil {
			return
		}
		if left["template"] == nil {
			delete(seen.value, "template")
		}
		for _, key := range []string{"buttons", "list"} {
			if left[key] != nil {
				seen.value[key] = left[key]
			}
		}
	})
}

func (w *world) noteAction(name string, args any) {
	with := map[string]any(sdk.ObjectOf(args))
	w.note(testfile.Did, map[string]any{"step": name, "with": with}, name+" "+sdk.Text(with))
}

func (w *world) noteOutcome(_ *store.Tx, id string, err error) {
	if seen := w.sends[id]; seen != nil && err != nil {
		seen.unsent = err.Error()
	}
}

func (w *world) noteEvent(_ *instance.Instance, entry journal.Entry) {
	if data := entry.Event.Data; entry.Event.Type == sdk.FlowFailed {
		w.noteIn(chatOf(entry.Event), testfile.Failure, map[string]any(data), fmt.Sprintf("%s, at %s: %s", data["flow"], sdk.Text(data["step"]), data["error"]))
	}
}

// Open implements delivery.Opener.
func (w *world) Open(settings delivery.Endpoint) delivery.Destination {
	return endpoint{w, settings.Name}
}

// endpoint takes every webhook, and posts nothing.
type endpoint struct {
	world *world
	name  string
}

func (e endpoint) Deliver(_ context.Context, message delivery.Message) delivery.Result {
	parsed, _ := sdk.ParseJSON(message.Body)
	e.world.noteIn(string(message.Chat), testfile.Webhook, map[string]any{"to": e.name, "body": parsed}, e.name+" "+strings.TrimSpace(string(message.Body)))
	return delivery.Result{Outcome: delivery.Delivered}
}
