package rig

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/zapflow/zapflow/e2e/harness"
)

// Secret is what every system signs with. Its key is the text Key.
const (
	Secret = "whsec_dGhlLWtleS1vZi10aGUtYmVuY2htYXJrcy0wMQ=="
	Key    = "the-key-of-the-benchmarks-01"
)

const markPrefix, markDigits = "mark-", 8

// Mark is the text by which a sink knows event number n, wherever in a body it stands.
func Mark(n int) string { return fmt.Sprintf("%s%0*d", markPrefix, markDigits, n) }

// Arrival is the first webhook that had an event's mark.
type Arrival struct {
	At     time.Time
	Header http.Header
	Body   []byte
	place  int
}

// Sink is a webhook receiver.
type Sink struct {
	URL string
	// Down makes it answer 503.
	Down atomic.Bool

	t        harness.T
	delay    time.Duration
	mu       sync.Mutex
	arrivals map[int]Arrival
}

// NewSink starts a receiver that takes delay to answer.
func NewSink(t harness.T, delay time.Duration) *Sink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	s := &Sink{URL: "http://" + listener.Addr().String() + "/hooks", t: t, delay: delay, arrivals: map[int]Arrival{}}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()
	return s
}

func (s *Sink) serve(conn net.Conn) {
	defer conn.Close()
	for reader := bufio.NewReader(conn); ; {
		request, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		answer := "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n"
		if !s.Down.Load() {
			answer = "HTTP/1.1 204 No Content\r\n\r\n"
			s.note(request.Header, body)
		}
		time.Sleep(s.delay)
		if _, err := io.WriteString(conn, answer); err != nil || request.Close {
			return
		}
	}
}

func (s *Sink) note(header http.Header, body []byte) {
	_, rest, marked := bytes.Cut(body, []byte(markPrefix))
	if !marked || len(rest) < markDigits {
		return
	}
	n := number(string(rest[:markDigits]))
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, repeat := s.arrivals[n]; !repeat {
		s.arrivals[n] = Arrival{time.Now(), header, body, len(s.arrivals)}
	}
}

// Arrival returns the webhook of an event, if it has come.
func (s *Sink) Arrival(n int) (Arrival, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	arrival, found := s.arrivals[n]
	return arrival, found
}

// Span is the events numbered from From up to, and without, To.
type Span struct{ From, To int }

// Len is how many they are.
func (s Span) Len() int { return s.To - s.From }

// Next is the count events that follow.
func (s Span) Next(count int) Span { return Span{s.To, s.To + count} }

// Await waits for every event of a span, and returns when the last of them came. One that stays away fails the benchmark.
func (s *Sink) Await(events Span) (last time.Time) {
	for n := events.From; n < events.To; n++ {
		arrival, found := s.Arrival(n)
		for deadline := time.Now().Add(harness.Patience); !found; arrival, found = s.Arrival(n) {
			if time.Now().After(deadline) {
				s.t.Fatalf("event %d never arrived", n)
			}
			time.Sleep(10 * time.Millisecond)
		}
		if arrival.At.After(last) {
			last = arrival.At
		}
	}
	return last
}

// Check fails the benchmark on a wrong signature, and counts the events that came after a later one of their chat.
// Event n is in chat n modulo chats.
func (s *Sink) Check(events Span, chats int) (outOfOrder int) {
	verifier, err := standardwebhooks.NewWebhook(Secret)
	harness.Must(s.t, err)
	earliestLater := map[int]int{}
	for n := events.To - 1; n >= events.From; n-- {
		arrival, _ := s.Arrival(n)
		if err := verifier.VerifyIgnoringTimestamp(arrival.Body, arrival.Header); err != nil {
			s.t.Fatalf("the signature of event %d: %v", n, err)
		}
		if place, found := earliestLater[n%chats]; found && place < arrival.place {
			outOfOrder++
		} else {
			earliestLater[n%chats] = arrival.place
		}
	}
	return outOfOrder
}

// Pace is the rate, per second, at which latency is measured.
const Pace = 200

// Latencies sends events at Pace, and returns how long each took from then until it arrived. A send that is slow to
// return delays no other, so a stall counts against every event that it holds up.
func (s *Sink) Latencies(events Span, send func(n int) error) []time.Duration {
	sent, failures := make([]time.Time, events.Len()), make(chan error, events.Len())
	start := time.Now()
	for i := range sent {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / Pace)))
		sent[i] = time.Now()
		go func() { failures <- send(events.From + i) }()
	}
	for range sent {
		harness.Must(s.t, <-failures)
	}
	s.Await(events)
	latencies := make([]time.Duration, len(sent))
	for i := range sent {
		arrival, _ := s.Arrival(events.From + i)
		latencies[i] = arrival.At.Sub(sent[i])
	}
	return latencies
}
