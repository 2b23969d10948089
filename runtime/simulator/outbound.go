package simulator

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
	"google.golang.org/protobuf/proto"

	"github.com/zapflow/zapflow/runtime/simulator/internal/signal"
	"github.com/zapflow/zapflow/runtime/simulator/internal/wire"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// send is a message stanza from the client.
type send struct {
	wire.Node
	envelope
	recipients []*person // without the account itself
}

// onSend acknowledges a message from the client, and has its recipients read it.
func (s *Server) onSend(d *device, n wire.Node) {
	a, to := d.account, wire.JID(n, "to")
	ack := wire.El("ack", wire.Attrs{"class": "message", "id": n.Attrs["id"], "from": to, "t": now()})
	if wire.Attr(n, "category") == "peer" {
		d.session.conn.Send(ack)
		s.onPhoneRequest(d, n)
		return
	}
	m, code := s.route(a, n, to)
	if code != 0 {
		a.queries[simclient.QueryRefusedSend]++
		ack.Attrs["error"] = code
		d.session.conn.Send(ack)
		return
	}
	if to.Server == types.NewsletterServer && m.kind != "reaction" {
		ack.Attrs["server_id"] = s.channel(to).serverID(m.id)
	}
	if m.contact != nil && wire.Has(n, "participants") {
		ack.Attrs["phash"] = participantHash(m.contact, a.person)
	}
	// The client goes on while the message is decrypted. Nobody can list it too early, as the lock is held.
	if a.faults.dropOnSend {
		a.faults.dropOnSend = false
		d.hangUp()
	} else {
		d.session.conn.Send(ack)
	}
	s.read(d, m)
}

// participantHash tells a client which devices a message should have been encrypted for.
func participantHash(people ...*person) string {
	var all []string
	for _, p := range people {
		for _, number := range p.devices() {
			all = append(all, fmt.Sprintf("%s.0:%d@lid", p.lid.User, number))
		}
	}
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(all)), "")))
	return "2:" + base64.RawStdEncoding.EncodeToString(sum[:6])
}

// route finds a stanza's recipients, or the code with which it is refused.
func (s *Server) route(a *account, n wire.Node, to types.JID) (m send, code int) {
	m = send{Node: n, envelope: envelope{
		id: wire.Attr(n, "id"), time: now(), sender: endpoint{a.person, 0},
		kind: wire.Attr(n, "type"), edit: types.EditAttribute(wire.Attr(n, "edit")),
	}}
	if biz, ok := wire.Child(n, "biz"); ok && wire.Has(biz, "list") {
		return m, http.StatusMethodNotAllowed // lists are for Meta's own API
	}
	switch to.Server {
	case types.NewsletterServer:
		m.chat = to
	case types.BroadcastServer:
		m.chat, m.recipients = to, s.audienceOf(a, n)
	case types.GroupServer:
		g := s.groups[to]
		if g == nil || !g.has(a.person) || g.adminsWrite && !g.isAdmin(a.person) && m.kind != "reaction" {
			return m, http.StatusForbidden
		}
		m.chat = to
		for _, member := range g.members {
			if member.person != a.person {
				m.recipients = append(m.recipients, member.person)
			}
		}
	default:
		m.contact = s.personAt(to)
		if m.contact == nil || m.contact.absent {
			return m, http.StatusNotFound
		}
		if m.contact != a.person {
			m.recipients = []*person{m.contact}
			if a.faults.restricted.active() && !a.heard[m.contact] {
				return m, codeRestricted
			}
		}
	}
	return m, a.faults.refuseSends
}

func (s *Server) read(d *device, m send) {
	a := d.account
	digest := sha256.New()
	hashContent(digest, m.Node)
	sent := &sentMessage{id: m.id, to: m.chat.String(), digest: [32]byte(digest.Sum(nil))}
	past := a.history[m.id]
	if past != nil && past.sent != nil && past.sent.digest == sent.digest {
		// The client sent the same frame again after a disconnect. Its keys are spent, but it was read before.
		a.sent = append(a.sent, past.sent)
		return
	}
	if m.contact != nil {
		sent.to, a.knows[m.contact] = m.contact.phone.User, true
	}
	if m.chat == types.StatusBroadcastJID {
		for _, p := range m.recipients {
			s.note(a, "status", true, p.phone, m.id)
		}
	}
	if biz, ok := wire.Child(m.Node, "biz"); ok {
		sent.biz = biz.String()
	}
	sent.privacyToken, sent.reportingToken = wire.Has(m.Node, "tctoken"), wire.Has(m.Node, "reporting", "reporting_token")
	sent.plaintext, sent.err = s.decrypt(d, m)
	if sent.err == nil {
		sent.err = s.unusable(m, sent.plaintext)
	}
	a.sent = append(a.sent, sent)
	if sent.err != nil {
		s.log.Warn("a message could not be read", "account", a.phone.User, "id", m.id, "error", sent.err)
		return
	}
	a.history[m.id] = &pastMessage{envelope: m.envelope, plaintext: sent.plaintext, sent: sent}
	if past == nil {
		s.arrive(a, m, sent.plaintext)
	}
}

// decrypt opens every copy of a message, and fails if anyone who should have one cannot read it.
func (s *Server) decrypt(d *device, m send) ([]byte, error) {
	if m.chat.Server == types.NewsletterServer {
		return channelPlaintext(m), nil
	}
	enc, hasEnc := wire.Child(m.Node, "enc")
	if hasEnc && wire.Attr(enc, "type") != "skmsg" { // resent to one device that asked for it
		if m.contact != nil {
			return s.decryptAt(d, wire.JID(m.Node, "to"), enc)
		}
		return s.decryptAt(d, wire.JID(m.Node, "participant"), enc)
	}
	copies, reached, errs := map[*person][]byte{}, map[endpoint]bool{}, []error(nil)
	for _, to := range wire.Children(m.Node, "participants") {
		address := wire.JID(to, "jid")
		plaintext, err := s.decryptAt(d, address, to.GetChildByTag("enc"))
		copies[s.personAt(address)], errs = plaintext, append(errs, err)
		reached[endpoint{s.personAt(address), address.Device}] = true
	}
	for _, p := range m.recipients {
		for _, number := range p.devices() {
			if !reached[endpoint{p, number}] {
				errs = append(errs, fmt.Errorf("it was not encrypted for %s, device %d", p.phone.User, number))
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if !hasEnc && m.contact != d.account.person {
		return copies[m.contact], nil
	}
	var own waE2E.Message
	if err := proto.Unmarshal(copies[d.account.person], &own); err != nil {
		return nil, err
	}
	if !hasEnc { // a note to self
		return wire.Proto(own.GetDeviceSentMessage().GetMessage()), nil
	}
	// whatsmeow shares its sender key with every group message, so none has to be kept.
	key := signal.NewSenderKey()
	distribution := own.GetSenderKeyDistributionMessage().GetAxolotlSenderKeyDistributionMessage()
	if len(distribution) == 0 {
		return nil, errors.New("it came without a sender key")
	}
	if err := key.Receive(distribution); err != nil {
		return nil, err
	}
	return key.Decrypt(enc)
}

func (s *Server) decryptAt(d *device, address types.JID, enc wire.Node) ([]byte, error) {
	p := s.personAt(address)
	if p == nil {
		return nil, fmt.Errorf("nobody has the address %s", address)
	}
	plaintext, err := d.peer(endpoint{p, address.Device}).Decrypt(enc)
	if err != nil {
		return nil, fmt.Errorf("%s could not decrypt it: %w", p.phone.User, err)
	}
	return plaintext, nil
}

// arrive does what follows from a new message: receipts, and delivery to recipients that are accounts themselves.
func (s *Server) arrive(from *account, m send, plaintext []byte) {
	for _, p := range m.recipients {
		if s.autoReceipts {
			e := envelope{sender: endpoint{p, 0}, chat: m.chat}
			from.device.deliver(e.receipt(from, "", []string{m.id}))
			from.device.deliver(e.receipt(from, "read", []string{m.id}))
		}
		to := s.linkedAccount(p)
		if to == nil {
			continue
		}
		relayed, content := &pastMessage{envelope: m.envelope}, &waE2E.Message{}
		relayed.contact = from.person
		err := proto.Unmarshal(plaintext, content)
		if err == nil {
			err = s.receive(to, relayed, content, false)
		}
		if err != nil {
			s.log.Warn("a message could not be passed to another account", "account", p.phone.User, "id", m.id, "error", err)
		}
	}
}

// onPhoneRequest reads what the client asks of its own phone, such as a copy of an unreadable message.
func (s *Server) onPhoneRequest(d *device, n wire.Node) {
	var request waE2E.Message
	plaintext, err := s.decryptAt(d, wire.JID(n, "to"), n.GetChildByTag("enc"))
	if err == nil {
		err = proto.Unmarshal(plaintext, &request)
	}
	if err == nil {
		err = d.repairAppState(wire.Attr(n, "id"), request.GetProtocolMessage())
	}
	if err == nil {
		err = d.resendFromPhone(wire.Attr(n, "id"), request.GetProtocolMessage())
	}
	if err != nil {
		s.log.Warn("a request to the phone could not be read", "account", d.account.phone.User, "error", err)
		return
	}
	activity := simclient.Activity{Kind: "phone_request"}
	for _, wanted := range request.GetProtocolMessage().GetPeerDataOperationRequestMessage().GetPlaceholderMessageResendRequest() {
		activity.IDs = append(activity.IDs, wanted.GetMessageKey().GetID())
	}
	d.account.activity = append(d.account.activity, activity)
}
