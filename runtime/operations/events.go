package operations

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/redact"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// EventFilter is the parameters that select events.
type EventFilter struct {
	Instance string   `query:"instance" doc:"Only this instance's."`
	Types    []string `query:"type,explode" doc:"Only these types, separated by commas. message.* is a glob."`
	Chat     string   `query:"chat" doc:"Only this chat's, by id or phone."`
}

// Period is the parameters that select by time.
type Period struct {
	Since time.Time `query:"since" doc:"Only those stored at this time or later."`
	Until time.Time `query:"until" doc:"Only those stored before this time."`
}

type eventsRequest struct {
	EventFilter
	Period
	Paged
}

// end is the earlier of the period's end and a cursor. 0 is no bound.
func (p Period) end(before store.Seq) store.Seq {
	if until := store.SeqAt(p.Until); until != 0 && (before == 0 || until < before) {
		return until
	}
	return before
}

// EventTrace is an event and what the flows made of it.
type EventTrace struct {
	Event   *sdk.Event   `json:"event"`
	Runs    []trace.Run  `json:"runs" nullable:"false" doc:"The runs that it started, and those that took it as an answer or in a debounce."`
	Skipped []trace.Skip `json:"skipped" nullable:"false" doc:"The flows that did not, and why."`
}

var eventOperations = []*Operation{
	Declare(Spec{ID: "list-events", Route: "GET /v1/events", Summary: "List events, newest first.", Needs: CanRead}, listEvents),
	Declare(Spec{ID: "get-event", Route: "GET /v1/events/{id}", Summary: "Get an event, its runs, and why other flows did not run.", Needs: CanRead}, getEvent),
}

func getEvent(_ context.Context, c Caller, in *ByID) (EventTrace, error) {
	open, entry, err := findEvent(c, in.Instance, in.ID)
	if err != nil {
		return EventTrace{}, err
	}
	found, err := within(open, func(tx *store.Tx) (EventTrace, error) {
		return EventTrace{
			Event: show(c, open, entry.Event), Runs: append([]trace.Run{}, open.parts.Engine.Traces.OfEvent(entry.Seq)...),
			Skipped: append([]trace.Skip{}, open.parts.Engine.Skips(tx, entry)...),
		}, nil
	})
	for i, run := range found.Runs {
		found.Runs[i].ChatName = open.nameOfChat(run.Chat)
	}
	return found, err
}

func findEvent(c Caller, name, id string) (*Instance, journal.Entry, error) {
	return find(c, name, "event", id, func(in *Instance) (journal.Entry, bool) { return in.parts.Journal.Find(id) })
}

// show hides a QR code from a token that may not pair, since whoever scans it links their own number. It also hides the
// operator's keys where a flow has put them into an event.
func show(c Caller, in *Instance, event *sdk.Event) *sdk.Event {
	if sdk.IsUserNamed(event.Type) && event.Data != nil {
		event = new(*event)
		event.Data = redact.Object(event.Data, in.parts.Config().HideCredentials, false)
	}
	if event.Type != sdk.InstanceQR || c.Can(CanPair) {
		return event
	}
	hidden := *event
	hidden.Data = nil
	return &hidden
}

func listEvents(_ context.Context, c Caller, in *eventsRequest) (Page[*sdk.Event], error) {
	query, err := in.query(c)
	if err != nil {
		return Page[*sdk.Event]{}, err
	}
	return history[journal.Entry, *sdk.Event]{
		rows: func(each *Instance, before store.Seq) iter.Seq[journal.Entry] {
			q := query(each)
			q.NewestFirst, q.Before, q.After = true, in.end(before), max(store.SeqAt(in.Since), 1)-1
			return each.parts.Journal.Entries(q)
		},
		seq: func(entry journal.Entry) store.Seq { return entry.Seq },
		item: func(each *Instance, entry journal.Entry) (*sdk.Event, bool) {
			return show(c, each, entry.Event), in.wants(entry.Event)
		},
	}.page(c, in.Instance, in.Paged)
}

// query checks the filter, and returns how to ask each instance's journal for its chat.
func (f *EventFilter) query(c Caller) (func(*Instance) journal.Query, error) {
	f.Types = strings.Fields(strings.ReplaceAll(strings.Join(f.Types, " "), ",", " "))
	if err := flows.Types(f.Types).Check(); err != nil {
		return nil, Invalid("type", err.Error())
	}
	if f.Chat == "" {
		return func(*Instance) journal.Query { return journal.Query{} }, nil
	}
	chatIn, err := chatFilter(c, f.Instance, f.Chat)
	if err != nil {
		return nil, err
	}
	return func(in *Instance) journal.Query { return journal.Query{Chat: chatIn(in)} }, nil
}

func (f *EventFilter) wants(event *sdk.Event) bool { return flows.Types(f.Types).Has(event.Type) }
