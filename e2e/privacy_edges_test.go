package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

const deskFlow = `
flows:
  - {name: desk, on: message.received, steps: [{assign: {note: "Asked: ${{ message.text }}"}}]}`

func notesOf(s *harness.Service, chat string) (texts []string) {
	for _, note := range s.Call("GET /v1/chats/"+chat, nil).Items("notes") {
		texts = append(texts, note.Text("text"))
	}
	return texts
}

func TestErasureTakesAPersonsWordsOutOfAGroupsNotes(t *testing.T) {
	onBothStores(t, justShop+deskFlow, func(t *testing.T, s *harness.Service) {
		s.Start()
		s.Pair("shop", harness.Shop)
		group := s.Call("POST /v1/groups", `{"name": "Club", "members": ["`+harness.Maria+`", "`+harness.Joao+`"]}`).Text("id")
		s.Sim.Write(simclient.Message{From: harness.Maria, Chat: group, Text: herWord})
		s.Sim.Write(simclient.Message{From: harness.Joao, Chat: group, Text: "lion"})
		harness.Eventually(t, "the notes", func() bool { return len(notesOf(s, group)) == 2 })
		about := unzip(t, s.Call("GET /v1/people/"+harness.Maria+"/export", nil).Document)["shop/person.json"]
		if !strings.Contains(about, herWord) || strings.Contains(about, "lion") {
			t.Errorf("person.json is %s", about)
		}
		s.Call("DELETE /v1/people/"+harness.Maria, nil).Want(http.StatusOK)
		equal(t, "the group's notes", notesOf(s, group), "Asked: lion")
	})
}

func TestErasureCoversBothFormsOfAPhone(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, justShop)
	const typed, registered = "5544997075632", "554497075632"
	s.Call("PATCH /v1/chats/"+typed, map[string]any{"status": "waiting", "note": herWord, "state": map[string]string{"likes": herWord}}).Want(http.StatusOK)
	s.Sim.Says(registered, "hello")
	harness.Eventually(t, "her message", func() bool { return len(found(s, harness.AdminToken, "hello")) == 1 })
	s.Call("DELETE /v1/people/"+registered, nil).Want(http.StatusOK)
	left := s.Call("GET /v1/chats/"+typed, nil)
	if strings.Contains(string(left.Document), herWord) || s.Call("GET /v1/inbox", nil).Text("waiting.chats") != "0" {
		t.Errorf("her other chat is %s", left.Document)
	}
}

func TestAMessageWrittenDuringItsWritersErasureIsNotLost(t *testing.T) {
	yaml := justShop + "\nwebhooks: {down: {url: \"${{ env.DOWN }}\"}}" + deskFlow + `
  - {name: patient, on: custom.wait, steps: [{wait: 1h}]}
  - {name: slow, on: custom.slow, steps: [{http: {url: "${{ env.SLOW }}"}, timeout: 2m}]}`
	onBothStores(t, yaml, func(t *testing.T, s *harness.Service) {
		asked, answer := make(chan struct{}, 10), make(chan struct{})
		slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			asked <- struct{}{}
			select {
			case <-answer:
			case <-r.Context().Done():
			}
		}))
		t.Cleanup(slow.Close)
		s.Env = append(s.Env, "SLOW="+slow.URL, "DOWN=http://127.0.0.1:"+harness.FreePort(t))
		s.Start()
		s.Pair("shop", harness.Shop)
		s.Sim.Says(harness.Maria, herWord)
		harness.Eventually(t, "the note", func() bool { return len(notesOf(s, harness.Maria)) == 1 })
		s.Call("POST /v1/events", `{"type": "custom.wait", "chat": {"phone": "`+harness.Maria+`"}}`).Want(http.StatusAccepted)
		harness.Eventually(t, "her run to wait", func() bool { return len(s.Call("GET /v1/runs?status=waiting", nil).Items("items")) == 1 })
		s.Call("POST /v1/events", `{"type": "custom.slow", "chat": {"phone": "`+harness.Maria+`"}}`).Want(http.StatusAccepted)
		harness.Eventually(t, "the request", func() bool { return len(asked) == 1 })

		harness.Start(t, s.Dir, s.Env, s.Binary, "forget", harness.Maria, "--url", s.URL)
		harness.Eventually(t, "the erasure to begin", func() bool { return len(s.Call("GET /v1/runs?status=waiting", nil).Items("items")) == 0 })
		s.Sim.Says(harness.Maria, "lion")
		harness.Eventually(t, "her new message", func() bool { return len(found(s, harness.AdminToken, "lion")) == 1 })
		close(answer)
		harness.Eventually(t, "the erasure to end", func() bool { return len(routesWith(s, harness.Joao, herWord)) == 0 })

		harness.Eventually(t, "her new note", func() bool { return len(notesOf(s, harness.Maria)) == 1 })
		chat := s.Call("GET /v1/chats/"+harness.Maria, nil)
		equal(t, "her chat", []string{chat.Text("status"), chat.Text("unread"), chat.Text("notes.0.text")}, "waiting", "1", "Asked: lion")
		equal(t, "chats found by her phone", []int{len(found(s, harness.AdminToken, "7777"))}, 1)
		if kept := routesWith(s, harness.Joao, "lion"); !strings.Contains(strings.Join(kept, " "), "deliveries/") {
			t.Errorf("her new message is only in %v", kept)
		}
	})
}

func TestAPersonWhosePhoneIsNotKnownIsErasedByTheirID(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, justShop)
	const id = "123456789012345@lid"
	s.Call("POST /v1/events", map[string]any{
		"type": "message.received", "chat": map[string]string{"id": id}, "sender": map[string]string{"id": id}, "message": map[string]string{"text": herWord},
	}).Want(http.StatusAccepted)
	harness.Eventually(t, "her message", func() bool { return len(found(s, harness.AdminToken, herWord)) == 1 })
	if erased := s.Call("DELETE /v1/people/"+id, nil).Want(http.StatusOK); erased.Text("messages") != "1" || len(found(s, harness.AdminToken, herWord)) != 0 {
		t.Errorf("the erasure gave %s", erased.Document)
	}
}
