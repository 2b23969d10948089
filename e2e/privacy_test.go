package e2e

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/base/clock"
	_ "github.com/zapflow/zapflow/runtime/service/instance" // declares the compressed tables
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/runtime/store/bolt"
)

// Everything of Maria's has this word, and nothing of João's.
const herWord = "zebrafish"

const privacyFlows = `
instances: {shop: }
webhooks:
  crm: {url: "${{ env.CRM }}"}
  legacy: {url: "${{ env.CRM }}", format: hub}
  down: {url: "${{ env.DOWN }}"}
flows:
  - name: note
    on: message.received
    if: message.text != nil && message.text startsWith "note"
    steps:
      - set: {said: "${{ message.text }}"}
      - send: {to: "5521966665555", text: "someone said ${{ message.text }}"}
      - reply: {text: noted, quoted_id: "${{ message.id }}"}
      - wait: 1h
      - reply: later
  - {name: quiz, on: message.received, if: 'message.text != nil && message.text startsWith "ask"', steps: [{ask: "Which?"}, {reply: thanks}]}
  - {name: burst, on: message.received, if: 'message.type == "document"', debounce: {wait: 5m, max_wait: 10m}, steps: [{reply: filed}]}
  - {name: broken, on: message.received, if: 'message.text != nil && message.text startsWith "fail"', steps: [{send: {to: "${{ message.text }}", text: hi}}]}`

// startWithTwoPeople has Maria and João leave every kind of trace, and returns their group.
func startWithTwoPeople(t *testing.T, s *harness.Service) (group string) {
	receiver := harness.NewReceiver(t)
	s.Env = append(s.Env, "CRM="+receiver.URL, "DOWN=http://127.0.0.1:"+harness.FreePort(t))
	s.Start()
	s.Pair("shop", harness.Shop)
	group = s.Call("POST /v1/groups", `{"name": "Club", "members": ["`+harness.Maria+`", "`+harness.Joao+`"]}`).Text("id")
	hers := func(m simclient.Message) string {
		m.From, m.Name = harness.Maria, "Maria "+herWord
		return s.Sim.Write(m)[0]
	}
	his := s.Sim.Write(simclient.Message{From: harness.Joao, Chat: group, Text: "who is coming"})[0]
	s.Sim.Says(harness.Joao, "note the lion")
	hers(simclient.Message{Text: "note my " + herWord})
	hers(simclient.Message{Text: "fail " + herWord})
	hers(simclient.Message{Media: &simclient.Media{Type: "document", Data: []byte("a scan of " + herWord), FileName: herWord + ".txt"}})
	hers(simclient.Message{Chat: group, Reaction: &simclient.Reaction{ID: his, Emoji: "👍"}})
	hers(simclient.Message{Chat: group, Poll: &simclient.Poll{Name: herWord + "?", Options: []string{"yes", "no"}}})
	inGroup := hers(simclient.Message{Chat: group, Text: "ask the group about " + herWord})
	s.Sim.Write(simclient.Message{From: harness.Joao, Chat: group, Message: []byte(`{"extendedTextMessage": {"text": "I agree", "contextInfo": {"stanzaID": "` + inGroup +
		`", "participant": "` + harness.Maria + `@s.whatsapp.net", "quotedMessage": {"conversation": "ask the group about ` + herWord + `"}}}}`)})
	s.Call("POST /v1/events", `{"type": "custom.order", "data": {"phone": "+55 11 98888-7777", "item": "`+herWord+`"}}`).Want(http.StatusAccepted)
	s.Sim.AwaitSent(harness.Shop, 5)
	s.Call("POST /v1/messages", `{"to": "`+group+`", "text": "see above", "quoted_id": "`+inGroup+`"}`).Want(http.StatusAccepted)
	s.Sim.AwaitSent(harness.Shop, 6)
	harness.Eventually(t, "the quotes", func() bool {
		return bytes.Count(s.Call("GET /v1/chats/"+group+"/messages", nil).Document, []byte(`"quoted":`)) == 2
	})
	s.Call("PATCH /v1/chats/"+harness.Maria, `{"opted_out": true}`).Want(http.StatusOK)
	s.Sim.Cause(simclient.Fault{Kind: simclient.Offline})
	s.AwaitStatus("shop", "disconnected")
	s.Call("POST /v1/messages", `{"to": "`+harness.Maria+`", "text": "your `+herWord+` is ready"}`).Want(http.StatusAccepted)
	return group
}

// routesWith lists the routes whose answer has a word.
func routesWith(s *harness.Service, group, word string) (routes []string) {
	all := []string{"chats", "contacts", "messages", "events?limit=1000", "search?q=" + word, "chats/" + harness.Maria, "chats/" + harness.Joao}
	for _, chat := range []string{harness.Maria, harness.Joao, group, "5521966665555"} {
		all = append(all, "chats/"+chat+"/messages")
	}
	for _, list := range []string{"runs", "deliveries"} {
		for _, item := range s.Call("GET /v1/"+list+"?limit=1000", nil).Items("items") {
			all = append(all, list+"/"+item.Text("id"))
		}
	}
	for _, route := range all {
		if answer := s.Call("GET /v1/"+route, nil); answer.Status == http.StatusOK && bytes.Contains(answer.Document, []byte(word)) {
			routes = append(routes, route)
		}
	}
	return routes
}

func unzip(t *testing.T, data []byte) map[string]string {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	harness.Must(t, err)
	files := map[string]string{}
	for _, file := range archive.File {
		content, err := fs.ReadFile(archive, file.Name)
		harness.Must(t, err)
		name, _, _ := strings.Cut(file.Name, "/media/")
		files[name] += string(content)
	}
	return files
}

func TestAPersonIsExportedAndErased(t *testing.T) {
	onBothStores(t, privacyFlows, func(t *testing.T, s *harness.Service) {
		group := startWithTwoPeople(t, s)
		person := "/v1/people/" + url.PathEscape("+55 (11) 98888-7777")
		exported := unzip(t, s.Call("GET "+person+"/export", nil).Want(http.StatusOK).Document)
		for _, name := range []string{"shop/person.json", "shop/messages.json", "shop/events.json", "shop/runs.json", "shop/deliveries.json", "shop"} {
			if content := exported[name]; !strings.Contains(content, herWord) || strings.Contains(content, "lion") {
				t.Errorf("the export's %s is %.3000s", name, content)
			}
		}

		s.Call("DELETE /v1/people/"+group, nil).Want(http.StatusUnprocessableEntity)
		erased := s.Call("DELETE "+person, nil).Want(http.StatusOK)
		equal(t, "the counts", []string{erased.Text("messages"), erased.Text("media"), erased.Text("queued"), erased.Text("quotes"), erased.Text("contacts")},
			"8", "1", "1", "2", "1")
		equal(t, "routes with her words", routesWith(s, group, herWord))
		if kept := routesWith(s, group, "lion"); len(kept) < 10 {
			t.Errorf("his words are only in %v", kept)
		}
		left := s.Call("GET /v1/chats/"+group+"/messages", nil)
		equal(t, "the group", []string{left.Text("items.0.text"), left.Text("items.1.text"), left.Text("items.2.text"), left.Text("items.2.reactions")},
			"see above", "I agree", "who is coming", "")
		equal(t, "waiting runs", []int{len(s.Call("GET /v1/runs?status=waiting", nil).Items("items"))}, 1)
		equal(t, "the opt-out", []string{s.Call("GET /v1/chats/"+harness.Maria, nil).Text("opted_out")}, "true")
		if s.Args == nil {
			checkNothingOnDisk(t, s)
		}

		s.Crash()
		equal(t, "routes with her words", routesWith(s, group, herWord))
		if again := s.Call("DELETE "+person, nil).Want(http.StatusOK); strings.ContainsAny(string(again.Document), "123456789") {
			t.Errorf("a second erasure found %s", again.Document)
		}
	})
}

func checkNothingOnDisk(t *testing.T, s *harness.Service) {
	unzipped, err := gzip.NewReader(bytes.NewReader(s.Call("GET /v1/backup", nil).Want(http.StatusOK).Document))
	harness.Must(t, err)
	backup, err := io.ReadAll(unzipped)
	harness.Must(t, err)
	if bytes.Contains(backup, []byte(herWord)) || !bytes.Contains(backup, []byte("lion")) {
		t.Error("a new backup has her words, or lacks his")
	}
	s.Call("POST /v1/compact", nil).Want(http.StatusOK)
	harness.Must(t, filepath.WalkDir(filepath.Join(s.Dir, "data"), func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(herWord)) {
			t.Errorf("%s has her words", path)
		}
		return err
	}))

	// Her phone stays where docs/privacy.md says. Webhooks of the group list its members.
	mayName := []store.Table{
		"chats", "chats.alias", "outbox.optout", "messages.erased", "events.message", "events.roster", "wa.groups", "delivery",
		"wa.identities", "wa.sessions", "wa.sender_keys", "wa.tokens", "wa.lids",
	}
	s.Stop()
	defer s.Start()
	file, err := bolt.Open(filepath.Join(s.Dir, "data", "zapflow.db"))
	harness.Must(t, err)
	defer file.Close()
	partitions, err := file.Partitions()
	harness.Must(t, err)
	tables, err := file.Inspect(partitions[0]).Names()
	harness.Must(t, err)
	db, err := store.Open(t.Context(), file, partitions[0], clock.System{}) // a compressed row does not spell a phone out
	harness.Must(t, err)
	defer db.Close()
	for _, table := range tables {
		for row := range db.Rows(table, store.Range{}) {
			if whole := row.Key + string(row.Value); strings.Contains(whole, herWord) || strings.Contains(whole, harness.Maria) && !slices.Contains(mayName, table) {
				t.Errorf("the table %s has %q", table, whole)
			}
		}
	}
}

func TestAnErasureGoesOnAfterAKill(t *testing.T) {
	// An erasure waits for a request of her run that is under way, and this one is never answered before the kill.
	yaml := privacyFlows + "\n  - {name: slow, on: custom.slow, steps: [{http: {url: \"${{ env.SLOW }}\"}, timeout: 2m}]}"
	onBothStores(t, yaml, func(t *testing.T, s *harness.Service) {
		asked := make(chan struct{}, 10)
		slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			asked <- struct{}{}
			if len(asked) == 1 {
				<-r.Context().Done()
			}
		}))
		t.Cleanup(slow.Close)
		s.Env = append(s.Env, "SLOW="+slow.URL)
		group := startWithTwoPeople(t, s)
		s.Call("POST /v1/events", `{"type": "custom.slow", "chat": {"id": "`+harness.Maria+`@s.whatsapp.net"}}`).Want(http.StatusAccepted)
		harness.Eventually(t, "the request", func() bool { return len(asked) == 1 })
		harness.Start(t, s.Dir, s.Env, s.Binary, "forget", harness.Maria, "--url", s.URL)
		harness.Eventually(t, "her runs to stop", func() bool { return len(s.Call("GET /v1/runs?status=waiting", nil).Items("items")) == 1 })
		if len(routesWith(s, group, herWord)) == 0 {
			t.Fatal("the erasure ended before the kill")
		}
		s.Crash()
		harness.Eventually(t, "the erasure to end", func() bool { return len(routesWith(s, group, herWord)) == 0 })
	})
}

func TestSearchExportAndErasureCoverEveryNode(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 2, "instances: {a: , b: , c: , d: , e: , f: }")
	c.Start()
	for _, name := range strings.Split("abcdef", "") {
		c.Nodes[0].Call("POST /v1/events?instance="+name, `{"type": "message.received", "chat": {"id": "`+harness.Maria+`@s.whatsapp.net"},
			"message": {"id": "M1", "type": "text", "text": "`+herWord+`"}}`).Want(http.StatusAccepted)
	}
	for _, node := range c.Nodes {
		exported := unzip(t, node.Call("GET /v1/people/"+harness.Maria+"/export", nil).Want(http.StatusOK).Document)
		equal(t, "messages, chats and files", []int{len(found(node, harness.AdminToken, herWord)), len(found(node, harness.AdminToken, "7777")), len(exported)}, 6, 6, 36)
	}
	equal(t, "erased", []string{c.Nodes[1].Call("DELETE /v1/people/"+harness.Maria, nil).Want(http.StatusOK).Text("messages")}, "6")
	equal(t, "what is left", found(c.Nodes[0], harness.AdminToken, herWord))
}
