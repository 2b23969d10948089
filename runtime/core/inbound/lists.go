package inbound

import (
	"time"

	"github.com/zapflow/zapflow/flows/menu"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// A provider that cannot show a list sends it as numbered text. What is typed in answer is then read as a tap.
const (
	openLists store.Table = "wa.lists" // chat -> openList

	listLife = 24 * time.Hour
	// listKept is longer, since an answer that was written in time waits at WhatsApp while the number is away.
	listKept = 30 * 24 * time.Hour
	// clockSlack allows for WhatsApp's clock, by which an answer is dated, being behind ours.
	clockSlack = 10 * time.Second
)

// openList is a chat's last message from us, while that is a list which waits for its answer.
type openList struct {
	ID   string       `json:"id"`
	Rows []sdk.Choice `json:"rows"`
	Sent time.Time    `json:"sent"`
}

// NumberedList implements provider.Inbound.
func (r *Receiver) NumberedList(tx *store.Tx, chatID, messageID string, choices []sdk.Choice) {
	chat := string(r.options.Chats.Resolve(tx, chatID, ""))
	if len(choices) == 0 {
		tx.Delete(openLists, chat)
		return
	}
	r.anyLists = true
	tx.PutJSON(openLists, chat, openList{messageID, choices, tx.Clock.Now()})
}

// Observe ends a list with its answer, or with our next message: a number after that may answer something else.
func (r *Receiver) Observe(tx *store.Tx, entry journal.Entry) {
	event, m := entry.Event, entry.Event.Message
	if !r.anyLists || m == nil || event.Posted {
		return
	}
	var list openList
	replaced := event.Type == sdk.MessageSent && m.Type != sdk.MessageReaction
	answered := event.Type == sdk.MessageReceived && m.Type == sdk.MessageButtonReply && event.Chat != nil && event.Chat.Type == sdk.ChatDirect
	if !replaced && !answered {
		return
	}
	if !tx.GetJSON(openLists, string(entry.Chat), &list) {
		return
	}
	if replaced && m.ID != list.ID && !event.Time.Before(list.Sent.Add(-clockSlack)) || answered && m.QuotedID == list.ID {
		tx.Delete(openLists, string(entry.Chat))
	}
}

// readListAnswer makes a button_reply of a text that names a row of the list that it quotes, or else of the open one.
func (r *Receiver) readListAnswer(tx *store.Tx, event *sdk.Event) {
	m := event.Message
	if event.Type != sdk.MessageReceived || m.Type != sdk.MessageText || m.Forwarded || event.Chat == nil {
		return
	}
	list := r.listFor(event)
	if len(list.Rows) == 0 {
		return
	}
	if at := menu.Match(m.Text, provider.Labels(list.Rows)); at >= 0 {
		row := list.Rows[at]
		m.ButtonReply = &sdk.ButtonReply{ID: row.ID, Text: row.Text, Typed: m.Text}
		m.Type, m.Text, m.QuotedID = sdk.MessageButtonReply, row.Text, list.ID
		r.options.Directory.CompleteQuote(tx, event)
	}
}

func (r *Receiver) listFor(event *sdk.Event) (list openList) {
	if id := event.Message.QuotedID; id != "" {
		if entry, kept := r.options.Journal.Message(r.options.Chats.Find(event.Chat.ID), id); kept && entry.Event.Message.FromMe {
			return openList{ID: id, Rows: provider.Choices(entry.Event.Message.Interactive)}
		}
		return list
	}
	if !r.anyLists {
		return list
	}
	r.options.DB.GetJSON(openLists, string(r.options.Chats.Find(event.Chat.ID)), &list)
	if after := event.Time.Sub(list.Sent); !event.Time.IsZero() && (after < -clockSlack || after > listLife) {
		return openList{}
	}
	return list
}

// Merge implements chats.Keeper.
func (r *Receiver) Merge(tx *store.Tx, from, into chats.Key) {
	chats.MoveRow(tx, openLists, from, into)
}

// Forget implements chats.Forgetter.
func (r *Receiver) Forget(chat chats.Key) {
	r.options.DB.Update(func(tx *store.Tx) { tx.Delete(openLists, string(chat)) })
}

// Expire implements chats.Keeper. A list lasts for listKept, however soon events expire.
func (r *Receiver) Expire(time.Time) {
	before := r.options.DB.Clock.Now().Add(-listKept)
	r.options.DB.Sweep(openLists, store.Range{}, func(tx *store.Tx, row store.Row) {
		var list openList
		if r.options.DB.Decode(row.Value, &list) && list.Sent.Before(before) {
			tx.Delete(openLists, row.Key)
		}
	})
}
