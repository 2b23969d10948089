package outbox

import (
	"cmp"
	"time"

	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	restrictionsKey = "standing"
	// logoutTimer fails what was queued before a logout. Its payload is the Seq of that moment.
	logoutTimer timers.Kind = "outbox.logout"

	// After so many first contacts in a row were refused as restricted, the rest wait instead of deepening the restriction.
	refusalsBeforeHold = 3
	restrictionHold    = time.Hour
)

// restrictions is what keeps the number from sending.
type restrictions struct {
	Paused          bool      `json:"paused,omitempty"`
	LoggedOut       bool      `json:"logged_out,omitempty"`
	Refusals        int       `json:"refusals,omitempty"`
	Restricted      bool      `json:"restricted,omitempty"`      // WhatsApp said so, or refused the last first contact
	RestrictedUntil time.Time `json:"restricted_until,omitzero"` // as WhatsApp announced
	HeldUntil       time.Time `json:"held_until,omitzero"`       // no first contact leaves before
}

func (b *Box) setRestrictions(tx *store.Tx, next restrictions) {
	if next != b.restrictions {
		b.restrictions = next
		b.published.Store(&next)
		tx.PutJSON(settings, restrictionsKey, next)
	}
}

// SetOnline says whether the provider can send.
func (b *Box) SetOnline(tx *store.Tx, online bool) {
	b.online = online
	if !online {
		return
	}
	b.connections++
	next := b.restrictions
	next.LoggedOut = false
	b.setRestrictions(tx, next)
	b.dispatch(tx)
}

// Pause holds the queue until Resume.
func (b *Box) Pause(tx *store.Tx) {
	next := b.restrictions
	next.Paused = true
	b.setRestrictions(tx, next)
}

// Restrict notes that WhatsApp refuses first contacts, and until when, if it said so. A time that has come ends that.
func (b *Box) Restrict(tx *store.Tx, until time.Time) {
	now := tx.Clock.Now()
	if !until.IsZero() && !until.After(now) {
		b.setRestrictions(tx, restrictions{Paused: b.restrictions.Paused, LoggedOut: b.restrictions.LoggedOut})
		b.dispatch(tx)
		return
	}
	next := b.restrictions.restrictedAt(now)
	next.RestrictedUntil = cmp.Or(until, next.RestrictedUntil)
	b.setRestrictions(tx, next)
}

// restrictedAt drops the end of an earlier restriction, which says nothing about this one.
func (r restrictions) restrictedAt(now time.Time) restrictions {
	r.Restricted = true
	if !r.RestrictedUntil.After(now) {
		r.RestrictedUntil = time.Time{}
	}
	return r
}

// LogOut fails what is queued, just after this Tx, and what is queued from now until the next connection.
// It spares a batch that is held, which goes on only when someone says so.
func (b *Box) LogOut(tx *store.Tx) {
	b.setRestrictions(tx, restrictions{LoggedOut: true})
	b.options.Timers.Set(tx, logoutTimer, "", tx.Clock.Now(), []byte(tx.Next().Key()))
}

func (b *Box) failAfterLogout(tx *store.Tx, _ string, before []byte) {
	for j := range b.jobsIn(store.Range{To: string(before)}) {
		if !b.held(j) {
			b.finish(tx, j, failureOf(provider.InstanceLoggedOut))
		}
	}
}

// FailAll fails everything that is queued, with a reason such as InstanceDeleted.
func (b *Box) FailAll(tx *store.Tx, reason string) {
	for j := range b.jobsIn(store.Range{To: tx.Next().Key()}) {
		b.finish(tx, j, failureOf(reason))
	}
}

// Resume restarts a queue that a ban paused, and first contacts that a restriction held.
func (b *Box) Resume(tx *store.Tx) {
	b.setRestrictions(tx, restrictions{LoggedOut: b.restrictions.LoggedOut})
	b.dispatch(tx)
}

// noteFirstContact counts the refusals in a row. nil is a first contact that WhatsApp accepted.
func (b *Box) noteFirstContact(tx *store.Tx, refusal *provider.Failure) {
	next, now := b.restrictions, tx.Clock.Now()
	if refusal == nil {
		next.Refusals, next.Restricted = 0, false
		b.setRestrictions(tx, next)
		return
	}
	next = next.restrictedAt(now)
	next.Refusals++
	if next.Refusals >= refusalsBeforeHold {
		next.HeldUntil = now.Add(restrictionHold)
		if next.RestrictedUntil.After(now) {
			next.HeldUntil = next.RestrictedUntil
		}
	}
	b.setRestrictions(tx, next)
	if next.Refusals == 1 {
		b.options.Journal.Append(tx, &sdk.Event{Type: sdk.InstanceRestricted, Data: sdk.ObjectOf(sdk.RestrictedData{Reason: refusal.Message})}, "")
	}
}
