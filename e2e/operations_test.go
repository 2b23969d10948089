package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
	"github.com/zapflow/zapflow/sdk"
)

func TestRestoredBackupHasKeysMediaQuestionsAndQueues(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	receiver.Status.Store(http.StatusServiceUnavailable)
	yaml := "instances: {shop: }\nwebhooks: {crm: {url: " + receiver.URL + ", events: [message.received]}}\n" + `flows:
  - {name: greet, on: message.received, steps: [ask: "Your name?", reply: "Hello, ${{ steps.ask.text }}"]}
  - {name: count, on: custom.tick, steps: [set: {ticks: "${{ (state.ticks ?? 0) + 1 }}"}]}`
	s, sh := withOwnToken(t, yaml)
	s.Pair("shop", harness.Shop)
	file := s.Sim.Write(simclient.Message{From: harness.Maria, Media: &simclient.Media{Type: "document", Data: []byte("a contract")}})[0]
	s.Sim.AwaitSent(harness.Shop, 1)
	s.Call("GET /v1/media/"+file, nil).Want(http.StatusOK)
	harness.Eventually(t, "the question to be sent", func() bool { return s.Call("GET /v1/instances/shop", nil).At("queued") == 0 })

	const tick = `{"type": "custom.tick", "chat": {"id": "1@g.us"}}`
	s.Call("POST /v1/events", tick).Want(http.StatusAccepted)
	backup := sh.start("backup", "saved.tar.gz")
	for posted := 1; posted < 900 && !backup.Exited(); posted++ {
		s.Call("POST /v1/events", tick).Want(http.StatusAccepted)
	}
	backup.Await("Saved saved.tar.gz")
	saved := filepath.Join(s.Dir, "saved.tar.gz")
	if info, err := os.Stat(saved); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the backup: %v, %v", info, err)
	}
	sh.run(1, "already has data", "restore", saved)
	s.Sim.Says(harness.Maria, "too late") // which moves both sides' keys past the backup's
	s.Sim.AwaitSent(harness.Shop, 2)
	harness.Eventually(t, "the acknowledgements", func() bool { return s.Sim.State(harness.Shop).Pending == 0 })
	s.Kill()

	restored := harness.NewService(t, s.Sim, yaml)
	restored.Env = nil
	shellIn(t, restored).run(0, "Restored", "restore", saved)
	receiver.Status.Store(0)
	restored.Start()
	restored.AwaitStatus("shop", "connected")
	equal(t, "the file", []string{string(restored.Call("GET /v1/media/"+file, nil).Document)}, "a contract")
	equal(t, "the queued webhook", texts(receiver.Await(sdk.MessageReceived, 1), "message.id"), file)
	s.Sim.Says(harness.Maria, "Maria")
	equal(t, "the conversation", sentTexts(s.Sim.AwaitSent(harness.Shop, 3)), "Your name?", "Hello, too late", "Hello, Maria")
	harness.Eventually(t, "the counter to match the events", func() bool {
		return restored.Call("GET /v1/chats/1@g.us", nil).At("state.ticks") == len(restored.Call("GET /v1/events?type=custom.tick&limit=1000", nil).Items("items"))
	})
}

func TestMetricsCountAndCoverTheAlertsAndTheManual(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	openAI, settings := newOpenAI(t)
	openAI.Script(openaitest.Answer{Text: "one"}, openaitest.Answer{Text: "hi"})
	s := harness.Paired(t, settings+"instances: {shop: }\nwebhooks: {crm: {url: "+receiver.URL+", events: [message.received]}}\n"+
		`flows: [{name: echo, on: message.received, steps: [transcribe, {llm: {}, if: 'message.type == "audio"'}, reply: hi]}]`)
	s.Sim.Write(voiceNote("one"))
	s.Sim.Says(harness.Joao, "two")
	s.Call("POST /v1/events", `{"type": "custom.anything"}`).Want(http.StatusAccepted)
	var scraped string
	for _, line := range []string{
		`zapflow_connected{number="shop"} 1`, `zapflow_events_total{number="shop",type="message.received"} 2`,
		`zapflow_events_total{number="shop",type="custom"} 1`, `zapflow_runs_total{flow="echo",number="shop",status="done"} 2`,
		`zapflow_runs_total{flow="echo",number="shop",status="failed"} 0`,
		`zapflow_webhook_attempts_total{endpoint="crm",number="shop",outcome="delivered"} 2`,
	} {
		harness.Eventually(t, line, func() bool {
			scraped = string(s.Call("GET /metrics", nil).Want(http.StatusOK).Document)
			return strings.Contains(scraped, line+"\n")
		})
	}
	read := func(path string) string {
		text, err := os.ReadFile(filepath.Join(harness.Root(), path))
		harness.Must(t, err)
		return string(text)
	}
	manual := read("docs/operations.md")
	for _, name := range regexp.MustCompile(`zapflow_[a-z_]+[a-z]\b`).FindAllString(read("deploy/alerts.yaml")+manual, -1) {
		if !strings.Contains(scraped, "# TYPE "+name+" ") {
			t.Errorf("there is no metric %s", name)
		}
	}
	for _, family := range regexp.MustCompile(`# TYPE (\S+)`).FindAllStringSubmatch(scraped, -1) {
		if name := family[1]; !strings.Contains(manual, "`"+name+"`") && !regexp.MustCompile(`^zapflow_(go|process)_`).MatchString(name) {
			t.Errorf("the manual does not have %s", name)
		}
	}
}

func TestAppSeesNoOthersFiguresAndAnOutlineHasNoSecret(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), `flows:
  - name: shared
    on: custom.x
    if: instance != "theirs-by-name" && data.key != "a-secret-from-the-env"
    steps: [log: "an argument ${{ env.KEY }}"]`)
	s.WriteFile(".env", "KEY=a-secret-from-the-env")
	s.Start()
	for _, name := range []string{"ours", "theirs"} {
		s.Call("POST /v1/instances", map[string]any{"name": name}).Want(http.StatusCreated)
		for _, chat := range []string{"1@g.us", "2@g.us", "1@g.us", "3@g.us"} {
			s.Call("POST /v1/events", map[string]any{"instance": name, "type": "message.received", "chat": map[string]any{"id": chat}, "message": map[string]any{"text": name}}).Want(http.StatusAccepted)
		}
		s.Call("POST /v1/events", map[string]any{"instance": name, "type": "custom.x"}).Want(http.StatusAccepted)
	}
	app := newApp(s, "crm", "ours", "read")
	events := func(token string) (sum int) {
		for _, minute := range s.CallAs(token, "GET /v1/activity", nil).Want(http.StatusOK).Items("items") {
			sum += minute.At("events").(int)
		}
		return sum
	}
	equal(t, "events in the charts", []int{events(app), events(harness.AdminToken)}, 5, 10)

	var chats []string
	for page := s.CallAs(app, "GET /v1/chats?limit=1", nil); ; page = s.CallAs(app, "GET /v1/chats?limit=1&cursor="+page.Text("next"), nil) {
		for _, chat := range page.Items("items") {
			chats = append(chats, chat.Text("id")+" "+chat.Text("last.message.text"))
		}
		if page.Text("next") == "" {
			break
		}
	}
	equal(t, "the chats", chats, "3@g.us ours", "1@g.us ours", "2@g.us ours")

	var run string
	harness.Eventually(t, "the run", func() bool { run = s.CallAs(app, "GET /v1/runs", nil).Text("items.0.id"); return run != "" })
	s.WriteFile("flows.yaml", "flows: [{name: shared, on: custom.x, steps: [stop]}]")
	awaitReloads(t, s, 1)
	ofApp, ofAdmin := s.CallAs(app, "GET /v1/runs/"+run+"/flow", nil), s.Call("GET /v1/runs/"+run+"/flow", nil)
	equal(t, "the flow as it was", []string{ofApp.Text("steps.0.name"), ofApp.Text("if"), ofApp.Text("steps.0.hint")}, "log", "…", "…")
	equal(t, "the admin's hint", []string{ofAdmin.Text("steps.0.hint")}, "an argument [redacted]")
	if shown := string(ofAdmin.Document); !strings.Contains(shown, "theirs-by-name") || strings.Contains(shown, "a-secret") {
		t.Errorf("the admin's outline: %s", shown)
	}
	s.Call("POST /v1/simulator/faults", `{"kind": "clear"}`).Want(http.StatusNotFound)

	s.Call("DELETE /v1/instances/theirs", nil).Want(http.StatusNoContent)
	s.Call("POST /v1/instances", `{"name": "theirs"}`).Want(http.StatusCreated)
	equal(t, "events of a name's next owner", []int{events(newApp(s, "next", "theirs", "read"))}, 0)
}

func TestSIGTERMLetsARunFinishItsRequest(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	answer := make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		select {
		case <-answer:
			fmt.Fprint(w, "charged once")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(slow.Close)
	s := harness.Paired(t, "instances: {shop: }\nflows: [{name: pay, on: message.received, steps: [http: "+slow.URL+`, reply: "${{ steps.http.body }}"]}]`)
	s.Sim.Says(harness.Maria, "private words")
	harness.Eventually(t, "the request", func() bool { return requests.Load() == 1 })
	s.Signal(syscall.SIGTERM)
	harness.Eventually(t, "it to leave WhatsApp", func() bool { return !s.Sim.State(harness.Shop).Connected })
	close(answer)
	equal(t, "the exit", []int{s.Wait()}, 0)
	if log := s.Output(); strings.Contains(log, "private words") || strings.Contains(log, harness.AdminToken) {
		t.Errorf("the log has a message or the token:\n%s", log)
	}
	s.Start()
	equal(t, "the reply", sentTexts(s.Sim.AwaitSent(harness.Shop, 1)), "charged once")
	equal(t, "requests", []int32{requests.Load()}, 1)
}

func TestKeepStopsTheDataDirectoryGrowing(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	s := harness.Paired(t, gateway("native", receiver)+"keep: {events: 1s, runs: 1s, media: 1s}\n")
	const rounds, perRound, size = 8, 20, 100_000
	for round := 1; round <= rounds; round++ {
		s.Sim.Write(simclient.Message{From: harness.Maria, Media: &simclient.Media{Type: "document", Size: size}})
		for range perRound {
			s.Call("POST /v1/events", map[string]any{"type": "custom.big", "data": map[string]any{"text": strings.Repeat("x", size)}}).Want(http.StatusAccepted)
		}
		harness.Eventually(t, "all of it to expire", func() bool {
			left := countFiles(filepath.Join(s.Dir, "data", "media"))
			for _, list := range []string{"deliveries", "runs", "events"} {
				left += len(s.Call("GET /v1/"+list+"?limit=1", nil).Want(http.StatusOK).Items("items"))
			}
			return left == 0
		})
	}
	receiver.Await("custom.big", rounds*perRound)
	info, err := os.Stat(filepath.Join(s.Dir, "data", "zapflow.db"))
	harness.Must(t, err)
	// Each event is stored twice: as itself, and as its webhook.
	if written := int64(2 * rounds * perRound * size); info.Size() > written*2/3 {
		t.Errorf("after %d bytes that have all expired, the store has %d", written, info.Size())
	}
}
