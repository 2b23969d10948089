package scale

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
)

// BenchmarkOutage has one of two endpoints down for this many events, with a crash halfway.
func BenchmarkOutage(b *testing.B) {
	atSizes(b, 10_000, func(b *testing.B, size int) {
		up, down := rig.NewSink(b, 0), rig.NewSink(b, 0)
		down.Down.Store(true)
		s := paired(b, gateway(up)+endpoint("down", down))
		post := func(p *rig.Poster) func(int) error { return func(n int) error { return p.Post(n, paid(n)) } }
		before := rig.Span{To: 400}
		reportLatency(b, "no-backlog", up.Latencies(before, post(poster(b, s))))

		first := before.Next(size / 2)
		poster(b, s).Flood(first, paid)
		reportMillis(b, "restart", crash(b, s, "shop"))
		second := first.Next(size / 2)
		poster(b, s).Flood(second, paid)
		wantInOrder(b, up, rig.Span{From: first.From, To: second.To}, chats)
		after := second.Next(400)
		reportLatency(b, "backlog", up.Latencies(after, post(poster(b, s))))
		reportMillis(b, "list", timed(func() { s.Call("GET /v1/deliveries?status=pending", nil).Want(http.StatusOK) }))

		down.Down.Store(false)
		reportWork(b, s, "drained", after.To, func() {
			s.Call("POST /v1/deliveries/retry", `{"endpoint":"down"}`).Want(http.StatusAccepted) // instead of the next probe
			down.Await(rig.Span{To: after.To})
		})
		wantInOrder(b, down, rig.Span{To: after.To}, chats)
	})
}

// BenchmarkSends queues this many texts for 100 contacts through the API, until the contacts have them all.
func BenchmarkSends(b *testing.B) {
	atSizes(b, 2000, func(b *testing.B, size int) {
		const contacts = 100
		s := paired(b, gateway(rig.NewSink(b, 0)))
		reportWork(b, s, "sent", size, func() {
			rig.NewPoster(b, s.URL+"/v1/messages", contacts).Flood(rig.Span{To: size}, func(n int) string {
				return fmt.Sprintf(`{"to":%q,"text":%q}`, rig.Phone(n%contacts), rig.Mark(n))
			})
			awaitSent(b, s, size)
		})
		last := map[string]string{}
		for _, sent := range s.Sim.AwaitSent(harness.Shop, size) {
			if sent.Text <= last[sent.To] {
				b.Fatalf("%s got %q after %q", sent.To, sent.Text, last[sent.To])
			}
			last[sent.To] = sent.Text
		}
	})
}

// awaitSent has patience for as long as messages keep leaving.
func awaitSent(b *testing.B, s *harness.Service, count int) {
	for sent := 0; sent < count; {
		wanted := min(sent+500, count)
		harness.Eventually(b, "messages to leave", func() bool { sent = s.Sim.State(harness.Shop).Sent; return sent >= wanted })
	}
}

// BenchmarkCampaign queues a paced batch for this many people, restarts, and cancels it.
func BenchmarkCampaign(b *testing.B) {
	atSizes(b, 10_000, func(b *testing.B, size int) {
		s := paired(b, "instances: {shop: {pace: 1/h}}\n")
		reportWork(b, s, "queued", size, func() {
			rig.NewPoster(b, s.URL+"/v1/messages", size).Flood(rig.Span{To: size}, func(n int) string {
				return fmt.Sprintf(`{"to":%q,"text":"Half price until six","batch":"friday"}`, rig.Phone(n))
			})
		})
		reportMillis(b, "restart", crash(b, s, "shop"))
		b.ReportMetric(restingMB(s), "resting-MB")
		reportMillis(b, "cancel-stall", longestStall(b, s, func() {
			reportMillis(b, "cancel", timed(func() { s.Call("DELETE /v1/messages?batch=friday", nil).Want(http.StatusOK) }))
		}))
		harness.Eventually(b, "the queue to be empty", func() bool { return len(s.Call("GET /v1/messages", nil).Items("items")) == 0 })
	})
}
