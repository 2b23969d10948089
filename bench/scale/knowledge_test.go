package scale

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/zapflow/zapflow/bench/rig"
)

// prose draws words as a language does: a few very often, and most seldom.
func prose(random *rand.Rand, words int) string {
	ranks, text := rand.NewZipf(random, 1.1, 2, 30_000), make([]string, words)
	common := strings.Fields("de a o que e do da em um para com os no se na por mais as dos como")
	for i := range text {
		rank := int(ranks.Uint64())
		if rank < len(common) {
			text[i] = common[rank]
			continue
		}
		for ; rank > 0; rank /= 12 * 5 {
			text[i] += string("bcdfglmnprtv"[rank%12]) + string("aeiou"[rank/12%5])
		}
		text[i] += "l"
	}
	return strings.Join(text, " ") + ".\n\n"
}

// BenchmarkKnowledge searches this many pages of 500 words.
func BenchmarkKnowledge(b *testing.B) {
	atSizes(b, 1000, func(b *testing.B, size int) {
		s, random := prepare(b, "knowledge: {faq: docs}\ninstances: {shop: {}}\n"), rand.New(rand.NewPCG(1, 1))
		for file := range size / 10 {
			var text strings.Builder
			for range 10 * 5 {
				text.WriteString(prose(random, 100))
			}
			s.WriteFile(fmt.Sprintf("docs/%d.md", file), text.String())
		}
		launch(b, s)
		search := func() {
			found := s.Call("GET /v1/knowledge/faq/passages?q="+url.QueryEscape(prose(random, 12)), nil).Want(http.StatusOK)
			if found.At("passages.4") == nil {
				b.Errorf("found %.200s", found.Document)
			}
		}
		reportMillis(b, "first", timed(search))
		latencies := make([]time.Duration, 300)
		for i := range latencies {
			latencies[i] = timed(search)
		}
		reportLatency(b, "lookup", latencies)
	})
}

// BenchmarkIdleClients gives each of this many clients its own vars and 20 pages. It measures them after a restart, and once
// each has been searched.
func BenchmarkIdleClients(b *testing.B) {
	atSizes(b, 20, func(b *testing.B, size int) {
		s, random := prepare(b, "vars: {persona: a}\nknowledge: {faq: }\n"), rand.New(rand.NewPCG(1, 1))
		add := func(i int) {
			s.Call("POST /v1/instances", fmt.Sprintf(`{"name": "n%d", "vars": {"persona": "b"}}`, i)).Want(http.StatusCreated)
			s.Call(fmt.Sprint("PUT /v1/knowledge/faq/files/a.txt?instance=n", i), prose(random, 20*500)).Want(http.StatusOK)
		}
		measure := func(clients int) (idle, searched float64) {
			s.Stop()
			launch(b, s)
			restingMB(s)
			idle = rig.UsageOf(s.PID()).OwnMB
			for i := range clients {
				s.Call(fmt.Sprint("GET /v1/knowledge/faq/passages?q=bil&instance=n", i), nil).Want(http.StatusOK)
			}
			restingMB(s)
			return idle, rig.UsageOf(s.PID()).OwnMB
		}
		launch(b, s)
		add(0)
		idleAlone, searchedAlone := measure(1)
		for i := range size {
			add(1 + i)
		}
		idle, searched := measure(1 + size)
		b.ReportMetric((idle-idleAlone)/float64(size), "idle-MB-each")
		b.ReportMetric((searched-searchedAlone)/float64(size), "searched-MB-each")
	})
}
