package journal

import (
	"iter"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// At returns the event with a Seq, unless it has expired.
func (j *Journal) At(seq store.Seq) (Entry, bool) {
	return j.decode(seq, j.db.Get(events, seq.Key()))
}

// Find returns the event with an id.
func (j *Journal) Find(id string) (Entry, bool) {
	seq, _ := SeqIn(id)
	if given := j.seen.get(hashed(givenID + id)); given != nil {
		seq = store.SeqOf(string(given))
	}
	entry, found := j.At(seq)
	return entry, found && entry.Event.ID == id
}

func (j *Journal) decode(seq store.Seq, data []byte) (Entry, bool) {
	stored := storedEvent{Event: new(sdk.Event)}
	if data == nil {
		return Entry{}, false
	}
	if !j.db.Decode(data, &stored) {
		return Entry{}, false
	}
	entry := Entry{Seq: seq, Event: stored.Event}
	entry.Event.Ancestry = stored.Ancestry
	if chat := stored.Chat; chat != nil {
		entry.Chat = j.chats.Find(chat.ID)
		if stored.Roster != 0 {
			j.db.GetJSON(rosters, stored.Roster.Key(), &chat.Members)
		}
	}
	return entry, true
}

// Migration shows each stored event to visit, oldest first.
func Migration(name string, visit func(tx *store.Tx, j *Journal, entry Entry)) store.Migration {
	return store.Migration{Name: name, Table: events, Row: func(tx *store.Tx, row store.Row) {
		j := New(tx.DB, "", chats.New(tx.DB))
		if entry, found := j.decode(store.SeqOf(row.Key), row.Value); found {
			visit(tx, j, entry)
		}
	}}
}

// Query selects events. Its zero value is all of them, oldest first.
type Query struct {
	After, Before store.Seq // neither is included; 0 is no bound
	Chat          chats.Key
	NewestFirst   bool
}

// Entries walks the events that a query selects.
func (j *Journal) Entries(query Query) iter.Seq[Entry] {
	table, prefix := events, ""
	if query.Chat != "" {
		table, prefix = byChat, store.Key(string(j.chats.Current(query.Chat)))
	}
	span := store.Prefix(prefix)
	span.From, span.Reverse = prefix+(query.After+1).Key(), query.NewestFirst
	if query.Before != 0 {
		span.To = prefix + query.Before.Key()
	}
	return func(yield func(Entry) bool) {
		for row := range j.db.Rows(table, span) {
			seq := store.SeqOf(row.Key)
			if table == byChat {
				row.Value = j.db.Get(events, seq.Key())
			}
			entry, found := j.decode(seq, row.Value)
			if !found {
				continue
			}
			if !yield(entry) {
				return
			}
		}
	}
}
