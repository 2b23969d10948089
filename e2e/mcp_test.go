package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
)

// agent makes calls, each a tool's name and its arguments, through zapflow mcp if stdio is set.
func agent(t *testing.T, s *harness.Service, token string, stdio bool, calls string) harness.Document {
	task := map[string]any{"url": s.URL, "token": token, "calls": json.RawMessage("[" + calls + "]")}
	if stdio {
		task["binary"] = s.Binary
	}
	encoded, err := json.Marshal(task)
	harness.Must(t, err)
	return harness.Node(t, "agent.mjs", string(encoded))
}

func TestAgentGetsOnlyTheToolsAndInstancesOfItsToken(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, "instances: {shop: , other: }")
	s.CallAs("wrong", "POST /mcp", "{}").Want(http.StatusUnauthorized)
	reader, writer := newApp(s, "reader", "shop", "read"), newApp(s, "writer", "shop", "read", "send")
	const send = `["send", {"to": "+55 11 98888-7777", "text": "Hello", "idempotency_key": "k"}]`
	for _, stdio := range []bool{false, true} {
		wrote := agent(t, s, writer, stdio, send+`, ["send", {"instance": "other", "to": "5511988887777", "text": "x"}],
			["send", {"to": "5511988887777", "txt": "x"}], ["get_chat", {"id": ".."}]`)
		equal(t, "what was sent", []string{s.Sim.AwaitSent(harness.Shop, 1)[0].ID}, wrote.Text("results.0.structuredContent.messageId"))
		for place, says := range map[string]string{"1": `no instance "other"`, "2": "txt", "3": "id is missing"} {
			if result := wrote.Text("results." + place); !strings.Contains(result, `"isError":true`) || !strings.Contains(wrote.Text("results."+place+".content.0.text"), says) {
				t.Errorf("call %s gave %s", place, result)
			}
		}
		if tools := wrote.Text("tools"); strings.Contains(tools, "$ref") || wrote.At("tools.send.inputSchema.properties.media.properties.url") == nil {
			t.Errorf("the schemas are not whole: %.2000s", tools)
		}
		harness.Eventually(t, "the event", func() bool { return s.Call("GET /v1/events?type=message.sent", nil).At("items.0") != nil })

		read := agent(t, s, reader, stdio, send+`, ["list_instances", {}], ["list_messages", {"id": "+55 11 98888-7777"}],
			["list_events", {"type": ["message.sent", "call.*"], "limit": 5}]`)
		equal(t, "what the reader got", []bool{read.At("results.0.refused") != nil, read.At("results.1.structuredContent.items.1") == nil}, true, true)
		equal(t, "the chat", []string{read.Text("results.2.structuredContent.items.0.message.text"), read.Text("results.3.structuredContent.items.0.type")}, "Hello", "message.sent")
		for name, tool := range read.At("tools").(map[string]any) {
			if tool.(map[string]any)["annotations"].(map[string]any)["readOnlyHint"] != true || strings.Contains(name, "stream") || strings.Contains(name, "media") {
				t.Errorf("a reader is offered %s", name)
			}
		}
	}
	if tools := agent(t, s, harness.AdminToken, false, ""); tools.At("tools.check") != nil || tools.At("tools.list_deliveries") == nil {
		t.Errorf("outside dev, the admin is offered %.2000s", tools)
	}
}

func TestAgentThatMayOnlyManageFindsGroupsAndSeesNoState(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, justShop)
	declareClub(t, s, "admin", true)
	s.Call("PATCH /v1/chats/"+harness.Maria, `{"state": {"address": "12 Elm Street"}}`).Want(http.StatusOK)
	got := agent(t, s, newApp(s, "manager", "shop", "manage"), false, `["list_groups", {}], ["list_requests", {"id": "`+club+`"}],
		["list_labels", {}], ["change_chat", {"id": "`+harness.Maria+`"}]`)
	equal(t, "the answers", []string{
		got.Text("results.0.structuredContent.items.0.id"), got.Text("results.1.structuredContent.items"),
		got.Text("results.2.structuredContent.items"), got.Text("results.3.structuredContent.state"),
	}, club, "[]", "[]", "{}")
	if got.At("tools.get_chat") != nil || got.At("tools.send") != nil {
		t.Errorf("it is offered %.2000s", got.Text("tools"))
	}
	refusal := s.CallAs(newApp(s, "poster", "shop", "events"), "GET /v1/labels", nil).Want(http.StatusForbidden)
	equal(t, "the refusal", []string{refusal.Text("detail")}, "this route needs the permission read or manage")
}

func TestAgentOfTheTeamGetsOnlyTheInbox(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, justShop)
	s.Call("PATCH /v1/chats/"+harness.Maria, `{"state": {"address": "12 Elm Street"}, "status": "waiting"}`).Want(http.StatusOK)
	got := agent(t, s, newApp(s, "ana", "shop", "inbox"), false, `["list_inbox", {"view": "waiting"}]`)
	equal(t, "the chat", []string{got.Text("results.0.structuredContent.items.0.status"), got.Text("results.0.structuredContent.items.0.state")}, "waiting", "{}")
	equal(t, "the tools", slices.Sorted(maps.Keys(got.At("tools").(map[string]any))),
		"change_chat", "get_chat", "get_inbox", "get_message", "list_answers", "list_chats", "list_inbox", "list_instances", "list_messages", "list_templates", "search", "send")
}

func TestCodingAgentChecksTestsAndTriesABot(t *testing.T) {
	t.Parallel()
	const bot = "instances: {shop: }\nflows: [{name: echo, on: message.received, steps: [{reply: 'You said ${{ message.text }}'}, {reply: Bye}]}]"
	const calls = `["check", {}], ["test", {}], ["write_as_contact", {"text": "hi", "wait": 50}], ["test", {"path": "../x"}]`
	s := harness.Dev(t, "instances: {shop: }")
	s.WriteFile("flows.yaml", strings.Replace(bot, "reply: Bye", "repli: Bye", 1))
	s.WriteFile("echo.test.yaml", "tests: [{name: echo, script: [{user: hi}, {bot: You said hi}, {bot: Bye}]}]")
	for _, result := range agent(t, s, harness.AdminToken, true, calls).Items("results")[:3] {
		if result.Text("isError") != "true" || !strings.Contains(result.Text("content.0.text"), "flows.yaml:2:") {
			t.Errorf("a mistake gave %s", result)
		}
	}
	s.WriteFile("flows.yaml", bot)
	mended := agent(t, s, harness.AdminToken, true, calls)
	for path, says := range map[string]string{
		"0.structuredContent.output": "is good", "1.structuredContent.output": "1 passed", "3.content.0.text": "inside the folder",
		"2.structuredContent.replies.0.text": "You said hi", "2.structuredContent.replies.1.text": "Bye", "2.structuredContent.runs.0.flow": "echo",
	} {
		if !strings.Contains(mended.Text("results."+path), says) {
			t.Errorf("%s lacks %q: %s", path, says, mended.Text("results"))
		}
	}
}
