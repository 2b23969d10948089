// Package outbox is an instance's stored send queue. It keeps each chat's order, paces first contacts, lets answers
// pass campaigns, and follows every message to exactly one of sent and failed, then through its receipts.
//
// Each chat with work has a lane in memory. The first job of a lane is tried in a goroutine of its own, so a lookup,
// an upload or a retry holds up only that chat.
package outbox

import (
	"cmp"
	"container/list"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/base/egress"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/directory"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	jobs       store.Table = "outbox"            // seq -> job, until it is sent or has failed
	statuses   store.Table = "outbox.status"     // message id -> Message
	failures   store.Table = "outbox.failed"     // seq of when it failed -> message id
	resendable store.Table = "outbox.resendable" // seq -> job that was sent, while a receipt may ask for it again
	ownIDs     store.Table = "outbox.own_id"     // a provider's id of a message -> ours
	keys       store.Table = "outbox.key"        // hash of an idempotency key -> usedKey
	staged     store.Table = "outbox.staged"     // media id -> hash of its bytes
	lastWrote  store.Table = "outbox.heard"      // chat -> when it last wrote
	optedOut   store.Table = "outbox.optout"     // chat -> nothing
	absent     store.Table = "outbox.absent"     // phones -> when none of them was on WhatsApp
	paceLog    store.Table = "outbox.pace"       // time of a paced send -> nothing
	addLog     store.Table = "outbox.adds"       // time that someone was added to a group -> nothing
	settings   store.Table = "outbox.account"    // restrictionsKey -> restrictions
)

// Options are what a Box is made of.
type Options struct {
	DB        *store.DB
	Timers    *timers.Timers
	Chats     *chats.Registry
	Journal   *journal.Journal
	Media     *media.Library
	Egress    *egress.Guard
	Directory *directory.Directory
	Phones    phones.Reader
	Log       *slog.Logger
	// Zone is the instance's time zone. It may be nil, or give nil, for UTC.
	Zone func() *time.Location
	// NoFetch takes files by URL or id on trust and visits no link, for an instance that has no network.
	NoFetch bool
	// NoPauses sends the bubbles of an answer at once, for a test whose script has no time between its lines.
	NoPauses bool
	Pace     []Rate // none is no limit
}

// Box is the send queue of one instance.
type Box struct {
	options      Options
	db           *store.DB
	provider     provider.Provider
	ctx          context.Context
	stop         context.CancelFunc
	working      sync.WaitGroup
	uploads      uploadCache
	batchPreview batchPreview
	lookups      *rate.Limiter
	queued       atomic.Int64
	messages     atomic.Int64                 // the jobs that are no action
	published    atomic.Pointer[restrictions] // for those outside the Tx

	// Guarded by the Tx.
	started       bool
	online        bool
	connections   int
	cancelling    int // calls of CancelBatch under way
	restrictions  restrictions
	pace, adds    pacer
	lanes         map[chats.Key]*lane
	deferred      map[store.Seq]string // the jobs that are in no lane: the batch that holds each, or "" for a scheduled one
	deferredOf    index[chats.Key]     // the same jobs
	ofRun         index[store.Seq]     // all that flows have queued, by the event of their run
	inLine        map[string]int       // the jobs in lanes, by batch
	batchHeld     func(batch string) bool
	waiting       [classes]list.List // of *lane
	attempts      map[store.Seq]*attempt
	busy          [classes]int // attempts, by their class without paced
	alarm         time.Time    // when the next paced send is due, if a lane waits for that
	stopAlarm     func()
	onEnqueue     []func(tx *store.Tx, messageID string, typed, read sdk.Outgoing)
	onOutcome     []func(tx *store.Tx, messageID string, err error)
	onDeparture   []func(tx *store.Tx, messageID string, at time.Time)
	onUnannounced []func(tx *store.Tx, chat chats.Key, event *sdk.Event)
	onOptOut      func(tx *store.Tx, chat chats.Key)
	holdBack      func(flow string, run store.Seq) bool
	clockAhead    time.Duration // of WhatsApp's, as its last answer showed
	onSent        func(tx *store.Tx, flow string)
}

// New returns the queue of an instance, with the work that it had before. It sends nothing before Start,
// nor before SetOnline.
func New(options Options) *Box {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	b := &Box{
		options: options, db: options.DB, stopAlarm: func() {}, onSent: func(*store.Tx, string) {}, lookups: rate.NewLimiter(rate.Inf, lookupBurst),
		lanes: map[chats.Key]*lane{}, attempts: map[store.Seq]*attempt{},
		deferred: map[store.Seq]string{}, inLine: map[string]int{}, batchHeld: func(string) bool { return false },
		deferredOf: index[chats.Key]{}, ofRun: index[store.Seq]{}, onOptOut: func(*store.Tx, chats.Key) {},
	}
	b.ctx, b.stop = context.WithCancel(context.Background())
	b.db.GetJSON(settings, restrictionsKey, &b.restrictions)
	b.published.Store(new(b.restrictions))
	b.pace.load(b.db, paceLog)
	b.adds.load(b.db, addLog)
	b.setRates(options.Pace)
	for row := range b.db.Rows(jobs, store.Range{}) {
		if j := b.decodeJob(row); j != nil {
			b.add(j)
		}
	}
	options.Timers.Handle(reviewTimer, b.review)
	options.Timers.Handle(logoutTimer, b.failAfterLogout)
	return b
}

// SetProvider names who sends. Call it before anything is queued.
func (b *Box) SetProvider(p provider.Provider) { b.provider = p }

// Start begins sending.
func (b *Box) Start() {
	b.db.Update(func(tx *store.Tx) {
		b.started = true
		b.dispatch(tx)
	})
}

// Stop interrupts the sends under way. They stay queued, under the same ids.
func (b *Box) Stop() {
	b.db.Update(func(*store.Tx) {
		b.started = false
		b.stopAlarm()
		b.stop()
	})
	b.working.Wait()
}

// OnEnqueue has react told of each request that Enqueue takes, as it was typed and as Read gave it. Call it in a Tx, or before Start.
func (b *Box) OnEnqueue(react func(tx *store.Tx, messageID string, typed, read sdk.Outgoing)) {
	b.onEnqueue = append(b.onEnqueue, react)
}

// Sending reports whether an attempt is under way.
func (b *Box) Sending(*store.Tx) bool { return len(b.attempts) > 0 }

// OnOutcome has react told, in the Tx that records it, when a message or an action was sent (nil) or has failed for
// good (a *Failure). That is never within the call that queued it. Call OnOutcome before Start.
func (b *Box) OnOutcome(react func(tx *store.Tx, messageID string, err error)) {
	b.onOutcome = append(b.onOutcome, react)
}

// OnSent has react told of each message that was sent, with the flow that queued it, if one did. Call OnSent before Start.
func (b *Box) OnSent(react func(tx *store.Tx, flow string)) { b.onSent = react }

// OnDeparture has react told when a message begins to leave, with that time on WhatsApp's clock, or a little earlier.
// It is told again if that attempt turns out to have sent nothing. Call OnDeparture before Start.
func (b *Box) OnDeparture(react func(tx *store.Tx, messageID string, at time.Time)) {
	b.onDeparture = append(b.onDeparture, react)
}

// OnUnannounced has react told of each edit and deletion that was sent, and of each message that failed before it left,
// as an event that the journal does not get. Call it before Start.
func (b *Box) OnUnannounced(react func(tx *store.Tx, chat chats.Key, event *sdk.Event)) {
	b.onUnannounced = append(b.onUnannounced, react)
}

// HoldBack keeps a flow's message, and its chat, waiting for as long as held says so. held is asked in a Tx. Call HoldBack before Start.
func (b *Box) HoldBack(held func(flow string, run store.Seq) bool) { b.holdBack = held }

// Stats is the state of a queue.
type Stats struct {
	Queued    int
	Paused    bool // by a ban, until Resume
	LoggedOut bool // until the next connection
	// Restricted says that WhatsApp refuses first contacts, and RestrictedUntil for how long, if that is known.
	Restricted      bool
	RestrictedUntil time.Time
}

// Stats may be called in or outside a Tx.
func (b *Box) Stats() Stats {
	held := b.published.Load()
	stats := Stats{Queued: int(b.queued.Load()), Paused: held.Paused, LoggedOut: held.LoggedOut, Restricted: held.Restricted && held.RestrictedUntil.IsZero()}
	if until := clock.Later(held.RestrictedUntil, held.HeldUntil); until.After(b.db.Clock.Now()) {
		stats.Restricted, stats.RestrictedUntil = true, until.UTC()
	}
	return stats
}

// Expire implements chats.Keeper. It forgets the messages that were finished before a time, and what else has run out.
func (b *Box) Expire(before time.Time) {
	now := b.db.Clock.Now()
	sweep := func(table store.Table, expired func(store.Row) bool) {
		b.db.Sweep(table, store.Range{}, func(tx *store.Tx, row store.Row) {
			if expired(row) {
				tx.Delete(table, row.Key)
			}
		})
	}
	olderThan := func(age time.Duration) func(store.Row) bool {
		return func(row store.Row) bool { return now.Sub(timeIn(row.Value)) > age }
	}
	sweep(statuses, func(row store.Row) bool {
		var m storedMessage
		return b.db.Decode(row.Value, &m) && !m.queued() && m.Updated.Before(before)
	})
	sweep(resendable, func(row store.Row) bool {
		j := b.decodeJob(row)
		if j == nil {
			return true
		}
		m, _ := b.status(j.ID)
		return now.Sub(m.Updated) > resendLife
	})
	sweep(ownIDs, func(row store.Row) bool { return b.db.Get(statuses, string(row.Value)) == nil })
	b.forgetFailures()
	sweep(keys, func(row store.Row) bool {
		var used usedKey
		return b.db.Decode(row.Value, &used) && used.Time.Before(before) && now.Sub(used.Time) > keyLife
	})
	sweep(staged, func(row store.Row) bool {
		seq, _ := journal.SeqIn(row.Key)
		return now.Sub(seq.Time()) > time.Hour
	})
	sweep(lastWrote, olderThan(conversationWindow))
	sweep(absent, olderThan(absentLife))
}

func timeValue(t time.Time) []byte { return []byte(store.SeqAt(t).Key()) }

// timeIn reads what timeValue wrote. No row gives a time long ago.
func timeIn(value []byte) time.Time { return store.SeqOf(string(value)).Time() }

// Forget implements chats.Forgetter. An opt-out stays, since the person asked for it.
func (b *Box) Forget(chat chats.Key) {
	b.db.Update(func(tx *store.Tx) { tx.Delete(lastWrote, string(chat)) })
	b.db.Sweep(statuses, store.Range{}, func(tx *store.Tx, row store.Row) {
		if m, _ := b.status(row.Key); m.Chat == chat && !m.queued() {
			tx.Delete(statuses, row.Key)
			tx.Delete(resendable, m.Seq.Key())
		}
	})
	b.forgetFailures()
}
