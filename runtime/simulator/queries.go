package simulator

import (
	"net/http"
	"strings"

	"go.mau.fi/whatsmeow/types"

	"github.com/zapflow/zapflow/runtime/simulator/internal/wire"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func result(iq wire.Node, children ...wire.Node) wire.Node {
	return wire.El("iq", wire.Attrs{"from": types.ServerJID, "type": "result", "id": iq.Attrs["id"]}, children...)
}

// iqError refuses a query. WhatsApp's codes are HTTP's, and whatsmeow compares the text too.
func iqError(iq wire.Node, code int) wire.Node {
	text := map[int]string{
		400: "bad-request", 401: "not-authorized", 403: "forbidden", 404: "item-not-found", 406: "not-acceptable", 409: "conflict",
		410: "gone", 429: "rate-overlimit", 500: "internal-server-error", 501: "feature-not-implemented",
	}
	n := result(iq, wire.El("error", wire.Attrs{"code": code, "text": text[code]}))
	n.Attrs["type"] = "error"
	return n
}

func (s *Server) onIQ(c *session, iq wire.Node) {
	if wire.Attr(iq, "type") == "result" && wire.Attr(iq, "id") == pingID {
		c.device.account.queries[simclient.QueryPong]++
	}
	if kind := wire.Attr(iq, "type"); kind != "get" && kind != "set" {
		return
	}
	d := c.device
	changesGroup := wire.Attr(iq, "type") == "set" && wire.Attr(iq, "xmlns") == "w:g2"
	switch {
	case changesGroup && d.account.faults.rateLimit:
		c.conn.Send(iqError(iq, http.StatusTooManyRequests))
	case changesGroup && d.account.faults.loseAnswer:
		d.account.faults.loseAnswer = false
		s.answer(d, iq)
	case wire.Has(iq, "active"):
		c.conn.Send(result(iq))
		s.activate(c)
	case wire.Has(iq, "remove-companion-device"):
		c.conn.Send(result(iq))
		d.account.activity = append(d.account.activity, simclient.Activity{Kind: "logout"})
		d.session = nil // the client closes the socket itself
		d.unlink(codeLoggedOut)
	default:
		c.conn.Send(s.answer(d, iq))
	}
}

func (s *Server) answer(d *device, iq wire.Node) wire.Node {
	sets := wire.Attr(iq, "type") == "set"
	switch namespace := wire.Attr(iq, "xmlns"); namespace {
	case "w:p", "passive":
		return result(iq)
	case "privacy":
		return result(iq, wire.El("privacy", nil))
	case "encrypt":
		return s.answerKeys(d, iq)
	case "usync":
		d.account.queries[simclient.QueryUsers]++
		var users []wire.Node
		for _, user := range wire.Children(iq, "usync", "list") {
			if row, answered := s.describeUser(d.account, user); answered {
				users = append(users, row)
			}
		}
		return result(iq, wire.El("usync", nil, wire.El("list", nil, users...)))
	case "w:m":
		return answerMediaHosts(d.account, iq)
	case "w:g2":
		return s.answerGroups(d.account, iq)
	case "w:profile:picture":
		if sets {
			return s.takePicture(d.account, iq)
		}
		return s.answerPicture(d.account, iq)
	case "w:sync:app:state":
		if wire.Has(iq, "sync", "collection", "patch") {
			return s.takePatch(d, iq)
		}
		return d.answerAppState(iq)
	case "blocklist":
		return s.answerBlock(d.account, iq)
	case "status":
		return s.answerStatusPrivacy(iq)
	case "newsletter":
		return s.answerPosts(iq)
	case "w:mex":
		return s.answerGraphQL(d.account, iq)
	default:
		s.log.Warn("the simulator does not know this query", "namespace", namespace)
		return iqError(iq, http.StatusNotImplemented)
	}
}

func (s *Server) answerKeys(d *device, iq wire.Node) wire.Node {
	switch {
	case wire.Has(iq, "count"):
		return result(iq, wire.El("count", wire.Attrs{"value": len(d.keys.OneTime)}))
	case wire.Has(iq, "registration"):
		err := d.keys.Add(wire.Children(iq, "list"))
		if err != nil {
			return iqError(iq, http.StatusBadRequest)
		}
		d.askedForKeys = false
		return result(iq)
	}
	var users []wire.Node
	for _, user := range wire.Children(iq, "key") {
		address := wire.JID(user, "jid")
		if p := s.personAt(address); p != nil && !p.absent {
			users = append(users, wire.El("user", wire.Attrs{"jid": address}, p.identityOf(address.Device).Bundle()...))
		}
	}
	return result(iq, wire.El("list", nil, users...))
}

// describeUser answers one row of a user query, with all that any form of it asks for.
func (s *Server) describeUser(a *account, user wire.Node) (row wire.Node, answered bool) {
	if typed := wire.Bytes(user, "contact"); typed != nil {
		a.queries[simclient.QueryOnWhatsApp]++
		return s.describeNumber(typed), !a.faults.emptyLookups
	}
	address := wire.JID(user, "jid")
	p := s.personAt(address)
	if p == nil || p.absent {
		return wire.El("user", wire.Attrs{"jid": address}), true
	}
	var devices []wire.Node
	for _, number := range p.devices() {
		devices = append(devices, wire.El("device", wire.Attrs{"id": int(number)}))
	}
	facts := []wire.Node{
		wire.El("devices", nil, wire.El("device-list", nil, devices...)),
		wire.El("business", nil, p.verifiedName()...),
		wire.El("picture", wire.Attrs{"id": p.photo.visibleID()}),
	}
	if address.Server == types.DefaultUserServer {
		facts = append(facts, wire.El("lid", wire.Attrs{"val": p.lid}))
	}
	return wire.El("user", wire.Attrs{"jid": address}, facts...), true
}

func (s *Server) describeNumber(typed []byte) wire.Node {
	number, _, _ := strings.Cut(string(typed), "@")
	verdict := func(kind string) wire.Node { return wire.Leaf("contact", wire.Attrs{"type": kind}, typed) }
	p, err := s.parsePerson("contact", number)
	switch {
	case err != nil:
		return wire.El("user", nil, verdict("invalid"))
	case p.absent:
		return wire.El("user", wire.Attrs{"jid": p.phone}, verdict("out"))
	}
	return wire.El("user", wire.Attrs{"jid": p.lid, "pn_jid": p.phone}, verdict("in"), wire.El("business", nil, p.verifiedName()...))
}
