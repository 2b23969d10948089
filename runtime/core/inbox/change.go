package inbox

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Change is what a person or a flow does to a chat. What is empty or nil stays as it is.
type Change struct {
	Status   string
	Assignee *string
	Tags     []string
	Note     string
	// By is the person, or else Flow the flow, that did it.
	By, Flow string
	// About is the id of the person whose message the flow ran on.
	About    string
	Ancestry sdk.Ancestry
}

// Of is where a chat stands after the change. A chat that is given to someone opens. One that loses its assignee waits,
// and one that is put back in the queue, or returns to the bot, is nobody's.
func (c Change) Of(old Chat) Chat {
	now := old
	now.Status = cmp.Or(c.Status, old.Status)
	switch {
	case c.Assignee == nil && (c.Status == sdk.ChatBot || c.Status == sdk.ChatWaiting && old.Status != sdk.ChatWaiting):
		now.Assignee = ""
	case c.Assignee != nil:
		now.Assignee = strings.TrimSpace(*c.Assignee)
		if c.Status == "" && now.Assignee != "" {
			now.Status = sdk.ChatOpen
		} else if c.Status == "" && old.Status == sdk.ChatOpen {
			now.Status = sdk.ChatWaiting
		}
	}
	if c.Tags != nil {
		now.Tags = tidyTags(c.Tags)
	}
	return now
}

// Apply makes a change and raises chat.updated, unless it changes nothing. Keeping flows out is up to the caller.
func (b *Inbox) Apply(tx *store.Tx, chat chats.Key, change Change) {
	old, note := b.Of(chat), strings.TrimSpace(change.Note)
	now := change.Of(old)
	var changed []string
	for field, differs := range map[string]bool{
		"status": now.Status != old.Status, "assignee": now.Assignee != old.Assignee, "tags": !slices.Equal(now.Tags, old.Tags), "note": note != "",
	} {
		if differs {
			changed = append(changed, field)
		}
	}
	if changed == nil {
		return
	}
	slices.Sort(changed)
	if now.WithTeam() && (now.Status != old.Status || now.Assignee != old.Assignee) {
		now.Seq = tx.Next()
	}
	if now.Status != old.Status && now.Status == sdk.ChatWaiting {
		now.Unread = max(now.Unread, 1) // the bot may have answered, but no person has looked
	} else if now.Status != old.Status && now.Status == sdk.ChatClosed {
		now.Unread = 0
	}
	b.save(tx, chat, old, now)
	if note != "" {
		written := Note{note, change.By, change.Flow, tx.Clock.Now().UTC()}
		tx.PutJSON(notesTable, noteKey(chat, tx.Next()), storedNote{written, change.About, store.Seq(change.Ancestry.Root)})
	}
	b.journal.Append(tx, &sdk.Event{Type: sdk.ChatUpdated, Chat: b.chats.Describe(chat), Ancestry: change.Ancestry, Data: sdk.ObjectOf(sdk.ChatUpdateData{
		Changed: changed, Status: now.Status, Assignee: now.Assignee, Tags: now.Tags, Note: note, By: change.By, Flow: change.Flow,
	})}, "")
}

// tidyTags drops spaces, and the tags that are empty or repeats in any case.
func tidyTags(typed []string) (tags []string) {
	for _, tag := range typed {
		tag = strings.TrimSpace(tag)
		if tag != "" && !slices.ContainsFunc(tags, func(other string) bool { return strings.EqualFold(tag, other) }) {
			tags = append(tags, tag)
		}
	}
	return tags
}
