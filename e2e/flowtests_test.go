package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// project writes files, given as names and contents, into a new folder.
func project(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		harness.Must(t, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600))
	}
	return dir
}

// codeBlocks returns a page's blocks of one language.
func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	text, err := os.ReadFile(filepath.Join(harness.Root(), page))
	harness.Must(t, err)
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, block[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s", page, language)
	}
	return blocks
}

func TestExamplesPassTheirTests(t *testing.T) {
	t.Parallel()
	for _, example := range []string{"gateway", "clinic", "shop", "moderator", "billing", "community", "paid-order", "chatwoot", "agency"} {
		dir := filepath.Join(harness.Root(), "examples", example)
		if output, code := harness.Run(t, dir, "test"); code != 0 {
			t.Errorf("%s:\n%s", example, output)
		}
		if output, code := harness.Run(t, harness.MovedToCloud(t, dir), "test"); (code != 0) != (example == "moderator" || example == "community") {
			t.Errorf("%s on the Cloud API:\n%s", example, output)
		}
	}
}

func TestFlowTestsPlayEveryActionAndEachInstancesSettings(t *testing.T) {
	t.Parallel()
	for _, project := range []string{"actions", "tenants"} {
		if output, code := harness.Run(t, filepath.Join(harness.Root(), "e2e", "testdata", project), "test"); code != 0 {
			t.Error(output)
		}
	}
}

func TestFlowsInTheDocsAreGood(t *testing.T) {
	t.Parallel()
	blocks := codeBlocks(t, "docs/testing.md", "yaml")
	if output, code := harness.Run(t, project(t, "flows.yaml", blocks[0], "desk.test.yaml", blocks[1]), "test"); code != 0 {
		t.Error(output)
	}
	for _, page := range []string{"README.md", "docs/conversations.md", "docs/agents.md", "docs/knowledge.md", "docs/clients.md", "docs/sources.md", "docs/queues.md", "docs/migrating.md", "docs/groups.md"} {
		for _, block := range codeBlocks(t, page, "yaml") {
			if output, code := harness.Run(t, withFolders(t, project(t, "flows.yaml", block), "docs", "clients/bakery"), "check"); code != 0 {
				t.Errorf("%s: %s", page, output)
			}
		}
	}
}

func TestFailingFlowTestSaysWhereWhatAndTheConversation(t *testing.T) {
	t.Parallel()
	const config = `
instances: {shop: }
flows:
  - {name: echo, on: message.received, if: message.text != "think", steps: [{set: {n: 1}}, {reply: "you said ${{ message.text }}"}]}
  - {name: think, on: message.received, if: message.text == "think", steps: [llm]}
  - {name: fetch, on: custom.fetch, steps: [{http: "https://shop.example/"}]}`
	for script, wants := range map[string][]string{
		"script: [{user: hi}, {bot: hello}]":                                {"a.test.yaml:3:26:", "expected bot: hello", "got you said hi", "user     hi"},
		"script: [{user: hi}]":                                              {"expected the end of the script", "got bot: you said hi"},
		"script: [{user: hi}, {user: again}]":                               {"expected user", "got bot: you said hi"},
		"script: [{wait: 1h}, {bot: {contains: x}}]":                        {"got nothing", "wait     1h"},
		"script: [{user: hi}, {bot: {matches: i$}}, {state: {n: 2}}]":       {`expected state: {"n":2}`, `got {"n":1}`},
		"script: [{user: hi}, {bot: {contains: hi}}, {webhook: crm}]":       {"expected webhook: crm"},
		"script: [{user: think}]":                                           {"the step llm would use the network"},
		"script: [{event: custom.fetch}]\n    mocks: {http: {status: 404}}": {"got failure: fetch, at http: GET shop.example answered 404"},
		"script: [{event: custom.fetch}]\n    mocks: {http: {staus: 404}}":  {`the mock of http has the key "staus"`},
		"script: [{wait: 1s}]\n    mocks: {htp: {status: 404}}":             {`unknown step "htp"; did you mean "http"?`},
		"script: [{usr: hi}]":                                               {"a.test.yaml:3:15:", "user"},
		"script: []":                                                        {"script is missing or empty"},
	} {
		dir := project(t, "flows.yaml", config, "a.test.yaml", "tests:\n  - name: a <test>\n    "+script+"\n")
		output, code := harness.Run(t, dir, "test", "--junit", "out.xml")
		junit, _ := os.ReadFile(filepath.Join(dir, "out.xml"))
		for _, want := range append(wants, "0 passed, 1 failed") {
			if code != 1 || !strings.Contains(output, want) || !strings.Contains(string(junit), `failures="1"`) {
				t.Errorf("%s: exit %d, want %q in:\n%s\n%s", script, code, want, output, junit)
			}
		}
	}
}

func TestAPluginPreviewsOnlyTheHostsThatItWasGranted(t *testing.T) {
	t.Parallel()
	dir := project(t, "flows.yaml", `
instances: {shop: }
plugins: {echo: {path: ./echo.js, hosts: [shop.example]}}
flows: [{name: echo, on: message.received, steps: [echo]}]`,
		"echo.js", `export default async function (event, zap) { await zap.reply({text: event.message.text, preview: true}) }`,
		"a.test.yaml", `
tests:
  - name: granted, then not
    script:
      - user: shop.example/cake
      - bot: shop.example/cake
      - user: other.example/cake
      - failure: {error: {contains: other.example}}
`)
	if output, code := harness.Run(t, dir, "test"); code != 0 {
		t.Error(output)
	}
}

func TestFlowTestsSendOnlyWhatANumberWould(t *testing.T) {
	t.Parallel()
	const file, card = `url: "https://shop.example/file"`, `{text: Cake, media: {type: image, url: "https://shop.example/cake"}}`
	for content, want := range map[string]string{
		"text: hi, media: {type: image, " + file + "}":                           "1 passed",
		"text: hi, carousel: [" + card + "]":                                     "1 passed",
		"text: hi, media: {type: voice, " + file + "}":                           "a voice message cannot carry a text",
		"text: hi, media: {type: sticker, " + file + "}":                         "a sticker message cannot carry a text",
		"text: hi, media: {type: image, base64: aGVsbG8=}":                       "(not sent: ",
		"text: hi, carousel: [" + strings.Repeat(card+", ", 10) + card + "]":     "10 cards in a carousel, not 11",
		"text: hi, carousel: [{text: a, media: {type: document, " + file + "}}]": "a card shows an image or a video",
	} {
		dir := project(t, "flows.yaml", "flows: [{name: a, on: message.received, steps: [{reply: {"+content+"}}]}]",
			"a.test.yaml", "tests: [{name: a, script: [{user: hello}, {bot: hi}]}]")
		if output, code := harness.Run(t, dir, "test"); !strings.Contains(output, want) || (code == 0) != (want == "1 passed") {
			t.Errorf("%s: exit %d, want %q in:\n%s", content, code, want, output)
		}
	}
}

func TestFlowTestsReadATypedAnswerToAList(t *testing.T) {
	t.Parallel()
	dir := project(t, "flows.yaml", `
flows:
  - name: menu
    on: message.received
    if: message.text == "menu"
    steps: [{reply: {text: Which?, list: {button: See, sections: [{rows: [{id: bread, text: Bread}, {id: cake, text: Cake}]}]}}}]
  - {name: tap, on: message.received, if: message.type == "button_reply", steps: [{reply: "${{ message.button_reply.id }}"}]}`,
		"a.test.yaml", `tests: [{name: once, script: [{user: menu}, {bot: Which?}, {user: "2"}, {bot: cake}, {user: "1"}]}]`)
	if output, code := harness.Run(t, dir, "test"); code != 0 {
		t.Error(output)
	}
}

const zoneFlows = `
instances: {shop: }
flows:
  - name: hour
    on: message.received
    steps: [{js: "await zap.reply(String(new Date(Date.UTC(2027, 0, 4, 15)).getHours()))"}]`

func TestEachTestedProjectHasItsOwnTimeZone(t *testing.T) {
	t.Parallel()
	hour := func(want string) string { return "tests: [{name: a, script: [{user: hi}, {bot: '" + want + "'}]}]" }
	dir := project(t, "flows.yaml", zoneFlows, ".env", "TZ=America/Sao_Paulo",
		"a.test.yaml", hour("12"), "b.test.yaml", "env: {TZ: Asia/Tokyo}\n"+hour("0"), "c.test.yaml", hour("12"),
		"d.test.yaml", "env: {TZ: Sao_Paulo}\n"+hour("12"))
	output, _ := harness.Run(t, dir, "test")
	if !strings.Contains(output, "3 passed, 1 failed") || !strings.Contains(output, `unknown time zone "Sao_Paulo"`) {
		t.Error(output)
	}
}

func TestTheServiceHasTheTimeZoneThatItsTestsHave(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), zoneFlows)
	s.WriteFile(".env", "TZ=America/Sao_Paulo")
	s.Start()
	s.Pair("shop", harness.Shop)
	s.Sim.Write(simclient.Message{From: harness.Maria, Text: "hi"})
	equal(t, "the hour", sentTexts(s.Sim.AwaitSent(harness.Shop, 1)), "12")
}
