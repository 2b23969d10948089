package scale

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/flows/sheet"
)

// BenchmarkSpreadsheet posts a campaign of this many rows, while someone writes and is answered again and again.
func BenchmarkSpreadsheet(b *testing.B) {
	for _, kind := range []string{"csv", "xlsx"} {
		b.Run(kind, func(b *testing.B) {
			usual := map[string]int{"csv": 100_000, "xlsx": 10_000}[kind] // a million rows unzip to more than the limit
			atSizes(b, usual, func(b *testing.B, size int) {
				s := paired(b, "instances: {shop: {country: BR, loop_guard: off}}\nflows: [{name: echo, on: message.received, steps: [reply: echo]}]\n")
				body := map[string]any{"name": "january", "file": clients(b, kind, size), "text": "Olá ${{ row.nome }}, sua fatura de ${{ row.valor }} vence em ${{ row.vencimento }}."}
				done, answers := make(chan struct{}), make(chan []time.Duration)
				go func() { answers <- converse(s, done) }()
				reportWork(b, s, "rows", size, func() {
					if total := s.Call("POST /v1/campaigns", body).Want(http.StatusAccepted).Text("queued"); total != fmt.Sprint(size) {
						b.Errorf("%s rows were queued", total)
					}
				})
				close(done)
				reportLatency(b, "answer", <-answers)
				reportMillis(b, "report", timed(func() { s.Call("GET /v1/campaigns/january/report."+kind, nil).Want(http.StatusOK) }))
				reportMillis(b, "cancel", timed(func() { s.Call("POST /v1/campaigns/january/cancel", nil).Want(http.StatusOK) }))
			})
		})
	}
}

func clients(b *testing.B, kind string, count int) []byte {
	rows := func(yield func([]string) bool) {
		more := yield([]string{"Nome", "Celular", "Valor", "Vencimento"})
		for i := 0; more && i < count; i++ {
			more = yield([]string{fmt.Sprint("Conceição ", i), fmt.Sprintf("(11) 97%03d-%04d", i/10_000, i%10_000), "R$ 1.234,50", "10/02/2027"})
		}
	}
	var file bytes.Buffer
	if kind == "csv" {
		harness.Must(b, sheet.WriteCSV(&file, ';', rows))
	} else {
		harness.Must(b, sheet.WriteExcel(&file, rows))
	}
	return file.Bytes()
}

// converse times each answer to a person who writes, until done.
func converse(s *harness.Service, done <-chan struct{}) (waits []time.Duration) {
	for {
		waits = append(waits, timed(func() {
			s.Sim.Says(harness.Maria, "hi")
			s.Sim.AwaitSent(harness.Shop, len(waits)+1)
		}))
		select {
		case <-done:
			return waits
		case <-time.After(100 * time.Millisecond):
		}
	}
}
