package usage_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/usage"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/runtime/store/storetest"
	"github.com/zapflow/zapflow/sdk"
)

func open(t *testing.T, backend *store.Memory) (*store.DB, *journal.Journal, *usage.Meter) {
	db := storetest.Open(t, backend, clock.System{})
	events := journal.New(db, "shop", chats.New(db))
	meter := usage.New(db, events)
	meter.Configure(time.FixedZone("BRT", -3*60*60), 100)
	return db, events, meter
}

// Virtual time begins on 2000-01-01 at midnight UTC, three hours before the instance's.
func TestDailyTokensLastUntilTheInstancesMidnightThroughACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var backend store.Memory
		db, _, meter := open(t, &backend)
		spend := func(tx *store.Tx) { meter.Add(tx, "agent", "small", sdk.Usage{InputTokens: 100}) }
		wantRefused := func(when string, want bool) {
			db.Update(func(tx *store.Tx) {
				if err := meter.CheckTokens(tx); (err != nil) != want {
					t.Errorf("%s: %v", when, err)
				}
			})
		}
		db.Update(spend)
		if err := db.Barrier().Wait(); err != nil {
			t.Fatal(err)
		}
		storetest.Crash(db)
		db, events, meter := open(t, &backend)
		time.Sleep(3*time.Hour - time.Second)
		wantRefused("before midnight", true)
		time.Sleep(time.Second)
		wantRefused("at midnight", false)
		db.Update(spend)
		wantRefused("on the next day", true)

		var seen []string
		for row := range meter.Days("", "") {
			seen = append(seen, fmt.Sprint(row.Day, " ", row.InputTokens))
		}
		for entry := range events.Entries(journal.Query{}) {
			seen = append(seen, entry.Event.Type)
		}
		if !slices.Equal(seen, []string{"1999-12-31 100", "2000-01-01 100", sdk.InstanceTokenLimit, sdk.InstanceTokenLimit}) {
			t.Errorf("days and events: %q", seen)
		}
	})
}

func TestSmallRequestsOfOneStepLetNoBurstOfAnotherThrough(t *testing.T) {
	db, _, meter := open(t, new(store.Memory))
	db.Update(func(tx *store.Tx) {
		for range 80 {
			meter.Begin(tx, "lookup")
			meter.Add(tx, "agent", "embedding", sdk.Usage{InputTokens: 1})
			meter.End(tx, "lookup", 1)
		}
		if begun := []bool{meter.Begin(tx, "llm"), meter.Begin(tx, "llm")}; !slices.Equal(begun, []bool{true, false}) {
			t.Errorf("with 20 tokens left, two answers began: %v", begun)
		}
	})
}
