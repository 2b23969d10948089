package e2e

import (
	"net/http"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
)

func TestConsoleChangesAClientAndShowsItsBill(t *testing.T) {
	t.Parallel()
	openAI, settings := newOpenAI(t)
	b, s := newBrowser(t), harness.NewService(t, harness.NewSim(t), settings+askTheModel)
	s.Start()
	s.Call("POST /v1/instances", `{"name": "shop", "secrets": {"crm": "old-secret", "spare": "spare-secret"}}`).Want(http.StatusCreated)
	s.Pair("shop", harness.Shop)
	b.signIn(s.URL, harness.AdminToken)
	b.visit("Numbers")
	b.click("button", "Settings")
	b.press(`textarea[name="vars.persona"]`, "", "You answer for a bakery.")
	b.click("summary", "Secrets")
	b.press(`input[name="secrets.crm"]`, "", "new-secret")
	b.press(`input[name="remove secrets.spare"]`, "", " ")
	b.click("summary", "OpenAI")
	b.press(`input[name="openai.daily_tokens"]`, "", "5000")
	b.look("settings")
	b.click("dialog button", "Save")
	b.await(".toast", "4 settings of shop were changed")
	changed := s.Call("GET /v1/instances/shop", nil)
	equal(t, "the settings", []string{changed.Text("settings.secrets"), changed.Text("settings.openai")}, `{"crm":"[redacted]"}`, `{"daily_tokens":5000}`)

	openAI.Script(openaitest.Answer{Text: "Hello."})
	s.Sim.Says(harness.Maria, "hello")
	s.Sim.AwaitSent(harness.Shop, 1)
	equal(t, "the prompt", conversation(openAI.Requests()[0])[:1], "system: You answer for a bakery. new-secret")
	b.visit("Usage")
	b.await("[data-key=total]", "100")
	b.choose("select[name=by]", "instance,day,flow,model")
	b.await("td", "gpt-5.4-mini")
	b.look("usage")

	b.open("#/inbox/" + harness.Maria + "@s.whatsapp.net?instance=shop")
	b.click("button", "Save as a test")
	b.await(".toast", "The test is saved")
}
