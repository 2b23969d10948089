package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// found is each hit of a search as its chat's name and its text, read in pages of two.
func found(s *harness.Service, token, query string) (hits []string) {
	for cursor, more := "", true; more; more = cursor != "" {
		page := s.CallAs(token, "GET /v1/search?limit=2&"+url.Values{"q": {query}, "cursor": {cursor}}.Encode(), nil).Want(http.StatusOK)
		for _, hit := range page.Items("items") {
			hits = append(hits, strings.TrimSuffix(hit.Text("chat.name")+": "+hit.Text("message.text"), ": "))
		}
		cursor = page.Text("next")
	}
	return hits
}

const answerAll = "instances: {shop: , other: }\nflows: [{name: all, on: message.received, if: message.text != nil && message.text startsWith \"old\", steps: [{reply: heard}]}]"

func TestThePhonesHistoryFillsConversationsAndSearchFindsThem(t *testing.T) {
	onBothStores(t, answerAll, func(t *testing.T, s *harness.Service) {
		const family = "120363000000000009@g.us"
		s.Start()
		yesterday := time.Now().Add(-24 * time.Hour)
		code := s.Call("POST /v1/instances/shop/pair", nil).Want(http.StatusOK).Text("code")
		harness.Must(t, s.Sim.Scan(t.Context(), simclient.Scan{Code: code, Account: harness.Shop, Name: "shop", History: []simclient.PastChat{
			{Phone: harness.Joao, Name: "João Conceição", Messages: []simclient.PastMessage{
				{ID: "P1", Text: "old order of pão", Time: yesterday, Reaction: "❤"}, {Text: "it is ready", FromMe: true, Time: yesterday},
				{Deleted: true, Time: yesterday}, {ID: "P4", Text: "thanks"},
				{Text: "two, not three", Edited: true, Time: yesterday.Add(-time.Minute)}, {Text: "noted", FromMe: true, Failed: true, Time: yesterday.Add(-time.Second)},
			}},
			{Phone: family, Group: "Família", Messages: []simclient.PastMessage{{From: harness.Maria, Text: "old PÃO recipe"}, {From: harness.Maria, Deleted: true}}},
		}}))
		harness.Eventually(t, "the names", func() bool { return len(found(s, harness.AdminToken, "conceicao")) == 1 })
		past := []string{
			"contact: two, not three edited=true", "phone: noted status=failed",
			"contact: old order of pão reactions.0.emoji=❤", "phone: it is ready status=read", "contact:  deleted=true", "contact: thanks",
		}
		awaitConversation(t, s, harness.Joao, past...)
		awaitConversation(t, s, family, "contact: old PÃO recipe", "contact:  deleted=true")
		if events := s.Call("GET /v1/events?type=message.*", nil).Items("items"); len(events) > 0 || s.Sim.State(harness.Shop).Sent > 0 {
			t.Errorf("the history raised events, or was answered: %s", events)
		}

		// One that the history had comes again by itself, and another is edited.
		s.Sim.Write(simclient.Message{From: harness.Joao, ID: "P4", Text: "thanks", Time: time.Now().Add(-2 * time.Minute)},
			simclient.Message{From: harness.Joao, Text: "order of Pao doce", Edit: &simclient.Edit{ID: "P1"}})
		past[2], past[5] = "contact: order of Pao doce edited=true reactions.0.emoji=❤", "contact João Conceição: thanks"
		awaitConversation(t, s, harness.Joao, past...)

		// Enough for batches of the index.
		for round := range 5 {
			var events []string
			for n := range 1000 {
				events = append(events, fmt.Sprintf(`{"type": "message.received", "chat": {"id": "5521966665555@s.whatsapp.net"}, "sender": {"id": "5521966665555@s.whatsapp.net", "name": "Ana"},
					"message": {"id": "M%d", "type": "text", "text": "ticket %[1]d"}}`, 10000+round*1000+n))
			}
			s.Call("POST /v1/events?instance=shop", "["+strings.Join(events, ",")+"]").Want(http.StatusAccepted)
		}
		for range 2 {
			for query, want := range map[string][]string{
				"pão": {"Família: old PÃO recipe", "João Conceição: order of Pao doce"}, "old order": nil, "JOAO": {"João Conceição"},
				"6666": {"João Conceição"}, "(11) 97777-6666": {"João Conceição"}, "famil": {"Família"}, "ana": {"Ana"}, "%": nil,
				"10007 Ticket": {"Ana: ticket 10007"}, "14999": {"Ana: ticket 14999"},
			} {
				equal(t, query, found(s, harness.AdminToken, query), want...)
			}
			equal(t, "a beginning", []int{len(found(s, harness.AdminToken, "1204"))}, 10)
			s.Crash()
		}
		equal(t, "another's token", found(s, newApp(s, "outsider", "other", "read"), "pão"))
	})
}
