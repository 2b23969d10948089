package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// mostSkipped bounds the walk through a chat whose messages are mostly left out.
const mostSkipped = 1000

func (s surroundings) History(limit int, since time.Time) []sdk.Said {
	r := s.run
	chat := r.lane().chat
	if chat == "" || limit <= 0 {
		return nil
	}
	var history []sdk.Said // newest first, until the end
	for _, message := range slices.Backward(r.engine.Outbox.Waiting(chat, limit)) {
		history = append(history, sdk.Said{Message: message})
	}
	skipped := 0
	for said := range r.engine.Conversations.Messages(chat, 0) {
		if len(history) >= limit || skipped > mostSkipped || said.Place < store.SeqAt(since) {
			break
		}
		unseen := !said.Message.FromMe && r.record.Heard != 0 && said.Place > r.record.Heard
		if unseen || said.Deleted || said.Status == sdk.StatusFailed {
			skipped++
			continue
		}
		said.Message.Text = cmp.Or(said.Transcript, said.Text)
		history = append(history, sdk.Said{Message: said.Message, Sender: said.Sender})
	}
	slices.Reverse(history)
	return history
}
