package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// flakyProxy is a reverse proxy before a service, which can fail or hang.
type flakyProxy struct {
	*httptest.Server
	target         atomic.Pointer[string]
	failing, hangs atomic.Bool
	calls          atomic.Int64
}

func newFlakyProxy(t *testing.T, s *harness.Service) *flakyProxy {
	g := new(flakyProxy)
	g.target.Store(new(s.URL))
	proxy := &httputil.ReverseProxy{FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		target, _ := url.Parse(*g.target.Load())
		r.SetURL(target)
	}}
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			g.calls.Add(1)
			for g.hangs.Load() && r.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			if g.failing.Load() {
				http.Error(w, "<html>Bad Gateway</html>", http.StatusBadGateway)
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		g.CloseClientConnections()
		g.Close()
	})
	return g
}

func TestConsoleTellsABadTokenFromABadConnection(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, "instances: {shop: }")
	g := newFlakyProxy(t, s)
	b := newBrowser(t)
	b.signIn(g.URL, "wrong")
	b.await(".notice", "That token is not valid")
	b.look("sign-in")
	b.signIn(g.URL, harness.AdminToken+"…")
	b.await(".notice", "a character that no token has")
	b.signIn(g.URL, " “"+harness.AdminToken+"\u200b” ")
	b.await("td a", "shop")

	g.failing.Store(true)
	b.await(".alerts", "zapflow does not answer. What you see is from ")
	b.look("lost")
	b.do(chromedp.Reload())
	b.await(".notice", "The console keeps trying")
	g.failing.Store(false)
	b.await("td a", "shop")

	g.hangs.Store(true)
	b.await(".alerts", "zapflow does not answer")
	g.hangs.Store(false)
	b.gone(".alerts", "zapflow does not answer")
}

func TestConsoleFollowsATokensPermissionsAndStopsAtSignOut(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), "instances: {shop: , clinic: }")
	s.Start()
	g := newFlakyProxy(t, s)
	b := newBrowser(t)
	b.signIn(g.URL, newApp(s, "crm", "clinic", "read", "pair"))
	b.visit("Numbers")
	b.await("[data-key=clinic] button", "Pair")
	if b.has("body", "shop") || b.has("aside a", "Flows") {
		t.Errorf("an app is shown:\n%s", evaluate[string](b, "document.body.innerText"))
	}
	s.Call("PATCH /v1/apps/crm", `{"can": ["read"]}`).Want(http.StatusOK)
	b.gone("button", "Pair")
	s.Call("PATCH /v1/apps/crm", `{"can": ["read", "pair"]}`).Want(http.StatusOK)
	b.click("button", "Pair")
	b.await("img.qr", "")

	s.Call("DELETE /v1/apps/crm", nil).Want(http.StatusNoContent)
	b.await(".signin .notice", "That token is not valid")
	const poll = 3 * time.Second
	time.Sleep(poll / 6)
	before := g.calls.Load()
	time.Sleep(poll + poll/6)
	if calls := g.calls.Load() - before; calls > 0 || evaluate[bool](b, `!!document.querySelector("dialog")`) {
		t.Errorf("after the sign-out, the dialog stayed or %d calls were made", calls)
	}
}

func TestConsolesFiguresSurviveARestart(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	s := harness.Paired(t, "instances: {shop: }\nwebhooks:\n  crm: {url: "+receiver.URL+", events: [custom.paid]}")
	g := newFlakyProxy(t, s)
	b := newBrowser(t)
	events := func() int {
		total := 0
		for _, minute := range s.Call("GET /v1/activity", nil).Items("items") {
			count, _ := strconv.Atoi(minute.Text("events"))
			total += count
		}
		return total
	}
	pay := func(count int) {
		for range count {
			s.Call("POST /v1/events", `{"type": "custom.paid"}`).Want(http.StatusAccepted)
		}
		s.AwaitDelivered("shop", "crm")
	}
	b.signIn(g.URL, harness.AdminToken)
	b.await(".heading time", "")
	b.visit("Deliveries")
	pay(30)
	s.Stop()
	s.Start()
	pay(20)
	if got := events(); got < 50 || got > 70 { // with those of pairing and connecting
		t.Errorf("%d events after a stop", got)
	}
	pay(1) // whose answer waits for the figures to be on disk too
	s.Crash()
	g.target.Store(new(s.URL))
	if got := events(); got < 50 || got > 70 {
		t.Errorf("%d events after a crash", got)
	}
	s.AwaitDelivered("shop", "crm")
	delivered := s.Call("GET /v1/webhooks/crm", nil).Text("queue.delivered_total")
	if count, _ := strconv.Atoi(delivered); count < 50 || count > len(receiver.Hooks("")) {
		t.Errorf("%d deliveries are counted, of %d", count, len(receiver.Hooks("")))
	}
	b.await(".tallies a", delivered+"delivered")
	b.visit("Overview")
	b.await(fmt.Sprintf(".heading time[datetime=%q]", s.Call("GET /v1/status", nil).Text("started_at")), "")
}

func TestConsoleKeepsTextAsTextAndTakesAnyLink(t *testing.T) {
	t.Parallel()
	const yaml = "instances: {shop: }\n"
	b, s := newBrowser(t), harness.Paired(t, yaml)
	b.signIn(s.URL, harness.AdminToken)
	b.visit("Events")
	const markup = `<img src=x onerror=alert(1)>`
	s.Sim.Write(simclient.Message{From: harness.Maria, Name: markup, Text: "<b>Oi</b>"}, simclient.Message{From: harness.Joao, Name: "João", Text: "Bom dia"})
	b.await("td", markup)
	b.await("td", "<b>Oi</b>")
	if b.has("main img, main b", "") {
		t.Error("a contact's text became markup")
	}
	b.press("input[name=chat]", "", "+55 11 97777-6666\r")
	harness.Eventually(t, "the search", func() bool { return b.has("td", "Bom dia") && !b.has("td", markup) })
	b.visit("Runs")
	b.press("input[name=chat]", "", "Nobody\r")
	b.await(".toast", "No chat has the name or the phone Nobody.")
	b.visit("Events")
	b.await("td", markup)
	b.press("input[name=chat]", "", "joao\r")
	harness.Eventually(t, "the search by name", func() bool { return b.has("td", "Bom dia") && !b.has("td", markup) })
	b.click("button", "Pause")
	b.await(".notice", "This list has been paused since")

	for _, page := range []string{"events", "runs", "deliveries"} {
		b.open("#/" + page + "/100%?instance=shop")
		b.await(".empty", "Not found")
		b.open("#/%")
		b.await(".empty", "There is no such page")
	}
	s.WriteFile("flows.yaml", yaml+"flows:\n  - {name: a, on: message.received, steps: [repyl: hi]}\n")
	b.await(".alerts", `flows.yaml:3:`)
	b.visit("Overview")
	b.look("refused")
}

func TestConsoleSpeaksTheBrowsersLanguage(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t, chromedp.Flag("accept-lang", "fr,pt-BR"), chromedp.Env("TZ=America/Sao_Paulo")), harness.Paired(t, "instances: {shop: }")
	b.signIn(s.URL, harness.AdminToken)
	b.await("h1", "Visão geral")
	b.await("td .badge", "conectado")
	started, err := time.Parse(time.RFC3339, s.Call("GET /v1/status", nil).Text("started_at"))
	harness.Must(t, err)
	b.await(".heading time", started.Add(-3*time.Hour).Format("15:04"))
	b.look("overview-pt")
	b.choose("select[name=language]", "es")
	b.await("h1", "Resumen")
	b.do(chromedp.Reload())
	b.do(chromedp.EmulateViewport(390, 800))
	b.click("[aria-label=Menú]", "")
	b.await("aside a", "Entregas")
	b.shoot("menu-narrow")
	b.visit("Cola de envío")
	b.gone("aside a", "")
	b.open("#/events?chat=1")
	b.await(".notice", "Eso no fue aceptado.")
}
