package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/zapflow/zapflow/e2e/harness"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the console's pages")

// browser is a tab of Chromium, used as a person would. A script's error or a breach of the page's policy fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T, more ...chromedp.ExecAllocatorOption) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(harness.Program(t, "chromium")), chromedp.WindowSize(1280, 800), chromedp.DisableGPU, chromedp.StartTimeout(harness.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), append(options, more...)...)
	ctx, closeTab := chromedp.NewContext(allocator)
	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range messages {
			// The tests ask for refusals, and stop the service.
			if err == nil && !strings.Contains(message.Text, "Failed to load resource") && !strings.HasPrefix(message.Text, "[DOM]") {
				t.Errorf("the browser's console: %s: %s", message.Type, message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		release()
		<-heard
	})
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	harness.Must(b.t, chromedp.Do(ctx, steps...))
}

func evaluate[T any](b browser, script string, args ...any) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, args...)))
	harness.Must(b.t, err)
	return result
}

// finding is a script for the first visible element of a selector that has a text, inside the dialog if one is open.
const finding = `[...([...document.querySelectorAll("dialog[open]")].at(-1) ?? document).querySelectorAll(%q)].find(e => e.checkVisibility() && e.textContent.includes(%q))`

func (b browser) has(selector, text string) bool {
	return evaluate[bool](b, "!!"+finding, selector, text)
}

func (b browser) await(selector, text string) {
	b.t.Helper()
	b.until(true, selector, text)
}

func (b browser) until(shown bool, selector, text string) {
	b.t.Helper()
	for deadline := time.Now().Add(harness.Patience); b.has(selector, text) != shown; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s with %q is shown: %t, on the page:\n%s\nThe focus is on %.200s, and the fields hold %q", selector, text, !shown,
				evaluate[string](b, "document.body.innerText"), evaluate[string](b, "document.activeElement.outerHTML"),
				evaluate[[]string](b, `[...document.querySelectorAll("input, textarea")].map(field => field.value)`))
		}
	}
}

// press focuses a control and presses a key, so whatever the tests do can be done with no mouse.
func (b browser) press(selector, text, keys string) {
	b.t.Helper()
	b.await(selector, text)
	if !evaluate[bool](b, "(e => (e.focus(), e === document.activeElement))("+finding+")", selector, text) {
		b.t.Fatalf("%s %q takes no focus", selector, text)
	}
	b.do(chromedp.KeyEvent(keys))
}

func (b browser) click(selector, text string) {
	b.t.Helper()
	b.press(selector, text, "\r")
}

// visit follows a link of the menu.
func (b browser) visit(page string) {
	b.t.Helper()
	b.click("aside a", page)
	b.await("h1", page)
}

// gone waits until nothing of a selector has a text.
func (b browser) gone(selector, text string) {
	b.t.Helper()
	b.until(false, selector, text)
}

// value is what a field holds.
func (b browser) value(selector string) string {
	b.t.Helper()
	b.await(selector, "")
	return evaluate[string](b, finding+".value", selector, "")
}

// choose picks an option of a select by its value.
func (b browser) choose(selector, value string) {
	b.t.Helper()
	harness.Eventually(b.t, "the option "+value, func() bool {
		return evaluate[bool](b, "[..."+finding+"?.options ?? []].some(o => o.value === %q)", selector, "", value)
	})
	evaluate[bool](b, `(e => (e.value = %q, e.dispatchEvent(new Event("change"))))(`+finding+")", value, selector, "")
}

// open goes to an address of the console, such as #/runs, without loading the page again.
func (b browser) open(hash string) {
	b.t.Helper()
	evaluate[string](b, "location.hash = %q", hash)
}

func (b browser) signIn(url, token string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
	b.press("input[name=token]", "", token+"\r")
}

// look checks that the page has loaded and fits a narrow screen, and takes its pictures if they were asked for.
func (b browser) look(name string) {
	b.t.Helper()
	harness.Eventually(b.t, name+" to load", func() bool { return !b.has(".loading", "") })
	if b.has(".problem *", "") {
		b.t.Errorf("%s: %s", name, evaluate[string](b, `document.querySelector(".problem *").innerText`))
	}
	b.shootLightAndDark(name)
	b.do(chromedp.EmulateViewport(390, 800))
	if width := evaluate[int](b, "document.documentElement.scrollWidth"); width > 390 {
		b.t.Errorf("%s is %d wide on a screen of 390", name, width)
	}
	b.shootLightAndDark(name + "-narrow")
	b.do(chromedp.EmulateViewport(1280, 800))
}

func (b browser) shootLightAndDark(name string) {
	evaluate[string](b, `document.documentElement.dataset.theme = "dark"`)
	b.shoot(name + "-dark")
	evaluate[string](b, `document.documentElement.dataset.theme = "light"`)
	b.shoot(name)
}

func (b browser) shoot(name string) {
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		harness.Must(b.t, err)
		harness.Must(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
	}
}
