package e2e

import (
	"net/http"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
	"github.com/zapflow/zapflow/sdk"
)

func TestConsoleReplaysWhatItShows(t *testing.T) {
	t.Parallel()
	b, receiver := newBrowser(t), harness.NewReceiver(t)
	receiver.Status.Store(http.StatusBadRequest)
	s := twoNumbers(t, "webhooks:\n  crm: {url: "+receiver.URL+", events: [message.received], retry_for: 1ms}")
	s.Sim.Says(harness.Maria, "one")
	s.Sim.Says(harness.Joao, "two")
	s.Sim.Write(simclient.Message{Account: clinic, From: harness.Maria, Text: "three"})
	b.signIn(s.URL, harness.AdminToken)
	b.await(".attention a", "3 deliveries are dead")
	b.look("overview-attention")
	b.click(".attention a", "3 deliveries are dead")
	b.await(".tallies a", "3dead")
	b.await("p.error", "It answered with HTTP 400.")
	receiver.Status.Store(0)

	b.choose("select[name=instance]", "clinic")
	b.await(".tallies a", "1dead")
	b.click("button", "Replay the dead")
	b.await("dialog p", "1 delivery is sent again")
	b.await("dialog dd", "clinic")
	b.click("dialog button", "Replay")
	b.await(".toast", "1 delivery is being tried again.")
	receiver.Await(sdk.MessageReceived, 1)

	b.open("#/deliveries")
	b.await(".tallies a", "2dead")
	b.press("tr:has(.badge.bad) input", "", " ")
	s.Sim.Says("5511955550000", "four")
	b.await("td", "+5511955550000") // a tick does not stop the list
	b.press("tr:has(.badge.good) input", "", " ")
	b.look("deliveries")
	b.click("button", "Replay 2 selected")
	b.await("dialog .notice", "1 was already delivered")
	b.click("dialog button", "Replay")
	b.await(".toast", "2 deliveries are being tried again.")
	b.await(".tallies a", "1dead")
	b.gone("tr:has(.badge.bad) ~ tr:has(.badge.bad)", "") // the list loads apart from the tallies

	b.click("tr:has(.badge.bad) a", "message.received")
	b.await(".notice", "its time for retries ran out")
	b.await(".card", "HTTP 400")
	b.await(".json", "message.received")
	b.click("button", "Replay")
	b.click("dialog button", "Replay")
	b.await("h1 .badge", "delivered")
	b.look("delivery")
}

func TestConsoleSaysInWordsThatAnEndpointIsDown(t *testing.T) {
	t.Parallel()
	b, gone := newBrowser(t), "http://127.0.0.1:"+harness.FreePort(t)
	s := harness.Paired(t, "instances: {shop: }\nwebhooks:\n  crm: {url: "+gone+", events: [message.received]}")
	s.Sim.Says(harness.Maria, "Oi")
	b.signIn(s.URL, harness.AdminToken)
	b.click(".attention a", "crm: down. 1 delivery waits.")
	b.await("p.error", "Nothing listens at that address.")
}
