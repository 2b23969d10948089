package delivery

import (
	"context"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
)

// Destination is where an endpoint's deliveries go. It makes single attempts, many at once; the queue does the ordering,
// the retries and the record.
type Destination interface {
	// Deliver returns within the endpoint's timeout, or as soon as ctx ends.
	Deliver(ctx context.Context, message Message) Result
}

// Opener makes the Destination of an endpoint, each time that its settings change. It must not wait, and it cannot fail:
// a Destination says what is wrong in its results.
type Opener interface {
	Open(Endpoint) Destination
}

// Message is one attempt at a delivery.
type Message struct {
	ID   string    // the same in every attempt
	Type string    // the event's, in the endpoint's format
	Chat chats.Key // empty for an event that has none
	Time time.Time
	Body []byte
}

// Outcome is what an attempt means for the queue.
type Outcome int

// The outcomes of an attempt.
const (
	// Failed leaves open whether the destination is down or only cannot take this message.
	Failed Outcome = iota
	// Delivered means that the destination has the message.
	Delivered
	// Rejected means that the destination is up, and refuses this message.
	Rejected
	// Throttled means that the destination wants fewer messages, whichever they are.
	Throttled
	// Gone means that the destination wants no more.
	Gone
)

// Result is what came of an attempt.
type Result struct {
	Outcome    Outcome
	RetryAfter time.Duration // how long the destination asked to be left alone
	// Attempt is shown to people, and decides nothing. The queue fills in its times.
	Attempt
}
