package testrun

import (
	"github.com/zapflow/zapflow/flows/testfile"
	"github.com/zapflow/zapflow/runtime/core/inbox"
	"github.com/zapflow/zapflow/runtime/store"
)

// setStatus is a person's change to the last line's chat in the inbox.
func (w *world) setStatus(status string) {
	w.say(testfile.Team, status)
	w.parts.DB.Update(func(tx *store.Tx) {
		w.parts.Engine.Takeovers.Change(tx, w.parts.Chats.Resolve(tx, w.chat, ""), inbox.Change{Status: status, By: "admin"})
	})
}

// standing is where that chat stands, with its latest note.
func (w *world) standing() map[string]any {
	key := w.parts.Chats.Find(w.chat)
	chat := w.parts.Inbox.Of(key)
	values := map[string]any{"status": chat.Status, "assignee": chat.Assignee}
	if notes := w.parts.Inbox.Notes(key); len(notes) > 0 {
		values["note"] = notes[len(notes)-1].Text
	}
	return values
}
