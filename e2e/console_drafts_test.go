package e2e

import (
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// awaitStoredFiles waits until the browser holds this many files of drafts.
func (b browser) awaitStoredFiles(count int) {
	b.t.Helper()
	harness.Eventually(b.t, "the browser's files", func() bool {
		return count == evaluate[int](b, `indexedDB.open("zapflow").onsuccess = ({target: {result: db}}) => {
			db.transaction("files").objectStore("files").count().onsuccess = ({target}) => (window.stored = target.result)
			db.close()
		}, window.stored ?? -1`)
	})
}

func TestADraftKeepsItsFilesThroughAReload(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.Paired(t, justShop)
	s.Sim.Write(simclient.Message{From: harness.Maria, Name: "Maria", Text: "Hi"})
	s.WriteFile("nota ção.pdf", "%PDF-1.4")
	attach := func() {
		b.do(chromedp.SetUploadFiles(chromedp.CSS(".tools input"), []string{filepath.Join(s.Dir, "nota ção.pdf")}))
		b.awaitStoredFiles(1)
	}
	b.signIn(s.URL, newApp(s, "ana", "shop", "inbox"))
	b.click("a.chat", "Maria")
	b.press("textarea", "", "Here it is")
	attach()
	b.do(chromedp.Reload())
	b.await(".attached", "nota ção.pdf")
	b.press("textarea", "", "\r")
	sent := harness.Document(s.Sim.AwaitSent(harness.Shop, 1)[0].Message)
	equal(t, "what arrived", []string{sent.Text("documentMessage.fileName"), sent.Text("documentMessage.fileLength"), sent.Text("documentMessage.caption")},
		"nota ção.pdf", "8", "Here it is")
	b.awaitStoredFiles(0)

	attach()
	evaluate[bool](b, `indexedDB.deleteDatabase("zapflow"), true`)
	b.do(chromedp.Reload())
	b.await(".attached .error", "did not keep nota ção.pdf")
	b.click("button[aria-label='Remove the file']", "")

	attach()
	b.click("button", "Sign out")
	b.awaitStoredFiles(0)
}

func TestRunsAndDeliveriesNameTheirChats(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.Paired(t, "instances: {shop: }\nwebhooks: {crm: {url: "+harness.NewReceiver(t).URL+", events: [message.received]}}")
	s.Sim.Write(simclient.Message{From: harness.Maria, Name: "Maria Souza", Text: "Hi"})
	b.signIn(s.URL, harness.AdminToken)
	for page, row := range map[string]string{"Runs": "(forward)", "Deliveries": "message.received"} {
		b.visit(page)
		b.await("td", "Maria Souza")
		b.click("td a", row)
		b.await(".facts a", "Maria Souza")
	}
}
