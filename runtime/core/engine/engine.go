// Package engine runs an instance's events through its flows.
//
// Every event becomes a task in a stored inbox, and each chat works through its tasks in order (scheduler.go). An event
// is offered to the flows in file order (dispatch.go). A flow that takes it starts a run (run.go), which writes each step
// into its record (replay.go). A run that finishes at once is stored only as a trace. One that leaves the Tx, for the
// network, a plugin or a wait, first stores its record beside its effects (checkpoint.go), and is later replayed from it.
// Steps see a run through the host_*.go files, and plugins through guest.go.
package engine

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/conversations"
	"github.com/zapflow/zapflow/runtime/core/engine/guard"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/engine/state"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/core/inbox"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/core/usage"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Outbox is the send queue.
type Outbox interface {
	Enqueue(tx *store.Tx, outgoing sdk.Outgoing, idempotencyKey string) (messageID string, err error)
	Waiting(chat chats.Key, limit int) []*sdk.Message
	// Failure says why a message that was queued has failed, if it has.
	Failure(messageID string) string
	DropFromFlows(tx *store.Tx, chat chats.Key, why string, chosen func(*sdk.Outgoing) bool) (messageIDs []string)
	DropFromRun(tx *store.Tx, flow string, run store.Seq, why string)
	HasFrom(tx *store.Tx, run store.Seq) bool
	SetOptOut(tx *store.Tx, chat chats.Key, out bool)
}

// Webhooks is the delivery queue.
type Webhooks interface {
	Enqueue(tx *store.Tx, entry journal.Entry, wanted func(endpoint string) bool) int
	EnqueueBody(tx *store.Tx, chat chats.Key, endpoint string, body []byte) error
}

// Files is the instance's photos and media.
type Files interface {
	CachedPhoto(id string) (mediaID string, current bool)
	Photo(ctx context.Context, id string) (mediaID string, err error)
	OpenMedia(ctx context.Context, id string) (*sdk.File, error)
	SaveMedia(ctx context.Context, content io.Reader, mimeType, fileName string) (id string, size int64, err error)
}

// Options is what an engine is made of.
type Options struct {
	Instance string
	DB       *store.DB
	Timers   *timers.Timers
	Chats    *chats.Registry
	Journal  *journal.Journal
	// Conversations is where a step finds a chat's history.
	Conversations *conversations.Store
	Inbox         *inbox.Inbox
	Outbox        Outbox
	Webhooks      Webhooks
	Files         Files
	Log           *slog.Logger
	Usage         *usage.Meter
	// Lookup searches the instance's knowledge.
	Lookup func(context.Context, sdk.Lookup) (sdk.Found, error)
	// Operations returns what steps get as Host.Instance.
	Operations func() any
	// Process is the same each time that one process opens the instance, so that a store which reopens is no crash.
	Process string
	// Self, when set, returns the instance's own number.
	Self   func() flows.Self
	Phones phones.Reader
	// Definition returns an earlier configuration by its hash, for the runs that started under it.
	Definition func(hash string) (*flows.Config, error)
	// Offline, when set, reports whether WhatsApp may be holding messages until the number connects.
	Offline func() bool
	// CatchUp is how long after the last message that WhatsApp was holding an overdue question still waits for its answer.
	CatchUp time.Duration
	// OnFinish, when set, is told of each run that ends, in its Tx.
	OnFinish func(flow, status string)
}

// Setup is what can change while an engine runs.
type Setup struct {
	Config   *flows.Config // as For made it for the instance
	Instance *flows.Instance
	// Unreached is the endpoints that no webhook step can reach, which get their events from the implicit flow.
	Unreached map[string]bool
	// Forwards reports whether any of those wants an event. nil is no.
	Forwards func(event *sdk.Event) bool
}

// Engine runs the flows of one instance. The Tx guards all of its fields.
type Engine struct {
	Options
	Traces    *trace.Store
	State     *state.Store
	Questions *Questions
	Takeovers *Takeovers
	Campaigns Campaigns // may be set before Start

	setup       Setup
	records     *record.Store
	scheduler   *scheduler
	debouncer   debouncer
	schedules   schedules
	interrupts  interrupts
	crashes     *crashes
	loops       *guard.Loops
	descendants guard.Descendants
	globalLock  globalLock
	flowLog     *flowLog
	erasing     *chats.Erasure // the person who is being erased

	life   context.Context
	cancel context.CancelFunc
}

// New returns an engine. It runs no event before Configure and Start.
func New(options Options) *Engine {
	db := options.DB
	e := &Engine{
		Options: options, Traces: &trace.Store{DB: db, Journal: options.Journal, Instance: options.Instance},
		State: &state.Store{DB: db}, records: &record.Store{DB: db}, loops: &guard.Loops{DB: db},
		descendants: guard.Descendants{DB: db}, flowLog: newFlowLog(options.Log, db.Clock),
	}
	e.life, e.cancel = context.WithCancel(context.Background())
	e.scheduler, e.Questions, e.Takeovers = newScheduler(e), newQuestions(e), newTakeovers(e)
	e.debouncer, e.schedules = debouncer{e}, schedules{e}
	e.interrupts = interrupts{engine: e, thinking: map[record.Ref]context.CancelFunc{}}
	db.Update(func(tx *store.Tx) {
		e.crashes = findCrash(tx, options.Process)
		e.scheduler.recoverQueues(tx, e.crashes.found)
		e.scheduler.recoverInbox(tx, e.crashes.found)
	})
	e.Timers.Handle(waitTimer, e.waitEnded)
	e.Timers.Handle(debounceTimer, e.debouncer.ended)
	e.Timers.Handle(scheduleTimer, e.schedules.fired)
	return e
}

// Configure swaps the setup. Runs that are under way keep their flow.
func (e *Engine) Configure(setup Setup) {
	e.DB.Update(func(tx *store.Tx) {
		e.setup, e.loops.Limit = setup, setup.Instance.LoopGuardRate()
		e.noteVersion(tx)
		e.Traces.ForgetReasons()
		e.Takeovers.configure()
		e.interrupts.configure()
		e.schedules.plan(tx)
	})
}

// Start takes up the work that was left, and new events as they come.
func (e *Engine) Start() {
	e.DB.Update(func(tx *store.Tx) { e.crashes.noteStart(tx, e.Process) })
	if e.crashes.found {
		_ = e.DB.Barrier().Wait() // this crash must be counted before a run can cause the next
	}
	e.DB.Update(func(*store.Tx) {
		e.Questions.expectBacklog()
		e.scheduler.start()
	})
}

// Stop interrupts the runs that are under way. They continue at the next start. Call Settle first to let them finish.
func (e *Engine) Stop() {
	e.DB.Update(func(*store.Tx) { e.scheduler.open = false })
	e.cancel()
	e.scheduler.workers.Wait()
	e.DB.Update(e.crashes.noteStop)
}

// Backlog is how many events and wake-ups wait: for their chat, or behind a run of their flow.
func (e *Engine) Backlog() int { return int(e.scheduler.inbox.Load() + e.scheduler.queued.Load()) }

// Settle waits until all that is left is waiting for the clock or for a person.
func (e *Engine) Settle(ctx context.Context) {
	select {
	case <-e.scheduler.busy.quiet():
	case <-ctx.Done():
	}
}

// Observe takes each event of the journal.
func (e *Engine) Observe(tx *store.Tx, entry journal.Entry) {
	e.Takeovers.observe(tx, entry)
	e.Questions.observe(tx, entry)
	e.interrupts.observe(tx, entry)
	e.scheduler.pushEvent(tx, entry)
}

// Merge implements chats.Keeper.
func (e *Engine) Merge(tx *store.Tx, from, into chats.Key) {
	e.State.Merge(tx, from, into)
	e.loops.Merge(tx, from, into)
	e.Takeovers.merge(tx, from, into)
	e.Questions.merge(tx, from, into)
	e.interrupts.merge(tx, from, into)
	e.debouncer.merge(tx, from, into)
	e.scheduler.merge(tx, from, into)
}

// moveRows hands the rows whose key starts with one chat to another.
func moveRows(tx *store.Tx, table store.Table, from, into chats.Key) {
	for row := range tx.Rows(table, store.Prefix(store.Key(string(from)))) {
		_, rest := store.CutKey(row.Key)
		tx.Delete(table, row.Key)
		tx.Put(table, store.Key(string(into))+rest, row.Value)
	}
}
