package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func TestDailyTokensHoldAgainstABacklog(t *testing.T) {
	t.Parallel()
	const chats, allowed = 60, 5
	openAI, settings := newOpenAI(t)
	s := harness.Paired(t, settings+fmt.Sprintf("instances: {shop: {openai: {daily_tokens: %d}}}", allowed*(openaitest.InputTokens+openaitest.OutputTokens))+`
flows: [{name: agent, on: message.received, steps: [llm, {reply: "${{ steps.llm.text }}"}]}]`)
	slow := make(chan struct{})
	openAI.Script(slices.Repeat([]openaitest.Answer{{Text: "hello", Hold: slow}}, chats)...)
	s.Stop()
	for i := range chats {
		s.Sim.Says(fmt.Sprintf("55119555%05d", i), "hello")
	}
	s.Start()
	runs := func(status string) int {
		return len(s.Call("GET /v1/runs?limit=100&status="+status, nil).Items("items"))
	}
	harness.Eventually(t, "every chat to ask", func() bool { return runs("running") == chats })
	close(slow)
	harness.Eventually(t, "the runs to end", func() bool { return runs("running") == 0 })
	equal(t, "requests and failures", []int{len(openAI.Requests()), runs("failed")}, allowed, chats-allowed)
}

func TestEmbeddingsAndTranscriptionsWaitTheirTurnNearDailyTokens(t *testing.T) {
	t.Parallel()
	openAI, settings := newOpenAI(t)
	s := harness.NewService(t, harness.NewSim(t), strings.Replace(settings, "}", ", embedding_model: small, daily_tokens: 1}", 1)+`
instances: {shop: }
knowledge: {faq: ./docs}
flows:
  - {name: agent, on: custom.ask, steps: [{llm: hello}]}
  - {name: search, on: message.received, steps: [{lookup: {in: faq, query: dog}}]}
  - {name: voice, on: message.received, steps: [transcribe]}`)
	s.WriteFile("docs/a.txt", "Your dog is welcome.")
	s.Start()
	s.Pair("shop", harness.Shop)
	slow := make(chan struct{})
	openAI.Script(openaitest.Answer{Text: "hello", Hold: slow}, openaitest.Answer{Text: "ola", Hold: slow})
	s.Call("POST /v1/events", `{"type": "custom.ask"}`).Want(http.StatusAccepted)
	harness.Eventually(t, "the request", func() bool { return len(openAI.Requests()) == 1 })
	s.Sim.Write(voiceNote("first"))
	running := func() int { return len(s.Call("GET /v1/runs?status=running", nil).Items("items")) }
	harness.Eventually(t, "the others to wait", func() bool { return running() == 3 })
	close(slow)
	harness.Eventually(t, "the runs to end", func() bool { return running() == 0 })
	equal(t, "requests and embeddings", []int{len(openAI.Requests()), len(openAI.Embedded())}, 1, 0)
}

func TestInterruptThroughABurstAndAKillFinishesItsToolAndAnswersOnce(t *testing.T) {
	t.Parallel()
	openAI, settings := newOpenAI(t)
	var bookings atomic.Int64
	paying, paid := make(chan struct{}, 5), make(chan struct{})
	agenda := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/book" {
			bookings.Add(1)
			return
		}
		paying <- struct{}{}
		select {
		case <-paid:
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(agenda.Close)
	s := harness.Paired(t, "instances: {shop: }\n"+settings+`
flows:
  - name: agent
    on: message.received
    interrupt: true
    steps:
      - llm: {tools: {book: {steps: [{http: "`+agenda.URL+`/book"}, {http: "`+agenda.URL+`/pay"}, {set: {booked: true}}]}}}
      - reply: ${{ len(messages) }} ${{ state.booked }}`)
	openAI.Script(openaitest.Answer{Calls: []openaitest.Call{{Name: "book", Arguments: "{}"}}}, openaitest.Answer{Text: "Booked."})
	s.Sim.Says(harness.Maria, "book")
	<-paying
	s.Sim.Write(slices.Repeat([]simclient.Message{{From: harness.Maria, Text: "hello?"}}, 30)...)
	awaitReceived(t, s, 31)
	s.Crash()
	<-paying
	close(paid)
	equal(t, "the replies", sentTexts(s.Sim.AwaitSent(harness.Shop, 1)), "31 true")
	requests := openAI.Requests()
	equal(t, "bookings and requests", []int{int(bookings.Load()), len(requests)}, 1, 2)
	if !strings.Contains(string(requests[1]), "book {}, which gave") {
		t.Errorf("the model is not told of the tool: %s", requests[1])
	}
	equal(t, "the bill", []string{s.Call("GET /v1/usage", nil).Text("total.input_tokens")}, fmt.Sprint(2*openaitest.InputTokens))
}

func TestOneClientsKeySecretsAndKnowledgeStayItsOwn(t *testing.T) {
	t.Parallel()
	openAI, settings := newOpenAI(t)
	const secret, key = "crm-of-the-shop-0123", openaitest.Key + "-of-the-shop"
	s := harness.NewService(t, harness.NewSim(t), settings+`
knowledge: {faq: ./docs}
instances:
  shop: {secrets: {crm: `+secret+`}, openai: {api_key: `+key+`}, knowledge: {faq: ./docs/shop}}
  clinic:
flows:
  - name: agent
    on: message.received
    interrupt: true
    steps:
      - set: {crm: "${{ secrets.crm ?? 'none' }}"}
      - log: ${{ secrets.crm ?? 'none' }}
      - llm: {system: "${{ secrets.crm ?? 'none' }}", knowledge: faq, tools: {crm: {steps: [{set: {used: "${{ secrets.crm ?? 'none' }}"}}]}}}
      - reply: ${{ steps.llm.text }}`)
	s.WriteFile("docs/prices.md", "The price is common.")
	s.WriteFile("docs/shop/prices.md", "The price is confidential.")
	s.Start()
	s.Pair("shop", harness.Shop)
	s.Pair("clinic", clinic)
	ask := func(account string, count int) (request string) {
		openAI.Script(openaitest.Answer{Calls: []openaitest.Call{{Name: "crm", Arguments: "{}"}}}, openaitest.Answer{Text: "Ten."})
		s.Sim.Write(simclient.Message{Account: account, From: harness.Maria, Text: "price"})
		s.Sim.AwaitSent(account, count)
		return string(openAI.Requests()[len(openAI.Requests())-1])
	}
	if request := ask(harness.Shop, 1); !strings.Contains(request, "confidential") || !strings.Contains(request, secret) {
		t.Errorf("the shop's request: %s", request)
	}
	shown := []string{ask(clinic, 1)}
	equal(t, "the keys", openAI.Keys(), key, key, openaitest.Key, openaitest.Key)
	token := s.Call("POST /v1/apps", `{"name": "clinic", "instances": ["clinic"], "can": ["read", "send", "manage"]}`).Want(http.StatusCreated).Text("token")
	for _, route := range []string{"knowledge", "knowledge/faq/passages?q=price", "instances", "usage", "events", "runs"} {
		shown = append(shown, string(s.CallAs(token, "GET /v1/"+route, nil).Want(http.StatusOK).Document))
	}
	if all := strings.Join(shown, "\n"); strings.Contains(all, "confidential") || strings.Contains(all, `"shop"`) {
		t.Errorf("the clinic sees %s", all)
	}

	harness.Must(t, os.RemoveAll(filepath.Join(s.Dir, "docs", "shop")))
	harness.Eventually(t, "the folder to be missed", func() bool {
		return s.Call("GET /v1/knowledge/faq/passages?q=price&instance=shop", nil).Status != http.StatusOK
	})
	s.Sim.Says(harness.Maria, "price")
	if failure := awaitFailure(t, s, 1); !strings.Contains(failure, "the folder shop could not be read") {
		t.Errorf("with its folder gone: %s", failure)
	}
	s.WriteFile("docs/shop/new.md", "The price is higher.")
	if request := ask(harness.Shop, 2); !strings.Contains(request, "higher") || strings.Contains(request, "confidential") {
		t.Errorf("with its folder back: %s", request)
	}

	routes := []string{"instances/shop", "instances/shop/recording", "flows", "events", "chats/" + harness.Maria + "?instance=shop", "chats/" + harness.Maria + "/test?instance=shop"}
	for _, run := range s.Call("GET /v1/runs", nil).Items("items") {
		routes = append(routes, "runs/"+run.Text("id"))
	}
	for _, route := range routes {
		shown = append(shown, route+" "+string(s.Call("GET /v1/"+route, nil).Want(http.StatusOK).Document))
	}
	export := s.Call("GET /v1/people/"+harness.Maria+"/export", nil).Want(http.StatusOK).Document
	archive, err := zip.NewReader(bytes.NewReader(export), int64(len(export)))
	harness.Must(t, err)
	for _, entry := range archive.File {
		file, err := entry.Open()
		harness.Must(t, err)
		content, _ := io.ReadAll(file)
		shown = append(shown, entry.Name+" "+string(content))
	}
	rehearsal := harness.Start(t, s.Dir, s.Env, s.Binary, "rehearse")
	rehearsal.Await("Played")
	for _, text := range append(shown, s.Output(), rehearsal.Output()) {
		if strings.Contains(text, secret) || strings.Contains(text, key) {
			t.Errorf("a secret shows in %s", text)
		}
	}
}

func TestFallbackFromTheAPIGetsNoPrivateAddress(t *testing.T) {
	t.Parallel()
	openAI, settings := newOpenAI(t)
	theirs, _ := newOpenAI(t)
	s := harness.NewService(t, harness.NewSim(t), settings+"flows: [{name: agent, on: message.received, steps: [{llm: {}, retry: 1}]}]")
	s.Start()
	s.Call("POST /v1/instances", `{"name": "shop"}`).Want(http.StatusCreated)
	s.Pair("shop", harness.Shop)
	for i, address := range []string{theirs.URL, strings.Replace(theirs.URL, "127.0.0.1", "localhost", 1)} {
		s.Call("PATCH /v1/instances/shop", fmt.Sprintf(`{"openai": {"fallback": {"base_url": "%s/v1"}}}`, address)).Want(http.StatusOK)
		openAI.Script(openaitest.Answer{Fault: openaitest.Overloaded})
		s.Sim.Says(harness.Maria, "hello")
		if failure := awaitFailure(t, s, i+1); !strings.Contains(failure, "allow_private") {
			t.Errorf("%s: %s", address, failure)
		}
	}
}
