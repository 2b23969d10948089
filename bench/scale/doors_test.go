package scale

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
)

func postArrays(s *harness.Service, events rig.Span) {
	var bodies []string
	for n := events.From; n < events.To; n++ {
		bodies = append(bodies, paid(n))
	}
	for array := range slices.Chunk(bodies, 1000) {
		s.Call("POST /v1/events", "["+strings.Join(array, ",")+"]").Want(http.StatusAccepted)
	}
}

// BenchmarkWaysIn takes the same events to a webhook from single posts, from arrays and from a source.
func BenchmarkWaysIn(b *testing.B) {
	atSizes(b, 5000, func(b *testing.B, size int) {
		sink := rig.NewSink(b, 0)
		s := prepare(b, gateway(sink)+`sources: {orders: {verify: {token: Authorization}, secret: `+harness.AdminToken+`, id: "${{ body.id }}", chat: "${{ body.chat.id }}"}}`)
		launch(b, s)
		events := rig.Span{}
		measure := func(name string, post func()) {
			events = events.Next(size)
			reportWork(b, s, name, size, func() {
				post()
				wantInOrder(b, sink, events, chats)
			})
		}
		measure("posts", func() { poster(b, s).Flood(events, paid) })
		measure("arrays", func() { postArrays(s, events) })
		measure("source", func() { rig.NewPoster(b, s.URL+"/sources/orders", chats).Flood(events, paid) })
	})
}

// BenchmarkBrokers takes the same events to a webhook, to JetStream and to RabbitMQ.
func BenchmarkBrokers(b *testing.B) {
	streaming := harness.NewNATS(b)
	connection, err := nats.Connect(streaming.Address)
	harness.Must(b, err)
	defer connection.Close()
	streams, err := jetstream.New(connection)
	harness.Must(b, err)
	_, err = streams.CreateStream(b.Context(), jetstream.StreamConfig{Name: "events", Subjects: []string{"zapflow.>"}})
	harness.Must(b, err)
	certificate, key := harness.LoopbackCertificate(b)
	rabbit := "amqp://guest:guest@" + harness.NewRabbitMQ(b, certificate, key).Address
	declareQueue(b, rabbit, "sink")
	atSizes(b, 5000, func(b *testing.B, size int) {
		for name, url := range map[string]string{"http": rig.NewSink(b, 0).URL, "nats": "nats://" + streaming.Address, "amqp": rabbit} {
			s := prepare(b, fmt.Sprintf("instances: {shop: }\nwebhooks: {sink: {url: %q, secret: %q}}", url, rig.Secret))
			launch(b, s)
			reportWork(b, s, name, size, func() {
				postArrays(s, rig.Span{To: size})
				s.AwaitDelivered("shop", "sink")
			})
			s.Stop()
		}
	})
}

// declareQueue keeps the wait that follows the making of a queue out of the figure.
func declareQueue(b *testing.B, url, name string) {
	connection, err := amqp.Dial(url)
	harness.Must(b, err)
	defer connection.Close()
	channel, err := connection.Channel()
	harness.Must(b, err)
	_, err = channel.QueueDeclare(name, true, false, false, false, nil)
	harness.Must(b, err)
}

// BenchmarkAgent queues the same messages through the API and through MCP.
func BenchmarkAgent(b *testing.B) {
	atSizes(b, 1000, func(b *testing.B, size int) {
		s := paired(b, "instances: {shop: {pace: 1/h}}\n")
		for name, call := range map[string]struct{ route, body string }{
			"api": {"POST /v1/messages", "%s"},
			"mcp": {"POST /mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "send", "arguments": %s}}`},
		} {
			reportWork(b, s, name, size, func() {
				for n := range size {
					body := fmt.Sprintf(call.body, fmt.Sprintf(`{"to": %q, "text": "Hello"}`, rig.Phone(n)))
					if answer := s.Call(call.route, body, "Accept", "application/json, text/event-stream"); !strings.Contains(string(answer.Document), "messageId") {
						b.Fatalf("%s answered %s", name, answer.Document)
					}
				}
			})
		}
	})
}
