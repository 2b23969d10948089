package instance

import (
	"maps"
	"strconv"
	"time"

	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/store"
)

// Counts that outlive the process. They say nothing of any person.
const (
	figures      store.Table = "figures"         // deliveredKey -> the count of each endpoint
	minutes      store.Table = "figures.minutes" // minute of the hour -> what the meter counted in the latest such
	deliveredKey             = "delivered"
)

// KeepMinute stores a minute's figures, in the place of those of an hour before.
func (in *Instance) KeepMinute(at time.Time, counted any) {
	in.parts.DB.Update(func(tx *store.Tx) { tx.PutJSON(minutes, strconv.Itoa(at.UTC().Minute()), counted) })
}

// Minutes gives what KeepMinute has stored.
func Minutes[T any](in *Instance) (kept []T) {
	for row := range in.parts.DB.Rows(minutes, store.Range{}) {
		var counted T
		if in.parts.DB.Decode(row.Value, &counted) {
			kept = append(kept, counted)
		}
	}
	return kept
}

// EndpointStats is how the deliveries of each endpoint stand.
func (in *Instance) EndpointStats() map[string]delivery.EndpointStats {
	all := in.parts.Deliveries.Stats()
	for name, stats := range all {
		stats.DeliveredTotal = in.deliveredBefore[name] + stats.Delivered
		all[name] = stats
	}
	return all
}

// KeepDelivered stores how many deliveries each endpoint has taken, if that has changed.
func (in *Instance) KeepDelivered() {
	var stored map[string]int
	in.parts.DB.GetJSON(figures, deliveredKey, &stored)
	counts := map[string]int{}
	for name, stats := range in.EndpointStats() {
		if stats.DeliveredTotal > 0 {
			counts[name] = stats.DeliveredTotal
		}
	}
	if !maps.Equal(counts, stored) {
		in.parts.DB.Update(func(tx *store.Tx) { tx.PutJSON(figures, deliveredKey, counts) })
	}
}
