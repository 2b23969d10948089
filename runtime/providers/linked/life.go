package linked

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"go.mau.fi/whatsmeow/types/events"

	"github.com/zapflow/zapflow/runtime/providers/linked/keystore"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	streakWarning  = 2
	streakTerminal = 3
	streakRetry    = 5 * time.Minute
	unknownBan     = 30 * time.Minute
	outdatedRetry  = 15 * time.Minute
	// versionTries is how many fetches of the version fail, in about a minute, before that is reported.
	versionTries = 10
	logoutLimit  = 10 * time.Second
)

// deviceSaved is told of the pairing, and of the number's own name, which comes a little later.
func (a *Account) deviceSaved(tx *store.Tx, self keystore.Identity) {
	a.self = self
	a.publish(tx)
}

// reconcile brings the life in line with the keys, which whatsmeow stores and deletes in commits of its own.
func (a *Account) reconcile(tx *store.Tx) {
	self, paired := a.keys.Identity()
	switch {
	case paired && !a.life.Linked:
		a.self, a.life, a.round = self, life{Linked: true, attempts: a.life.attempts}, round{}
		a.watchPairing(tx)
		a.save(tx)
	case !paired && a.life.Linked:
		a.loggedOut(tx, 0)
	case !paired: // a pairing may have failed after its keys were stored
		a.self = self
	}
}

func (a *Account) connected(tx *store.Tx, c *connection) {
	if !c.open() {
		return // whatsmeow says Connected even when the login's last step failed
	}
	c.connectedAt = tx.Clock.Now()
	c.after(tx, stableAfter, func(tx *store.Tx) {
		a.life.BadSessions, a.life.failures = 0, 0
		a.save(tx)
	})
	life := &a.life
	life.connected, life.Banned, life.outdated, life.NotBefore, life.Why, life.problem = true, false, false, time.Time{}, "", ""
	a.save(tx)
	if a.silence.Since.IsZero() { // after a restart, the silence from before it goes on
		a.silence.noteTraffic(tx)
	}
	a.silence.watch(tx)
	a.log.Info("connected to WhatsApp", "phone", a.self.ID.User)
	raise(tx, a.inbound, sdk.InstanceConnected, sdk.ConnectedData{Phone: a.self.ID.User, Name: a.self.PushName})
	go c.repeat("the phone's history", c.historyDue, c.fetchHistory)
	connectedAt := c.connectedAt
	go c.repeat("the phone's settings and contacts", c.appStateDue, func() error { return c.fetchAppState(connectedAt) })
}

// handleEnding decides what the end of a connection means, and when to make the next.
func (a *Account) handleEnding(tx *store.Tx, c *connection, end ending) {
	wasConnected := a.life.connected
	if wasConnected {
		a.life.connected = false
		a.silence.reset(tx)
	}
	switch {
	case !a.life.Linked && a.life.Pairing.Since.IsZero(): // Logout came first
	case end.cause == outdated:
		a.outdated(tx, c, end, wasConnected)
	case end.cause == unreachable:
		a.backOff(tx, longestBackoff)
		a.unreachable(end.err)
	case c.pairing, !a.life.Linked:
		a.roundOver(tx, end)
	case a.life.leaving:
		a.loggedOut(tx, 0)
	case end.cause == loggedOut:
		a.loggedOut(tx, end.code)
	case end.cause == banned:
		a.banned(tx, end)
	case end.cause == replaced:
		a.halt(tx, "replaced", end, "Another program connected with this device's keys. Stop it, then resume the instance or restart.")
	case end.cause == refused:
		a.halt(tx, "refused", end, fmt.Sprintf("WhatsApp refused the login with code %d. Resume the instance or restart to try again.", end.code))
	case end.cause == streamError, end.cause == closedUnexplained && !wasConnected:
		a.badSession(tx, end, wasConnected)
	case end.cause == serverError:
		a.backOff(tx, longestBackoff)
		if wasConnected {
			a.dropped(tx, end)
		} else {
			a.showProblem("WhatsApp's servers failed during the login; trying again.")
		}
	default:
		a.backOff(tx, longestAfterLogin)
		if wasConnected {
			a.dropped(tx, end)
		}
	}
}

func (a *Account) unreachable(err error) {
	const opening = "Cannot reach WhatsApp"
	var failure *net.OpError
	if errors.As(err, &failure) {
		err = failure // without the layers above the dial
	}
	why := fmt.Sprintf("%s (%s); trying again.", opening, err)
	if strings.HasPrefix(a.life.problem, opening) {
		a.life.problem = why // one outage is one line, though the errors differ in their ports
	}
	a.showProblem(why)
}

// showProblem shows what is wrong, and logs it once however often it recurs.
func (a *Account) showProblem(why string) {
	if a.life.problem != why {
		a.log.Warn(why)
	}
	a.life.problem, a.life.Why = why, ""
}

// postpone waits, through restarts too, before the next connection.
func (a *Account) postpone(tx *store.Tx, wait time.Duration, why string) {
	a.showProblem(why)
	a.life.NotBefore, a.life.Why = tx.Clock.Now().Add(wait), why
}

func (a *Account) dropped(tx *store.Tx, end ending) {
	a.showProblem("The connection dropped; reconnecting.")
	a.disconnected(tx, sdk.DisconnectedData{Reason: "dropped", WillReconnect: true, StatusCode: end.code})
}

func (a *Account) disconnected(tx *store.Tx, data sdk.DisconnectedData) {
	data.BadSessions = a.life.BadSessions
	a.save(tx)
	raise(tx, a.inbound, sdk.InstanceDisconnected, data)
}

func (a *Account) halt(tx *store.Tx, reason string, end ending, why string) {
	a.life.halted = true
	a.showProblem(why)
	a.disconnected(tx, sdk.DisconnectedData{Reason: reason, Terminal: true, StatusCode: end.code})
}

// badSession counts a login that WhatsApp ended for no known reason. Keys are never deleted over it.
func (a *Account) badSession(tx *store.Tx, end ending, wasConnected bool) {
	a.life.BadSessions++
	streak := a.life.BadSessions
	if wasConnected && streak != streakTerminal {
		a.dropped(tx, end)
	}
	if streak < streakTerminal {
		a.backOff(tx, longestBackoff)
	} else {
		a.postpone(tx, streakRetry, "WhatsApp keeps ending the login; trying again every 5 minutes. If it lasts, log out and pair again.")
	}
	switch streak {
	case streakWarning:
		raise(tx, a.inbound, sdk.InstanceBadSessionStreak, sdk.StreakData{Streak: streak})
	case streakTerminal:
		a.disconnected(tx, sdk.DisconnectedData{Reason: "bad_session", Terminal: true, WillReconnect: true, StatusCode: end.code})
	}
}

// outdated follows a refusal of the version when no other is known, either because there is none or because the fetch failed.
func (a *Account) outdated(tx *store.Tx, c *connection, end ending, wasConnected bool) {
	refusal := fmt.Sprintf("WhatsApp rejects the client version %s as outdated", c.version.Number)
	if end.err == nil {
		a.life.retryAt = tx.Clock.Now().Add(outdatedRetry)
		a.showProblem(refusal + ". Upgrade zapflow, or set ZAPFLOW_WA_VERSION to the current version of WhatsApp Web.")
	} else {
		if wasConnected {
			a.dropped(tx, end)
		}
		a.backOff(tx, longestBackoff)
		a.log.Debug("cannot fetch the current version of WhatsApp Web", "error", shortError(end.err))
		a.showProblem(refusal + ", and the current one cannot be fetched from web.whatsapp.com; trying again. If it lasts, set ZAPFLOW_WA_VERSION.")
		if a.life.failures < versionTries {
			return
		}
	}
	if !a.life.outdated && a.life.Linked {
		a.disconnected(tx, sdk.DisconnectedData{
			Reason: "client_outdated", Terminal: true, WillReconnect: true, StatusCode: int(events.ConnectFailureClientOutdated),
		})
	}
	a.life.outdated = true
}

func (a *Account) banned(tx *store.Tx, end ending) {
	wait, until := end.banLasts, "until "+tx.Clock.Now().Add(end.banLasts).UTC().Format(time.RFC3339)
	if wait == 0 {
		wait, until = unknownBan, "for an unknown time"
	}
	a.postpone(tx, wait, fmt.Sprintf("WhatsApp banned the number %s (%s). It reconnects by itself; resume the instance to send again.",
		until, strings.ReplaceAll(end.banReason, "_", " ")))
	if !a.life.Banned {
		a.life.Banned = true
		a.inbound.Banned(tx)
		a.save(tx)
		raise(tx, a.inbound, sdk.InstanceBanned, sdk.BannedData{Reason: end.banReason, ExpiresIn: int(end.banLasts.Seconds())})
	}
}

func (a *Account) restricted(tx *store.Tx, notice *events.NotifyAccountReachoutTimelock) {
	if !notice.IsActive {
		a.inbound.Restricted(tx, tx.Clock.Now())
		return
	}
	data := sdk.RestrictedData{Reason: notice.EnforcementType, Until: plausible(notice.TimeEnforcementEnds.Time)}
	once := store.Key("restricted", data.Reason, data.Until.String(), notice.Mex.Timestamp.String())
	isNew := a.inbound.Event(tx, &sdk.Event{Type: sdk.InstanceRestricted, Data: sdk.ObjectOf(data)}, once)
	if isNew {
		a.inbound.Restricted(tx, data.Until)
		a.log.Warn("WhatsApp stops the number from starting new chats", "reason", data.Reason, "until", data.Until)
	}
}

// loggedOut forgets the device, and all that was known through it. code is 0 when we logged out ourselves.
func (a *Account) loggedOut(tx *store.Tx, code int) {
	a.keys.Wipe(tx)
	a.silence.reset(tx)
	a.inbound.LoggedOut(tx)
	for _, table := range []store.Table{chatTimers, polls, historyNotices, collections} {
		tx.DeleteRange(table, store.Range{})
	}

	permanentBan := code == int(events.ConnectFailureUnknownLogout)
	why := "The device was logged out. Pair it again."
	if permanentBan {
		why = "WhatsApp banned the number and logged the device out."
	}
	a.log.Warn(why)
	a.life = life{LoggedOut: true, Why: why, attempts: a.life.attempts}
	// The events still show whose number it was.
	a.disconnected(tx, sdk.DisconnectedData{Reason: "logged_out", Terminal: true, StatusCode: code})
	raise(tx, a.inbound, sdk.InstanceLoggedOut, sdk.LoggedOutData{StatusCode: code})
	if permanentBan {
		raise(tx, a.inbound, sdk.InstanceBanned, sdk.BannedData{Reason: "unknown", Permanent: true})
	}
	a.self = keystore.Identity{}
	a.publish(tx)
}

// Logout unlinks the device and deletes its keys, or stops the pairing. When WhatsApp cannot be told, the keys go all
// the same, and the phone lists the device until someone removes it there.
func (a *Account) Logout(ctx context.Context) error {
	if client, err := a.client(); err == nil {
		a.db.Update(func(*store.Tx) { a.life.leaving = true })
		ctx, cancel := context.WithTimeout(ctx, logoutLimit)
		defer cancel()
		if err := client.Logout(ctx); err != nil {
			a.log.Warn("WhatsApp was not told of the logout; remove the device on the phone", "error", err)
		}
	}
	var c *connection
	a.db.Update(func(tx *store.Tx) {
		c = a.serving
		if c != nil {
			c.keys.Retire(tx)
			c.end(ending{cause: dropped})
		}
		a.reconcile(tx)
		if a.life.Linked {
			a.loggedOut(tx, 0)
		} else if !a.life.LoggedOut {
			a.life, a.round = life{attempts: a.life.attempts}, round{}
			a.watchPairing(tx)
			a.save(tx)
		}
	})
	// The next pairing must not take the end of this connection for its own. The logout stands even if this wait is cut short.
	_ = a.await(ctx, func(*store.Tx) bool { return c == nil || a.serving != c })
	return a.db.Barrier().Wait()
}
