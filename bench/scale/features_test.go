package scale

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

const featureFlows = `
vars: {persona: You answer for a shop.}
knowledge: {faq: }
plugins: {desk: {path: ./desk.js, allow: [lookup]}}
flows:
  - {name: count, on: message.received, steps: [{set: {visits: "${{ (state.visits ?? 0) + 1 }}"}}]}
  - {name: lookup, on: custom.lookup_step, steps: [{lookup: {in: faq, query: bil cal}}]}
  - {name: llm, on: custom.llm_step, steps: [{llm: {system: "${{ vars.persona }}", prompt: bil cal, history: 20, knowledge: faq}}]}
  - {name: assign, on: custom.assign_step, steps: [{assign: {to: admin, note: Look}}]}
  - {name: label, on: custom.label_step, steps: [{label: {add: Paid}}]}
  - {name: plugin, on: custom.lookup_assign_plugin, steps: [{desk: {}}]}
`

const featureScript = `export default async function (event, zap) {
  const found = await zap.lookup({in: "faq", query: "bil cal"})
  await zap.assign({to: "admin", note: found.passages[0].source})
}`

// BenchmarkFeatures uses each feature once through each of its doors. The number has this many messages, a tenth of them
// from one person, and a tenth as many chats, scheduled messages and pages of knowledge. Its campaign has five times as many rows.
func BenchmarkFeatures(b *testing.B) {
	atSizes(b, 2000, func(b *testing.B, size int) {
		openAI := openaitest.New()
		defer openAI.Close()
		openAI.Script(openaitest.Answer{Text: "We open at nine."})
		s := prepare(b, "openai: {base_url: "+openAI.URL+"/v1, api_key: "+openaitest.Key+"}"+featureFlows)
		s.WriteFile("desk.js", featureScript)
		launch(b, s)
		s.Call("POST /v1/instances", `{"name": "shop", "country": "BR", "pace": "off", "loop_guard": "off"}`).Want(http.StatusCreated)
		s.Pair("shop", harness.Shop)
		harness.Must(b, s.Sim.Label(b.Context(), simclient.Label{Account: harness.Shop, Name: "Paid"}))
		f, tenth, person := features{b, s}, size/10, rig.Phone(0)
		poster(b, s).Flood(rig.Span{To: size}, func(n int) string { return written(n, map[bool]int{true: 1, false: tenth}[n%10 == 0]) })
		harness.Eventually(b, "the runs", func() bool { return s.Call("GET /v1/chats/"+person, nil).At("state.visits") == tenth })

		f.once("from-chat-cli", "user: pedido", func() string { return f.cli("test", "--from-chat", "+"+person) })
		f.once("rehearse-chat-cli", "no difference", func() string { return f.cli("rehearse", "--chat", "+"+person) })

		random := rand.New(rand.NewPCG(2, 2))
		f.each("upload-api", tenth/10, `"passages"`, func(n int) string {
			return f.api(fmt.Sprintf("PUT /v1/knowledge/faq/files/%d.md", n), prose(random, 10*500))
		})
		f.read("first-lookup", `"source"`, "knowledge/faq/passages?q=bil+cal", "", "")
		f.api("PUT /v1/knowledge/faq/files/new.md", "We sell zucchini.")
		f.read("lookup-after-upload", "zucchini", "knowledge/faq/passages?q=zucchini", "", "")
		f.read("lookup", `"source"`, "knowledge/faq/passages?q=bil+cal", "search_knowledge", `{"knowledge": "faq", "q": "bil cal"}`)
		for _, flow := range []string{"lookup-step", "llm-step", "label-step", "assign-step", "lookup-assign-plugin"} {
			f.once(flow, `"status":"done"`, func() string { return f.run(flow, person) })
		}
		f.each("schedule-api", tenth, "messageId", func(n int) string {
			return f.api("POST /v1/messages", fmt.Sprintf(`{"to": "+%s", "text": "Reminder %d.", "send_at": "2099-01-01 09:00"}`, rig.Phone(n), n))
		})
		f.read("scheduled", "Reminder", "messages", "list_queued", "{}")
		f.read("messages", "pedido", "chats/"+person+"/messages", "list_messages", `{"id": "`+person+`"}`)
		f.read("search", "pedido", "search?q=queijo+amanha", "search", `{"q": "queijo amanha"}`)
		f.read("usage", fmt.Sprint(openaitest.InputTokens), "usage", "get_usage", "{}")
		f.read("usage-csv", "shop", "usage.csv", "", "")
		f.once("inbox-api", "vip", func() string { return f.api("PATCH /v1/chats/"+person, `{"tags": ["vip"], "note": "Call"}`) })
		f.once("inbox-mcp", "late", func() string { return f.mcp("change_chat", `{"id": "`+person+`", "tags": ["late"]}`) })
		f.once("vars-api", "bakery", func() string { return f.api("PATCH /v1/instances/shop", `{"vars": {"persona": "bakery"}}`) })
		members := make([]string, size/20)
		for n := range members {
			members[n] = "+" + rig.Phone(n)
		}
		f.once("group-api", members[len(members)-1][1:], func() string { return f.api("POST /v1/groups", map[string]any{"name": "Club", "members": members}) })
		f.read("groups", "Club", "groups", "list_groups", "{}")

		file := clients(b, "csv", 5*size)
		s.WriteFile("clients.csv", string(file))
		body := map[string]any{"name": "january", "file": file, "text": "Olá ${{ row.nome }}", "send_at": "2099-01-01 09:00"}
		f.once("preview-api", fmt.Sprint(`"count":`, 5*size), func() string { return f.api("POST /v1/campaigns/preview", body) })
		f.once("campaign-cli", "january", func() string {
			return f.cli("campaign", "clients.csv", "--name", "january", "--text", "Olá ${{ row.nome }}", "--at", "2099-01-01 09:00", "--yes", "--detach")
		})
		f.read("campaign-status", fmt.Sprint(5*size), "campaigns/january", "get_campaign", `{"name": "january"}`)
		f.once("pause-cli", "paused", func() string { return f.cli("campaign", "pause", "january") })
		f.once("resume-api", "running", func() string { return f.api("POST /v1/campaigns/january/resume", nil) })
		f.once("report-xlsx-cli", "xl/workbook.xml", func() string {
			f.cli("campaign", "report", "january", "report.xlsx")
			book, err := os.ReadFile(filepath.Join(s.Dir, "report.xlsx"))
			harness.Must(b, err)
			return string(book)
		})
		f.read("report-csv", fmt.Sprint("Conceição ", 5*size-1), "campaigns/january/report.csv", "", "")
		f.console([][3]string{
			{"first", "signin?token=" + harness.AdminToken, "shop"}, {"inbox", "inbox?view=all", "Maria"}, {"chat", "inbox/" + person + "?instance=shop", "pedido"},
			{"queue", "queue", "Reminder"}, {"campaigns", "campaigns", "january"}, {"knowledge", "knowledge", "new.md"}, {"usage", "usage", "shop"},
		})
		f.read("export", "shop/messages.json", "people/"+person+"/export", "", "")
		f.once("erase-api", fmt.Sprintf(`{"messages":%d,`, tenth), func() string { return f.api("DELETE /v1/people/"+person, nil) })
		f.once("erase-cli", "messages: 10,", func() string { return f.cli("forget", "+"+rig.Phone(1)) })
	})
}

// features is a service, with a method for each door that gives the answer as text.
type features struct {
	b *testing.B
	s *harness.Service
}

// each reports the mean time of count uses, whose answers must have want in them.
func (f features) each(name string, count int, want string, use func(n int) string) {
	took := timed(func() {
		for n := range count {
			if answer := use(n); !strings.Contains(answer, want) {
				f.b.Fatalf("%s gave no %s: %.300s", name, want, answer)
			}
		}
	})
	reportMillis(f.b, name, took/time.Duration(count))
}

func (f features) once(name, want string, use func() string) {
	f.each(name, 1, want, func(int) string { return use() })
}

// read times a GET, and its tool if it has one.
func (f features) read(name, want, path, tool, arguments string) {
	f.once(name+"-api", want, func() string { return f.api("GET /v1/"+path, nil) })
	if tool != "" {
		f.once(name+"-mcp", want, func() string { return f.mcp(tool, arguments) })
	}
}

func (f features) api(route string, body any) string {
	answer := f.s.Call(route, body, "Accept", "application/json, text/event-stream")
	if answer.Status >= http.StatusBadRequest {
		f.b.Errorf("%s answered %d: %.300s", route, answer.Status, answer.Document)
	}
	return string(answer.Document)
}

func (f features) mcp(tool, arguments string) string {
	return f.api("POST /mcp", fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": %s}}`, tool, arguments))
}

func (f features) cli(args ...string) string {
	process := harness.Start(f.b, f.s.Dir, f.s.Env, f.s.Binary, args...)
	if process.Wait() != 0 {
		f.b.Errorf("zapflow %s: %.300s", args[0], process.Output())
	}
	return process.Output()
}

// run starts a flow in a person's chat, and gives its trace once it has ended.
func (f features) run(flow, person string) (trace string) {
	id := f.s.Call("POST /v1/events", fmt.Sprintf(`{"type": "custom.%s", "chat": {"phone": "+%s"}}`, strings.ReplaceAll(flow, "-", "_"), person)).Text("id")
	harness.Eventually(f.b, flow, func() bool {
		run := f.s.Call("GET /v1/runs?event="+id, nil)
		trace = run.Text("items.0")
		return run.Text("items.0.status") == "done" || run.Text("items.0.status") == "failed"
	})
	return trace
}

// console loads pages in Chromium, each a name, an address and a text to wait for.
func (f features) console(pages [][3]string) {
	allocator, release := chromedp.NewExecAllocator(f.b.Context(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(harness.Program(f.b, "chromium")), chromedp.WindowSize(1280, 800), chromedp.DisableGPU, chromedp.StartTimeout(harness.Patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer release()
	tab, closeTab := chromedp.NewContext(allocator)
	defer closeTab()
	harness.Must(f.b, chromedp.Do(tab)) // starts the browser
	for _, page := range pages {
		harness.Must(f.b, chromedp.Do(tab, chromedp.Navigate("about:blank")))
		f.once(page[0]+"-console", page[2], func() (text string) {
			ctx, cancel := context.WithTimeout(tab, 5*time.Second)
			defer cancel()
			for err := chromedp.Do(ctx, chromedp.Navigate(f.s.URL+"/#/"+page[1])); err == nil && !strings.Contains(text, page[2]); time.Sleep(5 * time.Millisecond) {
				text, err = chromedp.Run(ctx, chromedp.Evaluate[string](`document.querySelector("main")?.innerText ?? ""`))
			}
			return text
		})
	}
}
