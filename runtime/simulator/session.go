package simulator

import (
	"context"
	"net/http"

	"go.mau.fi/whatsmeow/types"

	"github.com/zapflow/zapflow/runtime/simulator/internal/wire"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// session is one connection: of a linked device, or of a client that wants to pair.
type session struct {
	conn    *wire.Conn
	device  *device
	pairing *pairing
	active  bool // the client has asked for its stanzas
	silent  bool
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.abortIfOffline(r.Header.Get(simclient.AccountHeader))
	conn, err := wire.Accept(s.alive, w, r)
	if err != nil {
		s.log.Debug("handshake failed", "error", err)
		return
	}
	defer conn.Close()
	defer context.AfterFunc(s.alive, conn.Close)()
	c := &session{conn: conn}
	defer s.closed(c)
	s.opened(c)
	for {
		n, err := conn.Read()
		if err != nil {
			return
		}
		s.handle(c, n)
	}
}

func (s *Server) opened(c *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.devices[c.conn.NoiseKey]
	switch {
	case s.faults.outdated.refuses(c, s.revision()):
		c.conn.End(failure(codeOutdated))
	case c.conn.Client.DevicePairingData != nil:
		s.offerCodes(c)
	case d == nil:
		c.conn.End(failure(codeLoggedOut))
	case d.account.faults.offline:
		c.conn.Close()
	case d.unlinked != 0:
		c.conn.End(failure(d.unlinked))
	default:
		s.login(c, d)
	}
}

func (s *Server) login(c *session, d *device) {
	if refusal, refused := s.loginFault(d.account, c); refused {
		c.conn.End(refusal)
		return
	}
	if faults := &d.account.faults; len(faults.failures) > 0 {
		c.conn.End(faults.failures[0])
		faults.failures = faults.failures[1:]
		return
	}
	d.hangUp(streamError(0, "replaced"))
	d.session, d.loggedInOnce, c.device = c, true, d
	c.conn.SetRoundTrip(d.account.faults.roundTrip)
	d.account.logins++
	s.cloud.Release(d.account.phone.User)
	c.conn.Send(wire.El("success", wire.Attrs{"t": now(), "lid": d.address(byLID)}))
	s.log.Info("logged in", "account", d.account.phone.User, "pending", d.queue.len())
}

// activate starts delivery, with all that was not acknowledged before.
func (s *Server) activate(c *session) {
	d := c.device
	if faults := &d.account.faults; len(faults.endings) > 0 {
		d.hangUp(faults.endings[0])
		faults.endings = faults.endings[1:]
		return
	}
	c.active, d.askedForKeys = true, false
	d.queue.rewind()
	if waiting := d.queue.len(); waiting > 0 {
		counts := wire.Attrs{"count": waiting, "message": waiting, "appdata": 0, "notification": 0, "receipt": 0}
		c.conn.Send(wire.El("ib", wire.Attrs{"from": types.ServerJID}, wire.El("offline_preview", counts)))
	}
	d.flush()
	s.askForKeys(d)
}

func (s *Server) closed(c *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.loggedIn() {
		c.device.session = nil
	}
	s.endPairing(c, refuse(http.StatusConflict, "the client disconnected before it was paired"))
}

func (c *session) loggedIn() bool { return c.device != nil && c.device.session == c }

func (s *Server) handle(c *session, n wire.Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.pairing != nil && n.Tag == "iq" {
		s.onPairingIQ(c, n)
	}
	if !c.loggedIn() || c.silent {
		return
	}
	switch n.Tag {
	case "ack":
		c.device.acknowledged(newAckKey(wire.Attr(n, "class"), n, "to"))
	case "receipt":
		s.onReceipt(c.device, n)
	case "message":
		s.onSend(c.device, n)
	case "iq":
		s.onIQ(c, n)
	case "presence", "chatstate", "call":
		s.recordActivity(c.device.account, n)
	}
}

func (d *device) acknowledged(key ackKey) {
	d.queue.ack(key)
	if d.queue.needsRefill() {
		d.flush()
	}
}
