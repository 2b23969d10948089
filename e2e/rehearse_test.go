package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// pastService is one that has had conversations with a model, a tool, an interrupt, a question, state and randomness.
type pastService struct {
	*harness.Service
	t        *testing.T
	openAI   *openaitest.Server
	flows    string
	requests atomic.Int64
	midway   time.Time // while João's question was open
}

func newPastService(t *testing.T) *pastService {
	p := &pastService{t: t}
	crm := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"order": %d, "of": %q, "notes": %q}`, p.requests.Add(1), r.URL.Query().Get("phone"), strings.Repeat("long ", 2000))
	}))
	t.Cleanup(crm.Close)
	var settings string
	p.openAI, settings = newOpenAI(t)
	p.flows = settings + `
network: {allow_private: 127.0.0.1}
vars: {sign: Shop, endpoint: crm}
flows:
  - name: agent
    on: message.received
    if: message.text != "survey" && !event.handled
    interrupt: true
    steps:
      - set: {visits: "${{ (state.visits ?? 0) + 1 }}"}
      - js: zap.state.set("luck", Math.random())
      - llm: {system: Be brief., history: 10, tools: {order: {steps: [{http: "` + crm.URL + `/orders?phone=${{ chat.phone }}"}]}}}
      - reply: ${{ steps.llm.text }} (${{ state.visits }}, ${{ len(steps.http.body.notes) }}, ${{ vars.sign }})
      - webhook: {to: "${{ vars.endpoint }}", body: {answered: "${{ sender.name }}"}}
  - name: survey
    on: message.received
    if: message.text == "survey"
    steps: [{ask: "How was it?"}, {reply: "Thanks for ${{ steps.ask.text }}"}]
`
	p.Service = harness.NewService(t, harness.NewSim(t), p.flows)
	p.Start()
	p.Call("POST /v1/instances", `{"name": "shop", "vars": {"sign": "Bakery"}, "secrets": {"crm": "crm-secret"}}`).Want(http.StatusCreated)
	p.Pair("shop", harness.Shop)
	p.Call("POST /v1/webhooks", map[string]any{"name": "crm", "url": harness.NewReceiver(t).URL, "instances": []string{"shop"}}).Want(http.StatusCreated)
	never := make(chan struct{})
	t.Cleanup(func() { close(never) })
	order := openaitest.Answer{Calls: []openaitest.Call{{Name: "order", Arguments: "{}"}}}
	p.openAI.Script(openaitest.Answer{Text: "Hello, João."}, openaitest.Answer{Hold: never}, order, openaitest.Answer{Text: "It is on its way, João."})
	says := func(text string, sent int) {
		p.Sim.Write(simclient.Message{From: harness.Joao, Name: "João Pereira", Text: text})
		p.Sim.AwaitSent(harness.Shop, sent)
	}
	says("hello", 1)
	says("survey", 2)
	harness.Eventually(t, "the question to leave", func() bool { return p.Call("GET /v1/chats/"+harness.Joao, nil).Text("question.timeout_at") != "" })
	p.midway = time.Now()
	says("great", 3)
	says("I am JOAO, joao.p@mail.example", 3)
	awaitRequests(t, p.openAI, 2)
	says("where is my order? Call ("+harness.Joao[2:4]+") "+harness.Joao[4:9]+"-"+harness.Joao[9:], 4)
	return p
}

func (p *pastService) run(args ...string) string {
	p.t.Helper()
	command := harness.Start(p.t, p.Dir, p.Env, p.Binary, args...)
	if command.Wait() != 0 {
		p.t.Fatalf("%v: %s", args, command.Output())
	}
	return command.Output()
}

func (p *pastService) edit(file string, pairs ...string) {
	p.WriteFile(file, strings.NewReplacer(pairs...).Replace(p.flows))
}

func wantAll(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func TestRehearsalShowsWhatAnEditWouldChangeAndSendsNothing(t *testing.T) {
	t.Parallel()
	p := newPastService(t)
	const really = "It is on its way, João. (3, 10000, Bakery)"
	equal(t, "the last reply", sentTexts(p.Sim.AwaitSent(harness.Shop, 4))[3:], really)
	for _, since := range []string{"24h", p.midway.Format(time.RFC3339Nano)} {
		if output := p.run("rehearse", "--since", since); !strings.HasSuffix(output, "no difference.\n") || strings.Contains(output, "!") {
			t.Errorf("with unchanged files, since %s:\n%s", since, output)
		}
	}

	p.edit("edited.yaml", "${{ vars.sign }})", "${{ vars.sign }})!", "Thanks for", "Noted:", "{answered:", "{by:", "{visits:", "{turns: 1, visits:")
	wantAll(t, p.run("rehearse", "--config", "edited.yaml", "--since", p.midway.Format(time.RFC3339Nano)),
		really+" | "+really+"!", "Thanks for great | Noted: great", `crm {"answered":"João Pereira"} | crm {"by":"João Pereira"}`, "(nothing) | turns: 1", "1 would differ")

	p.edit("edited.yaml", "/orders?", "/v2/orders?")
	wantAll(t, p.run("rehearse", "--config", "edited.yaml"), "/v2/orders failed, since the record has no answer")

	// The service takes up an edit of its own file at once, and the comparison is still with what ran.
	p.edit("flows.yaml", "Be brief.", "Be grand.")
	p.Await("reloaded")
	wantAll(t, p.run("rehearse"), "llm was asked something else", "no difference", "--live")
	equal(t, "requests so far", []int{int(p.requests.Load()), len(p.openAI.Requests()), p.Sim.State(harness.Shop).Sent}, 1, 4, 4)

	p.openAI.Script(openaitest.Answer{Text: "It rides forth."})
	wantAll(t, p.run("rehearse", "--live", "--since", p.midway.Format(time.RFC3339Nano)), really+" |", "| It rides forth. (3, 0, Bakery)")
	equal(t, "the live request", conversation(p.openAI.Requests()[4])[:3], "system: Be grand.", "user: hello", "assistant: Hello, João. (1, 0, Bakery)")
	equal(t, "and after", []int{int(p.requests.Load()), p.Sim.State(harness.Shop).Sent}, 1, 4)
}

func TestChatBecomesATestThatPassesAndNamesNobody(t *testing.T) {
	t.Parallel()
	p := newPastService(t)
	p.run("test", "--from-chat", harness.Joao, "chat.test.yaml")
	written, err := os.ReadFile(filepath.Join(p.Dir, "chat.test.yaml"))
	harness.Must(t, err)
	wantAll(t, string(written), "- user: survey - bot: How was it?", "It is on its way, Maria. (3, 10000, Bakery)")
	for _, personal := range []string{"joão", "joao", "pereira", "mail.example", harness.Joao[9:] + `"`, harness.Joao[5:], "-" + harness.Joao[9:], "crm-secret"} {
		if strings.Contains(strings.ToLower(string(written)), personal) {
			t.Errorf("%s is in:\n%s", personal, written)
		}
	}
	wantAll(t, p.run("test"), "1 passed, 0 failed")
	p.edit("flows.yaml", "Thanks for", "Noted:")
	if output, code := harness.Run(t, p.Dir, "test"); code == 0 || !strings.Contains(output, "expected bot: Thanks for great") {
		t.Errorf("after an edit: %s", output)
	}
}

func TestRehearsalKnowsFoldersUploadsAndEmbeddings(t *testing.T) {
	t.Parallel()
	for name, embedding := range map[string]string{"by keywords": "", "by meaning": "embedding_model: small, "} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			openAI, settings := newOpenAI(t)
			p := &pastService{t: t, flows: strings.Replace(settings, "{", "{daily_tokens: 1000000, "+embedding, 1) + `
knowledge: {faq: ./docs, prices: }
webhooks: {crm: "` + harness.NewReceiver(t).URL + `"}
instances: {shop: }
flows:
  - name: agent
    on: message.received
    steps:
      - lookup: {in: prices, limit: 1}
      - llm: {system: Be brief., knowledge: [faq, prices]}
      - reply: ${{ steps.llm.text }} (${{ steps.lookup.passages[0].source }})
`}
			p.Service = harness.NewService(t, harness.NewSim(t), p.flows)
			p.WriteFile("docs/hours.md", "Bread is ready at nine.")
			p.Start()
			p.Pair("shop", harness.Shop)
			p.Call("PUT /v1/knowledge/prices/files/prices.txt", "Bread costs 4.").Want(http.StatusOK)
			wantAll(t, p.run("rehearse", "--chat", harness.Joao), "nothing was played")
			openAI.Script(openaitest.Answer{Text: "Four."}, openaitest.Answer{Text: "Four."}, openaitest.Answer{Text: "It is 4."})
			p.Sim.Says(harness.Joao, "bread?")
			p.Sim.AwaitSent(harness.Shop, 1)
			harness.Eventually(t, "the run to end", func() bool { return p.Call("GET /v1/runs?flow=agent", nil).Text("items.0.status") == "done" })

			for _, args := range [][]string{{"rehearse"}, {"rehearse", "--live"}} {
				if output := p.run(args...); !strings.Contains(output, "no difference.\n") || strings.Contains(output, "!") {
					t.Errorf("%v with unchanged files:\n%s", args, output)
				}
			}
			wantAll(t, string(openAI.Requests()[1]), "ready at nine", "Bread costs 4.")

			p.edit("edited.yaml", "daily_tokens: 1000000", "daily_tokens: 1")
			output := p.run("rehearse", "--config", "edited.yaml", "--live")
			wantAll(t, output, "Four. (prices.txt) | It is 4. (prices.txt)", "1 would differ", "output tokens")
			if strings.Contains(output, "webhooks") {
				t.Errorf("a webhook repeats the reply's difference, or tells of the limit:\n%s", output)
			}

			p.WriteFile("new/hours.md", "Bread is ready at ten.")
			p.edit("edited.yaml", "./docs", "./new")
			wantAll(t, p.run("rehearse", "--config", "edited.yaml"), "llm was shown other passages")

			wantAll(t, p.run("test", "--from-chat", harness.Joao), "bot: Four. (prices.txt)")
			p.run("test", "--from-chat", harness.Joao, "chat.test.yaml")
			wantAll(t, p.run("test"), "1 passed, 0 failed")
		})
	}
}

func TestChatOfACampaignBecomesATestWithoutItsRowsName(t *testing.T) {
	t.Parallel()
	p := &pastService{t: t, Service: harness.Paired(t, fmt.Sprintf(inBrazil, "off")+
		`flows: [{name: remind, on: campaign.row, steps: [reply: "${{ data.row.nome_do_cliente }}, ${{ data.row.plano }}"]}]`)}
	file := []byte("Nome do Cliente;Celular;Plano\nRoberto Figueira;+" + harness.Joao + ";Ouro\n")
	p.Call("POST /v1/campaigns", map[string]any{"name": "january", "file": file, "flow": "remind"}).Want(http.StatusAccepted)
	p.Sim.AwaitSent(harness.Shop, 1)
	wantAll(t, p.run("test", "--from-chat", harness.Joao), "nome_do_cliente: Maria Ana", "bot: Maria Ana, Ouro")
}
