package flows_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

var update = flag.Bool("update", false, "rewrite the expected messages")

func TestEveryMistakeIsNamedWithItsPlace(t *testing.T) {
	t.Chdir("testdata/mistakes")
	files, _ := filepath.Glob("*.yaml")
	for _, file := range files {
		_, err := flows.Load(file, options())
		got, expected := strings.ReplaceAll(fmt.Sprintln(err), absolute(t), ""), strings.TrimSuffix(file, "yaml")+"txt"
		if *update {
			if err := os.WriteFile(expected, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want := read(t, expected); got != want {
			t.Errorf("%s gave\n%s\nwant\n%s", file, got, want)
		}
	}
}

func absolute(t *testing.T) string {
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	return dir + string(filepath.Separator)
}

// meaning is all that the sample file says, in a form that can be compared.
func meaning(t *testing.T, config *flows.Config) string {
	desk, morning := config.Flow("desk"), config.Flow("morning")
	s := scope("oi")
	s.Steps = map[string]any{"topic": map[string]any{"option": "007"}}
	ask, _ := desk.Steps.Steps[0].Args(s)
	choose, _ := desk.Steps.Steps[1].Args(s)
	reply, _ := choose["branches"].([]any)[1].(map[string]any)["steps"].(*flows.Block).Steps[0].Args(s)
	friday := time.Date(2026, 10, 2, 13, 0, 0, 0, time.UTC)
	data, err := json.Marshal([]any{
		config.Instances["shop"].Phone, config.Instances["shop"].PaceRates(), config.Instances["depot"], config.Webhooks["audit"],
		ask, reply, desk.Debounce, morning.Schedule.Chats, morning.Schedule.In(nil).Next(friday).UTC(),
	})
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	const want = `["5511999998888",[{"Count":20,"Per":60000000000},{"Count":500,"Per":86400000000000}],` +
		`{"pace":["20/m"],"loop_guard":"30/m","reply_within":"24h0m0s","qr_loop_after":"5m0s","silent_after":"2h0m0s"},` +
		`{"url":"https://audit.example/in","format":"native","timeout":"15s","retry_for":"72h0m0s"},` +
		`{"options":["1.50","007","no"],"text":"Olá, Maria! Qual opção?","tries":3},{"text":"Você escolheu 007.\nAté já!\n"},` +
		`{"Wait":3000000000,"MaxWait":30000000000,"MaxMessages":100},` +
		`["+55 (11) 98888-7777","120363012345678901@g.us"],"2026-10-05T12:00:00Z"]`
	clean := read(t, "testdata/shop.yaml")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	phone := func(typed string) string { return strings.Replace(clean, `"5511999998888"`, typed, 1) }
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\uFEFF" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": utf16,
		"markers": "---\n" + clean + "---\n", "unquoted phone": phone("5511999998888"), "plus": phone("+5511999998888"),
		"typed phone": phone("+55 (11) 99999-8888"), "capitals": strings.Replace(clean, "format: hub", "format: HUB", 1), "days by number": strings.Replace(clean, "mon-fri", "1-5", 1),
		"anchors": "x-base: &base {phone: '1', pace: &pace [20/m, 500/d]}\n" + strings.Replace(clean, "pace: [20/m, 500/d]", "<<: *base", 1),
	} {
		t.Run(name, func(t *testing.T) {
			if got := meaning(t, mustParse(t, text)); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestArguments(t *testing.T) {
	const hostile = "${{ 1 + 1 }} a&b=1#c \"q\"\n../"
	const escaped = "%24%7B%7B%201%20%2B%201%20%7D%7D%20a%26b%3D1%23c%20%22q%22%0A..%2F"
	type object = map[string]any
	address := func(text string, trusted bool) object { return object{"url": sdk.URL{Text: text, Trusted: trusted}} }
	for written, want := range map[string]object{
		`reply: "You said ${{ message.text }}"`:            {"text": "You said " + hostile},
		`reply: ${{ env.TEMPLATE }}`:                       {"text": "${{ 1 + 1 }} ${HOME}"},
		`reply: ${{ data.object }}`:                        {"text": `{"quoted_id":"b","text":"a"}`},
		`reply: 1.50`:                                      {"text": "1.50"},
		`reply: ${{ "{{name}}" }} costs $5`:                {"text": "{{name}} costs $5"},
		`js: return "${{ x }}" + ${y}`:                     {"code": `return "${{ x }}" + ${y}`},
		`set: ${{ data.object }}`:                          {"text": "a", "quoted_id": "b"},
		`set: {a: 007, b: 1.5, c: no, d: ~, e: +55, f: 2}`: {"a": "007", "b": 1.5, "c": "no", "d": nil, "e": "+55", "f": 2},
		`set: {on: 2026-01-02, n: "${{ 4 / 2 }}", t: "1"}`: {"on": "2026-01-02", "n": 2, "t": "1"},
		`wait: ${{ now() - now() - duration("1h") }}`:      {"duration": "0s"},

		`http: https://a.example/${{ message.text }}?q=${{ message.text }}`: address("https://a.example/"+escaped+"?q="+escaped, true),
		`http: ${{ env.API }}/x?key=${{ env.KEY }}&n=${{ sender.name }}`:    address("http://localhost:9000/v1/x?key=k%26y%20%221%22%2F%3Cx%3E&n=Maria", true),
		`http: ${{ env.API + "/x?q=" + message.text + "&z=1" }}`:            address("http://localhost:9000/v1/x?q="+escaped+"&z=1", true),
		`http: https://${{ sender.name }}.example/`:                         address("https://Maria.example/", false),
		`http: https://a.example${{ sender.name }}`:                         address("https://a.exampleMaria", false),
		`http: ${{ message.text }}`:                                         address(hostile, false),
		`http: {url: "http://a", body: '{"a": "x ${{ message.text }}", "b": ${{ sender.name }}}'}`: {
			"url": sdk.URL{Text: "http://a", Trusted: true}, "body": `{"a": "x ${{ 1 + 1 }} a\u0026b=1#c \"q\"\n../", "b": "Maria"}`,
		},
	} {
		config := mustParse(t, "flows:\n- name: a\n  on: custom.a\n  steps:\n  - "+written)
		got, err := config.Flows[0].Steps.Steps[0].Args(scope(hostile))
		if err != nil || !reflect.DeepEqual(object(got), want) {
			t.Errorf("%s\n got %#v, %v\nwant %#v", written, got, err, want)
		}
	}
	config := mustParse(t, "flows:\n- name: a\n  on: custom.a\n  steps:\n  - http: http://a/users/${{ message.text }}/orders")
	if got, err := config.Flows[0].Steps.Steps[0].Args(scope("..")); err == nil {
		t.Errorf("a message climbed out of its path: %v", got)
	}
}

func flowNames(list []*flows.Flow) (names string) {
	for _, flow := range list {
		names += flow.Name
	}
	return names
}

func TestFlowsForKeepsFileOrder(t *testing.T) {
	config := mustParse(t, `flows:
- {name: a, on: "message.*", steps: stop}
- {name: b, on: "*", steps: stop}
- {name: c, on: [message.sent, custom.paid], steps: stop}
- {name: d, on: "custom.*.late", steps: stop}
- {name: e, schedule: "0 0 * * 7", steps: stop}`)
	for eventType, want := range map[string]string{
		"message.sent": "abc", "message.received": "ab", "custom.paid": "bc", "custom.order.late": "bd", "custom.late": "b", "schedule": "be",
	} {
		if got := flowNames(config.FlowsFor(eventType)); got != want {
			t.Errorf("%s: got %s, want %s", eventType, got, want)
		}
	}
	tick := func(flow string) *sdk.Event { return &sdk.Event{Type: sdk.Schedule, Data: sdk.Object{"flow": flow}} }
	if e := config.Flow("e"); !e.Wants(tick("e")) || e.Wants(tick("other")) {
		t.Error("a scheduled flow wants its own ticks and no others")
	}
}

func TestReaches(t *testing.T) {
	for steps, want := range map[string][2]bool{
		"stop": {false, false}, "webhook": {true, true}, "{webhook: crm}": {true, false}, `{webhook: "${{ data.to }}"}`: {true, true},
		"{choose: [{steps: [{webhook: audit}]}]}": {false, true}, "trusted": {true, true}, "plain": {false, false},
	} {
		root := folder(t, map[string]string{"p.js": "", "flows.yaml": `
instances: {shop: , depot: }
webhooks: {crm: "http://a", audit: "http://b"}
plugins: {plain: p.js, trusted: {path: p.js, allow: webhook}}
flows: [{name: a, on: "*", instances: shop, steps: [` + steps + `]}]`})
		config, err := flows.Load(filepath.Join(root, "flows.yaml"), options())
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]bool{config.Reaches("crm", nil), config.Reaches("audit", []string{"shop"})}; got != want || config.Reaches("crm", []string{"depot"}) {
			t.Errorf("%s reaches %v, want %v, and nothing on the depot", steps, got, want)
		}
	}
}

func TestIncludesAndPluginsAreStoredAndRestored(t *testing.T) {
	flow := func(name string) string { return "- {name: " + name + ", on: custom.a, steps: [reply]}\n" }
	root := folder(t, map[string]string{
		"flows.yaml":   "plugins: {reply: {path: ./reply.ts, memory: 1GB}}\ninclude: [flows/*.yaml, '*.yaml']\nflows:\n" + flow("c"),
		"flows/b.yaml": flow("b"), "flows/a.yaml": "webhooks: {crm: {url: 'http://a', secret: '${{ env.CRM_SECRET }}'}}\nflows:\n" + flow("a"),
		"flows/a.test.yaml": "tests: []", "flows/.#a.yaml": "{", "reply.ts": "the code",
	})
	config, err := flows.Load(filepath.Join(root, "flows.yaml"), options())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"flows.yaml", "flows/*.yaml", "flows/a.yaml", "reply.ts", ".env"} {
		if !slices.Contains(config.Watch, filepath.Join(root, name)) {
			t.Errorf("%s is not in %v", name, config.Watch)
		}
	}
	if strings.Contains(fmt.Sprintf("%s", config.Source.Files), secret) {
		t.Error("the source holds a value from env")
	}
	if err := os.RemoveAll(root); err != nil {
		t.Fatal(err)
	}
	restored, err := flows.Restore(config.Source, options())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []*flows.Config{config, restored} {
		first := c.Flows[0].Steps.Steps[0]
		if flowNames(c.Flows) != "abc" || c.Hash != config.Hash || first.Def.Doc != "the code" || first.Plugin.MemoryBytes != 1<<30 || c.Builtin("reply").Shorthand != "text" {
			t.Errorf("flows %s, hash %s, first step %+v", flowNames(c.Flows), c.Hash, first)
		}
	}
	config.Source.Code["reply"] = []byte("other code")
	if config.Source.Hash() == restored.Hash {
		t.Error("a changed plugin kept the hash")
	}
}

func TestLimits(t *testing.T) {
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	chain := map[string]string{}
	for i := range 12 {
		chain[fmt.Sprint(i)] = fmt.Sprintf("include: '%d'", i+1)
	}
	for want, files := range map[string]map[string]string{
		"larger than 2 MB":                 {"0": strings.Repeat("#\n", 1<<20+1)},
		"more than 250000 values":          {"0": bomb},
		"nested more than 64 deep":         {"0": "x-a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100)},
		"an alias holds itself":            {"0": "x-a: &a [*a, *a]"},
		"at most 8 deep":                   chain,
		"0:1:12: this is not UTF-8":        {"0": "x-name: Jos\xe9"},
		"remove the ``` lines":             {"0": "```yaml\nflows: []\n```"},
		"0:3:1: YAML does not allow a tab": {"0": "x-a:\n  b:\n\t\tc: 1\n    d: 2"},
		"the file is empty":                {"0": ""},
		"0:2:5: this is a no-break space":  {"0": "x-a:\n  b:\u00a01\n  c: 2"},
		"cannot read":                      {"other": ""},
	} {
		_, err := flows.Load(filepath.Join(folder(t, files), "0"), options())
		if problems, _ := errors.AsType[flows.Problems](err); len(problems) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRedact(t *testing.T) {
	config := mustParse(t, `
webhooks: {crm: {url: "http://me:hunter22@a", headers: {Authorization: Bearer abc123, X-Shop: bakery}, receive_self_chat: "${{ env.ON }}"}}
apps: {crm: {token: tok-of-app}}
flows: [{name: a, on: "*", steps: [log: "${{ env.KEY + message.text }}"]}]`)
	const text = `k&y "1"/<x> k%26y+%221%22%2F%3Cx%3E k&y \"1\"/<x> k\u0026y \"1\"/\u003cx\u003e hunter22 abc123 tok-of-app bakery true`
	if got, want := config.Redact(text), strings.Repeat("[redacted] ", 7)+"bakery true"; got != want {
		t.Errorf("got %s", got)
	}
	if _, err := parse(`keep: {runs: "${{ env.CRM_SECRET }}"}`); err == nil || strings.Contains(err.Error(), secret[:12]) {
		t.Errorf("got %v", err)
	}
}

func TestReadEnv(t *testing.T) {
	t.Setenv("FROM_BOTH", "process")
	const clean = "# note\nA=pa$SWORD${B}\nexport B = \"two\nlines $A\" # note\nC='x y'\nD= # fill in\nFROM_BOTH=file\nE=ação"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), utf16} {
		lookup, err := flows.ReadEnv(filepath.Join(folder(t, map[string]string{".env": text}), "flows.yaml"))
		for name, want := range map[string]string{"A": "pa$SWORD${B}", "B": "two\nlines $A", "C": "x y", "D": "", "E": "ação", "FROM_BOTH": "process"} {
			if got, isSet := lookup(name); got != want || !isSet || err != nil {
				t.Errorf("%s = %q, %v; want %q", name, got, err, want)
			}
		}
	}
	_, err := flows.ReadEnv(filepath.Join(folder(t, map[string]string{".env": "A=1\njust words\nB=\"open\nKEY=topsecret"}), "flows.yaml"))
	if text := fmt.Sprint(err); !strings.Contains(text, ".env:2:1: ") || !strings.Contains(text, ".env:3:3: ") || strings.Contains(text, "topsecret") {
		t.Errorf("got %v", err)
	}
}

func FuzzFile(f *testing.F) {
	files, _ := filepath.Glob("testdata/mistakes/*.yaml")
	for _, file := range append(files, "testdata/shop.yaml") {
		f.Add(read(f, file))
	}
	f.Fuzz(func(t *testing.T, text string) {
		config, err := parse(text)
		if err == nil {
			for _, flow := range config.Flows {
				for _, step := range flow.Steps.Steps {
					_, _ = step.Args(scope("oi")) // it may fail, but not panic
				}
			}
			return
		}
		problems, _ := errors.AsType[flows.Problems](err)
		if len(problems) == 0 || slices.ContainsFunc(problems, func(p flows.Problem) bool { return p.File == "" || p.Line < 1 || p.Column < 1 }) {
			t.Errorf("an error without a place: %v", err)
		}
	})
}

func FuzzEnv(f *testing.F) {
	f.Add("A=1\nexport B=\"x\ny\" # z\nC='")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := flows.ReadEnv(filepath.Join(folder(t, map[string]string{".env": text}), "flows.yaml"))
		if _, located := errors.AsType[flows.Problems](err); err != nil && !located {
			t.Error(err)
		}
	})
}
