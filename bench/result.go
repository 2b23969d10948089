package main

import (
	"fmt"
	"math"
	"os"
	"text/tabwriter"
	"time"

	"github.com/zapflow/zapflow/bench/rig"
)

// result is how one system did one job.
type result struct {
	Case       string  `json:"case"`
	System     string  `json:"system"`
	Rate       float64 `json:"events_per_s"`
	CPU        float64 `json:"cpu_us_per_event"`
	IdleMB     float64 `json:"idle_mb"`
	PeakMB     float64 `json:"peak_mb"`
	IdleAnonMB float64 `json:"idle_anonymous_mb"`
	BusyAnonMB float64 `json:"busy_anonymous_mb"`
	P50        float64 `json:"p50_ms"`
	P99        float64 `json:"p99_ms"`
	OutOfOrder float64 `json:"out_of_order"`
}

// latencyEvents is how many are sent at rig.Pace.
const latencyEvents = 800

// How long a system is left alone before its idle memory is read, and after a flood.
const (
	idle   = 3 * time.Second
	settle = 1500 * time.Millisecond
)

func (r *result) noteIdle(pid int) {
	usage := rig.UsageOf(pid)
	r.IdleMB, r.IdleAnonMB = usage.MB, usage.OwnMB
}

// timeFlood runs the clock from the call of begin until every event has arrived.
func (r *result) timeFlood(pid int, sink *rig.Sink, events rig.Span, chats int, begin func()) {
	before, start := rig.UsageOf(pid), time.Now()
	begin()
	r.Rate = float64(events.Len()) / sink.Await(events).Sub(start).Seconds()
	time.Sleep(settle) // work that a system puts off counts towards its CPU
	r.noteWork(before, rig.UsageOf(pid), events.Len())
	r.OutOfOrder = float64(sink.Check(events, chats))
}

func (r *result) noteWork(before, after rig.Usage, events int) {
	r.CPU = float64((after.CPU - before.CPU).Microseconds()) / float64(events)
	r.PeakMB, r.BusyAnonMB = after.PeakMB, after.OwnMB
}

func (r *result) noteLatencies(latencies []time.Duration) {
	r.P50, r.P99 = rig.Millis(rig.Percentile(latencies, 0.5)), rig.Millis(rig.Percentile(latencies, 0.99))
}

func (r *result) figures() []*float64 {
	return []*float64{&r.Rate, &r.CPU, &r.IdleMB, &r.PeakMB, &r.IdleAnonMB, &r.BusyAnonMB, &r.P50, &r.P99, &r.OutOfOrder}
}

// median takes each figure's own, but the worst count of events out of order.
func median(runs []result) result {
	merged := runs[0]
	for i, figure := range merged.figures() {
		var values []float64
		for _, r := range runs {
			values = append(values, *r.figures()[i])
		}
		share := 0.5
		if figure == &merged.OutOfOrder {
			share = 1
		}
		*figure = math.Round(rig.Percentile(values, share)*100) / 100
	}
	return merged
}

func printTable(results []result) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer table.Flush()
	fmt.Fprintln(table, "case\tsystem\tevents/s\tzapflow is\tCPU µs/event\tidle MB\tpeak MB\tidle anonymous MB\tbusy anonymous MB\tp50 ms\tp99 ms\tout of order\t")
	ours := map[string]float64{}
	for _, r := range results {
		ratio := ""
		if r.System == "zapflow" {
			ours[r.Case] = r.Rate
		} else if ours[r.Case] > 0 {
			ratio = fmt.Sprintf("%.2f×", ours[r.Case]/r.Rate)
		}
		fmt.Fprintf(table, "%s\t%s\t%.0f\t%s\t%.0f\t%.0f\t%.0f\t%.0f\t%.0f\t%.1f\t%.1f\t%.0f\t\n",
			r.Case, r.System, r.Rate, ratio, r.CPU, r.IdleMB, r.PeakMB, r.IdleAnonMB, r.BusyAnonMB, r.P50, r.P99, r.OutOfOrder)
	}
}
