package main

import (
	"time"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

const (
	answer      = "It is ready."
	roundTripMS = 100
)

// answers is the job of a bot on a real network: all contacts write at once, after they have done so this many times before.
func answers(start gateway, earlier int) func(harness.T) result {
	return func(t harness.T) (r result) {
		sim := harness.NewSim(t)
		process := start(t, sim, "")
		time.Sleep(idle)
		r.noteIdle(process.PID())
		sim.Cause(simclient.Fault{Kind: simclient.RoundTrip, Code: roundTripMS})
		for round := range earlier + 1 {
			time.Sleep(settle)
			before, began := rig.UsageOf(process.PID()), time.Now()
			sim.Write(rig.Texts(harness.Shop, rig.Span{From: round * contacts, To: (round + 1) * contacts}, contacts)...)
			sent := sim.AwaitSent(harness.Shop, (round+1)*contacts)
			r.Rate = contacts / time.Since(began).Seconds()
			r.noteWork(before, rig.UsageOf(process.PID()), contacts)
			wantOneEach(t, sent[round*contacts:])
		}
		return r
	}
}

func wantOneEach(t harness.T, sent []simclient.Sent) {
	answered := map[string]bool{}
	for _, message := range sent {
		if message.Text != answer || answered[message.To] {
			t.Fatalf("a wrong or repeated answer: %+v", message)
		}
		answered[message.To] = true
	}
}
