// Package footprint lets the process take memory while it is busy, and gives it back afterwards.
package footprint

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// How often the process is looked at.
	quietTick, busyTick = 250 * time.Millisecond, 40 * time.Millisecond
	// How many bytes a second are allocated in a flood, and in any work at all.
	floodRate, workRate = 16 << 20, 128 << 10
	// over is how long either must have ended before what it took is given back.
	over = 2 * time.Second
	// floodHeap is how far a small heap may then grow between collections. With Go's default, a heap of 5 MB is
	// collected a hundred times a second.
	floodHeap = 52 << 20
)

// Keep works until ctx ends. Call it once the service has started. unmapStore lets go of the store's mapped pages.
func Keep(ctx context.Context, unmapStore func()) {
	_, operatorChose := os.LookupEnv("GOGC")
	setPercent := func(percent uint64) {
		if !operatorChose {
			debug.SetGCPercent(int(percent))
		}
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	giveBack := func() {
		unmapStore()
		unmapProgram()
		metrics.Read(samples) // what that allocated is no work
	}
	lastFlood, lastWork := time.Now(), time.Now()
	ended := func(last time.Time) bool { return !last.IsZero() && time.Since(last) > over }
	for tick, starting := quietTick, true; ; starting = false {
		select {
		case <-ctx.Done():
			return
		case <-time.After(tick):
		}
		before := samples[0].Value.Uint64()
		metrics.Read(samples)
		rate := float64(samples[0].Value.Uint64()-before) / tick.Seconds()
		if rate > floodRate {
			lastFlood, tick = time.Now(), busyTick
			setPercent(max(100*floodHeap/max(samples[1].Value.Uint64(), 4<<20), 140) - 100)
		} else if ended(lastFlood) {
			lastFlood, tick = time.Time{}, quietTick
			setPercent(100)
			debug.FreeOSMemory()
			giveBack()
		}
		if rate > workRate && !starting {
			lastWork = time.Now()
		} else if starting || ended(lastWork) {
			lastWork = time.Time{}
			giveBack()
		}
	}
}
