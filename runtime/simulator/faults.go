package simulator

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"go.mau.fi/whatsmeow/types"

	"github.com/zapflow/zapflow/runtime/simulator/internal/wire"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

const pingID = "ping"

type serverFaults struct {
	outdated    outdated
	revision    int
	hideVersion bool
	qrCodes     int
	qrRound     time.Duration
}

type accountFaults struct {
	offline, passkey, dropOnSend bool
	refuseSends, refuseUploads   int
	outdated                     outdated
	banned, restricted           spell
	ban                          wire.Node
	endings                      []wire.Node // stream errors that found no connection, one for each next login
	failures                     []wire.Node // one for each next login

	refreshQR, emptyLookups                            bool
	passkeyMisses                                      int // responses that the phone will not answer
	refuseDownloads                                    int
	refuseAppState, loseSyncKey, badPatch, badSnapshot bool
	rateLimit, loseAnswer, missSettings, missDevices   bool
	roundTrip                                          time.Duration
	delayResends, phoneResends, phoneHasNoCopy         bool
	retries                                            []wire.Node // receipts that wait for the end of delayResends
}

// spell is a state that lapses at its end, or lasts if it has none.
type spell struct {
	on  bool
	end time.Time
}

func newSpell(length time.Duration) spell {
	if length == 0 {
		return spell{on: true}
	}
	return spell{true, time.Now().Add(length)}
}

func (s spell) active() bool { return s.on && (s.end.IsZero() || time.Now().Before(s.end)) }

func (s *Server) postFault(f simclient.Fault) (object, error) {
	if f.Code < 0 || f.Expires < 0 {
		return nil, errors.New("code and expires cannot be negative")
	}
	if n := s.cloud.Find(f.Account); n != nil {
		return object{}, n.Fault(f)
	}
	length := time.Duration(f.Expires * float64(time.Second))
	if f.Kind == simclient.Outdated && f.Code != 0 {
		s.faults.revision = f.Code
	}
	switch {
	case f.Kind == simclient.ShortQR:
		s.faults.qrCodes, s.faults.qrRound = min(f.Code, codesPerRound), length
	case f.Kind == simclient.HideVersion:
		s.faults.hideVersion = true
	case f.Account == "" && f.Kind == simclient.Clear:
		s.faults = serverFaults{}
		s.cloud.ClearFaults()
		for _, a := range s.accounts {
			s.clearFaults(a)
		}
	case f.Account == "" && (f.Kind == simclient.Outdated || f.Kind == simclient.OutdatedAll):
		s.faults.outdated = outdated(f.Kind)
		for _, a := range s.accounts {
			s.enforce(a)
		}
	default:
		a, err := s.parseAccount(f.Account)
		if err != nil {
			return nil, err
		}
		return object{}, s.accountFault(a, f, length)
	}
	return object{}, nil
}

func (s *Server) accountFault(a *account, f simclient.Fault, length time.Duration) error {
	switch f.Kind {
	case simclient.Offline, simclient.Online:
		a.faults.offline = f.Kind == simclient.Offline
	case simclient.Ban:
		a.faults.banned, a.faults.ban = newSpell(length), failure(codeBanned)
		a.faults.ban.Attrs["code"], a.faults.ban.Attrs["expire"] = f.Code, int64(f.Expires)
	case simclient.Outdated, simclient.OutdatedAll:
		a.faults.outdated = outdated(f.Kind)
	case simclient.Passkey:
		a.faults.passkey, a.faults.passkeyMisses = true, f.Code
	case simclient.RefreshQR:
		a.faults.refreshQR = true
	case simclient.EmptyLookups:
		a.faults.emptyLookups = true
	case simclient.RefuseAppState:
		a.faults.refuseAppState = true
	case simclient.LoseSyncKey:
		a.faults.loseSyncKey = true
	case simclient.BadPatch:
		a.faults.badPatch = true
	case simclient.BadSnapshot:
		a.faults.badSnapshot = true
	case simclient.DelayResends:
		a.faults.delayResends = true
	case simclient.PhoneResends:
		a.faults.phoneResends = true
	case simclient.PhoneHasNoCopy:
		a.faults.phoneHasNoCopy = true
	case simclient.RateLimit:
		a.faults.rateLimit = true
	case simclient.LoseAnswer:
		a.faults.loseAnswer = true
	case simclient.MissSettings:
		a.faults.missSettings = true
	case simclient.MissDevices:
		a.faults.missDevices = true
	case simclient.RoundTrip:
		a.faults.roundTrip = time.Duration(f.Code) * time.Millisecond
	case simclient.DropOnSend:
		a.faults.dropOnSend = true
	case simclient.RefuseSends:
		a.faults.refuseSends = cmp.Or(f.Code, codeRefused)
	case simclient.RefuseUploads, simclient.RefuseDownloads:
		if f.Code != 0 && (f.Code < 400 || f.Code > 599) {
			return fmt.Errorf("code: %d is not an HTTP error status", f.Code)
		}
		if status := cmp.Or(f.Code, http.StatusInternalServerError); f.Kind == simclient.RefuseUploads {
			a.faults.refuseUploads = status
		} else {
			a.faults.refuseDownloads = status
		}
	case simclient.Restrict:
		s.restrict(a, newSpell(cmp.Or(length, 24*time.Hour)))
	case simclient.Clear:
		s.clearFaults(a)
	case simclient.Drop, simclient.Silent, simclient.Logout, simclient.StreamError, simclient.Replaced, simclient.FailLogin, simclient.Ping:
		if _, err := s.parseLinkedAccount(f.Account); err != nil {
			return err
		}
		return a.device.fault(f)
	default:
		return fmt.Errorf("kind: there is no fault %q", f.Kind)
	}
	s.enforce(a)
	return nil
}

func (d *device) fault(f simclient.Fault) error {
	switch f.Kind {
	case simclient.Drop:
		d.hangUp()
	case simclient.Silent:
		if d.session == nil {
			return refuse(http.StatusConflict, "account %s has no socket to silence", f.Account)
		}
		d.session.silent = true
	case simclient.Ping:
		if d.session == nil {
			return refuse(http.StatusConflict, "account %s has no socket to ping", f.Account)
		}
		d.session.conn.Send(wire.El("iq", wire.Attrs{"from": types.ServerJID, "type": "get", "xmlns": "urn:xmpp:ping", "id": pingID}))
	case simclient.Logout:
		code := cmp.Or(f.Code, codeLoggedOut)
		if code != 401 && code != 403 && code != 406 && code != codeRemoved {
			return fmt.Errorf("code: a logout has 401, 403, 406 or 516, not %d", code)
		}
		d.unlink(code)
	case simclient.StreamError:
		d.endSession(streamErrorFor(f))
	case simclient.FailLogin:
		d.account.faults.failures = append(d.account.faults.failures, failure(cmp.Or(f.Code, http.StatusServiceUnavailable)))
		d.hangUp()
	case simclient.Replaced:
		d.endSession(streamError(0, "replaced"))
	}
	return nil
}

func streamErrorFor(f simclient.Fault) wire.Node {
	switch f.Reason {
	case "":
		return streamError(cmp.Or(f.Code, http.StatusInternalServerError), "")
	case "device_removed":
		return streamError(f.Code, f.Reason)
	}
	n := streamError(f.Code, "")
	n.Content = []wire.Node{wire.El(f.Reason, nil)}
	return n
}

// endSession ends this session with a stream error, or the next one if there is none.
func (d *device) endSession(last wire.Node) {
	if d.session != nil && d.session.active {
		d.hangUp(last)
	} else {
		d.account.faults.endings = append(d.account.faults.endings, last)
	}
}

// enforce applies an account's faults to its session, and ends one that could not begin now.
func (s *Server) enforce(a *account) {
	if a.device == nil || a.device.session == nil {
		return
	}
	a.device.session.conn.SetRoundTrip(a.faults.roundTrip)
	if a.faults.offline {
		a.device.hangUp()
	} else if refusal, refused := s.loginFault(a, a.device.session); refused {
		a.device.hangUp(refusal)
	}
}

func (s *Server) loginFault(a *account, c *session) (refusal wire.Node, refused bool) {
	if a.faults.banned.active() {
		return a.faults.ban, true
	}
	return failure(codeOutdated), a.faults.outdated.refuses(c, s.revision()) || s.faults.outdated.refuses(c, s.revision())
}

func (s *Server) clearFaults(a *account) {
	if a.faults.restricted.active() {
		s.restrict(a, spell{})
	}
	retries := a.faults.retries
	a.faults = accountFaults{}
	s.enforce(a)
	for _, receipt := range retries {
		if a.device != nil {
			s.onRetry(a.device, receipt)
		}
	}
	if d := a.device; d != nil && d.session != nil && d.session.silent {
		d.hangUp() // what it swallowed is lost, so only a new login can go on
	}
}

// restrict starts or ends the reach-out timelock, and tells the client.
func (s *Server) restrict(a *account, lock spell) {
	a.faults.restricted = lock
	if a.device == nil {
		return
	}
	state := object{"is_active": lock.on, "enforcement_type": "DEFAULT"}
	if lock.on {
		state["time_enforcement_ends"] = strconv.FormatInt(lock.end.Unix(), 10)
	}
	a.device.deliver(s.notification("mex", types.ServerJID, wire.Leaf("update",
		wire.Attrs{"op_name": "NotificationUserReachoutTimelockUpdate"}, graphQL("xwa2_notify_account_reachout_timelock", state))))
}

// abortIfOffline closes the connection without a response if the phone is that of an unreachable account.
func (s *Server) abortIfOffline(phone string) {
	if offline, _ := readAccount(s, phone, func(a *account) bool { return a.faults.offline }); offline {
		panic(http.ErrAbortHandler)
	}
}
