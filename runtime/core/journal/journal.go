// Package journal is an instance's log of events. Everything that happens enters here, once, and whoever acts on events
// subscribes to it.
package journal

import (
	"cmp"
	"crypto/sha256"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

var events = store.Compressed("events") // seq -> storedEvent

const (
	byChat store.Table = "events.chat" // chat, seq -> nothing
	seen   store.Table = "events.seen" // hash of a caller's key -> seq
)

// Entry is an event in the journal.
type Entry struct {
	Seq   store.Seq
	Chat  chats.Key
	Event *sdk.Event
	// JSON is the event as native webhooks carry it, when that came at no cost; else nil.
	JSON []byte
	// Replaces is the event that stood in for this message while it could not be read. Only subscribers are told.
	Replaces store.Seq
}

// storedEvent leaves a group's members to a roster that many events share.
type storedEvent struct {
	*sdk.Event
	sdk.Ancestry
	Roster store.Seq `json:"roster,omitempty"`
}

// Journal is the events of one instance.
type Journal struct {
	db             *store.DB
	instance       string
	chats          *chats.Registry
	seen, messages *index
	rosters        map[chats.Key]roster
	subscribers    []func(tx *store.Tx, entry Entry)
}

// New returns the journal of the named instance.
func New(db *store.DB, instance string, registry *chats.Registry) *Journal {
	return &Journal{
		db: db, instance: instance, chats: registry, rosters: map[chats.Key]roster{},
		seen: &index{db: db, table: seen}, messages: &index{db: db, table: messages},
	}
}

// Merge implements chats.Keeper.
func (j *Journal) Merge(tx *store.Tx, from, into chats.Key) {
	for row := range tx.Rows(byChat, store.Prefix(store.Key(string(from)))) {
		tx.Delete(byChat, row.Key)
		tx.Put(byChat, chatIndexKey(into, store.SeqOf(row.Key)), nil)
	}
}

// Instance is the name of the instance.
func (j *Journal) Instance() string { return j.instance }

// Subscribe has every new event shown to react, in the Tx that stores it. Call it before the first Append.
func (j *Journal) Subscribe(react func(tx *store.Tx, entry Entry)) {
	j.subscribers = append(j.subscribers, react)
}

// Append stores an event, unless it is a repeat; then it returns the Seq of the first and false. The event now belongs
// to the journal, which fills in id, instance, time and message.uid where they are missing, and both forms of a person.
//
// A received or sent message is a repeat when its chat and sender already had its id. Any other event is a repeat when
// once is not empty and was given before. An event that brings its own id counts once under that id.
func (j *Journal) Append(tx *store.Tx, event *sdk.Event, once string) (Entry, bool) {
	entry := Entry{Event: event, Chat: j.Identify(tx, event)}
	if event.ID != "" {
		once = givenID + event.ID
	}
	onceKey := hashed(once)
	if once != "" {
		if first := j.seen.get(onceKey); first != nil {
			entry.Seq = store.SeqOf(string(first))
			return entry, false
		}
	}
	var earlier []Ref
	if event.Message != nil && event.Message.ID != "" {
		earlier = j.Refs(event.Message.ID)
		first, found := j.sameMessage(earlier, entry)
		if found && isMessage(event) && !first.Placeholder {
			entry.Seq = first.Seq
			return entry, false
		}
		entry.Replaces = first.Seq
	}

	entry.Seq = tx.Next()
	event.Instance = j.instance
	if event.ID == "" {
		event.ID = IDAt(entry.Seq)
	}
	if !Datable(event.Time) {
		event.Time = tx.Clock.Now().Truncate(time.Millisecond)
	}
	event.Time = event.Time.UTC()
	if once != "" {
		j.seen.put(tx, onceKey, []byte(entry.Seq.Key()))
	}
	if event.Message != nil && event.Message.ID != "" {
		j.indexMessage(tx, entry, earlier)
	}
	entry.JSON = j.put(tx, entry)
	for _, react := range j.subscribers {
		react(tx, entry)
	}
	return entry, true
}

// Datable reports whether an event can have a time. Any other is replaced by the time of its arrival.
func Datable(t time.Time) bool { return t.Unix() >= 0 && t.UTC().Year() <= 9999 }

// Identify records the people of an event, gives each the forms that are known of them, and returns its chat.
func (j *Journal) Identify(tx *store.Tx, event *sdk.Event) (key chats.Key) {
	chat, sender := event.Chat, event.Sender
	if chat != nil {
		key = j.chats.Resolve(tx, chat.ID, chat.LID)
		if chat.Type == sdk.ChatDirect && (chat.Phone == "" || chat.LID == "") {
			if known := j.chats.Describe(key); known != nil {
				chat.ID, chat.Phone, chat.LID = known.ID, known.Phone, cmp.Or(chat.LID, known.LID)
			}
		}
	}
	if sender == nil || sender.ID == "" {
		return key
	}
	person := key
	if chat == nil || sender.ID != chat.ID || sender.LID != chat.LID {
		person = j.chats.Resolve(tx, sender.ID, sender.LID)
	}
	if sender.Phone == "" || sender.LID == "" {
		if known := j.chats.Describe(person); known != nil && known.Type == sdk.ChatDirect {
			sender.ID, sender.Phone, sender.LID = known.ID, known.Phone, cmp.Or(sender.LID, known.LID)
		}
	}
	return j.chats.Current(key)
}

// put writes the event's rows, and returns its JSON if that is what was stored.
func (j *Journal) put(tx *store.Tx, entry Entry) []byte {
	stored := storedEvent{Event: entry.Event, Ancestry: entry.Event.Ancestry}
	if chat := entry.Event.Chat; chat != nil && len(chat.Members) > 0 {
		event, bare := *entry.Event, *chat
		event.Chat, bare.Members = &bare, nil
		stored.Event, stored.Roster = &event, j.rosterOf(tx, entry.Chat, chat.Members)
	}
	data := tx.Encode(&stored)
	tx.Put(events, entry.Seq.Key(), data)
	if entry.Chat != "" {
		tx.Put(byChat, chatIndexKey(entry.Chat, entry.Seq), nil)
	}
	if stored.Roster != 0 || stored.Depth != 0 {
		return nil
	}
	return data
}

func chatIndexKey(chat chats.Key, seq store.Seq) string { return store.Key(string(chat)) + seq.Key() }

// hashed bounds a key that someone else chose.
func hashed(key string) string {
	if key == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(key))
	return string(sum[:16])
}
