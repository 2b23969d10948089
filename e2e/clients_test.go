package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
)

const askTheModel = `
vars: {persona: You answer for a shop.}
flows:
  - name: =agent
    on: message.received
    steps:
      - set_global: {key: "${{ secrets.crm ?? 'none' }}"}
      - llm: {system: "${{ vars.persona }} ${{ secrets.crm ?? '' }}"}
      - reply: ${{ steps.llm.text }} ${{ steps.llm.usage.input_tokens }}+${{ steps.llm.usage.output_tokens }}
`

func awaitFailure(t *testing.T, s *harness.Service, count int) (failure string) {
	t.Helper()
	harness.Eventually(t, "a failed run", func() bool {
		failed := s.Call("GET /v1/runs?status=failed", nil).Items("items")
		if len(failed) == count {
			failure = failed[0].Text("error")
		}
		return failure != ""
	})
	return failure
}

func TestClientOfTheAPIHasItsOwnSettingsAndIsBilledThroughARestart(t *testing.T) {
	t.Parallel()
	openAI, settings := newOpenAI(t)
	s := harness.NewService(t, harness.NewSim(t), settings+askTheModel)
	s.Start()
	const secret, ownKey = "crm-0123456789", openaitest.Key + "-bakery"
	s.Call("POST /v1/instances", map[string]any{"name": "shop", "secrets": map[string]any{"crm": secret, "pin": "12"}}).Want(http.StatusCreated)
	s.Pair("shop", harness.Shop)
	openAI.Script(openaitest.Answer{Text: "one"}, openaitest.Answer{Text: "two"}, openaitest.Answer{Text: "three"})
	s.Sim.Says(harness.Maria, "hello")
	s.Sim.AwaitSent(harness.Shop, 1)

	changed := s.Call("PATCH /v1/instances/shop", map[string]any{
		"timezone": "Asia/Tokyo", "vars": map[string]any{"persona": "You answer for a bakery."},
		"openai": map[string]any{"api_key": ownKey, "model": "small", "daily_tokens": 200},
	}).Want(http.StatusOK)
	equal(t, "the secrets", []string{changed.Text("settings.secrets"), changed.Text("settings.openai.api_key")}, `{"crm":"[redacted]","pin":"[redacted]"}`, "[redacted]")
	s.Call("PATCH /v1/instances/shop", map[string]any{"timezone": nil}).Want(http.StatusOK)
	s.Sim.Says(harness.Maria, "again")
	equal(t, "the replies", sentTexts(s.Sim.AwaitSent(harness.Shop, 2)), "one 100+20", "two 100+20")
	equal(t, "the keys", openAI.Keys(), openaitest.Key, ownKey)
	equal(t, "the prompt", conversation(openAI.Requests()[1]), "system: You answer for a bakery. "+secret, "user: again")

	harness.Eventually(t, "both sends to be counted", func() bool { return s.Call("GET /v1/usage", nil).Text("total.messages_sent") == "2" })
	s.Crash()
	s.Sim.Says(harness.Maria, "over the limit")
	if failure := awaitFailure(t, s, 1); !strings.Contains(failure, "daily_tokens of 200") || len(openAI.Requests()) != 2 {
		t.Errorf("past the limit: %s", failure)
	}
	limits := s.Call("GET /v1/events?type=instance.token_limit", nil).Items("items")
	if len(limits) != 1 || limits[0].Text("data.used") != "240" {
		t.Errorf("the events of the limit: %s", limits)
	}
	wantAll(t, string(s.Call("GET /v1/usage.csv?country=BR", nil).Want(http.StatusOK).Document), "instance;day;flow;")
	equal(t, "the bill", strings.Fields(string(s.Call("GET /v1/usage.csv?by=instance,flow,model&from=2020-01-01", nil).Document))[1:],
		"shop,,,,0,0,0,3,0", "shop,,'=agent,,0,0,0,0,2", "shop,,'=agent,gpt-5.4-mini,100,20,0,0,0", "shop,,'=agent,small,100,20,0,0,0")
	if want := `zapflow_tokens_total{direction="input",flow="=agent",model="small",number="shop"} 100`; !strings.Contains(string(s.Call("GET /metrics", nil).Document), want) {
		t.Errorf("the metrics lack %s", want)
	}

	shown := []string{s.Output(), string(s.Call("GET /v1/instances/shop/global", nil).Document), string(s.Call("GET /v1/instances/shop", nil).Document)}
	for _, run := range s.Call("GET /v1/runs", nil).Items("items") {
		shown = append(shown, string(s.Call("GET /v1/runs/"+run.Text("id"), nil).Document))
	}
	if all := strings.Join(shown, "\n"); strings.Contains(all, secret) || strings.Contains(all, ownKey) {
		t.Errorf("a secret shows in %s", all)
	}
	equal(t, "global", []string{s.Call("PATCH /v1/instances/shop/global", map[string]any{"key": nil, "open": true}).Text("open")}, "true")

	for want, body := range map[string]string{
		"persona": `{"vars": {"persna": "x"}}`, "time zone": `{"timezone": "Mars"}`, "no setting": `{"timzone": null}`, "not shown": `{"secrets": {"crm": "[redacted]"}}`,
	} {
		if refusal := s.Call("PATCH /v1/instances/shop", body).Want(http.StatusUnprocessableEntity); !strings.Contains(string(refusal.Document), want) {
			t.Errorf("%s: %s", body, refusal.Document)
		}
	}
}

func TestBaseURLFromTheAPIGetsNeitherAPrivateAddressNorTheOperatorsKey(t *testing.T) {
	t.Parallel()
	_, settings := newOpenAI(t)
	keys := make(chan string, 10)
	theirs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		keys <- r.Header.Get("Authorization")
		w.WriteHeader(http.StatusForbidden)
	}))
	defer theirs.Close()
	s := harness.NewService(t, harness.NewSim(t), settings+askTheModel)
	s.Env = append(s.Env, "OPENAI_API_KEY="+openaitest.Key)
	s.Start()
	s.Call("POST /v1/instances", fmt.Sprintf(`{"name": "shop", "openai": {"base_url": %q}}`, theirs.URL)).Want(http.StatusCreated)
	s.Pair("shop", harness.Shop)
	s.Sim.Says(harness.Maria, "hello")
	if failure := awaitFailure(t, s, 1); !strings.Contains(failure, "allow_private") || len(keys) > 0 {
		t.Fatalf("a private address gave %q", failure)
	}
	s.WriteFile("flows.yaml", "network: {allow_private: 127.0.0.1}\n"+settings+askTheModel)
	s.Crash()
	s.Sim.Says(harness.Maria, "hello")
	awaitFailure(t, s, 2)
	equal(t, "the key", []string{<-keys}, "")
}
