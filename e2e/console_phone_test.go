package e2e

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/zapflow/zapflow/e2e/harness"
)

func TestConsolesPhoneKeepsWhatWasTypedAndTapsAButton(t *testing.T) {
	t.Parallel()
	s := harness.Dev(t, `
instances: {shop: }
flows:
  - name: offer
    on: message.received
    instances: [shop]
    if: message.text == "Oi"
    steps:
      - reply: {text: "Cake, ${{ sender.name }}?", buttons: [{id: cake, text: Yes please}]}
      - {if: "false", http: {url: "https://user:hunter2@orders.example/hook/hunter2"}}
  - {name: order, on: message.received, if: 'message.button_reply?.id == "cake"', steps: [reply: One cake]}`)
	g := newFlakyProxy(t, s)
	b := newBrowser(t)
	s.AwaitStatus("shop", "connected")
	b.signIn(g.URL, harness.AdminToken)
	b.visit("Phone")
	b.press("input[name=text]", "", "Oi")
	b.do(chromedp.Reload())
	equal(t, "the draft after a reload", []string{b.value("input[name=text]")}, "Oi")
	g.failing.Store(true)
	b.press("input[name=text]", "", "\r")
	b.await(".toast", "did not answer")
	equal(t, "the draft after a failure", []string{b.value("input[name=text]")}, "Oi")
	g.failing.Store(false)
	b.press("input[name=text]", "", "\r")
	b.click(".balloon button", "Yes please")
	b.await(".balloon", "One cake")
	b.gone(".problem *", "") // a part that met the failure rests before it loads again
	b.look("phone-buttons")

	for i := range 110 {
		s.Call("POST /v1/simulator/messages", map[string]any{"account": s.Call("GET /v1/instances/shop", nil).Text("phone"), "from": harness.Maria, "text": fmt.Sprint("line ", i)})
	}
	b.await(".balloon", "line 109")
	b.click("button", "Earlier messages")
	b.await(".balloon", "One cake")

	b.visit("Flows")
	b.await("[data-key=offer]", "Only on shop")
	b.await("[data-key=offer] .hint", "Cake, ${{ sender.name }}?")
	b.await("[data-key=offer] .hint", "orders.example")
	b.await("[data-key=order]", "On every number")
	b.await("[data-key=order] .hint", "One cake")
	if b.has("main", "hunter2") {
		t.Error("the page shows more of a URL than its host")
	}
}
