package journal_test

import (
	"slices"
	"testing"
	"time"

	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

func TestLatestHasEachChatOnceThroughAMergeAndExpiry(t *testing.T) {
	r := newRig(t)
	want := func(ids ...string) {
		t.Helper()
		var got []string
		for entry := range r.Latest(0) {
			got = append(got, entry.Event.Message.ID)
		}
		if !slices.Equal(got, ids) {
			t.Fatalf("got %v, want %v", got, ids)
		}
	}
	for _, event := range []*sdk.Event{
		message(joao, joao, "A"), message(maria, maria, "B"), message(joao, joao, "C"), message(mariaLID, mariaLID, "D"),
		{Type: "custom.paid", Chat: sdk.ChatOf(joao)},
	} {
		r.fresh(event)
	}
	want("D", "C", "B")
	r.db.Update(func(tx *store.Tx) { r.chats.Resolve(tx, maria, mariaLID) })
	want("D", "C")
	r.clock.Advance(time.Hour, func() {})
	r.fresh(message(maria, maria, "E"))
	want("E", "C")
	r.Expire(r.clock.Now())
	want("E")
	if r.db.Get("events.latest.of", joao) != nil {
		t.Error("an expired chat keeps its row")
	}
}
