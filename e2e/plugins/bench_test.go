package plugins

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
)

const benchConnections, benchChats = 64, 1000

// BenchmarkThroughEngine posts events that each go through a plugin and on to a webhook, timed to the last delivery.
// "none" is the same with no plugin. Use a count, as in -benchtime 20000x.
func BenchmarkThroughEngine(b *testing.B) {
	b.Run("none", func(b *testing.B) { relay(b, nil, "") })
	b.Run("inline", func(b *testing.B) { relay(b, nil, `{js: "return {words: event.data.text.split(' ').length}"},`) })
	for _, k := range kinds {
		b.Run(k.name, func(b *testing.B) { relay(b, &k, "{guest: {do: bench}},") })
	}
}

func benchService(b *testing.B, k *kind, url, step string) *harness.Service {
	yaml := fmt.Sprintf("instances: {shop: }\nwebhooks: {out: {url: %q, events: [custom.bench]}}\nflows: [{name: relay, on: custom.bench, steps: [%s webhook]}]\n", url, step)
	if k != nil {
		yaml += "plugins: {guest: " + k.file + "}\n"
	}
	s := harness.NewService(b, harness.NewSim(b), yaml)
	if k != nil {
		k.install(b, s.Dir, "version-one")
	}
	s.Start()
	return s
}

func relay(b *testing.B, k *kind, step string) {
	var posted, delivered atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { delivered.Add(1) }))
	defer receiver.Close()
	s := benchService(b, k, receiver.URL, step)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: benchConnections}}
	text := strings.Repeat("a few more words ", 20)
	b.ResetTimer()
	service, workers := cpuOf(s.PID()), cpuOf(children(b, s.PID())...)
	var posters sync.WaitGroup
	for range benchConnections {
		posters.Go(func() {
			for n := int(posted.Add(1)); n <= b.N; n = int(posted.Add(1)) {
				body := fmt.Sprintf(`{"type":"custom.bench","chat":{"id":"%s@s.whatsapp.net"},"data":{"text":%q}}`, phone(n%benchChats), text)
				request, _ := http.NewRequest(http.MethodPost, s.URL+"/v1/events", strings.NewReader(body))
				request.Header = http.Header{"Authorization": {"Bearer " + harness.AdminToken}, "Content-Type": {"application/json"}}
				response, err := client.Do(request)
				if err != nil {
					b.Error(err)
					return
				}
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		})
	}
	posters.Wait()
	harness.Eventually(b, "every delivery", func() bool { return delivered.Load() >= int64(b.N) })
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric((cpuOf(s.PID())-service)/float64(b.N), "service-cpu-µs/event")
	b.ReportMetric((cpuOf(children(b, s.PID())...)-workers)/float64(b.N), "plugin-cpu-µs/event")
}

// BenchmarkWarmStart is from starting the service, on data that it has run on, until its plugin is loaded and the API is up.
func BenchmarkWarmStart(b *testing.B) {
	start := func(b *testing.B, k *kind) {
		s := benchService(b, k, "http://127.0.0.1:1", "")
		for b.Loop() {
			b.StopTimer()
			s.Stop()
			b.StartTimer()
			s.Start()
		}
	}
	b.Run("none", func(b *testing.B) { start(b, nil) })
	for _, k := range kinds {
		b.Run(k.name, func(b *testing.B) { start(b, &k) })
	}
}
