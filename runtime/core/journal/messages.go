package journal

import (
	"cmp"
	"slices"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Senders choose the ids of their messages, so one id can have several refs.
const messages store.Table = "events.message" // hash of WhatsApp's id -> []Ref

// Ref says where a message is. It outlives the event when keep is short.
type Ref struct {
	Seq         store.Seq `json:"q"`
	UID         string    `json:"u"`
	Chat        chats.Key `json:"c"`
	Sender      chats.Key `json:"s,omitempty"` // empty in a direct chat, and when FromMe
	FromMe      bool      `json:"m,omitempty"`
	Placeholder bool      `json:"p,omitempty"`
}

func isMessage(event *sdk.Event) bool {
	return event.Type == sdk.MessageReceived || event.Type == sdk.MessageSent
}

// Refs returns the messages that have WhatsApp's id, oldest first.
func (j *Journal) Refs(id string) (refs []Ref) {
	if stored := j.messages.get(hashed(id)); stored != nil {
		j.db.Decode(stored, &refs)
	}
	for i := range refs {
		refs[i].Chat, refs[i].Sender = j.chats.Current(refs[i].Chat), j.chats.Current(refs[i].Sender)
	}
	return refs
}

// Message returns the event that brought a message to a chat.
func (j *Journal) Message(chat chats.Key, id string) (Entry, bool) {
	for _, ref := range j.Refs(id) {
		if ref.Chat == j.chats.Current(chat) {
			return j.At(ref.Seq)
		}
	}
	return Entry{}, false
}

// MessageNamed returns the message with a uid, or the first with WhatsApp's id, or nil.
func (j *Journal) MessageNamed(id string) *sdk.Message {
	seq, isUID := SeqIn(id)
	if refs := j.Refs(id); len(refs) > 0 {
		seq = refs[0].Seq
	} else if !isUID {
		return nil
	}
	entry, kept := j.At(seq)
	if !kept || !isMessage(entry.Event) || entry.Event.Message == nil {
		return nil
	}
	if message := entry.Event.Message; message.ID == id || message.UID == id {
		return message
	}
	return nil
}

func (j *Journal) refTo(entry Entry) Ref {
	event := entry.Event
	ref := Ref{
		Seq: entry.Seq, Chat: entry.Chat, FromMe: event.Message.FromMe,
		Placeholder: event.Message.Kind == sdk.KindUndecryptable,
	}
	if event.Sender != nil && event.Chat != nil && event.Chat.Type != sdk.ChatDirect && !ref.FromMe {
		ref.Sender = j.chats.Find(event.Sender.ID)
	}
	return ref
}

func (r Ref) sameAuthor(other Ref) bool {
	return r.Chat == other.Chat && r.Sender == other.Sender && r.FromMe == other.FromMe
}

func (j *Journal) sameMessage(earlier []Ref, entry Entry) (Ref, bool) {
	if len(earlier) == 0 {
		return Ref{}, false
	}
	ref := j.refTo(entry)
	for _, first := range earlier {
		if first.sameAuthor(ref) {
			first.Placeholder = first.Placeholder && !ref.Placeholder // only the real message replaces a placeholder
			return first, true
		}
	}
	return Ref{}, false
}

// indexMessage gives the event's message its uid, and records the message if this event brings it.
func (j *Journal) indexMessage(tx *store.Tx, entry Entry, earlier []Ref) {
	message := entry.Event.Message
	if !isMessage(entry.Event) {
		if at := slices.IndexFunc(earlier, func(r Ref) bool { return r.Chat == entry.Chat }); at >= 0 {
			message.UID = earlier[at].UID
		}
		return
	}
	if message.UID == "" {
		message.UID = IDAt(entry.Seq)
	}
	ref := j.refTo(entry)
	ref.UID = message.UID
	j.messages.put(tx, hashed(message.ID), tx.Encode(append(slices.DeleteFunc(earlier, ref.sameAuthor), ref)))
}

func (j *Journal) newestRef(stored []byte) store.Seq {
	var refs []Ref
	if !j.db.Decode(stored, &refs) {
		return 0 // the store has failed, and takes no more writes
	}
	return slices.MaxFunc(refs, func(a, b Ref) int { return cmp.Compare(a.Seq, b.Seq) }).Seq
}
