// Package delivery is an instance's stored queue of webhooks. It posts them signed, at least once, and in order per
// endpoint and chat, through outages and restarts.
//
// Each endpoint has a lane for every chat with work, and a lane has one request under way at a time. The queue itself
// is on disk; a lane knows only its next few entries.
package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/encode"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	maxBody = 16 << 20
	// stopGrace lets requests that are about to be answered end, so that an orderly restart repeats none.
	stopGrace = time.Second
	// bodyType stands for the type of a body that a flow's author wrote.
	bodyType = "body"
)

// ErrNoEndpoint says that the instance has no endpoint of that name.
var ErrNoEndpoint = errors.New("no such endpoint")

// Options is what a queue is made of.
type Options struct {
	DB      *store.DB
	Chats   *chats.Registry
	Timers  *timers.Timers
	Client  Opener
	Log     *slog.Logger
	Account func() encode.Account // called in a Tx
}

// Queue is the deliveries of one instance. Methods that take no Tx must not be called in one, except Stats.
type Queue struct {
	Options

	// mu is taken inside the Tx, never around it. A delivery that succeeds at once needs only mu.
	mu               sync.Mutex
	endpoints        map[string]*endpoint // also the removed ones that have deliveries
	configured       []*endpoint
	running          bool
	successes        []success
	stopSuccessTimer func()

	workers sync.WaitGroup
	life    context.Context
	end     context.CancelFunc
}

// New returns the queue that is in a store. It sends nothing before Start.
func New(options Options) *Queue {
	q := &Queue{Options: options, endpoints: map[string]*endpoint{}, stopSuccessTimer: func() {}}
	if q.Log == nil {
		q.Log = slog.New(slog.DiscardHandler)
	}
	q.life, q.end = context.WithCancel(context.Background())
	q.Timers.Handle(asideTimer, q.requeueDue)
	q.load()
	return q
}

// Start begins to deliver, at once, whatever each endpoint did before.
func (q *Queue) Start() {
	q.change(func(tx *store.Tx) {
		q.running = true
		for _, e := range q.configured {
			q.dispatch(e)
		}
	})
}

// Stop ends all work. What was not answered stays queued.
func (q *Queue) Stop() {
	q.mu.Lock()
	q.running = false
	q.mu.Unlock()
	if q.DB.Err() != nil {
		q.end()
	}
	grace := time.AfterFunc(stopGrace, q.end)
	q.workers.Wait()
	grace.Stop()
	q.end()
	q.change(func(*store.Tx) {
		for _, e := range q.endpoints {
			e.endOutage()
			for _, l := range e.lanes {
				l.cancelSleep()
			}
		}
	})
}

// change runs fn with the store and the memory of the queue in step.
func (q *Queue) change(fn func(tx *store.Tx)) {
	q.DB.Update(func(tx *store.Tx) { q.changeIn(tx, fn) })
}

// changeIn is change for a caller that has the Tx.
func (q *Queue) changeIn(tx *store.Tx, fn func(tx *store.Tx)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.writeSuccesses(tx)
	fn(tx)
}

// at is change at a later time, unless the queue has stopped by then.
func (q *Queue) at(when time.Time, fn func(tx *store.Tx)) (stop func()) {
	return q.DB.Clock.At(when, func() {
		q.change(func(tx *store.Tx) {
			if q.running {
				fn(tx)
			}
		})
	})
}

// Enqueue queues an event for each wanted endpoint that subscribes to it, and returns how many deliveries that made.
// A nil wanted wants all.
func (q *Queue) Enqueue(tx *store.Tx, entry journal.Entry, wanted func(endpoint string) bool) (queued int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	encoded := make(map[string][]encode.Payload, 3)
	for _, e := range q.configured {
		webhook := &e.target.Webhook
		if wanted != nil && !wanted(e.name) || !encode.Subscribed(webhook, entry.Event) || e.target.NoQR && entry.Event.Type == sdk.InstanceQR {
			continue
		}
		payloads, done := encoded[webhook.Format]
		if !done {
			payloads = q.encode(webhook.Format, entry)
			encoded[webhook.Format] = payloads
		}
		for _, payload := range payloads {
			q.add(tx, e, entry.Chat, entry.Event.ID, payload)
		}
		queued += len(payloads)
	}
	return queued
}

func (q *Queue) encode(format string, entry journal.Entry) []encode.Payload {
	event := entry.Event
	if format == flows.FormatNative && entry.JSON != nil {
		return []encode.Payload{{ID: encode.ID(format, q.Account(), event.ID, 0), Type: event.Type, Body: entry.JSON}}
	}
	payloads, err := encode.Encode(format, q.Account(), event)
	if err != nil {
		q.Log.Error("cannot encode an event", "event", event.ID, "format", format, "error", err)
	}
	return payloads
}

// EnqueueBody queues a body as it is, in order with the chat's events.
func (q *Queue) EnqueueBody(tx *store.Tx, chat chats.Key, endpoint string, body []byte) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.endpoints[endpoint]
	if e == nil || e.target == nil {
		return fmt.Errorf("%w for this instance: %.64q", ErrNoEndpoint, endpoint)
	}
	if len(body) > maxBody {
		return fmt.Errorf("the body is larger than %d MB", maxBody>>20)
	}
	q.add(tx, e, chat, "", encode.Payload{ID: encode.ID(bodyType, q.Account(), tx.Next().Key(), 0), Type: bodyType, Body: body})
	return nil
}

func (q *Queue) add(tx *store.Tx, e *endpoint, chat chats.Key, eventID string, payload encode.Payload) {
	seq := tx.Next()
	tx.Put(records, seq.Key(), record{
		webhookID: payload.ID, id: journal.IDAt(seq), endpoint: e.name, chat: string(chat), kind: payload.Type, eventID: eventID, body: payload.Body,
	}.marshal())
	e.stats.Pending++
	q.push(tx, e, laneName{chat: chat}, entry{order: seq, seq: seq})
}

// EndpointStats is how one endpoint is doing.
type EndpointStats struct {
	Pending   int    `json:"pending" doc:"Deliveries that are queued."`
	Dead      int    `json:"dead" doc:"Deliveries that were given up, and can be replayed."`
	Paused    bool   `json:"paused" doc:"It answered 410, and gets nothing until a retry is asked for; or it is waiting to be given an owner."`
	Down      bool   `json:"down" doc:"It is in an outage, and is being probed."`
	LastError string `json:"last_error,omitempty" doc:"What went wrong last."`
	// DeliveredTotal is for whoever keeps the figure across restarts to fill in.
	DeliveredTotal int `json:"delivered_total" doc:"Attempts that succeeded, also before the start."`
	// The attempts since the start, by outcome.
	Delivered   int `json:"delivered" doc:"Attempts that succeeded since the start."`
	Rejected    int `json:"rejected" doc:"Attempts that it rejected since the start."`
	Unavailable int `json:"unavailable" doc:"Attempts that met an outage or a 410 since the start."`
}

// Stats reports on each endpoint, and on the removed ones that still have deliveries.
func (q *Queue) Stats() map[string]EndpointStats {
	q.mu.Lock()
	defer q.mu.Unlock()
	all := make(map[string]EndpointStats, len(q.endpoints))
	for name, e := range q.endpoints {
		if stats := e.stats; e.target != nil || stats.Pending+stats.Dead > 0 {
			stats.Paused, stats.Down = e.isPaused(), e.outage != nil
			all[name] = stats
		}
	}
	return all
}

// Add counts in the stats of another instance or endpoint.
func (s *EndpointStats) Add(other EndpointStats) {
	s.Pending, s.Dead = s.Pending+other.Pending, s.Dead+other.Dead
	s.Paused, s.Down, s.LastError = s.Paused || other.Paused, s.Down || other.Down, cmp.Or(s.LastError, other.LastError)
	s.DeliveredTotal += other.DeliveredTotal
	s.Delivered, s.Rejected, s.Unavailable = s.Delivered+other.Delivered, s.Rejected+other.Rejected, s.Unavailable+other.Unavailable
}
