package scale

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
)

const (
	total     = "const cents = event.data.items.reduce((sum, item) => sum + item.quantity * item.cents, 0)\n"
	orderType = "const Order = z.object({reference: z.string(), currency: z.enum(['BRL', 'USD']), " +
		"items: z.array(z.object({sku: z.string(), quantity: z.number(), cents: z.number()}))})\n"
)

var scripts = []struct{ name, top, body string }{
	{"plain", "", ""},
	{"state", "", "zap.state.set('spent', (zap.state.get('spent') ?? 0) + cents)\n"},
	{"zod", "import {z} from 'zod'\n" + orderType, "Order.parse(event.data)\n"},
	{"zod-mini", "import * as z from 'zod/mini'\n" + orderType, "Order.parse(event.data)\n"},
}

// BenchmarkScripts relays events through a plain script, and through the same with state or with a large library.
func BenchmarkScripts(b *testing.B) {
	packages := filepath.Join(harness.Root(), "node_modules")
	harness.Program(b, "node_modules (make typecheck)", filepath.Join(packages, "zod"))
	for _, script := range scripts {
		b.Run(script.name, func(b *testing.B) {
			sink := rig.NewSink(b, 0)
			s := prepare(b, gateway(sink)+`plugins: {total: ./total.js}
flows: [{name: relay, on: custom.order, steps: [total, {webhook: {to: sink, body: "${{ steps.total }}"}}]}]`)
			harness.Must(b, os.Symlink(packages, filepath.Join(s.Dir, "node_modules")))
			s.WriteFile("total.js", script.top+"export default (event, zap) => {\n"+total+script.body+"return {reference: event.data.reference, cents}\n}")
			launch(b, s)
			relay := func(events rig.Span) { poster(b, s).Flood(events, paid); sink.Await(events) }
			warmUp := rig.Span{To: chats}
			relay(warmUp)
			events := warmUp.Next(10_000)
			reportWork(b, s, "events", events.Len(), func() { relay(events) })
			wantInOrder(b, sink, events, chats)
			b.ReportMetric(0, "ns/op")
		})
	}
}
