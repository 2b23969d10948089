package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

const clinic = "5511900002222"

// twoNumbers pairs shop and clinic.
func twoNumbers(t *testing.T, more string) *harness.Service {
	s := harness.NewService(t, harness.NewSim(t), "instances: {shop: , clinic: }\n"+more)
	s.Start()
	s.Pair("shop", harness.Shop)
	s.Pair("clinic", clinic)
	return s
}

// queueOffers takes a number offline, and queues a batch on it.
func queueOffers(s *harness.Service, instance, account string, count int) {
	s.Sim.Cause(simclient.Fault{Account: account, Kind: simclient.Offline})
	s.AwaitStatus(instance, "disconnected")
	for i := range count {
		s.Call("POST /v1/messages", map[string]any{"instance": instance, "to": fmt.Sprintf("+55119555500%02d", i), "text": "Half price", "batch": "offers"}).Want(http.StatusAccepted)
	}
}

func TestConsoleCountsSearchesAndWithdrawsTheQueue(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), twoNumbers(t, "")
	s.Sim.Write(simclient.Message{From: harness.Joao, Name: "João", Text: "Bom dia"})
	harness.Eventually(t, "the contact", func() bool { return len(s.Call("GET /v1/chats", nil).Items("items")) == 1 })
	queueOffers(s, "shop", harness.Shop, 0)
	s.Call("POST /v1/messages", map[string]any{"instance": "shop", "to": harness.Joao, "text": "We open at eight"}).Want(http.StatusAccepted)
	queueOffers(s, "shop", harness.Shop, 60)
	queueOffers(s, "clinic", clinic, 2)
	b.signIn(s.URL, harness.AdminToken)
	b.visit("Send queue")
	b.await(".total", "63 messages wait")
	b.await(".notice", "shop: disconnected. WhatsApp cannot be reached.")
	b.look("queue")
	for _, typed := range []string{"joao", "OPEN AT", "(11) 97777-6666"} {
		b.open("#/queue")
		b.await(".total", "63 messages wait")
		b.press("input[name=q]", "", typed+"\r")
		b.await(".total", "1 message waits")
		b.await("td a", "João")
		b.press("main", "", "")
	}
	b.click("button", "Withdraw")
	b.click("dialog button", "Withdraw")
	b.await(".toast", "The message was cancelled.")

	b.open("#/queue?instance=clinic")
	b.await(".total", "2 messages wait")
	b.click("button", "Whole batch")
	b.await("dialog p", "62 messages of it wait")
	b.await("dialog .facts", "clinic2shop60")
	b.look("withdraw-batch")
	b.click("dialog button", "Withdraw")
	b.await(".toast", "62 messages were cancelled.")
	b.open("#/queue")
	b.await(".empty", "Nothing is waiting")
	equal(t, "failed", []string{s.Call("GET /v1/queue?status=failed", nil).Text("total")}, "0")
}

func TestConsoleSaysWhatALogOutFails(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.Paired(t, "instances: {shop: {pace: 1/h}}")
	for i := range 6 {
		s.Call("POST /v1/messages", map[string]any{"to": fmt.Sprintf("+55119555500%02d", i), "text": "Half price"}).Want(http.StatusAccepted)
	}
	harness.Eventually(t, "the first to leave", func() bool { return s.Call("GET /v1/queue", nil).Text("total") == "5" })
	b.signIn(s.URL, harness.AdminToken)
	b.visit("Numbers")
	b.click("button", "Log out")
	b.await("dialog .notice", "5 queued messages will fail")
	b.look("log-out")
	b.click("dialog button", "Log out")
	b.await(".toast", "shop is logged out. 5 queued messages failed.")
	b.visit("Send queue")
	b.await(".notice", "5 messages failed in the last 24 hours")
	b.visit("Overview")
	b.click(".attention a", "5 messages failed")
	b.await(".total", "5 messages failed")
	b.await("td", "The number was logged out.")
	b.look("queue-failed")
}

func TestABatchIsCountedAndCancelledOnEveryNode(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 2, "instances: {a: , b: , c: , d: , e: , f: }")
	c.Start()
	harness.Eventually(t, "instances on both nodes", func() bool {
		nodes := map[string]bool{}
		for _, instance := range c.Nodes[0].Call("GET /v1/instances", nil).Items("items") {
			nodes[instance.Text("node")] = true
		}
		return len(nodes) == 2 && !nodes[""]
	})
	for name := range strings.FieldsSeq("a b c d e f") {
		c.Nodes[0].Call("POST /v1/messages", map[string]any{"instance": name, "to": "+" + harness.Maria, "text": "Half price", "batch": "offers"}).Want(http.StatusAccepted)
	}
	equal(t, "counted, cancelled and left", []string{
		c.Nodes[0].Call("GET /v1/queue?batch=offers", nil).Text("total"),
		c.Nodes[1].Call("DELETE /v1/messages?batch=offers", nil).Text("cancelled"),
		c.Nodes[0].Call("GET /v1/queue", nil).Text("total"),
	}, "6", "6", "0")
}
