package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// onBothStores runs a test with a service that is not started yet.
func onBothStores(t *testing.T, yaml string, test func(*testing.T, *harness.Service)) {
	t.Parallel()
	for _, backend := range []string{"bbolt", "postgres"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			s := harness.NewService(t, harness.NewSim(t), yaml)
			if backend == "postgres" {
				s.Args = []string{"--database", harness.NewPostgres(t).URL}
			}
			test(t, s)
		})
	}
}

// awaitConversation waits until a chat reads as wanted, oldest first, in pages of two. A line has the fields that are set.
func awaitConversation(t *testing.T, s *harness.Service, chat string, want ...string) {
	t.Helper()
	var got []string
	defer func() {
		if t.Failed() {
			t.Logf("the conversation is %q, want %q", got, want)
		}
	}()
	harness.Eventually(t, "the conversation", func() bool {
		got = nil
		for cursor, more := "", true; more; more = cursor != "" {
			page := s.Call("GET /v1/chats/"+chat+"/messages?limit=2&cursor="+cursor, nil).Want(http.StatusOK)
			for _, item := range page.Items("items") {
				line := strings.TrimSpace(item.Text("author.type")+" "+item.Text("author.name")) + ": " + item.Text("text")
				for _, field := range []string{"edited", "deleted", "reactions.0.emoji", "message.quoted.text", "status", "reason"} {
					if value := item.Text(field); value != "" {
						line += fmt.Sprintf(" %s=%s", field, value)
					}
				}
				got = slices.Insert(got, 0, line)
			}
			cursor = page.Text("next")
		}
		return slices.Equal(got, want)
	})
}

const conversationFlows = `
instances: {shop: }
keep: {events: 3s, messages: 1h}
flows:
  - {name: greet, on: message.received, if: message.text == "hi", steps: [{reply: hello}]}`

func TestAConversationReadsAsOnAPhoneAndOutlivesItsEvents(t *testing.T) {
	onBothStores(t, conversationFlows, func(t *testing.T, s *harness.Service) {
		s.Start()
		s.Pair("shop", harness.Shop)
		says := func(message simclient.Message) string {
			message.From, message.Name = harness.Maria, "Maria"
			return s.Sim.Write(message)[0]
		}
		send := func(token, body string) string {
			return s.CallAs(token, "POST /v1/messages", `{"to": "`+harness.Maria+`", `+body+`}`).Want(http.StatusAccepted).Text("messageId")
		}
		hi := says(simclient.Message{Text: "hi"})
		s.Sim.AwaitSent(harness.Shop, 1)
		typo, secret := says(simclient.Message{Text: "two piazzas"}), says(simclient.Message{Text: "my password"})
		says(simclient.Message{Text: "two pizzas", Edit: &simclient.Edit{ID: typo}})
		says(simclient.Message{Delete: secret})
		says(simclient.Message{Reaction: &simclient.Reaction{ID: hi, Emoji: "👍"}})
		s.Sim.Write(simclient.Message{From: harness.Maria, FromMe: true, Text: "on it"})
		want := []string{
			"contact Maria: hi reactions.0.emoji=👍", "flow greet: hello status=sent", "contact Maria: two pizzas edited=true",
			"contact Maria:  deleted=true", "phone: on it status=sent",
		}
		awaitConversation(t, s, harness.Maria, want...)

		app := s.Call("POST /v1/apps", `{"name": "crm", "instances": ["shop"], "can": ["send"]}`).Want(http.StatusCreated).Text("token")
		price := send(app, `"text": "it is 30", "quoted_id": "`+hi+`"`)
		s.Sim.AwaitSent(harness.Shop, 2)
		s.Call("PATCH /v1/messages/"+price, `{"text": "it is 40"}`).Want(http.StatusAccepted)
		send(app, `"text": "a photo", "handoff": true, "media": {"type": "image", "base64": "bm8gaW1hZ2U="}`)
		want = append(want, "api crm: it is 40 edited=true message.quoted.text=hi status=sent", "person crm: a photo status=failed reason=media_invalid")
		awaitConversation(t, s, harness.Maria, want...)

		harness.Eventually(t, "the events to expire", func() bool { return len(s.Call("GET /v1/events?chat="+harness.Maria, nil).Items("items")) == 0 })
		s.Crash()
		awaitConversation(t, s, harness.Maria, want...)
		says(simclient.Message{Reaction: &simclient.Reaction{ID: hi}})
		want[0] = "contact Maria: hi"
		awaitConversation(t, s, harness.Maria, want...)
		equal(t, "the chats", []string{s.Call("GET /v1/chats", nil).Text("items.0.name")}, "Maria")

		s.Stop()
		s.WriteFile("flows.yaml", strings.Replace(conversationFlows, "{events: 3s, messages: 1h}", "{messages: 1s}", 1))
		s.Start()
		awaitConversation(t, s, harness.Maria)
	})
}
