package scale

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// BenchmarkParked has this many people asked a question, restarts, and lets some of them answer. Most of its time
// goes into Signal's handshake with each person.
func BenchmarkParked(b *testing.B) { parked(b, true) }

// BenchmarkUnsentQuestions is BenchmarkParked while WhatsApp is away, so that the send queue holds every question too.
func BenchmarkUnsentQuestions(b *testing.B) { parked(b, false) }

func parked(b *testing.B, online bool) {
	atSizes(b, 10_000, func(b *testing.B, size int) {
		sink := rig.NewSink(b, 0)
		s := paired(b, gateway(sink)+`flows:
  - name: desk
    on: message.received
    steps:
      - ask: What is the number of your order?
      - webhook: {to: sink, body: {order: "${{ steps.ask.text }}"}}
`)
		says := func(n int, text string) string {
			return fmt.Sprintf(`{"type":"message.received","chat":{"id":"%[1]s@s.whatsapp.net"},"sender":{"id":"%[1]s@s.whatsapp.net"},`+
				`"message":{"id":"%[2]s-%[3]d","text":%[2]q}}`, rig.Phone(n), text, n)
		}
		hello := func(n int) string { return says(n, "Hello") }
		answer := func(name string, people rig.Span) {
			p := poster(b, s)
			reportLatency(b, name, sink.Latencies(people, func(n int) error { return p.Post(n, says(n, rig.Mark(n))) }))
		}
		few := rig.Span{To: 400}
		poster(b, s).Flood(few, hello)
		awaitSent(b, s, few.To)
		answer("answer-few", few)

		early := few.Next(400)
		poster(b, s).Flood(early, hello)
		awaitSent(b, s, early.To)
		if !online {
			s.Sim.Cause(simclient.Fault{Kind: simclient.Offline})
		}
		many := early.Next(size - early.Len())
		reportWork(b, s, "parked", many.Len(), func() {
			poster(b, s).Flood(many, hello)
			if online {
				awaitSent(b, s, many.To)
			}
			for waiting := 0; waiting < many.Len() && !online; {
				wanted := min(waiting+5000, many.Len())
				harness.Eventually(b, "questions to queue", func() bool {
					waiting, _ = strconv.Atoi(s.Call("GET /v1/instances/shop", nil).Text("queued"))
					return waiting >= wanted
				})
			}
		})
		b.ReportMetric(restingMB(s), "resting-MB")
		reportMillis(b, "restart", crash(b, s, "shop"))
		answer("answer-many", early)
		b.ReportMetric(restingMB(s), "restarted-MB")
	})
}

// BenchmarkFlows has this many flows on one type of event, of which one wants each event.
func BenchmarkFlows(b *testing.B) {
	atSizes(b, 50, func(b *testing.B, size int) {
		sink := rig.NewSink(b, 0)
		var flows, tests strings.Builder
		for i := range size {
			fmt.Fprintf(&flows, "  - {name: flow %[1]d, on: custom.order, if: 'data.currency == \"BRL\" && data.status == \"s%[1]d\"', steps: [webhook]}\n", i)
			fmt.Fprintf(&tests, "  - {name: test %[1]d, script: [{event: {type: custom.order, data: {currency: BRL, status: s%[1]d}}}, {webhook: {to: sink}}]}\n", i)
		}
		s := paired(b, gateway(sink)+"flows:\n"+flows.String())
		s.WriteFile("flows.test.yaml", "tests:\n"+tests.String())
		reportMillis(b, "check", command(b, s, "check"))
		reportMillis(b, "test", command(b, s, "test"))
		events := rig.Span{To: 10_000}
		reportWork(b, s, "events", events.Len(), func() {
			poster(b, s).Flood(events, func(n int) string { return rig.Order(n, chats, fmt.Sprint("s", n%size)) })
			sink.Await(events)
		})
		wantInOrder(b, sink, events, chats)
		s.Stop()
		b.ReportMetric(storeBytes(b, s)/float64(events.Len()), "stored-B/event")
	})
}

// BenchmarkLoopThatWaits is one run with a for_each over this many items, which waits for each.
func BenchmarkLoopThatWaits(b *testing.B) {
	atSizes(b, 200, func(b *testing.B, size int) {
		sink := rig.NewSink(b, 0)
		s := paired(b, gateway(sink)+`flows:
  - name: loop
    on: custom.start
    steps:
      - for_each:
          items: ${{ data.items }}
          steps:
            - wait: 1ms
            - webhook: {to: sink, body: {item: "${{ item }}"}}
`)
		items := make([]string, size)
		for n := range items {
			items[n] = rig.Mark(n)
		}
		reportWork(b, s, "items", size, func() {
			s.Call("POST /v1/events", map[string]any{"type": "custom.start", "data": map[string]any{"items": items}}).Want(202)
			sink.Await(rig.Span{To: size})
		})
		wantInOrder(b, sink, rig.Span{To: size}, 1)
	})
}
