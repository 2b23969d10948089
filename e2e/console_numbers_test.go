package e2e

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func TestConsolePairsANumber(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.NewService(t, harness.NewSim(t), "flows: []")
	s.Start()
	b.signIn(s.URL, harness.AdminToken)
	b.await(".empty", "No numbers yet")
	b.look("overview-empty")

	b.visit("Numbers")
	b.click("button", "Add a number")
	b.press("input", "", "no spaces\r")
	b.await(".notice", "That was not accepted. Name: ")
	b.click("button", "Cancel")
	b.click("button", "Add a number")
	b.press("input", "", "shop\r")
	b.await("img.qr", "")
	b.look("pair")
	current := s.Call("POST /v1/instances/shop/pair", nil).Want(http.StatusOK)
	if evaluate[string](b, `document.querySelector("img.qr").src`) != current.Text("qrcode") {
		t.Fatal("the page does not show the current QR code")
	}
	harness.Must(t, s.Sim.Scan(t.Context(), simclient.Scan{Code: current.Text("code"), Account: harness.Shop}))
	b.await(".empty", "shop is linked")
	b.click("button", "Close")

	b.click("button", "Add a number")
	b.press("input", "", "clinic\r")
	b.press("input[name=phone]", "", "+55 11 90000-2222\r")
	b.await("output", "-")
	b.look("pair-by-code")
	harness.Must(t, s.Sim.Scan(t.Context(), simclient.Scan{Code: evaluate[string](b, `document.querySelector("output").innerText`), Account: clinic}))
	b.await(".empty", "clinic is linked")
	b.click("button", "Close")
	b.look("numbers")
	b.click("[data-key=clinic] button", "Delete")
	b.click("dialog button", "Delete")
	b.await(".toast", "clinic was deleted.")
	b.gone("[data-key=clinic]", "")
}

func TestConsolesPairDialogSaysWhyAScanFailedAndDropsAnExpiredCode(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.NewService(t, harness.NewSim(t), `instances: {shop: {phone: "+`+harness.Shop+`"}}`)
	s.Start()
	b.signIn(s.URL, harness.AdminToken)
	b.visit("Numbers")
	b.click("button", "Pair")
	b.press("input[name=phone]", "", "+"+harness.Shop+"\r")
	b.await("output", "-")

	// Another phone's scan ends the connection that the code came from.
	_ = s.Sim.Scan(t.Context(), simclient.Scan{Code: s.Call("POST /v1/instances/shop/pair", nil).Text("code"), Account: harness.Joao})
	b.await(".notice", "+"+harness.Joao+" tried to pair, but only +"+harness.Shop+" may")
	b.await(".notice", "That code has expired")
	b.await("img.qr", "")
	b.gone("output", "")
	b.look("pair-failed")

	s.Stop()
	b.await(".notice", "does not answer")
	b.gone("img.qr", "")
}

func TestConsoleShowsARestrictedAndAPausedNumber(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.Paired(t, "instances: {shop: }")
	b.signIn(s.URL, harness.AdminToken)
	b.await("td .badge.good", "connected")
	s.Sim.Cause(simclient.Fault{Account: harness.Shop, Kind: simclient.Restrict})
	b.await(".attention", "shop: restricted. WhatsApp refuses messages to people who have not written, until ")
	s.Sim.Cause(simclient.Fault{Account: harness.Shop, Kind: simclient.Clear})
	b.gone(".attention", "")

	s.Sim.Cause(simclient.Fault{Account: harness.Shop, Kind: simclient.Restrict, Expires: 3600})
	b.click(".attention a", "restricted")
	b.await("[data-key=shop] .badge.warn", "restricted")
	b.look("numbers-restricted")
	b.click("button", "Resume")
	b.await("dialog .notice", "does not lift")
	b.click("dialog button", "Resume")
	b.await("[data-key=shop] .badge.good", "connected")
	s.Sim.Cause(simclient.Fault{Account: harness.Shop, Kind: simclient.Clear})

	s.Sim.Cause(simclient.Fault{Account: harness.Shop, Kind: simclient.Ban, Code: 101, Expires: 1})
	b.await("[data-key=shop] .badge.bad", "banned")
	if text := evaluate[string](b, "document.body.innerText"); rawTime.MatchString(text) {
		t.Errorf("a time is not local:\n%s", text)
	}
	s.Call("POST /v1/messages", map[string]any{"to": harness.Joao, "text": "We open at eight"}).Want(http.StatusAccepted)
	b.await("[data-key=shop] .badge.bad", "sending paused")
	b.await("dd", "1 send")
	b.click("button", "Resume")
	b.await("dialog p", "1 queued message leaves")
	b.click("dialog button", "Resume")
	b.await(".toast", "shop was resumed. Status: connected.")
	s.Sim.AwaitSent(harness.Shop, 1)
}

var rawTime = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d|UTC`)

func TestOptOutOfAPhoneThatIsNobodysIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, "instances: {shop: {country: US}}")
	const absent = "5511900009999"
	_, err := s.Sim.Contact(t.Context(), simclient.Contact{Phone: absent, Exists: new(false)})
	harness.Must(t, err)
	for typed, status := range map[string]int{
		"11988887777":       http.StatusUnprocessableEntity, // Maria's, less her country
		"+" + absent:        http.StatusUnprocessableEntity,
		"+" + harness.Maria: http.StatusOK, // who has not written yet
	} {
		for _, change := range []string{`{"opted_out": true}`, `{"handoff": "1h"}`} {
			s.Call("PATCH /v1/chats/"+typed, change).Want(status)
		}
	}
}

func TestACloudNumberShowsItsRestriction(t *testing.T) {
	t.Parallel()
	s := harness.OnCloud(t, "instances: {shop: {"+harness.Cloud("")+"}}")
	s.Sim.Cause(simclient.Fault{Account: harness.Shop, Kind: simclient.Restrict})
	harness.Eventually(t, "the restriction", func() bool { return s.Call("GET /v1/instances/shop", nil).Text("restricted_until") != "" })
}
