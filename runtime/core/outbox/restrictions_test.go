package outbox_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
)

func refuseAsRestricted(context.Context, *provider.Parcel) error {
	return &provider.Failure{Reason: provider.WhatsAppError, Message: "463", Restricted: true}
}

func TestARestrictionShowsForAsLongAsItLasts(t *testing.T) {
	virtual(t, oneAMinute, func(t *testing.T, r *rig, link *scripted) {
		announce := func(until time.Time) { r.DB.Update(func(tx *store.Tx) { r.Restrict(tx, until) }) }
		end := time.Now().Add(time.Hour).UTC()
		announce(end)
		r.crash()
		equal(t, "when announced", r.Stats(), outbox.Stats{Restricted: true, RestrictedUntil: end})
		pass(time.Hour)
		equal(t, "after its end", r.Stats(), outbox.Stats{})

		announce(time.Time{})
		pass(48 * time.Hour)
		equal(t, "with no end", r.Stats(), outbox.Stats{Restricted: true})
		r.text(stranger(0), "offer")
		pass(time.Minute)
		equal(t, "once a first contact was accepted", r.Stats(), outbox.Stats{})

		link.script(refuseAsRestricted)
		for i := range 4 {
			r.text(stranger(i+1), "offer")
		}
		pass(10 * time.Minute)
		equal(t, "after refusals", r.Stats().Restricted, true)
		equal(t, "held", r.CountQueued(), 1)
		link.script(nil)
		announce(time.Now())
		pass(time.Minute)
		equal(t, "once it is lifted", r.Stats(), outbox.Stats{})
	})
}

func TestFailedListsWhatWasNotCancelledUntilItExpires(t *testing.T) {
	virtual(t, nil, func(t *testing.T, r *rig, _ *scripted) {
		failed := func(since time.Time) (ids []string) {
			for m := range r.Failed(since, 0) {
				ids = append(ids, m.ID)
			}
			return ids
		}
		r.setOnline(false)
		first, cancelled, second := r.text(stranger(1), "a"), r.text(stranger(2), "b"), r.text(stranger(3), "c")
		r.DB.Update(func(tx *store.Tx) { check(r.Delete(tx, cancelled)) })
		pass(time.Hour)
		logout := time.Now()
		r.DB.Update(r.LogOut)
		pass(time.Minute)
		same(t, "by when they failed, not when they were queued", failed(logout), second, first)
		same(t, "ever", failed(time.Time{}), second, first)
		same(t, "since", failed(time.Now()))
		r.Forget(r.key(stranger(1)))
		same(t, "less a forgotten chat's", failed(time.Time{}), second)
		r.Expire(time.Now())
		equal(t, "rows that are left", len(slices.Collect(r.DB.Rows("outbox.failed", store.Range{}))), 0)
	})
}
