package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

const lookUp = `
knowledge: {faq: ./docs}
instances: {shop: }
flows:
  - name: find
    on: message.received
    steps:
      - lookup: {in: faq, limit: 1}
      - reply: ${{ steps.lookup.passages[0].source }}${{ steps.lookup.warning ?? '' }}
`

func passagesOf(s *harness.Service, instance, query string) (texts []string) {
	for _, passage := range s.Call("GET /v1/knowledge/faq/passages?instance="+instance+"&q="+query, nil).Want(http.StatusOK).Items("passages") {
		texts = append(texts, passage.Text("text"))
	}
	return texts
}

func TestEachClientAnswersFromItsOwnKnowledge(t *testing.T) {
	t.Parallel()
	openAI, settings := newOpenAI(t)
	s := harness.NewService(t, harness.NewSim(t), settings+`
knowledge: {faq: ./docs}
instances:
  shop:
  clinic: {knowledge: {faq: docs/clinic}}
flows:
  - name: agent
    on: message.received
    steps:
      - llm: {system: Be brief., knowledge: faq, files: true}
      - reply: ${{ steps.llm.text }}
`)
	s.WriteFile("docs/hours.md", "# Hours\nThe shop opens at nine.\n# Returns\nWithin a week.")
	s.WriteFile("docs/clinic/hours.txt", "The clinic opens at seven.")
	s.WriteFile("docs/menu.docx", "PK\x03\x04 cut short")
	s.WriteFile("docs/~$menu.docx", "Word's lock")
	if output, code := harness.Run(t, s.Dir, "check"); code == 0 || strings.Count(output, "menu.docx could not be read: it is damaged") != 1 {
		t.Errorf("check: %s", output)
	}
	s.Start()
	s.Await("menu.docx")
	s.Pair("shop", harness.Shop)
	openAI.Script(openaitest.Answer{Text: "Nine."}, openaitest.Answer{Text: "Two."})
	s.Sim.Says(harness.Maria, "When are you opening?")
	s.Sim.AwaitSent(harness.Shop, 1)
	if asked := string(openAI.Requests()[0]); !strings.Contains(asked, "opens at nine") || strings.Contains(asked, "seven") || strings.Contains(asked, "Returns") {
		t.Errorf("the model was asked %s", asked)
	}
	run := s.Call("GET /v1/runs/"+s.Call("GET /v1/runs", nil).Text("items.0.id"), nil)
	if !strings.Contains(string(run.Document), `"source":"hours.md"`) {
		t.Errorf("the trace lacks the passage: %s", run.Document)
	}
	s.Sim.Write(simclient.Message{From: harness.Maria, Media: &simclient.Media{Type: "document", FileName: "order.csv", Data: []byte("item;count\r\np\xe3o;2")}})
	s.Sim.AwaitSent(harness.Shop, 2)
	if asked := string(openAI.Requests()[1]); !strings.Contains(asked, "pão | 2") {
		t.Errorf("the model was not shown the customer's table: %s", asked)
	}
	equal(t, "the clinic's", passagesOf(s, "clinic", "open"), "The clinic opens at seven.")
	equal(t, "the problem", []string{s.Call("GET /v1/knowledge?instance=shop", nil).Text("items.0.files.1.problem")}, "it is damaged: zip: not a valid zip file")

	harness.Must(t, os.Remove(filepath.Join(s.Dir, "docs", "hours.md")))
	s.WriteFile("docs/new.txt", "We open at ten.")
	harness.Eventually(t, "the change", func() bool { return strings.Join(passagesOf(s, "shop", "open"), "") == "We open at ten." })

	s.Call("POST /v1/instances", `{"name": "bakery", "knowledge": {"faq": "docs/clinic"}}`).Want(http.StatusUnprocessableEntity)
	s.Call("POST /v1/instances", `{"name": "bakery"}`).Want(http.StatusCreated)
	s.Call("PATCH /v1/instances/bakery", `{"knowledge": {"faq": "docs/clinic"}}`).Want(http.StatusUnprocessableEntity)
	s.Call("PUT /v1/knowledge/faq/files/hours.txt?instance=bakery", "The bakery opens at six.").Want(http.StatusOK)
	equal(t, "the bakery's", passagesOf(s, "bakery", "open"), "The bakery opens at six.")
	s.Call("PUT /v1/knowledge/faq/files/hours.txt?instance=bakery", "The bakery opens at five.", "Content-Type", "application/x-www-form-urlencoded").Want(http.StatusOK)
	s.Call("PUT /v1/knowledge/faq/files/hours.txt?instance=bakery", "\xd0\xcf\x11\xe0").Want(http.StatusUnprocessableEntity)
	s.Call("PUT /v1/knowledge/fqa/files/hours.txt?instance=bakery", "x").Want(http.StatusNotFound)
	equal(t, "the bakery's, replaced", passagesOf(s, "bakery", "open"), "The bakery opens at five.")
	s.Crash()
	equal(t, "the bakery's after a crash", passagesOf(s, "bakery", "open"), "The bakery opens at five.")
	equal(t, "the shop's", passagesOf(s, "shop", "open"), "We open at ten.")
	s.Call("DELETE /v1/knowledge/faq/files/hours.txt?instance=bakery", nil).Want(http.StatusNoContent)
	equal(t, "the shared ones again", passagesOf(s, "bakery", "open"), "We open at ten.")
}

func TestEmbeddingsAreComputedOnceBilledAndNotNeeded(t *testing.T) {
	t.Parallel()
	openAI, settings := newOpenAI(t)
	s := harness.NewService(t, harness.NewSim(t), strings.Replace(settings, "}", ", embedding_model: small, daily_tokens: 4}", 1)+lookUp)
	s.WriteFile("docs/a.txt", "Free parking.")
	s.WriteFile("docs/b.txt", "Your dog is welcome.")
	s.Start()
	s.Pair("shop", harness.Shop)
	asked := 0
	ask := func(question, want string) {
		t.Helper()
		s.Sim.Says(harness.Maria, question)
		asked++
		var answers []string
		harness.Eventually(t, "the answer", func() bool {
			answers = slices.Compact(sentTexts(s.Sim.AwaitSent(harness.Shop, asked))) // a kill may repeat the last one
			return len(answers) >= asked
		})
		if got := answers[asked-1]; !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", question, got, want)
		}
	}
	ask("puppy?", "b.txt")
	s.Crash()
	ask("car?", "a.txt")
	ask("dogs?", "b.txtonly keywords were used")
	equal(t, "what was embedded", openAI.Embedded(), "puppy?", "Free parking.", "Your dog is welcome.", "car?")
	equal(t, "the tokens", []string{s.Call("GET /v1/usage", nil).Text("total.input_tokens")}, "4")

	openAI.Close()
	s.WriteFile("flows.yaml", strings.Replace(settings, "}", ", embedding_model: small}", 1)+lookUp)
	s.Crash()
	ask("parking?", "a.txtonly keywords were used")
}

func TestFlowTestsSearchTheFoldersWithNoMock(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), lookUp)
	s.WriteFile("docs/entregas.md", "Entregamos no centro.")
	s.WriteFile("flows.test.yaml", "tests:\n- name: finds\n  script:\n    - user: vocês fazem entrega?\n    - bot: entregas.md\n")
	if output, code := harness.Run(t, s.Dir, "test"); code != 0 {
		t.Error(output)
	}
}

func TestUploadedKnowledgeMovesInACluster(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 2, "knowledge: {faq: }\ninstances: {shop: }\n")
	c.Start()
	c.Nodes[0].Pair("shop", harness.Shop)
	owner, other := c.Owner(c.Nodes[0], "shop")
	other.Call("PUT /v1/knowledge/faq/files/hours.txt?instance=shop", "We open at six."+strings.Repeat("\n", 2<<20)).Want(http.StatusOK)
	owner.Stop()
	equal(t, "after the move", passagesOf(other, "shop", "open"), "We open at six.")
}

func TestUploadedKnowledgeComesBackFromABackup(t *testing.T) {
	t.Parallel()
	const yaml = "knowledge: {faq: }\ninstances: {shop: }\n"
	s := harness.NewService(t, harness.NewSim(t), yaml)
	s.Start()
	s.Call("PUT /v1/knowledge/faq/files/hours.txt", "We open at six.").Want(http.StatusOK)
	restored := harness.NewService(t, s.Sim, yaml)
	restored.WriteFile("backup", string(s.Call("GET /v1/backup", nil).Want(http.StatusOK).Document))
	succeeds(t, restored, "restore", "backup")
	restored.Start()
	equal(t, "after the restore", passagesOf(restored, "shop", "open"), "We open at six.")
}

func withFolders(t *testing.T, dir string, folders ...string) string {
	for _, folder := range folders {
		harness.Must(t, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	return dir
}
