package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	amqp "github.com/rabbitmq/amqp091-go"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/zapflow/zapflow/e2e/harness"
)

const queueSecret = "whsec_c2VjcmV0LW9mLXRoZS1xdWV1ZXM="

const queuedChats, queuedRounds, queuedInRound = 10, 3, 500

// postThroughRestarts posts numbered events, and kills the broker and then zapflow while some are under way.
func postThroughRestarts(t *testing.T, s *harness.Service, broker *harness.Broker) {
	round := func(number int) {
		var events []map[string]any
		for n := number * queuedInRound; n < (number+1)*queuedInRound; n++ {
			events = append(events, map[string]any{
				"type": "custom.counted", "chat": map[string]any{"phone": fmt.Sprint(14155550100 + n%queuedChats)}, "data": map[string]int{"n": n},
			})
		}
		s.Call("POST /v1/events", events).Want(http.StatusAccepted)
	}
	round(0)
	harness.Eventually(t, "a first delivery", func() bool { return s.Call("GET /v1/deliveries?status=delivered", nil).At("items.0") != nil })
	broker.Kill()
	round(1)
	broker.Start()
	s.Crash()
	round(2)
	s.AwaitDelivered("shop", "crm")
}

// consumer checks what a queue holds: every event, signed, and in order per chat once repeats are dropped.
type consumer struct {
	t    *testing.T
	seen map[string]bool
	next [queuedChats]int
}

func (c *consumer) take(id string, header http.Header, body harness.Document) {
	verifier, err := standardwebhooks.NewWebhook(queueSecret)
	harness.Must(c.t, err)
	harness.Must(c.t, verifier.VerifyIgnoringTimestamp(body, header))
	if c.seen[id] {
		return
	}
	c.seen[id] = true
	n, _ := strconv.Atoi(body.Text("data.n"))
	if n/queuedChats != c.next[n%queuedChats] {
		c.t.Fatalf("event %d came as number %d of its chat", n, c.next[n%queuedChats])
	}
	c.next[n%queuedChats]++
}

// awaitAttempt looks at an endpoint's oldest delivery, since a QR code may have come first, and the rest then wait behind it.
func awaitAttempt(t *testing.T, s *harness.Service, endpoint, path, says string) {
	t.Helper()
	harness.Eventually(t, endpoint+" to say "+says, func() bool {
		listed := s.Call("GET /v1/deliveries?endpoint="+endpoint, nil).Items("items")
		return len(listed) > 0 && strings.Contains(s.Call("GET /v1/deliveries/"+listed[len(listed)-1].Text("id"), nil).Text(path), says)
	})
}

func TestRabbitMQGetsEveryEventInOrderThroughRestarts(t *testing.T) {
	t.Parallel()
	certificate, key := harness.LoopbackCertificate(t)
	broker := harness.NewRabbitMQ(t, certificate, key)
	s := harness.NewService(t, harness.NewSim(t), fmt.Sprintf(`
instances: {shop: }
webhooks:
  crm: {url: "amqp://guest:guest@%[1]s", secret: %[4]s, events: custom.counted}
  secure: {url: "amqps://guest:guest@%[2]s/?queue=quorum&cacertfile=%[3]s", events: custom.once}
  undeclared: {url: "amqp://guest:guest@%[1]s", events: custom.once}
  untrusting: {url: "amqps://guest:guest@%[2]s", events: custom.once}
  unbound: {url: "amqp://guest:guest@%[1]s/?exchange=amq.topic", events: custom.once}
  misspelt: {url: "amqp://guest:guest@%[1]s/?exchange=nowhere", events: custom.once}
  stranger: {url: "amqp://guest:wrong-password@%[1]s", events: custom.once}
`, broker.Address, broker.TLSAddress, certificate, queueSecret))
	s.Start()
	postThroughRestarts(t, s, broker)

	connection, err := amqp.Dial("amqp://guest:guest@" + broker.Address)
	harness.Must(t, err)
	defer connection.Close()
	channel, err := connection.Channel()
	harness.Must(t, err)
	c := consumer{t: t, seen: map[string]bool{}}
	for {
		message, found, err := channel.Get("crm", true)
		harness.Must(t, err)
		if !found {
			break
		}
		header := http.Header{}
		for name, value := range message.Headers {
			header.Set(name, fmt.Sprint(value))
		}
		c.take(message.MessageId, header, message.Body)
	}
	equal(t, "the events in the queue", []int{len(c.seen)}, queuedRounds*queuedInRound)

	_, err = channel.QueueDeclare("quorum", true, false, false, false, amqp.Table{"x-queue-type": "quorum"})
	harness.Must(t, err)
	s.Call("POST /v1/events", `{"type": "custom.once"}`).Want(http.StatusAccepted)
	awaitAttempt(t, s, "secure", "status", "delivered")
	for endpoint, says := range map[string]string{
		"untrusting": "certificate", "unbound": "no queue is bound to the exchange amq.topic for custom.once",
		"misspelt": "no exchange 'nowhere'", "stranger": "username or password not allowed",
	} {
		awaitAttempt(t, s, endpoint, "attempts.0.error", says)
	}

	// The kill above shows a publish that came too soon only once in about ten runs.
	awaitAttempt(t, s, "undeclared", "status", "delivered")
	if waited, _ := strconv.Atoi(s.Call("GET /v1/deliveries?endpoint=undeclared", nil).Text("items.0.attempts.0.duration_ms")); waited <= 2000 {
		t.Errorf("a message went to a new queue after %d ms, when RabbitMQ could still forget the queue", waited)
	}
}

func TestJetStreamGetsEveryEventOnceAndInOrderThroughRestarts(t *testing.T) {
	t.Parallel()
	certificate, key := harness.LoopbackCertificate(t)
	broker := harness.NewNATS(t, "--tls", "--tlscert", certificate, "--tlskey", key, "--auth", "token-of-the-server")
	server := "tls://token-of-the-server@" + broker.TLSAddress
	connect := func() jetstream.JetStream {
		connection, err := nats.Connect(server, nats.RootCAs(certificate), nats.NoReconnect())
		harness.Must(t, err)
		t.Cleanup(connection.Close)
		streams, err := jetstream.New(connection)
		harness.Must(t, err)
		return streams
	}
	_, err := connect().CreateStream(t.Context(), jetstream.StreamConfig{Name: "events", Subjects: []string{"zapflow.>"}})
	harness.Must(t, err)
	s := harness.NewService(t, harness.NewSim(t), fmt.Sprintf(`
instances: {shop: }
webhooks:
  crm: {url: "%[1]s", secret: %[2]s, events: custom.counted}
  first: {url: "%[1]s/zapflow.first", events: custom.once}
  second: {url: "%[1]s/zapflow.second", events: custom.once}
  elsewhere: {url: "%[1]s/orders", events: custom.once}
`, server, queueSecret))
	s.Env = append(s.Env, "SSL_CERT_FILE="+certificate)
	s.Start()
	postThroughRestarts(t, s, broker)

	stream, err := connect().Stream(t.Context(), "events")
	harness.Must(t, err)
	c := consumer{t: t, seen: map[string]bool{}}
	for sequence := range stream.CachedInfo().State.Msgs {
		message, err := stream.GetMsg(t.Context(), sequence+1)
		harness.Must(t, err)
		header := http.Header{}
		for name := range message.Header {
			header.Set(name, message.Header.Get(name))
		}
		c.take(header.Get("webhook-id"), header, message.Data)
	}
	equal(t, "the events and the messages", []int{len(c.seen), int(stream.CachedInfo().State.Msgs)}, queuedRounds*queuedInRound, queuedRounds*queuedInRound)

	s.Call("POST /v1/events", `{"type": "custom.once"}`).Want(http.StatusAccepted)
	awaitAttempt(t, s, "elsewhere", "attempts.0.error", "no JetStream stream takes the subject orders")
	for _, endpoint := range []string{"first", "second"} {
		awaitAttempt(t, s, endpoint, "status", "delivered")
		_, err := stream.GetLastMsgForSubject(t.Context(), "zapflow."+endpoint)
		harness.Must(t, err)
	}

	// By name, so that only the check at the connection can refuse it.
	private := strings.Replace(server, "127.0.0.1", "localhost", 1)
	s.Call("POST /v1/webhooks", map[string]any{"name": "private", "url": private, "instances": "shop"}).Want(http.StatusCreated)
	s.Call("POST /v1/events", `{"type": "custom.other"}`).Want(http.StatusAccepted)
	awaitAttempt(t, s, "private", "attempts.0.error", "private address")
}
