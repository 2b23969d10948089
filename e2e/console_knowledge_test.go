package e2e

import (
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/zapflow/zapflow/e2e/harness"
)

func TestConsoleShowsSearchesAndUploadsKnowledge(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.NewService(t, harness.NewSim(t), "knowledge: {faq: docs}\ninstances: {shop: , clinic: }\n")
	s.WriteFile("docs/hours.md", "# Hours\nWe open at <b>nine</b>.")
	s.WriteFile("docs/old.doc", "\xd0\xcf\x11\xe0")
	s.WriteFile("preços #2.csv", "item;price\nopening visit;90")
	s.Start()
	b.signIn(s.URL, harness.AdminToken)
	b.visit("Knowledge")
	b.await("td", "old Office format")
	b.press("input[name=q]", "", "open\r")
	b.await(".passage", "We open at <b>nine</b>.")
	b.look("knowledge")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{filepath.Join(s.Dir, "docs", "old.doc"), filepath.Join(s.Dir, "preços #2.csv")}))
	b.await(".notice", "old.doc could not be read")
	b.await("td", "preços #2.csv")
	b.await(".passage", "opening visit | 90")
	equal(t, "the other number's", passagesOf(s, "shop", "open"), "Hours\nWe open at <b>nine</b>.")
	b.click("td button", "Delete")
	b.click("dialog button", "Delete")
	b.await("td", "hours.md")
}
