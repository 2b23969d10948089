package e2e

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
)

func bakery(receiver *harness.Receiver, orders string) string {
	return `
instances: {bakery: }
webhooks:
  crm: {url: ` + receiver.URL + `, events: [message.received, message.sent]}
flows:
  - name: desk
    on: message.received
    if: message.type == "text"
    handoff: 30m
    steps:
      - id: topic
        ask: {text: "Hello, ${{ sender.name }}! How can we help?", options: [My order, Something else]}
      - choose:
          - if: steps.topic.option == "My order"
            steps:
              - http: {url: "` + orders + `/orders"}
                retry: 1
              - reply: Your order is ${{ steps.http.body }}.
          - steps:
              - reply: Someone will be with you shortly.
              - pause: 2h
      - set: {topic: "${{ steps.topic.option }}"}
  - name: files
    on: message.received
    if: message.type != "text"
    steps:
      - for_each:
          items: [Thanks, "for the ${{ message.type }}"]
          steps:
            - reply: ${{ item }}
`
}

func TestConsoleChatsWithABotAndOpensItsTrace(t *testing.T) {
	t.Parallel()
	b, receiver := newBrowser(t), harness.NewReceiver(t)
	var open atomic.Bool
	orders := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !open.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = w.Write([]byte("in the oven"))
	}))
	t.Cleanup(orders.Close)
	s := harness.Dev(t, bakery(receiver, orders.URL))
	b.do(chromedp.Navigate(s.Await(`Console +(\S+)\n`)))
	b.await(".empty", "No messages yet")
	equal(t, "the address, once signed in", []string{evaluate[string](b, "location.hash")}, "#/phone")

	b.press("input[name=text]", "", "Good morning\r")
	b.await(".balloon:not(.own)", "Hello, Maria! How can we help?")
	b.await(".node.waiting", "ask")
	b.press("input[name=text]", "", "1\r")
	b.await(".branch.taken .node.failed", "http")

	b.click("h3 a", "desk")
	b.await("h1 .badge", "failed")
	b.await("details[open]", "502")
	b.await(".branch:not(.taken) .node.untaken", "pause")
	b.await(".facts dt", "files")
	b.look("run-failed")
	open.Store(true)
	b.click("button", "Retry")
	b.click("dialog button", "Retry")
	b.await("h1 .badge", "done")
	b.click(".branch.taken summary", "reply")
	b.await("details[open] .json", "Your order is in the oven")
	b.look("run")

	b.visit("Phone")
	b.await(".balloon", "Your order is in the oven.")
	b.await("td", "HTTP 200")
	b.look("phone")
	s.WriteFile("photo.png", string(picture(160)))
	b.do(chromedp.SetUploadFiles(chromedp.CSS("input[name=image]"), []string{filepath.Join(s.Dir, "photo.png")}))
	b.await(".balloon.own img", "")
	b.await(".branch.taken .label", "2 of 2")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("input[name=voice]"), []string{filepath.Join(harness.Root(), "runtime/core/outbox/inspect/testdata/tone.ogg")}))
	b.await(".balloon.own audio", "")
	b.click(`[aria-label="Send a location"]`, "")
	b.click("button", "Send")
	b.await(".balloon", "for the location")
	b.look("phone-files")

	for _, trouble := range [][2]string{{"Log out", "logged out"}, {"Go offline", "connect"}, {"Restrict", "restricted"}, {"Ban", "banned"}} {
		b.click("main button", trouble[0])
		b.await(".title .badge:not(.good)", trouble[1])
		b.click("button", "Put it right")
		b.await(".title .badge.good", "connected")
	}

	for _, page := range []string{"Overview", "Flows", "Runs", "Events"} {
		b.visit(page)
		b.look(page)
	}
	b.click("td a", "message.received")
	b.await(".facts", `message.type`)
	b.look("event")
	s.Call("POST /v1/events", `{"id": "paid", "type": "custom.paid", "data": {"order": 9007199254740993}}`).Want(http.StatusAccepted)
	b.do(chromedp.Navigate(s.URL + "/#/events/paid"))
	b.await(".json", "9007199254740993")
}

func TestConsoleDrawsTheToolThatRanAndOnError(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	openAI, settings := newOpenAI(t)
	s := harness.Paired(t, "instances: {shop: }\n"+settings+`
flows:
  - name: assistant
    on: message.received
    steps:
      - llm:
          tools:
            hours:
              steps: [set: {asked: hours}]
            order:
              steps: [set: {asked: order}]
      - {if: message.text == "never", reply: skipped}
      - js: 'zap.state.set("seen", true); throw new Error("broken")'
      - reply: not reached
    on_error: [reply: Sorry]`)
	openAI.Script(openaitest.Answer{Calls: []openaitest.Call{{Name: "order"}}}, openaitest.Answer{Text: "baking"})
	s.Sim.Says(harness.Maria, "Where is it?")
	b.signIn(s.URL, harness.AdminToken)
	b.click("td a", "assistant")
	b.await("h1 .badge", "failed")
	b.await(".picture", "")
	drawn := func(selector string) []string {
		return evaluate[[]string](b, "[...document.querySelectorAll(%q)].map(e => e.textContent)", selector)
	}
	equal(t, "branches taken", drawn(".taken > .label"), "tool order", "on error")
	equal(t, "steps done", drawn(".done > .box strong"), "llm", "set", "set", "reply")
	equal(t, "steps skipped, failed and not reached", drawn(":is(.skipped, .failed, .untaken) > .box strong"), "set", "reply", "js", "reply")
	b.look("run-tools")
}

func TestConsolesCurlLineSendsAMessage(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.Paired(t, "instances: {shop: }")
	b.signIn(s.URL, harness.AdminToken)
	b.visit("API")
	b.click("summary", "POST /v1/messages")
	b.click(".member summary", "location")
	b.await(".member .member", "latitude")
	b.look("api")
	line := evaluate[string](b, `document.querySelector("details[open] .curl").textContent`)
	harness.Program(t, "curl")
	harness.Start(t, s.Dir, []string{"TOKEN=" + harness.AdminToken, "NO_PROXY=127.0.0.1"}, "sh", "-c", line).Await(`(messageId)`)
	equal(t, "what was sent", []string{s.Sim.AwaitSent(harness.Shop, 1)[0].Text}, "Hello")
}
