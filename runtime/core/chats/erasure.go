package chats

import (
	"bytes"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

// Eraser is a Keeper that has more of a person than rows under their own chat.
type Eraser interface {
	// Erase deletes that. It is called outside a Tx, before Forget, and again after a kill.
	Erase(ctx context.Context, e *Erasure) error
}

// Erased counts what an erasure has deleted.
type Erased struct {
	Messages     int `json:"messages" doc:"In their chat and in groups, and those that flows sent because of theirs."`
	Events       int `json:"events"`
	Runs         int `json:"runs" doc:"With those that were waiting."`
	Deliveries   int `json:"deliveries" doc:"Webhooks, with those that were not delivered yet."`
	Media        int `json:"media" doc:"Files."`
	Queued       int `json:"queued" doc:"Messages that were waiting to be sent."`
	Quotes       int `json:"quotes" doc:"Messages of others that have lost their quote of the person."`
	Contacts     int `json:"contacts"`
	CampaignRows int `json:"campaign_rows" doc:"Their rows in the files of campaigns."`
}

// Add counts in another instance's.
func (e *Erased) Add(other Erased) {
	e.Messages, e.Events, e.Runs, e.Deliveries = e.Messages+other.Messages, e.Events+other.Events, e.Runs+other.Runs, e.Deliveries+other.Deliveries
	e.Media, e.Queued, e.Quotes, e.Contacts = e.Media+other.Media, e.Queued+other.Queued, e.Quotes+other.Quotes, e.Contacts+other.Contacts
	e.CampaignRows += other.CampaignRows
}

// Erasure is a person, and where an instance has something of them. An export reads the same.
type Erasure struct {
	Key   Key
	Keys  []Key     // Key, and a chat that was begun under another form of their phone
	Until store.Seq // what the person does later is not part of it
	// FirstEvent is the oldest that the journal has. What is older cannot be told by its event.
	FirstEvent store.Seq
	// Own is the events of their chat, those that they caused elsewhere, and those that flows made of either.
	Own map[store.Seq]bool
	// Answers is the ids of the messages that runs of those sent. Format 1 did not store a sent message's ancestry.
	Answers map[string]bool
	// Naming is the other events that have their phone in data.
	Naming map[store.Seq]bool
	// Quotes is what others' messages quote of them.
	Quotes map[store.Seq]string
	// EventIDs has the events of all three.
	EventIDs map[string]store.Seq
	// Messages is the own ones and the quoting ones, by chat.
	Messages map[Key][]*sdk.Message
	// Files is the media that they sent, and SentFiles what we sent them and nobody else.
	Files, SentFiles map[string]bool
	Counts           Erased

	bare    [][]byte // each form of their id, without marks
	pattern *regexp.Regexp
	shared  map[string]bool // files that we sent to others
}

// ErasureOf begins the search for a person. Show it every stored event with Note, oldest first.
func (r *Registry) ErasureOf(person Key, until store.Seq) *Erasure {
	e := &Erasure{
		Key: r.Current(person), Until: until, Own: map[store.Seq]bool{}, Naming: map[store.Seq]bool{}, Quotes: map[store.Seq]string{},
		EventIDs: map[string]store.Seq{}, Messages: map[Key][]*sdk.Message{}, Files: map[string]bool{}, SentFiles: map[string]bool{},
		Answers: map[string]bool{}, shared: map[string]bool{},
	}
	chat := r.Describe(person)
	e.Keys = []Key{e.Key}
	for _, digits := range phone.Forms(chat.Phone) {
		if key := r.Find(digits + sdk.PhoneSuffix); digits != "" && !slices.Contains(e.Keys, key) {
			e.Keys = append(e.Keys, key)
		}
	}
	var forms []string
	for _, form := range append(phone.Forms(chat.Phone), strings.TrimSuffix(chat.LID, sdk.LIDSuffix)) {
		if len(form) < 2 {
			continue
		}
		e.bare = append(e.bare, withoutMarks(nil, []byte(form)))
		var signs []string
		for _, sign := range form {
			signs = append(signs, regexp.QuoteMeta(string(sign)))
		}
		forms = append(forms, strings.Join(signs, `[ ().-]{0,2}`))
	}
	e.pattern = regexp.MustCompile(`(^|\D)(` + strings.Join(forms, "|") + `)(\D|$)`)
	return e
}

// Is reports whether an id is the person's, in any form.
func (e *Erasure) Is(id string) bool {
	chat := sdk.ChatOf(id)
	return chat != nil && chat.Type == sdk.ChatDirect && e.NamedIn([]byte(id)) || Key(id) == e.Key
}

// NamedIn reports whether some bytes have the person's LID, or their phone with its country code.
func (e *Erasure) NamedIn(data []byte) bool {
	// The pattern is slow, and every stored run is shown here.
	bare := withoutMarks(make([]byte, 0, 2048), data)
	return slices.ContainsFunc(e.bare, func(form []byte) bool { return bytes.Contains(bare, form) }) && e.pattern.Match(data)
}

// withoutMarks appends data, but for what may stand between the digits of a phone.
func withoutMarks(to, data []byte) []byte {
	for _, sign := range data {
		if sign != ' ' && sign != '(' && sign != ')' && sign != '.' && sign != '-' {
			to = append(to, sign)
		}
	}
	return to
}

// Owns reports whether an event is one of Own, also when only a run still has it.
func (e *Erasure) Owns(seq store.Seq, event *sdk.Event) bool {
	root, inTheirChat := store.Seq(event.Ancestry.Root), event.Chat != nil && e.Is(event.Chat.ID)
	if e.Own[seq] || e.Own[root] {
		return true
	}
	if message := event.Message; root == 0 && message != nil && message.Origin == sdk.OriginFlow && e.Answers[message.ID] {
		return true
	}
	if seq >= e.Until { // such as a send that was queued before, and has left since
		return inTheirChat && event.Sender == nil && root < e.Until
	}
	return inTheirChat || event.Sender != nil && e.Is(event.Sender.ID)
}

// Spares reports whether an event came after the erasure began, and is no result of what is erased.
func (e *Erasure) Spares(seq store.Seq) bool { return seq >= e.Until && !e.Own[seq] && !e.Naming[seq] }

// Touches reports whether an event has anything of the person.
func (e *Erasure) Touches(seq store.Seq) bool {
	_, quotes := e.Quotes[seq]
	return quotes || e.Own[seq] || e.Naming[seq]
}

// NewestFirst lists the events to delete. In that order, a kill leaves none without the one that it came of.
func (e *Erasure) NewestFirst() []store.Seq {
	all := slices.AppendSeq(slices.Collect(maps.Keys(e.Own)), maps.Keys(e.Naming))
	slices.Sort(all)
	slices.Reverse(all)
	return all
}

// Note files an event under what it has of the person.
func (e *Erasure) Note(seq store.Seq, chat Key, event *sdk.Event) {
	message := event.Message
	naming := len(event.Data) > 0 && e.NamedIn([]byte(sdk.Text(event.Data)))
	switch {
	case e.Owns(seq, event), naming && event.Type == sdk.ContactUpdated:
		e.Own[seq] = true
	case message != nil && message.Quoted != nil && e.Is(message.Quoted.Author):
		e.Quotes[seq] = message.Quoted.Text
	case naming && message == nil:
		e.Naming[seq] = true
	}
	if e.Touches(seq) && event.ID != "" {
		e.EventIDs[event.ID] = seq
	}
	if e.Touches(seq) && message != nil {
		e.Messages[chat] = append(e.Messages[chat], message)
	}
	if sender := event.Sender; sender != nil && sender.PhotoID != "" && e.Is(sender.ID) {
		e.Files[sender.PhotoID] = true
	}
	if message != nil {
		e.noteFiles(message, e.Own[seq])
	}
}

func (e *Erasure) noteFiles(message *sdk.Message, own bool) {
	files := []*sdk.Media{message.Media}
	if message.Interactive != nil {
		for _, card := range message.Interactive.Cards {
			files = append(files, card.Media)
		}
	}
	for _, file := range files {
		switch {
		case file == nil || file.ID == "":
		case own && !message.FromMe:
			e.Files[file.ID] = true
		case own:
			e.NoteSent(file.ID)
		case message.FromMe:
			e.NoteShared(file.ID)
		}
	}
}

// NoteShared spares a file that is for others too.
func (e *Erasure) NoteShared(mediaID string) {
	e.shared[mediaID] = true
	delete(e.SentFiles, mediaID)
}

// NoteSent adds a file that was for the person, unless others got it too.
func (e *Erasure) NoteSent(mediaID string) {
	if !e.shared[mediaID] {
		e.SentFiles[mediaID] = true
	}
}
