package scale

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
)

// BenchmarkHistory stores this many events, each with a run and a delivery, restarts, asks for every list through the API
// and the command line, and takes a backup.
func BenchmarkHistory(b *testing.B) {
	atSizes(b, 100_000, func(b *testing.B, size int) {
		const measured = 30_000
		sink := rig.NewSink(b, 0)
		s := paired(b, gateway(sink))
		p, first := poster(b, s), rig.Span{To: measured}
		flood := func(events rig.Span) func() { return func() { p.Flood(events, paid); sink.Await(events) } }
		reportWork(b, s, "first", measured, flood(first))
		middle := first.Next(size - 2*measured)
		p.Flood(middle, func(n int) string { return strings.Replace(paid(n), rig.Mark(n), "which the sink forgets", 1) })
		reportMillis(b, "last-stall", longestStall(b, s, func() { reportWork(b, s, "last", measured, flood(middle.Next(measured))) }))
		b.ReportMetric(storeBytes(b, s)/float64(size), "stored-B/event")
		reportMillis(b, "restart", crash(b, s, "shop"))
		s.AwaitStatus("shop", "connected")

		var slowest time.Duration
		chat, longAgo := rig.Phone(7), "2020-01-01T00:00:00Z"
		for _, route := range []string{
			"events", "events?limit=1000", "events?type=custom.rare", "events?chat=" + chat, "events?chat=" + chat + "&type=custom.rare", "events?until=" + longAgo,
			"runs", "runs?limit=1000", "runs?status=failed", "runs?status=stopped", "runs?flow=rare", "runs?chat=" + chat, "runs?status=failed&chat=" + chat,
			"deliveries", "deliveries?limit=1000", "deliveries?status=pending", "deliveries?status=dead", "deliveries?status=delivered",
			"deliveries?endpoint=rare", "deliveries?until=" + longAgo,
			"status", "activity", "chats?limit=50", "messages", "instances", "webhooks", "apps", "contacts", "groups",
		} {
			took := timed(func() { s.Call("GET /v1/"+route, nil).Want(http.StatusOK) })
			slowest = max(slowest, took)
			if took > 100*time.Millisecond {
				b.Logf("%s took %v", route, took)
			}
		}
		reportMillis(b, "slowest-list", slowest)
		reportMillis(b, "slowest-command", max(command(b, s, "status"), command(b, s, "runs"), command(b, s, "deliveries")))
		reportMillis(b, "backup-stall", longestStall(b, s, func() { reportMillis(b, "backup", command(b, s, "backup", "saved.tar.gz")) }))
	})
}

// BenchmarkStored is the disk that an event takes with its run and delivery, when 1,000 come a second.
func BenchmarkStored(b *testing.B) {
	const perSecond, seconds = 1000, 40
	sink := rig.NewSink(b, 0)
	s := paired(b, gateway(sink))
	p, events := poster(b, s), rig.Span{}
	for range seconds * 10 {
		next := time.After(time.Second / 10)
		events = events.Next(perSecond / 10)
		p.Flood(events, paid)
		<-next
	}
	wantInOrder(b, sink, rig.Span{To: events.To}, chats)
	s.Stop()
	b.ReportMetric(storeBytes(b, s)/float64(events.To), "stored-B/event")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkLargeStore starts on a store of this many gigabytes.
func BenchmarkLargeStore(b *testing.B) {
	atSizes(b, 1, func(b *testing.B, size int) {
		s := paired(b, "instances: {shop: {}}\n")
		event := `{"type":"custom.large","data":{"text":"` + strings.Repeat("x", 1<<30/10_000) + `"}}`
		reportWork(b, s, "stored-MB", size<<10, func() { poster(b, s).Flood(rig.Span{To: size * 10_000}, func(int) string { return event }) })
		reportMillis(b, "restart", crash(b, s, "shop"))
		b.ReportMetric(restingMB(s), "resting-MB")
	})
}

// BenchmarkSlowDisk has strace add this many milliseconds to every sync.
func BenchmarkSlowDisk(b *testing.B) {
	if _, err := exec.LookPath("strace"); err != nil {
		b.Skip("it needs strace")
	}
	atSizes(b, 1, func(b *testing.B, size int) {
		sink := rig.NewSink(b, 0)
		s := prepare(b, gateway(sink))
		script := fmt.Sprintf("#!/bin/sh\nexec strace -D -f --seccomp-bpf -o /dev/null -e trace=fsync,fdatasync -e inject=fsync,fdatasync:delay_exit=%d '%s' \"$@\"\n", size*1000, s.Binary)
		s.Binary = filepath.Join(s.Dir, "slowed")
		harness.Must(b, os.WriteFile(s.Binary, []byte(script), 0o700))
		launch(b, s)
		s.Pair("shop", harness.Shop)
		texts := floodOfTexts(b, s, sink, "texts", rig.Texts(harness.Shop, rig.Span{To: 10_000}, 50), 50)
		events := texts.Next(10_000)
		reportWork(b, s, "posts", events.Len(), func() { poster(b, s).Flood(events, paid); sink.Await(events) })
		reportLatency(b, "latency", sink.Latencies(events.Next(400), fromWhatsApp(b, s, toShop)))
	})
}
