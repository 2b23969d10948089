package e2e

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

const chatwootSecret = "chatwoot-made-this-secret"

// chatwoot stands in for the client API and the account webhooks of Chatwoot, as its API description and its controllers have them.
type chatwoot struct {
	*httptest.Server
	t        *testing.T
	source   string
	messages chan string

	mu            sync.Mutex
	down          int // how many requests get a 502
	contacts      map[string]any
	conversations []map[string]any
}

func newChatwoot(t *testing.T) *chatwoot {
	c := &chatwoot{t: t, contacts: map[string]any{}, messages: make(chan string, 10)}
	mux := http.NewServeMux()
	route := func(path string, handle func(*http.Request, map[string]any) (int, any)) {
		mux.HandleFunc("POST /public/api/v1/inboxes/abc/contacts"+path, func(w http.ResponseWriter, r *http.Request) {
			c.mu.Lock()
			defer c.mu.Unlock()
			var params map[string]any
			if r.Header.Get("Content-Type") == "application/json" {
				_ = json.NewDecoder(r.Body).Decode(&params)
			}
			status, body := http.StatusNotFound, any(map[string]any{"error": "Resource could not be found"})
			if c.down > 0 {
				c.down, status = c.down-1, http.StatusBadGateway
			} else if path == "" || c.contacts[r.PathValue("contact")] != nil {
				status, body = handle(r, params)
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	route("", c.createContact)
	route("/{contact}/conversations", c.createConversation)
	route("/{contact}/conversations/{id}/messages", c.createMessage)
	mux.HandleFunc("GET /rails/active_storage/blobs/redirect/signed/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/rails/active_storage/disk/signed/"+r.PathValue("name"), http.StatusFound)
	})
	var stored atomic.Bool // the webhook leaves before the upload has ended
	var picture bytes.Buffer
	harness.Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	files := map[string]string{"quote.pdf": "%PDF-1.7 a quote", "wave.gif": "GIF89a waving", "map.png": picture.String()}
	mux.HandleFunc("GET /rails/active_storage/disk/signed/{name}", func(w http.ResponseWriter, r *http.Request) {
		if early := !stored.Swap(true); early {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		http.ServeContent(w, r, r.PathValue("name"), time.Time{}, strings.NewReader(files[r.PathValue("name")]))
	})
	c.Server = httptest.NewServer(mux)
	t.Cleanup(c.Close)
	return c
}

func (c *chatwoot) createContact(_ *http.Request, params map[string]any) (int, any) {
	if phone, given := params["phone_number"].(string); given && !regexp.MustCompile(`^\+[1-9]\d{1,14}$`).MatchString(phone) {
		return http.StatusUnprocessableEntity, map[string]any{"message": "Phone number should be in e164 format"}
	}
	source := rand.Text()
	c.contacts[source] = params
	return http.StatusOK, map[string]any{"id": len(c.contacts), "source_id": source, "name": params["name"]}
}

func (c *chatwoot) createConversation(r *http.Request, params map[string]any) (int, any) {
	source := r.PathValue("contact")
	c.conversations = append(c.conversations, map[string]any{
		"id": len(c.conversations) + 1, "custom_attributes": params["custom_attributes"],
		"contact_inbox": map[string]any{"source_id": source}, "meta": map[string]any{"sender": c.contacts[source]},
	})
	return http.StatusOK, map[string]any{"id": len(c.conversations), "inbox_id": 7}
}

func (c *chatwoot) createMessage(r *http.Request, _ map[string]any) (int, any) {
	line := r.PathValue("id") + ": " + r.FormValue("content")
	if file, header, err := r.FormFile("attachments[]"); err == nil {
		content, _ := io.ReadAll(file)
		line += fmt.Sprintf("%s (%s) %s", header.Filename, header.Header.Get("Content-Type"), content)
	}
	c.messages <- line
	c.post(rand.Text(), map[string]any{"message_type": "incoming", "content": r.FormValue("content")}) // it announces every message
	return http.StatusOK, map[string]any{"id": 1}
}

// post tells of a message in the latest conversation.
func (c *chatwoot) post(delivery string, message map[string]any) {
	message["event"], message["inbox"], message["conversation"] = "message_created", map[string]any{"id": 7}, c.conversations[len(c.conversations)-1]
	body, _ := json.Marshal(message)
	timestamp, mac := fmt.Sprint(time.Now().Unix()), hmac.New(sha256.New, []byte(chatwootSecret))
	fmt.Fprintf(mac, "%s.%s", timestamp, body)
	request, _ := http.NewRequest(http.MethodPost, c.source, bytes.NewReader(body))
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "X-Chatwoot-Delivery": {delivery},
		"X-Chatwoot-Timestamp": {timestamp}, "X-Chatwoot-Signature": {fmt.Sprintf("sha256=%x", mac.Sum(nil))},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.StatusCode != http.StatusOK {
		c.t.Errorf("the webhook got %v, %v", response, err)
		return
	}
	response.Body.Close()
}

func (c *chatwoot) change(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func TestChatwootExampleBridgesBothWaysWithFiles(t *testing.T) {
	t.Parallel()
	example, err := os.ReadFile(filepath.Join(harness.Root(), "examples", "chatwoot", "flows.yaml"))
	harness.Must(t, err)
	desk, s := newChatwoot(t), harness.NewService(t, harness.NewSim(t), string(example))
	s.Env = append(s.Env, "CHATWOOT_URL="+desk.URL, "CHATWOOT_INBOX=abc", "CHATWOOT_INBOX_ID=7", "CHATWOOT_SECRET="+chatwootSecret, "CHATWOOT_ADDRESS=127.0.0.1")
	s.Start()
	s.Pair("shop", harness.Shop)
	desk.change(func() { desk.source, desk.down = s.URL+"/sources/chatwoot", 1 })

	s.Sim.Write(simclient.Message{From: harness.Maria, Text: "Olá"}, voiceNote("words"))
	equal(t, "in Chatwoot", []string{<-desk.messages, <-desk.messages}, "1: Olá", "1: file.oga (audio/ogg; codecs=opus) words")
	desk.change(func() {
		desk.post("note", map[string]any{"message_type": "outgoing", "private": true, "content": "Owes us."})
		file := func(kind, name string) any {
			return map[string]any{"file_type": kind, "data_url": desk.URL + "/rails/active_storage/blobs/redirect/signed/" + name}
		}
		for range 2 { // a retry has the same delivery
			desk.post("answer", map[string]any{
				"message_type": "outgoing", "private": false, "content": `**Here** it is: 2 \* 5, at <https://shop.example>`,
				"attachments": []any{file("file", "quote.pdf"), file("image", "wave.gif"), file("image", "map.png")},
			})
		}
	})
	s.Sim.AwaitSent(harness.Shop, 4)
	desk.change(func() {
		desk.post("survey", map[string]any{"message_type": "template", "private": false, "content": "Rate us."})
	})
	sent := s.Sim.AwaitSent(harness.Shop, 5)
	field := func(i int, path string) string { return harness.Document(sent[i].Message).Text(path) }
	equal(t, "on WhatsApp", []string{
		sent[0].Text, field(1, "documentMessage.fileName"), field(2, "documentMessage.fileName"), field(3, "imageMessage.mimetype"), sent[4].Text,
	}, "*Here* it is: 2 * 5, at https://shop.example", "quote.pdf", "wave.gif", "image/png", "Rate us.")

	desk.change(func() { clear(desk.contacts) })
	s.Sim.Says(harness.Maria, "Still there?")
	equal(t, "after the contact was deleted", []string{<-desk.messages}, "2: Still there?")
	desk.change(func() {}) // its webhook is through

	forged, err := http.Post(desk.source, "application/json", strings.NewReader(`{"event": "message_created"}`))
	harness.Must(t, err)
	defer forged.Body.Close()
	equal(t, "a post with no signature", []int{forged.StatusCode}, http.StatusUnauthorized)
}
