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
	tick = 250 * time.Millisecond
	// busyBytes is how much is allocated in a tick when there is a flood.
	busyBytes = 4 << 20
	// headroom is how far a small heap may then grow between collections. With Go's default, a heap of 5 MB is
	// collected a hundred times a second.
	headroom = 24 << 20
	// quietTicks is how long a flood must be over.
	quietTicks = 8
	// mostMapped bounds the pages of files that count as the process's own. The system keeps them cached all the same.
	mostMapped = 48 << 20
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
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for untilQuiet := quietTicks; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		before := samples[0].Value.Uint64()
		metrics.Read(samples)
		if samples[0].Value.Uint64()-before > busyBytes {
			untilQuiet = quietTicks
			setPercent(max(50, 100*headroom/max(samples[1].Value.Uint64(), 4<<20)))
		} else if untilQuiet--; untilQuiet == 0 {
			setPercent(100)
			debug.FreeOSMemory()
			unmapStore()
			unmapProgram()
		}
		if mappedBytes() > mostMapped {
			unmapStore()
		}
	}
}
