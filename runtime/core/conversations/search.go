package conversations

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/search"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

// The documents of one index are the places of messages, and those of the other the ids of chats.
const (
	textsPending store.Table = "search.pending"
	textsBatches store.Table = "search.batches"
	textsWords   store.Table = "search.words"
	namesPending store.Table = "search.names.pending"
	namesBatches store.Table = "search.names.batches"
	namesWords   store.Table = "search.names.words"
)

// fewestDigits is how many of a phone's last digits find it.
const fewestDigits = 3

// Start has the indexes built behind the receiving.
func (s *Store) Start() {
	s.db.Update(func(tx *store.Tx) {
		newest, _ := tx.First(copies, store.Range{Reverse: true, KeysOnly: true})
		s.pastUntil = store.SeqOf(newest.Key)
	})
	s.texts.Start()
	s.names.Start()
}

// Stop ends that.
func (s *Store) Stop() {
	s.texts.Stop()
	s.names.Stop()
}

// searchable is what a person reads in a message.
func searchable(m *sdk.Message) string {
	text := m.Quote().Text
	if m.Media != nil && m.Text != "" {
		text += " " + m.Media.FileName
	}
	if m.Location != nil {
		text += " " + m.Location.Address
	}
	if m.Poll != nil {
		text += " " + strings.Join(m.Poll.Options, " ")
	}
	if m.Product != nil {
		text += " " + m.Product.Name
	}
	if m.Order != nil {
		text += " " + m.Order.ID + " " + m.Order.Title
		for _, item := range m.Order.Items {
			text += " " + item.Name
		}
	}
	if m.Event != nil {
		text += " " + m.Event.Name
	}
	return text
}

// Search walks the places that may have a message with a query's words, newest first. Ask At and Has about each.
func (s *Store) Search(query search.Query) iter.Seq[store.Seq] {
	return func(yield func(store.Seq) bool) {
		for document := range s.texts.Find(query) {
			if !yield(store.SeqOf(document)) {
				return
			}
		}
	}
}

// Has reports whether a message has a query's words as it reads now.
func (m ChatMessage) Has(query search.Query) bool {
	return query.Matches(searchable(m.Message) + " " + m.Transcript)
}

// Named makes a chat findable by some names, and by its phone.
func (s *Store) Named(tx *store.Tx, id string, names ...string) {
	if chat := sdk.ChatOf(id); chat != nil {
		s.names.Add(tx, id, nameText(chat, names))
	}
}

// nameText has the phone backwards, so that its last digits are the beginning of a word.
func nameText(chat *sdk.Chat, names []string) string {
	text := strings.Join(names, " ")
	for _, digits := range phone.Forms(chat.Phone) {
		text += " " + backwards(digits)
	}
	return strings.TrimSpace(text)
}

func backwards(digits string) string {
	turned := []byte(digits)
	slices.Reverse(turned)
	return string(turned)
}

// NameQuery looks for a chat by a name or by the end of its phone.
type NameQuery struct{ name, digits search.Query }

// ParseName reads a query as someone typed it.
func ParseName(typed string) NameQuery {
	query := NameQuery{name: search.Parse(typed)}
	// Zeros in front are for dialling, unless there are too few digits for a whole phone.
	const shortestPhone = 10
	digits := strings.Join(strings.FieldsFunc(typed, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
	if len(digits) >= shortestPhone {
		digits = strings.TrimLeft(digits, "0")
	}
	if len(digits) >= fewestDigits && strings.Trim(digits, "0123456789") == "" {
		query.digits = search.Parse(backwards(digits))
	}
	return query
}

// Matches reports whether a chat with these names is one that is looked for.
func (q NameQuery) Matches(chat *sdk.Chat, names ...string) bool {
	return q.name.Matches(strings.Join(names, " ")) || q.digits.Matches(nameText(chat, nil))
}

// SearchChats walks the chats that may match a query, each once.
func (s *Store) SearchChats(query NameQuery) iter.Seq[chats.Key] {
	return func(yield func(chats.Key) bool) {
		seen := map[chats.Key]bool{}
		for _, words := range []search.Query{query.digits, query.name} {
			for id := range s.names.Find(words) {
				key := s.options.Chats.Find(id)
				if seen[key] {
					continue
				}
				seen[key] = true
				if !yield(key) {
					return
				}
			}
		}
	}
}
