// Package usage counts what an instance is billed for, by day, flow and model, and holds it to its daily tokens.
package usage

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"time"

	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	daysTable   store.Table = "usage"        // day, flow, model -> sdk.Usage
	limitsTable store.Table = "usage.limits" // reachedKey -> the last day and limit for which an event was raised
	reachedKey              = "reached"

	// firstGuess is the tokens that a request is taken to use, until answers show better.
	firstGuess = 4000
)

// Item is what used something. A message has no model, and one that no flow sent has neither.
type Item struct{ Flow, Model string }

// Row is what an item used on one day.
type Row struct {
	Day string
	Item
	sdk.Usage
}

// Meter is the usage of one instance. The Tx guards it.
type Meter struct {
	db      *store.DB
	journal *journal.Journal
	zone    *time.Location
	limit   int

	requests map[string]*requests // by step, since an embedding says nothing of the size of an answer

	day          string
	begins, ends time.Time
	today        map[Item]sdk.Usage
	totals       map[Item]sdk.Usage // nil until they are asked for
}

// requests is those of one step to a model.
type requests struct {
	underWay int
	guess    int // the tokens of the largest of the recent ones
}

// New returns the meter of an instance.
func New(db *store.DB, events *journal.Journal) *Meter {
	return &Meter{db: db, journal: events, zone: time.UTC, requests: map[string]*requests{}}
}

// Configure sets where days end, with nil for UTC, and the tokens of one day, with 0 for no limit.
func (m *Meter) Configure(zone *time.Location, dailyTokens int) {
	m.db.Update(func(*store.Tx) { m.zone, m.limit, m.ends = cmp.Or(zone, time.UTC), dailyTokens, time.Time{} })
}

// turnDay makes today the day that it is.
func (m *Meter) turnDay() {
	now := m.db.Clock.Now()
	if now.Before(m.ends) && !now.Before(m.begins) {
		return
	}
	year, month, day := now.In(m.zone).Date()
	m.begins, m.ends = time.Date(year, month, day, 0, 0, 0, 0, m.zone), time.Date(year, month, day+1, 0, 0, 0, 0, m.zone)
	m.day, m.today = now.In(m.zone).Format(time.DateOnly), map[Item]sdk.Usage{}
	for row := range m.Days(m.day, m.day) {
		m.today[row.Item] = row.Usage
	}
}

func count(counts map[Item]sdk.Usage, item Item, more sdk.Usage) sdk.Usage {
	sum := counts[item]
	sum.Add(more)
	counts[item] = sum
	return sum
}

// Add counts what was used just now.
func (m *Meter) Add(tx *store.Tx, flow, model string, used sdk.Usage) {
	m.turnDay()
	item := Item{flow, model}
	tx.PutJSON(daysTable, store.Key(m.day, flow, model), count(m.today, item, used))
	if m.totals != nil {
		count(m.totals, item, used)
	}
	if used.InputTokens+used.OutputTokens > 0 {
		_ = m.CheckTokens(tx) // for its event; the next request gets the error
	}
}

// Observe takes each event of the journal.
func (m *Meter) Observe(tx *store.Tx, entry journal.Entry) {
	if entry.Event.Type == sdk.MessageReceived {
		m.Add(tx, "", "", sdk.Usage{MessagesReceived: 1})
	}
}

// Sent counts a message that has left the send queue.
func (m *Meter) Sent(tx *store.Tx, flow string) { m.Add(tx, flow, "", sdk.Usage{MessagesSent: 1}) }

func (m *Meter) tokensToday() (used int) {
	m.turnDay()
	for _, each := range m.today {
		used += each.InputTokens + each.OutputTokens
	}
	return used
}

// Begin counts a request to a model as under way, until End. It refuses for now while those that are under way may use up
// today's tokens, since else a burst would all pass CheckTokens before the first answer is counted.
func (m *Meter) Begin(_ *store.Tx, step string) (begun bool) {
	expected := 0
	for _, each := range m.requests {
		expected += each.underWay * each.guess
	}
	if left := m.limit - m.tokensToday(); left > 0 && expected >= left {
		return false
	}
	if m.requests[step] == nil {
		m.requests[step] = &requests{guess: firstGuess}
	}
	m.requests[step].underWay++
	return true
}

// End follows each Begin that succeeded, with the tokens that the request used.
func (m *Meter) End(_ *store.Tx, step string, tokens int) {
	own := m.requests[step]
	own.underWay--
	if tokens > 0 {
		own.guess = max(tokens, own.guess*9/10)
	}
}

// CheckTokens fails once today's tokens are used up, and raises an event the first time.
func (m *Meter) CheckTokens(tx *store.Tx) error {
	used := m.tokensToday()
	if m.limit == 0 || used < m.limit {
		return nil
	}
	if reached := fmt.Sprint(m.day, " ", m.limit); string(tx.Get(limitsTable, reachedKey)) != reached {
		tx.Put(limitsTable, reachedKey, []byte(reached))
		m.journal.Append(tx, &sdk.Event{Type: sdk.InstanceTokenLimit, Data: sdk.ObjectOf(sdk.TokenLimitData{Limit: m.limit, Used: used, Until: m.ends})}, "")
	}
	return fmt.Errorf("the instance has used its daily_tokens of %d; they begin again at %s", m.limit, m.ends.Format("2006-01-02 15:04 MST"))
}

// Days walks the rows from one day to another, both included. An empty day is no bound. It needs no Tx.
func (m *Meter) Days(from, to string) iter.Seq[Row] {
	span := store.Range{From: from}
	if to != "" {
		span.To = store.Prefix(store.Key(to)).To
	}
	return func(yield func(Row) bool) {
		for stored := range m.db.Rows(daysTable, span) {
			var row Row
			rest := stored.Key
			for _, part := range []*string{&row.Day, &row.Flow, &row.Model} {
				*part, rest = store.CutKey(rest)
			}
			m.db.Decode(stored.Value, &row.Usage)
			if !yield(row) {
				return
			}
		}
	}
}

// Today is the instance's date.
func (m *Meter) Today() (day string) {
	m.db.Update(func(*store.Tx) {
		m.turnDay()
		day = m.day
	})
	return day
}

// Totals is what each item has ever used.
func (m *Meter) Totals() (totals map[Item]sdk.Usage) {
	m.db.Update(func(*store.Tx) {
		if m.totals == nil {
			m.totals = map[Item]sdk.Usage{}
			for row := range m.Days("", "") {
				count(m.totals, row.Item, row.Usage)
			}
		}
		totals = maps.Clone(m.totals)
	})
	return totals
}
