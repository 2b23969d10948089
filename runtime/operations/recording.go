package operations

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/knowledge"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	mostRecorded = 200_000
	// How far back the start of a recording is looked for: in the events of each chat, and in all runs for global.
	chatLookBack, globalLookBack = 500, 50_000
	shownHistory                 = 100
)

// Recording is what came to an instance from outside over some time, and how things stood before. It is all that is
// needed to play that time again.
type Recording struct {
	Instance string                `json:"instance"`
	Phone    string                `json:"phone,omitempty"`
	Since    time.Time             `json:"since"`
	Until    time.Time             `json:"until"`
	Versions []engine.Version      `json:"versions"`
	Events   []Arrival             `json:"events" doc:"Oldest first. A chat that had a run under way at since begins earlier, with that run."`
	Runs     []trace.Whole         `json:"runs" doc:"Those that made requests or were interrupted, with only the steps that did."`
	Chats    map[string]*ChatStart `json:"chats" doc:"By id."`
	Global   sdk.Object            `json:"global,omitempty"`
	Uploads  []knowledge.Upload    `json:"uploads,omitempty" doc:"The files of its own knowledge, as they are now."`
}

// Arrival is an event, and when it came.
type Arrival struct {
	At    time.Time  `json:"at"`
	Event *sdk.Event `json:"event"`
}

// ChatStart is how a chat stood before its first event in a recording.
type ChatStart struct {
	State    sdk.Object   `json:"state,omitempty"`
	Status   string       `json:"status,omitempty"`
	OptedOut bool         `json:"opted_out,omitempty"`
	History  []*sdk.Event `json:"history,omitempty" doc:"Its messages until then, oldest first."`
}

// RecordingRequest chooses what a Recording has.
type RecordingRequest struct {
	Since   time.Time `query:"since" doc:"The default is a day ago. It is moved up to the oldest run that is kept."`
	Chat    string    `query:"chat" doc:"Only this chat, by id or phone."`
	History bool      `query:"history" doc:"Include the earlier messages of each chat."`
	Uploads bool      `query:"uploads" doc:"Include the text of the files that it was given as knowledge."`
}

// recorder gathers a Recording.
type recorder struct {
	*Parts
	Recording
	history bool
	entries []journal.Entry
	states  map[chats.Key]*rewind
	global  rewind
}

// Record gathers a recording.
func (in *Instance) Record(request RecordingRequest) (Recording, error) {
	now := in.parts.DB.Clock.Now().UTC()
	r := &recorder{Parts: in.parts, history: request.History, states: map[chats.Key]*rewind{}}
	r.Recording = Recording{Instance: in.Name(), Phone: in.parts.State().Phone, Since: request.Since, Until: now, Chats: map[string]*ChatStart{}}
	if r.Since.IsZero() {
		r.Since = now.AddDate(0, 0, -1)
	}
	r.Since, r.Versions = clock.Later(r.Since, now.Add(-in.parts.Config().Keep.Runs.Duration)), in.parts.Engine.Versions()
	query := journal.Query{After: store.SeqAt(r.Since)}
	if request.Chat != "" {
		chat, err := in.parts.Phones.Chat(request.Chat)
		if err != nil {
			return Recording{}, Invalid("chat", err.Error())
		}
		query.Chat = in.parts.Chats.Known(chat)
	}
	for entry := range in.parts.Journal.Entries(query) {
		if len(r.entries) >= mostRecorded {
			return Recording{}, Invalid("since", fmt.Sprintf("there are more than %d events since then; choose a later time, or one chat", mostRecorded))
		}
		r.add(entry)
	}
	for chat, state := range maps.Clone(r.states) {
		r.findStart(chat, state)
	}
	r.findGlobal()
	if request.Uploads && len(r.entries) > 0 {
		r.Uploads = in.parts.Knowledge.Uploads()
	}
	slices.SortFunc(r.entries, func(a, b journal.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, entry := range r.entries {
		r.Events = append(r.Events, Arrival{entry.Seq.Time(), entry.Event})
	}
	return r.Recording, in.synced()
}

// fromOutside reports whether an event would not be raised again by playing the others.
func fromOutside(event *sdk.Event) bool {
	switch event.Type {
	case sdk.Schedule, sdk.InstanceTokenLimit, sdk.InstanceQR:
		return false
	case sdk.MessageStatus:
		return event.Data.String("status") != sdk.StatusFailed || event.Ancestry.Depth == 0
	}
	return event.Ancestry.Depth == 0
}

func (r *recorder) runsOf(entry journal.Entry) iter.Seq[trace.Whole] {
	return r.Engine.Wholes(store.Prefix(entry.Seq.Key()))
}

// add takes an event, and what its runs wrote and were answered.
func (r *recorder) add(entry journal.Entry) {
	if fromOutside(entry.Event) {
		r.entries = append(r.entries, entry)
	}
	if r.states[entry.Chat] == nil {
		r.states[entry.Chat] = &rewind{}
	}
	for run := range r.runsOf(entry) {
		r.states[entry.Chat].undo(run, "set")
		r.global.undo(run, "set_global")
		if len(run.Requests) == 0 && run.StoppedBy != engine.Interrupted {
			continue
		}
		steps := run.Steps
		run.Steps = nil
		for i, request := range run.Requests {
			step := steps[request.Step]
			run.Requests[i].Step, run.Steps = i, append(run.Steps, trace.Step{Name: step.Name, ID: step.ID, Args: step.Args})
		}
		r.Runs = append(r.Runs, run)
	}
}

// findStart goes back to the oldest run of a chat that was under way when the recording begins, and works out how the chat stood then.
func (r *recorder) findStart(chat chats.Key, state *rewind) {
	described := r.Parts.Chats.Describe(chat)
	if described == nil {
		return
	}
	var earlier []journal.Entry // newest first
	var runs [][]trace.Whole
	begin, from := 0, r.Since
	for entry := range r.Journal.Entries(journal.Query{Chat: chat, Before: store.SeqAt(r.Since) + 1, NewestFirst: true}) {
		earlier, runs = append(earlier, entry), append(runs, slices.Collect(r.runsOf(entry)))
		if slices.ContainsFunc(runs[len(runs)-1], func(run trace.Whole) bool { return !run.Ended() || run.EndedAt().After(from) }) {
			begin, from = len(earlier), entry.Seq.Time()
		}
		if len(earlier) == chatLookBack {
			break
		}
	}
	for _, entry := range earlier[:begin] {
		r.add(entry)
	}
	start := &ChatStart{OptedOut: r.Outbox.OptedOut(chat), Status: r.statusBefore(chat, from, earlier[begin:])}
	for _, run := range slices.Concat(runs[begin:]...) {
		state.recall(run, "set")
	}
	r.DB.Update(func(*store.Tx) { start.State = state.apply(r.Engine.State.Of(chat), r.Config()) })
	for said := range r.Conversations.Messages(chat, store.SeqAt(from)) {
		if !r.history || len(start.History) == shownHistory {
			break
		}
		if !said.Deleted {
			said.Message.Text = cmp.Or(said.Transcript, said.Text)
			start.History = slices.Insert(start.History, 0, &said.Event)
		}
	}
	r.Recording.Chats[described.ID] = start
}

// statusBefore is the one that the chat's last change before a time gave it, or its present one if none came after.
func (r *recorder) statusBefore(chat chats.Key, from time.Time, earlier []journal.Entry) string {
	for _, entry := range earlier {
		if entry.Event.Type == sdk.ChatUpdated {
			return entry.Event.Data.String("status")
		}
	}
	now := r.Inbox.Of(chat)
	if !now.WithTeam() {
		return ""
	}
	for entry := range r.Journal.Entries(journal.Query{Chat: chat, After: store.SeqAt(from) - 1}) {
		if entry.Event.Type == sdk.ChatUpdated && slices.Contains(entry.Event.Data.Strings("changed"), "status") {
			return ""
		}
	}
	return now.Status
}

func (r *recorder) findGlobal() {
	if len(r.global.unknown) > 0 {
		for run := range r.Engine.Wholes(store.Range{To: store.SeqAt(r.Since).Key(), Reverse: true, Limit: globalLookBack}) {
			r.global.recall(run, "set_global")
			if len(r.global.unknown) == 0 {
				break
			}
		}
	}
	r.DB.Update(func(*store.Tx) { r.Global = r.global.apply(r.Engine.State.Global(), r.Config()) })
}
