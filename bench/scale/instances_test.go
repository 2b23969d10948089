package scale

import (
	"fmt"
	"testing"
	"time"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// BenchmarkInstances connects this many numbers. Then one of them gets a flood and another goes silent.
func BenchmarkInstances(b *testing.B) {
	atEach(b, []int{30, 300, 2000}, func(b *testing.B, size int) {
		sink := rig.NewSink(b, 0)
		alone := restingMB(paired(b, gateway(sink)))
		name := func(i int) string { return fmt.Sprint("n", i) }
		account := func(i int) string { return rig.Phone(1_000_000 + i) }
		s := prepare(b, "instances: {}\nwebhooks:\n"+endpoint("sink", sink))
		launch(b, s)
		reportWork(b, s, "paired", size, func() {
			for i := range size {
				s.Call("POST /v1/instances", map[string]string{"name": name(i)}).Want(201)
				s.Pair(name(i), account(i))
			}
		})
		others := func(n int) string { return account(2 + n%(size-2)) }
		greetings := rig.Span{To: size}
		sink.Latencies(greetings, fromWhatsApp(b, s, others))
		b.ReportMetric((restingMB(s)-alone)/float64(size-1), "MB-each")
		idle := rig.UsageOf(s.PID()).CPU
		time.Sleep(2 * time.Second)
		b.ReportMetric(100*(rig.UsageOf(s.PID()).CPU-idle).Seconds()/2, "idle-cpu-%")

		calm := greetings.Next(600)
		reportLatency(b, "calm", sink.Latencies(calm, fromWhatsApp(b, s, others)))

		// The flood is encrypted beforehand, since the simulator serves no other account meanwhile.
		s.Sim.Cause(simclient.Fault{Account: account(0), Kind: simclient.Offline})
		flood := calm.Next(20_000)
		s.Sim.Write(rig.Texts(account(0), flood, 50)...)
		s.Sim.Cause(simclient.Fault{Account: account(0), Kind: simclient.Online})
		s.Sim.Cause(simclient.Fault{Account: account(1), Kind: simclient.Silent})
		sink.Await(rig.Span{From: flood.From, To: flood.From + 1})
		reportLatency(b, "beside-flood", sink.Latencies(flood.Next(400), fromWhatsApp(b, s, others)))
		wantInOrder(b, sink, flood, 50)

		s.Kill()
		reportMillis(b, "reconnect", timed(func() {
			launch(b, s)
			for i := range size {
				s.AwaitStatus(name(i), "connected")
			}
		}))
	})
}
