package trace

import (
	"bytes"

	"github.com/zapflow/zapflow/runtime/store"
)

// A long trace is kept apart, since every list of runs would otherwise read megabytes of one loop's steps.
var longTable = store.Compressed("engine.traces.long") // run -> Whole

// longSize is the size from which a trace is long.
const longSize = 16 << 10

// summary stands for a long trace in tracesTable.
type summary struct {
	Long bool `json:"long"` // first, so that summaryStart tells it without decoding
	Run
}

var summaryStart = []byte(`{"long":true`)

func put(tx *store.Tx, key string, run Whole, recorded bool) {
	value := tx.Encode(run)
	switch {
	case len(value) >= longSize:
		tx.Put(longTable, key, value)
		run.Steps = nil
		value = tx.Encode(summary{true, run.Run})
	case recorded: // it may have been long before a retry
		tx.Delete(longTable, key)
	}
	tx.Put(tracesTable, key, value)
}

// whole gives the trace that a value of tracesTable is, or stands for.
func (s *Store) whole(key string, value []byte) []byte {
	if !bytes.HasPrefix(value, summaryStart) {
		return value
	}
	if long := s.DB.Get(longTable, key); long != nil {
		return long
	}
	return value // it was deleted or retried since the value was read
}
