package scale

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
)

var profile = flag.String("profile", "", "leave the profiles of the last service in this directory, as an absolute path")

const chats = 1000

// atSizes runs a benchmark at a size and at ten times that. Each runs once, and reports its own figures.
func atSizes(b *testing.B, usual int, run func(b *testing.B, size int)) {
	atEach(b, []int{usual, 10 * usual}, run)
}

func atEach(b *testing.B, sizes []int, run func(b *testing.B, size int)) {
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			reportPeak(b)
			run(b, size)
			b.ReportMetric(0, "ns/op")
		})
	}
}

func endpoint(name string, sink *rig.Sink) string {
	return fmt.Sprintf("  %s: {url: %q, secret: %q}\n", name, sink.URL, rig.Secret)
}

// gateway is a file with the instance shop and the endpoint sink, to which flows can be added.
func gateway(sink *rig.Sink) string {
	return "instances: {shop: {pace: off, loop_guard: off}}\nwebhooks:\n" + endpoint("sink", sink)
}

func prepare(b *testing.B, yaml string) *harness.Service {
	s := harness.NewService(b, harness.NewSim(b), yaml)
	if *profile != "" {
		harness.Must(b, os.MkdirAll(*profile, 0o700))
		s.Env = append(s.Env, "ZAPFLOW_PROFILE="+*profile)
	}
	return s
}

// launched is the process id of the newest service.
var launched atomic.Int64

func launch(b *testing.B, s *harness.Service) {
	s.Start()
	process := s.Process
	launched.Store(int64(process.PID()))
	b.Cleanup(func() { process.Stop() })
}

func paired(b *testing.B, yaml string) *harness.Service {
	s := prepare(b, yaml)
	launch(b, s)
	s.Pair("shop", harness.Shop)
	return s
}

// crash is kill -9, and returns how long it then takes until an instance answers.
func crash(b *testing.B, s *harness.Service, instance string) time.Duration {
	s.Kill()
	return timed(func() {
		launch(b, s)
		harness.Eventually(b, "the instance to answer", func() bool {
			return s.Call("GET /v1/events?limit=1&instance="+instance, nil).Status == http.StatusOK
		})
	})
}

func paid(n int) string { return rig.Order(n, chats, "paid") }

func poster(b *testing.B, s *harness.Service) *rig.Poster {
	return rig.NewPoster(b, s.URL+"/v1/events", chats)
}

func timed(do func()) time.Duration {
	start := time.Now()
	do()
	return time.Since(start)
}

func reportMillis(b *testing.B, name string, took time.Duration) {
	b.ReportMetric(rig.Millis(took), name+"-ms")
}

func reportLatency(b *testing.B, name string, latencies []time.Duration) {
	reportMillis(b, name+"-p50", rig.Percentile(latencies, 0.5))
	reportMillis(b, name+"-p99", rig.Percentile(latencies, 0.99))
}

// reportWork runs work on count items, and reports their rate and the service's CPU time for each.
func reportWork(b *testing.B, s *harness.Service, name string, count int, work func()) {
	before := rig.UsageOf(s.PID()).CPU
	b.ReportMetric(float64(count)/timed(work).Seconds(), name+"/s")
	b.ReportMetric(float64((rig.UsageOf(s.PID()).CPU-before).Microseconds())/float64(count), name+"-cpu-µs")
}

// restingMB is the service's memory once it has been left alone.
func restingMB(s *harness.Service) float64 {
	time.Sleep(4 * time.Second)
	return rig.UsageOf(s.PID()).MB
}

// reportPeak reports, at the end, the most memory that any service has taken.
func reportPeak(b *testing.B) {
	stop, stopped := make(chan struct{}), make(chan struct{})
	b.Cleanup(func() { close(stop); <-stopped })
	go func() {
		defer close(stopped)
		for resident, own := 0.0, 0.0; ; {
			select {
			case <-stop:
				b.ReportMetric(resident, "peak-MB")
				b.ReportMetric(own, "peak-own-MB")
				return
			case <-time.After(50 * time.Millisecond):
				usage := rig.UsageOf(int(launched.Load()))
				resident, own = max(resident, usage.PeakMB), max(own, usage.OwnMB)
			}
		}
	}()
}

// command times zapflow in the service's folder.
func command(b *testing.B, s *harness.Service, args ...string) time.Duration {
	return timed(func() {
		if process := harness.Start(b, s.Dir, s.Env, s.Binary, args...); process.Wait() != 0 {
			b.Fatal(process.Output())
		}
	})
}

func storeBytes(b *testing.B, s *harness.Service) float64 {
	info, err := os.Stat(filepath.Join(s.Dir, "data", "zapflow.db"))
	harness.Must(b, err)
	return float64(info.Size())
}

// longestStall posts an event now and then while do runs, and returns the longest that one had to wait.
func longestStall(b *testing.B, s *harness.Service, do func()) time.Duration {
	probe, done, waits := poster(b, s), make(chan struct{}), make(chan []time.Duration)
	go func() {
		for taken := []time.Duration{0}; ; {
			select {
			case <-done:
				waits <- taken
				return
			case <-time.After(5 * time.Millisecond):
			}
			taken = append(taken, timed(func() {
				if err := probe.Post(0, `{"type":"custom.probe"}`); err != nil {
					b.Error(err)
				}
			}))
		}
	}()
	do()
	close(done)
	return slices.Max(<-waits)
}

func wantInOrder(b *testing.B, sink *rig.Sink, events rig.Span, chats int) {
	sink.Await(events)
	if count := sink.Check(events, chats); count > 0 {
		b.Fatalf("%d events came out of order", count)
	}
}

// fromWhatsApp sends each message of Sink.Latencies to the account that to names.
func fromWhatsApp(b *testing.B, s *harness.Service, to func(n int) string) func(n int) error {
	return func(n int) error {
		_, err := s.Sim.Send(b.Context(), rig.Text(to(n), n, 1))
		return err
	}
}

func toShop(int) string { return harness.Shop }
