package simulator_test

import (
	"errors"
	"net/http"
	"testing"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/zapflow/zapflow/runtime/simulator"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func status(err error) int {
	if refusal, ok := errors.AsType[*simclient.Error](err); ok {
		return refusal.Status
	}
	return 0
}

// unpaired returns a client that shows a QR code.
func unpaired(t *testing.T) (*client, string) {
	t.Parallel()
	c := newWorld(t, simulator.Options{}).newClient(shop)
	check(c.Connect())
	codes := next[*events.QR](c).Codes
	equal(t, "codes", len(codes), 6)
	return c, codes[5]
}

func TestScanSyncsTheNameAndTheAddressBook(t *testing.T) {
	c, code := unpaired(t)
	c.EmitAppStateEventsOnFullSync = true
	check(c.Scan(ctx, simclient.Scan{Code: code, Account: shop, Name: "Padaria"}))
	for next[*events.AppStateSyncComplete](c).Name != "critical_block" {
	}
	equal(t, "name", c.Store.PushName, "Padaria")
	equal(t, "a used code", status(c.Scan(ctx, simclient.Scan{Code: code, Account: joao})), http.StatusNotFound)
	check(c.SendPresence(ctx, types.PresenceAvailable))
	c.until("presence is recorded", func() bool { return c.did("presence", "available", "") })

	for _, name := range []string{"Maria", "Maria Silva", "Dona Maria"} {
		must(c.Contact(ctx, simclient.Contact{Phone: maria, SavedName: name}))
		equal(t, "address book", next[*events.Contact](c).Action.GetFullName(), name)
	}
	c.settle()
}

func TestPairingCode(t *testing.T) {
	c, _ := unpaired(t)
	code := must(c.PairPhone(ctx, shop, true, whatsmeow.PairClientChrome, "Chrome (Linux)"))
	equal(t, "another phone", status(c.Scan(ctx, simclient.Scan{Code: code, Account: joao})), http.StatusNotFound)
	equal(t, "a wrong code", status(c.Scan(ctx, simclient.Scan{Code: "1111-1111", Account: shop})), http.StatusForbidden)
	check(c.Scan(ctx, simclient.Scan{Code: code, Account: shop}))
	next[*events.Connected](c)
	equal(t, "text", c.receive(simclient.Message{Text: "Oi"}).Message.GetConversation(), "Oi")
}

func TestClientRefusesTheNumber(t *testing.T) {
	c, code := unpaired(t)
	c.PrePairCallback = func(types.JID, string, string) bool { return false }
	equal(t, "status", status(c.Scan(ctx, simclient.Scan{Code: code, Account: shop})), http.StatusConflict)
	equal(t, "linked", c.state().Linked, false)
}

func TestPasskeyDemand(t *testing.T) {
	c, code := unpaired(t)
	c.fault(simclient.Passkey, 0, 0)
	check(c.Scan(ctx, simclient.Scan{Code: code, Account: shop}))
	equal(t, "challenge", len(next[*events.PairPasskeyRequest](c).PublicKey.Challenge), 32)
	equal(t, "linked", c.state().Linked, false)
}

func TestShortQRRound(t *testing.T) {
	t.Parallel()
	c := newWorld(t, simulator.Options{}).newClient(shop)
	check(c.Fault(ctx, simclient.Fault{Kind: simclient.ShortQR, Code: 2, Expires: 0.5}))
	round := must(c.GetQRChannel(ctx))
	check(c.Connect())
	equal(t, "codes", len(next[*events.QR](c).Codes), 2)
	code := (<-round).Code
	equal(t, "end", (<-round).Event, "timeout")
	c.until("the code has expired", func() bool {
		return status(c.Scan(ctx, simclient.Scan{Code: code, Account: shop})) == http.StatusNotFound
	})
}

func TestLogoutAndPairAgain(t *testing.T) {
	c := paired(t)
	for _, code := range []int{401, 403, 406} {
		must(c.send(user(maria), "before"))
		equal(t, "error", c.lastSent().Error, "")
		c.fault(simclient.Logout, code, 0)
		equal(t, "reason", int(next[*events.LoggedOut](c).Reason), code)
		equal(t, "linked", c.state().Linked, false)
		c = c.pair(shop)
		equal(t, "retries", c.receive(simclient.Message{Text: "after"}).RetryCount, 0)
	}

	c.disconnect()
	c.fault(simclient.Logout, 0, 0)
	check(c.Connect())
	equal(t, "at login", *next[*events.LoggedOut](c), events.LoggedOut{OnConnect: true, Reason: 401})

	c = c.pair(shop)
	check(c.Logout(ctx))
	equal(t, "linked", c.state().Linked, false)
	equal(t, "recorded", c.did("logout", "", ""), true)
}
