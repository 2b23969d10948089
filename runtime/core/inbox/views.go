package inbox

import (
	"iter"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	viewsTable  store.Table = "inbox.views"  // view, seq -> chat
	countsTable store.Table = "inbox.counts" // view -> Count
)

// View is some of the chats that the team has.
type View string

// The views that are not a person's. Everything has only a count of what is unread.
const (
	Waiting    View = sdk.ChatWaiting
	Open       View = sdk.ChatOpen
	Everything View = "all"
)

// AssignedTo is the view of the waiting and open chats of a person.
func AssignedTo(name string) View { return View("@" + name) }

// Count is the size of a view.
type Count struct {
	Chats  int `json:"chats"`
	Unread int `json:"unread" doc:"How many of them have messages that nobody has read."`
}

// Add adds another count to this one.
func (c *Count) Add(other Count) { c.Chats, c.Unread = c.Chats+other.Chats, c.Unread+other.Unread }

// Listed is a chat's place in a view.
type Listed struct {
	Seq  store.Seq
	Chat chats.Key
}

// Count returns the size of a view, which is kept so that no chat has to be read for it.
func (b *Inbox) Count(view View) (count Count) {
	b.db.GetJSON(countsTable, string(view), &count)
	return count
}

// List walks a view, newest first. A before of 0 is no bound.
func (b *Inbox) List(view View, before store.Seq) iter.Seq[Listed] {
	span := store.Prefix(store.Key(string(view)))
	span.Reverse = true
	if before != 0 {
		span.To = viewKey(view, before)
	}
	return func(yield func(Listed) bool) {
		for row := range b.db.Rows(viewsTable, span) {
			if !yield(Listed{store.SeqOf(row.Key), chats.Key(row.Value)}) {
				return
			}
		}
	}
}

func viewKey(view View, seq store.Seq) string { return store.Key(string(view)) + seq.Key() }

func (c Chat) views() []View {
	switch {
	case !c.WithTeam():
		return nil
	case c.Assignee == "":
		return []View{View(c.Status)}
	}
	return []View{View(c.Status), AssignedTo(c.Assignee)}
}

func reindex(tx *store.Tx, chat chats.Key, old, now Chat) {
	wasUnread, isUnread := min(old.Unread, 1), min(now.Unread, 1)
	for _, view := range old.views() {
		tx.Delete(viewsTable, viewKey(view, old.Seq))
		addTo(tx, view, Count{-1, -wasUnread})
	}
	for _, view := range now.views() {
		tx.Put(viewsTable, viewKey(view, now.Seq), []byte(chat))
		addTo(tx, view, Count{1, isUnread})
	}
	if isUnread != wasUnread {
		addTo(tx, Everything, Count{Unread: isUnread - wasUnread})
	}
}

func addTo(tx *store.Tx, view View, more Count) {
	var count Count
	tx.GetJSON(countsTable, string(view), &count)
	count.Add(more)
	if count == (Count{}) {
		tx.Delete(countsTable, string(view))
	} else {
		tx.PutJSON(countsTable, string(view), count)
	}
}
