// Package campaigns turns the rows of a spreadsheet into messages or runs, and follows each to its outcome.
//
// A campaign's rows are stored once (load.go). They are handed to the outbox, or to the engine, a few at a time as those
// before them leave (feed.go), so a campaign of any size takes little of either. What comes of them is noted in track.go.
package campaigns

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/flows/sheet"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/directory"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/store"
)

const (
	progressTable store.Table = "campaigns"         // id -> progress
	plansTable    store.Table = "campaigns.plan"    // id -> plan
	rowsTable     store.Table = "campaigns.rows"    // id, line -> row
	pendingTable  store.Table = "campaigns.pending" // id, when they are due, the first line -> the lines of up to feedRows rows
	messagesTable store.Table = "campaigns.message" // message id -> the key of its row
	runsTable     store.Table = "campaigns.run"     // seq of the event -> the key of its row, until the run ends
	reachedTable  store.Table = "campaigns.reached" // chat -> reached
)

// The statuses of a campaign.
const (
	Running   = "running"
	Paused    = "paused"
	Cancelled = "cancelled"
	Done      = "done"
	loading   = "loading" // its rows are being stored, and nobody sees it
)

// Options are what a Store is made of.
type Options struct {
	DB        *store.DB
	Timers    *timers.Timers
	Chats     *chats.Registry
	Journal   *journal.Journal
	Media     *media.Library
	Directory *directory.Directory
	Outbox    *outbox.Box
	Engine    *engine.Engine
	Phones    phones.Reader
	Config    func() *flows.Config
	Log       *slog.Logger
}

// Store is the campaigns of one instance.
type Store struct {
	Options
	loading sync.Mutex // one file at a time, and no erasure meanwhile
	control sync.Mutex // one pause, resume or cancel at a time

	// Guarded by the Tx.
	byID     map[store.Seq]*campaign
	byName   map[string]*campaign
	starved  map[store.Seq]*campaign // those that wait for room in the outbox
	lastTurn time.Time               // that NextTurn gave
}

// progress is what changes in a campaign.
type progress struct {
	Status  string    `json:"status"`
	Reason  string    `json:"reason,omitempty"` // why it paused itself
	Counts  Counts    `json:"counts"`
	Runs    int       `json:"runs,omitempty"`   // that have not ended
	Recent  uint32    `json:"recent,omitempty"` // a bit for each of the last sends, set if it failed
	Updated time.Time `json:"updated"`
	// Unsettled says that a resume or a cancel has not reached all of its messages and runs yet.
	Unsettled bool `json:"unsettled,omitempty"`
	Expired   bool `json:"expired,omitempty"` // its rows are gone
}

// plan is what does not.
type plan struct {
	Spec
	Sum     []byte         `json:"sum"` // of the file and the Spec as they were posted
	App     string         `json:"app,omitempty"`
	Columns []sheet.Column `json:"columns"`
	Files   []string       `json:"files,omitempty"` // the media that it holds
}

type campaign struct {
	id store.Seq
	plan
	progress
	message *message // compiled when it is first needed
}

// New returns the campaigns of a store.
func New(options Options) *Store {
	s := &Store{Options: options, byID: map[store.Seq]*campaign{}, byName: map[string]*campaign{}, starved: map[store.Seq]*campaign{}}
	for stored := range s.DB.Rows(progressTable, store.Range{}) {
		c := &campaign{id: store.SeqOf(stored.Key)}
		s.DB.Decode(stored.Value, &c.progress)
		s.DB.GetJSON(plansTable, stored.Key, &c.plan)
		s.byID[c.id] = c
		if c.Status != loading {
			s.byName[c.Name] = c
		}
	}
	s.Timers.Handle(feedTimer, s.feed)
	return s
}

// Start finishes what a kill cut short.
func (s *Store) Start() {
	s.discardAbandoned()
	for _, c := range s.where(func(c *campaign) bool { return c.Unsettled }) {
		s.settle(c)
	}
	s.DB.Update(func(tx *store.Tx) {
		for _, c := range s.byName {
			s.feedAt(tx, c, tx.Clock.Now())
		}
	})
}

// where lists some campaigns, newest first. Call it outside a Tx.
func (s *Store) where(wanted func(*campaign) bool) (found []*campaign) {
	s.DB.Update(func(*store.Tx) {
		found = slices.DeleteFunc(slices.Collect(maps.Values(s.byID)), func(c *campaign) bool { return !wanted(c) })
	})
	slices.SortFunc(found, func(a, b *campaign) int { return cmp.Compare(b.id, a.id) })
	return found
}

func (s *Store) save(tx *store.Tx, c *campaign) {
	c.Updated = tx.Clock.Now().UTC()
	tx.PutJSON(progressTable, c.id.Key(), c.progress)
}

// status is Done for a campaign that has nothing left to do.
func (c *campaign) status() string {
	if c.Counts.Queued+c.Runs == 0 && (c.Status == Running || c.Status == Paused) {
		return Done
	}
	return c.Status
}

func (s *Store) zone() *time.Location { return cmp.Or(s.Config().Tenant.Zone, time.UTC) }

// Country is how the instance's spreadsheets are written.
func (s *Store) Country() sheet.Country { return sheet.In(s.Phones.Country()) }

// Campaign is how a campaign stands on one instance.
type Campaign struct {
	Name   string `json:"name"`
	Status string `json:"status" enum:"running,paused,cancelled,done"`
	Reason string `json:"reason,omitempty" enum:"restricted,banned,logged_out,failures,flow_missing" doc:"Why it paused itself."`
	Text   string `json:"text,omitempty" doc:"Its text, as it was written."`
	Flow   string `json:"flow,omitempty" doc:"The flow that each row starts."`
	Hours  string `json:"hours,omitempty"`
	Counts
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

func (c *campaign) describe() Campaign {
	shown := Campaign{
		Name: c.Name, Status: c.status(), Text: c.Text, Flow: c.Flow, Hours: c.Hours, Counts: c.Counts,
		CreatedAt: c.id.Time().Truncate(time.Millisecond), UpdatedAt: c.Updated.Truncate(time.Millisecond),
	}
	if shown.Status == Paused {
		shown.Reason = c.Reason
	}
	return shown
}

// Get finds a campaign. Call it outside a Tx.
func (s *Store) Get(name string) (shown Campaign, found bool) {
	s.DB.Update(func(*store.Tx) {
		if c := s.byName[name]; c != nil {
			shown, found = c.describe(), true
		}
	})
	return shown, found
}

// List gives every campaign. Call it outside a Tx.
func (s *Store) List() (all []Campaign) {
	s.DB.Update(func(*store.Tx) {
		for _, c := range s.byName {
			all = append(all, c.describe())
		}
	})
	return all
}
