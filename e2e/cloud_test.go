package e2e

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
	"github.com/zapflow/zapflow/sdk"
)

// What comes in to a number on the Cloud API. cloud_send_test.go has what goes out.

type cloudShop struct {
	*harness.Service
	t *testing.T
}

func cloudConfig(flows string) string {
	return "instances: {shop: {" + harness.Cloud("") + "}}\n" + flows
}

func newCloudShop(t *testing.T, flows string) cloudShop {
	t.Parallel()
	return cloudShop{harness.OnCloud(t, cloudConfig(flows)), t}
}

// events waits for at least count events of a type, and returns them oldest first.
func (s cloudShop) events(eventType string, count int) (found []harness.Document) {
	s.t.Helper()
	harness.Eventually(s.t, eventType, func() bool {
		found = nil
		for _, event := range s.Call("GET /v1/events?instance=shop&limit=1000&type="+eventType, nil).Items("items") {
			found = append([]harness.Document{event}, found...)
		}
		return len(found) >= count
	})
	return found
}

// hear has people write, and waits until that is stored.
func (s cloudShop) hear(phones ...string) {
	for _, phone := range phones {
		s.Sim.Says(phone, "Oi")
	}
	s.drained()
}

func (s cloudShop) drained() {
	harness.Eventually(s.t, "Meta's posts to be taken", func() bool { return s.Sim.State(harness.Shop).Pending == 0 })
}

func (s cloudShop) change(field, value string) {
	harness.Must(s.t, s.Sim.Change(s.t.Context(), simclient.Change{Account: harness.Shop, Field: field, Value: []byte(value)}))
	s.drained()
}

func postAsMeta(s *harness.Service, secret, body string) harness.Response {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return s.CallAs("", "POST /cloud", body, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
}

func metaPost(text string, numberIDs ...string) string {
	var entries []string
	for _, id := range numberIDs {
		entries = append(entries, `{"id": "1", "changes": [{"field": "messages", "value": {"metadata": {"phone_number_id": "`+id+`"},
			"messages": [{"from": "`+harness.Maria+`", "id": "wamid.`+text[:2]+`", "type": "text", "text": {"body": "`+text+`"}}]}}]}`)
	}
	return `{"entry": [` + strings.Join(entries, ",") + `]}`
}

func TestCloudDoorTakesOnlyWhatEachNumbersSecretSigned(t *testing.T) {
	t.Parallel()
	s := cloudShop{harness.NewService(t, harness.NewSim(t), cloudConfig("")), t}
	s.Args = []string{"--listen-public", "127.0.0.1:0"}
	s.Start()
	outside := *s.Service
	outside.URL = s.Await(`public=(\S+)\s`)
	const other = `{"name": "other", "cloud": {"phone_number_id": "%s", "account_id": "8", "token": "hidden-1", "app_secret": "hidden-2", "verify_token": "hidden-3", "rate": 20}}`
	s.Call("POST /v1/instances", fmt.Sprintf(other, harness.NumberID)).Want(http.StatusConflict)
	made := s.Call("POST /v1/instances", fmt.Sprintf(other, "7")).Want(http.StatusCreated)
	s.AwaitStatus("other", "connected")
	if shown := string(made.Document) + string(s.Call("GET /v1/instances", nil).Document) + s.Output(); strings.Contains(shown, "hidden-") || made.Text("provider") != "cloud" {
		t.Errorf("a secret is shown, or the provider is not: %s", shown)
	}
	for _, path := range []string{"/", "/v1/instances", "/metrics", "/openapi.json", "/cloud/../v1/instances"} {
		outside.Call("GET "+path, nil).Want(http.StatusNotFound)
	}
	const challenge = "GET /cloud?hub.mode=subscribe&hub.challenge=42&hub.verify_token="
	equal(t, "the challenge", []string{string(outside.CallAs("", challenge+harness.VerifyToken, nil).Want(http.StatusOK).Document)}, "42")
	outside.CallAs("", challenge, nil).Want(http.StatusForbidden)

	outside.CallAs("", "POST /cloud", metaPost("unsigned", harness.NumberID)).Want(http.StatusUnauthorized)
	postAsMeta(&outside, "hidden-2", metaPost("forged", "7", harness.NumberID)).Want(http.StatusUnauthorized)
	postAsMeta(&outside, "wrong", metaPost("stranger", "9")).Want(http.StatusUnauthorized)
	postAsMeta(&outside, harness.AppSecret, metaPost(strings.Repeat("x", 3<<20), harness.NumberID)).Want(http.StatusRequestEntityTooLarge)
	for range 2 {
		postAsMeta(&outside, harness.AppSecret, metaPost("genuine", "9", harness.NumberID)+strings.Repeat(" ", 3<<20-1000)).Want(http.StatusOK)
	}
	s.Await(`cloud.app_secret is wrong.* instance=(shop)\s`)
	s.Await(`no instance has its number.* phone_number_id=(9)\s`)
	s.Crash()
	received := s.events(sdk.MessageReceived, 1)
	equal(t, "what was stored", []string{fmt.Sprint(len(received)), received[0].Text("message.text")}, "1", "genuine")
}

func TestAnyNodeTakesMetasPosts(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 2, cloudConfig(""))
	c.Start()
	owner, other := c.Owner(c.Nodes[0], "shop")
	postAsMeta(other, harness.AppSecret, metaPost("passed on", harness.NumberID)).Want(http.StatusOK)
	equal(t, "the text", []string{owner.Call("GET /v1/events?type=message.received", nil).Text("items.0.message.text")}, "passed on")
}

func TestCloudEventsAreThoseOfALinkedNumber(t *testing.T) {
	s := newCloudShop(t, `flows: [{name: echo, on: message.received, handoff: 1h, steps: [typing, {reply: "got ${{ message.type }}"}]}]`)
	s.Sim.Cause(simclient.Fault{Kind: simclient.Repeat})
	_, err := s.Sim.Contact(t.Context(), simclient.Contact{Phone: harness.Joao, HidePhone: new(true)})
	harness.Must(t, err)
	id := s.Sim.Write(simclient.Message{From: harness.Joao, Name: "João", Text: "look", Media: &simclient.Media{Type: "image", Data: picture(3)}})[0]
	answer, first := s.Sim.AwaitSent(harness.Shop, 1)[0], s.events(sdk.MessageReceived, 1)[0]
	equal(t, "someone with no phone", []string{answer.To, answer.Text, first.Text("chat.phone"), first.Text("sender.name")}, harness.Joao, "got image", "", "João")
	if file := s.Call("GET /v1/media/"+first.Text("message.media.id"), nil).Want(http.StatusOK); !bytes.Equal(file.Document, picture(3)) {
		t.Error("the file is other bytes")
	}
	activity, err := s.Sim.Activity(t.Context(), harness.Shop)
	harness.Must(t, err)
	equal(t, "typing", []string{activity[0].IDs[0], activity[1].Kind}, id, "typing")

	s.Call("PATCH /v1/chats/"+first.Text("chat.id"), `{"state": {"seen": true}}`).Want(http.StatusOK)
	_, err = s.Sim.Contact(t.Context(), simclient.Contact{Phone: harness.Joao, HidePhone: new(false)})
	harness.Must(t, err)
	s.Sim.Write(
		simclient.Message{From: harness.Joao, Reaction: &simclient.Reaction{ID: answer.WAMID, Emoji: "👍"}},
		simclient.Message{From: harness.Joao, Edit: &simclient.Edit{ID: id}, Text: "see"},
		simclient.Message{From: harness.Joao, Delete: id},
		simclient.Message{From: harness.Joao, FromMe: true, Text: "I will take it from here"},
		simclient.Message{From: harness.Joao, Cloud: []byte(`{"type": "hologram"}`)})
	s.drained()
	received, chat := s.events(sdk.MessageReceived, 3), s.Call("GET /v1/chats/"+harness.Joao, nil)
	equal(t, "the events", []string{
		fmt.Sprint(len(received)), received[1].Text("message.reaction.message_id"), received[2].Text("message.type"), chat.Text("state.seen"),
		s.events(sdk.MessageEdited, 1)[0].Text("message.text"), s.events(sdk.MessageDeleted, 1)[0].Text("message.id"),
		s.events(sdk.MessageSent, 2)[1].Text("message.origin"),
	}, "3", answer.ID, "unsupported", "true", "see", id, "phone")
	harness.Eventually(t, "the handoff", func() bool { return s.Call("GET /v1/chats/"+harness.Joao, nil).Text("handoff_until") != "" })
}

func TestCloudNoticesAndOptOuts(t *testing.T) {
	s := newCloudShop(t, "")
	choose := func(value string, at int) string {
		s.change("user_preferences", fmt.Sprintf(`{"user_preferences": [{"wa_id": %q, "category": "marketing_messages", "value": %q, "timestamp": %d}]}`,
			harness.Maria, value, time.Now().Add(-time.Hour).Truncate(time.Hour).Unix()+int64(at)))
		return s.Call("GET /v1/chats/"+harness.Maria, nil).Text("opted_out")
	}
	equal(t, "opted out, with a late repeat", []string{choose("stop", 1), choose("resume", 2), choose("stop", 1)}, "true", "false", "false")
	s.change("message_template_status_update", `{"event": "PAUSED", "message_template_name": "offer"}`)
	s.change("phone_number_quality_update", `{"event": "FLAGGED"}`)
	s.change("something_new", `{"a": 1}`)
	equal(t, "the notices", []string{s.events(sdk.TemplateUpdated, 1)[0].Text("data.status"), s.events(sdk.QualityUpdated, 1)[0].Text("data.event")}, "paused", "flagged")
	s.Sim.Cause(simclient.Fault{Kind: simclient.Ban})
	s.AwaitStatus("shop", "banned")
	s.Sim.Cause(simclient.Fault{Kind: simclient.Clear})
	s.AwaitStatus("shop", "connected")
	equal(t, "the account", []string{s.events(sdk.AccountUpdated, 2)[1].Text("data.detail")}, "REINSTATE")
}

func TestChangingProviderKeepsStateQuestionsAndOptOuts(t *testing.T) {
	t.Parallel()
	const flows = `
flows:
  - name: ask
    on: message.received
    if: message.text == "Oi"
    steps: [{set: {n: "${{ (state.n ?? 0) + 1 }}"}}, {ask: {text: "Which?", options: [Cake, Bread]}}, {reply: "${{ steps.ask.option }} ${{ state.n }}"}]
  - {name: stop, on: message.received, if: message.text == "stop", steps: [opt_out]}`
	s := cloudShop{harness.Paired(t, "instances: {shop: {}}"+flows), t}
	s.Sim.Says(harness.Joao, "stop")
	s.hear(harness.Maria)
	s.events(sdk.MessageSent, 1)

	s.moveToCloud(flows)
	s.Sim.Says(harness.Maria, "2")
	s.Sim.AwaitSent(harness.Shop, 1)
	s.hear(harness.Maria)
	equal(t, "on the Cloud API", sentTexts(s.Sim.AwaitSent(harness.Shop, 2)), "Bread 1", "Which?")
	s.events(sdk.MessageSent, 3)
	equal(t, "the opt-out", []string{s.outcome(s.send(harness.Joao, `"template": {"name": "hello_world"}, "batch": "offers"`), "failed").Text("reason")}, "opted_out")

	s.WriteFile("flows.yaml", "instances: {shop: {}}"+flows)
	harness.Eventually(t, "the move back", func() bool {
		shown := s.Call("GET /v1/instances/shop", nil)
		return shown.Text("provider") == "linked" && len(s.events(sdk.InstanceConnected, 3)) >= 3
	})
	harness.Eventually(t, "the simulator to know", func() bool { return !s.Sim.State(harness.Shop).Cloud })
	s.outcome(s.send(harness.Maria, `"text": "Still there?"`), "sent")
	s.Sim.Says(harness.Maria, "cake")
	equal(t, "linked again", sentTexts(s.Sim.AwaitSent(harness.Shop, 3))[1:], "Still there?", "Cake 2")
}

func TestCheckNamesWhatTheCloudAPICannotDo(t *testing.T) {
	t.Parallel()
	for step, want := range map[string]string{
		`delete`: "cannot delete", `{reply: {poll: {question: "${{ message.text }}", options: [a, b]}}}`: "cannot send a poll",
		`{send: {to: 1@g.us, text: hi}}`: "a group chat", `{reply: {text: hi, buttons: [{id: a, text: twenty-one characters}]}}`: "20 characters",
	} {
		flows := "flows: [{name: a, on: message.received, instances: [%s], steps: [" + step + "]}]"
		config := "instances: {linked: {}, shop: {" + harness.Cloud("") + "}}\n" + flows
		if output, code := harness.Run(t, project(t, "flows.yaml", fmt.Sprintf(config, "shop")), "check"); code == 0 || !strings.Contains(output, want) {
			t.Errorf("%s: %s", step, output)
		}
		if output, code := harness.Run(t, project(t, "flows.yaml", fmt.Sprintf(config, "linked")), "check"); code != 0 {
			t.Errorf("%s on a linked number: %s", step, output)
		}
	}
}

func TestCloudPageWorksAsWritten(t *testing.T) {
	t.Parallel()
	blocks := codeBlocks(t, "docs/cloud.md", "yaml")
	const env = "META_TOKEN=a-token\nMETA_APP_SECRET=a-secret\nMETA_VERIFY_TOKEN=a-text\n"
	if output, code := harness.Run(t, project(t, ".env", env, "flows.yaml", blocks[0]+blocks[1], "a.test.yaml", blocks[2]), "test"); code != 0 {
		t.Error(output)
	}
}

func TestConsoleAddsACloudNumberAndItsPhoneTapsAButton(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	s := harness.Dev(t, `flows: [{name: a, on: message.received, if: message.text == "Oi", steps: [{ask: {text: "Which?", options: [Cake, Bread]}}, {reply: "One ${{ steps.ask.option }}"}]}]`)
	b.signIn(s.URL, harness.AdminToken)
	b.visit("Numbers")
	b.click("button", "Add a number")
	b.press("input[name=name]", "", "shop")
	evaluate[bool](b, `(s => (s.value = "cloud", s.dispatchEvent(new Event("change"))))(document.querySelector("select[name=provider]"))`)
	for name, value := range map[string]string{"phone_number_id": harness.NumberID, "account_id": "2", "token": "t", "app_secret": "s", "verify_token": "v"} {
		b.press("input[name="+name+"]", "", value)
	}
	b.look("add-cloud")
	b.press("input[name=rate]", "", "\r")
	b.await("[data-key=shop] .badge", "connected")
	b.await("[data-key=shop] button", "Replace the token")
	b.visit("Phone")
	b.press("input[name=text]", "", "Oi\r")
	b.click(".balloon button", "Bread")
	b.await(".balloon", "One Bread")
}
