package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func TestFlowsStayOutOfTheTeamsChats(t *testing.T) {
	t.Parallel()
	blocks := codeBlocks(t, "docs/inbox.md", "yaml")
	for _, dir := range []string{filepath.Join(harness.Root(), "e2e", "testdata", "team"), project(t, "flows.yaml", blocks[0], "flows.test.yaml", blocks[1])} {
		if output, code := harness.Run(t, dir, "test"); code != 0 {
			t.Error(output)
		}
	}
}

const teamFlows = `
instances: {shop: }
flows:
  - {name: bot, on: message.received, steps: [{set: {card: "4111"}}, {emit: seen}, {reply: from the bot}]}
  - {name: poke, on: custom.poke, steps: [{reply: too late}]}
  - {name: campaign, on: custom.campaign, steps: [{send: {to: "` + harness.Maria + `", text: on sale}}]}
`

func TestAMemberWorksAChatAndSeesNothingElse(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, teamFlows)
	ana, bia := newApp(s, "ana", "shop", "inbox"), newApp(s, "bia", "shop", "inbox")
	const chat = "/v1/chats/" + harness.Maria
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/v1/events/stream", nil)
	request.Header.Set("Authorization", "Bearer "+ana)
	stream, err := http.DefaultClient.Do(request)
	harness.Must(t, err)
	defer stream.Body.Close()

	s.Sim.Says(harness.Maria, "hello")
	s.Sim.AwaitSent(harness.Shop, 1)
	s.Sim.Cause(simclient.Fault{Kind: simclient.Offline})
	s.AwaitStatus("shop", "disconnected")
	s.Call("POST /v1/events", `[{"type": "custom.poke", "chat": {"phone": "`+harness.Maria+`"}}, {"type": "custom.campaign"}]`).Want(http.StatusAccepted)
	harness.Eventually(t, "both to be queued", func() bool { return len(s.Call("GET /v1/messages", nil).Items("items")) == 2 })

	s.CallAs(ana, "PATCH "+chat, `{"assignee": "anna"}`).Want(http.StatusUnprocessableEntity)
	s.CallAs(ana, "PATCH "+chat, `{"state": {"x": 1}}`).Want(http.StatusForbidden)
	s.CallAs(ana, "POST /v1/messages", `{"to": "status@broadcast", "text": "to all"}`).Want(http.StatusForbidden)
	s.CallAs(ana, "PATCH /v1/chats/988887777", `{"assignee": "ana"}`).Want(http.StatusUnprocessableEntity)
	taken := s.CallAs(ana, "PATCH "+chat, `{"assignee": "ana", "if_assignee": "", "tags": [" vip", "VIP"], "note": "careful"}`).Want(http.StatusOK)
	equal(t, "the chat", []string{taken.Text("status"), taken.Text("tags"), taken.Text("notes.0.by"), taken.Text("state")}, "open", `["vip"]`, "ana", "{}")
	s.CallAs(bia, "PATCH "+chat, `{"assignee": "bia", "if_assignee": ""}`).Want(http.StatusConflict)
	s.CallAs(ana, "POST "+chat+"/presence", `{"typing": true}`).Want(http.StatusOK)
	equal(t, "who is there", []string{s.CallAs(bia, "POST "+chat+"/presence", `{}`).Text("others")}, `[{"name":"ana","typing":true}]`)

	for lines := bufio.NewScanner(stream.Body); lines.Scan() && !strings.Contains(lines.Text(), "chat.updated"); {
		if line := lines.Text(); strings.HasPrefix(line, "data:") && !strings.Contains(line, `"type":"message.`) {
			t.Errorf("the stream showed %s", line)
		}
	}
	s.Sim.Cause(simclient.Fault{Kind: simclient.Clear})
	s.Crash()
	equal(t, "what left", []string{s.Sim.AwaitSent(harness.Shop, 2)[1].Text}, "on sale")
	s.Sim.Says(harness.Maria, "anyone?")
	harness.Eventually(t, "it to be unread", func() bool { return s.CallAs(ana, "GET /v1/inbox", nil).Text("mine") == `{"chats":1,"unread":1}` })
	if mine := s.CallAs(ana, "GET /v1/inbox/mine", nil); len(mine.Items("items")) != 1 || bytes.Contains(mine.Document, []byte(`"card"`)) {
		t.Errorf("Ana's view: %s", mine.Document)
	}
	s.CallAs(bia, "POST /v1/messages", map[string]any{"to": harness.Maria, "text": "from Bia"}).Want(http.StatusAccepted)
	equal(t, "the next to leave", []string{s.Sim.AwaitSent(harness.Shop, 3)[2].Text}, "from Bia")
	equal(t, "Ana's count", []string{s.CallAs(ana, "GET /v1/inbox", nil).Text("mine")}, `{"chats":1,"unread":0}`)

	s.CallAs(ana, "PATCH "+chat, `{"status": "closed"}`).Want(http.StatusOK)
	s.Sim.Says(harness.Maria, "again")
	equal(t, "after closing", []string{s.Sim.AwaitSent(harness.Shop, 4)[3].Text}, "from the bot")
}

func TestTheChatsOfAMemberWhoLeavesGoBackToWaiting(t *testing.T) {
	t.Parallel()
	const numbers = "instances: {shop: , clinic: }\n"
	inFile := func(name string) string {
		return fmt.Sprintf("  %s: {token: token-of-%[1]s-in-the-flows-file, instances: [shop], can: [inbox]}\n", name)
	}
	s := harness.Paired(t, numbers+"apps:\n"+inFile("dora")+inFile("eva"))
	for _, name := range []string{"ana", "bia", "cris", "stays"} {
		newApp(s, name, "shop", "inbox")
	}
	phone := 5511920000000
	var greetings []string
	for n := range 206 {
		greetings = append(greetings, fmt.Sprintf(`{"type": "message.received", "chat": {"phone": "%d"}, "message": {"text": "hello"}}`, phone+1+n))
	}
	s.Call("POST /v1/events?instance=shop", "["+strings.Join(greetings, ",")+"]").Want(http.StatusAccepted)
	give := func(name string, chats int) {
		for range chats {
			phone++
			s.Call(fmt.Sprint("PATCH /v1/chats/", phone, "?instance=shop"), map[string]any{"assignee": name}).Want(http.StatusOK)
		}
	}
	give("stays", 1)
	waiting := 0
	for _, leaver := range []struct {
		name  string
		chats int
		leave func()
	}{
		{"ana", 201, func() { s.Call("DELETE /v1/apps/ana", nil).Want(http.StatusNoContent) }},
		{"bia", 1, func() { s.Call("PATCH /v1/apps/bia", `{"can": ["read"]}`).Want(http.StatusOK) }},
		{"cris", 1, func() { s.Call("PATCH /v1/apps/cris", `{"instances": ["clinic"]}`).Want(http.StatusOK) }},
		{"dora", 1, func() { s.WriteFile("flows.yaml", numbers+"apps:\n"+inFile("eva")) }},
		{"eva", 1, func() { s.Stop(); s.WriteFile("flows.yaml", numbers); s.Start() }},
	} {
		give(leaver.name, leaver.chats)
		leaver.leave()
		waiting += leaver.chats
		harness.Eventually(t, "the chats of "+leaver.name+" to wait", func() bool { return s.Call("GET /v1/inbox", nil).Text("waiting.chats") == fmt.Sprint(waiting) })
		equal(t, "who has the last", []string{s.Call(fmt.Sprint("GET /v1/chats/", phone, "?instance=shop"), nil).Text("assignee")}, "")
	}
	equal(t, "who has the rest", []string{s.Call("GET /v1/inbox/open", nil).Text("items.0.assignee")}, "stays")
}
