package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func awaitRequests(t *testing.T, openAI *openaitest.Server, count int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(count, " requests to the model"), func() bool { return len(openAI.Requests()) >= count })
}

func awaitReceived(t *testing.T, s *harness.Service, count int) {
	t.Helper()
	harness.Eventually(t, "the messages", func() bool { return len(s.Call("GET /v1/events?type=message.received", nil).Items("items")) == count })
}

func TestInterruptEndsTheModelCallAndUnsentBubblesButLetsAToolFinish(t *testing.T) {
	t.Parallel()
	openAI, settings := newOpenAI(t)
	booking, booked := make(chan struct{}, 5), make(chan struct{})
	agenda := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		booking <- struct{}{}
		<-booked
		fmt.Fprint(w, "booking 17")
	}))
	defer agenda.Close()
	receiver := harness.NewReceiver(t)
	s := harness.Paired(t, gateway("native", receiver)+settings+`
flows:
  - name: agent
    on: message.received
    interrupt: true
    steps:
      - webhook
      - llm: {history: 20, tools: {book: {steps: [{http: "`+agenda.URL+`"}, {set: {booked: true}}]}}}
      - reply: {text: "${{ steps.llm.text }}", split: true}`)
	never := make(chan struct{})
	defer close(never)
	openAI.Script(
		openaitest.Answer{Text: "too late", Hold: never}, openaitest.Answer{Calls: []openaitest.Call{{Name: "book", Arguments: "{}"}}},
		openaitest.Answer{Text: "Booked.\n\n" + strings.Repeat("Never sent. ", 20)}, openaitest.Answer{Text: "Welcome.\n\nBye."},
	)
	s.Sim.Says(harness.Maria, "I want")
	awaitRequests(t, openAI, 1)
	s.Sim.Says(harness.Maria, "a table")
	<-booking
	s.Sim.Says(harness.Maria, "for two")
	awaitReceived(t, s, 3)
	close(booked)
	s.Sim.AwaitSent(harness.Shop, 1)
	s.Sim.Says(harness.Maria, "thanks")
	equal(t, "the replies", sentTexts(s.Sim.AwaitSent(harness.Shop, 3)), "Booked.", "Welcome.", "Bye.")

	requests := openAI.Requests()
	equal(t, "after the call was cut off", conversation(requests[1]), "user: I want\na table")
	if seen := conversation(requests[2]); len(seen) != 2 || !strings.Contains(seen[0], "book {}, which gave: done") || seen[1] != "user: I want\na table\nfor two" {
		t.Errorf("after the tool: %q", seen)
	}
	equal(t, "after half an answer", conversation(requests[3])[1:], "user: I want", "user: a table", "user: for two", "assistant: Booked.", "user: thanks")
	equal(t, "the tool's last step", []string{s.Call("GET /v1/chats/"+harness.Maria, nil).Text("state.booked")}, "true")
	equal(t, "the webhooks", texts(receiver.Await("message.received", 4), "message.text"), "I want", "a table", "for two", "thanks")
}

func TestFallbackAnswersWhenTheFirstIsDownOrHangs(t *testing.T) {
	t.Parallel()
	first, _ := newOpenAI(t)
	second, _ := newOpenAI(t)
	s := harness.Paired(t, fmt.Sprintf(`
instances: {shop: }
openai: {base_url: %s/v1, api_key: %s, api: responses, model: gpt-6-sol, fallback: {base_url: %s/v1, api_key: %[2]s-second, model: spare}}
flows:
  - name: agent
    on: message.received
    steps:
      - {llm: {tools: {note: {steps: [{set: {n: 1}}]}}}, timeout: 4s, retry: 1}
      - reply: ${{ steps.llm.text }} by ${{ steps.llm.model }}`, first.URL, openaitest.Key, second.URL))
	never := make(chan struct{})
	defer close(never)
	first.Script(openaitest.Answer{Calls: []openaitest.Call{{Name: "note", Arguments: "{}"}}}, openaitest.Answer{Fault: openaitest.Overloaded},
		openaitest.Answer{Hold: never}, openaitest.Answer{Text: "three"}, openaitest.Answer{Fault: openaitest.OutOfQuota})
	second.Script(openaitest.Answer{Text: "one"}, openaitest.Answer{Text: "two"})
	for range 4 {
		s.Sim.Says(harness.Maria, "hello")
	}
	equal(t, "the replies", sentTexts(s.Sim.AwaitSent(harness.Shop, 3)), "one by spare", "two by spare", "three by gpt-6-sol")
	awaitFailure(t, s, 1) // a client that has not paid is not served on another's key
	equal(t, "the second's keys", second.Keys(), openaitest.Key+"-second", openaitest.Key+"-second")
}

func TestModelReadsAPDFAndAnswersInAVoiceNoteWithoutFFmpeg(t *testing.T) {
	t.Parallel()
	tone, err := os.ReadFile(filepath.Join(harness.Root(), "runtime", "core", "outbox", "inspect", "testdata", "tone.ogg"))
	harness.Must(t, err)
	for api, speech := range map[string]string{"chat": "tts-1", "responses": "gpt-audio-1.5"} {
		openAI, settings := newOpenAI(t)
		s := harness.NewService(t, harness.NewSim(t), "instances: {shop: {openai: {api: "+api+", speech_model: "+speech+"}}}\n"+settings+`
flows:
  - name: agent
    on: message.received
    steps: [{llm: {files: true, history: 10}}, {speak: "${{ steps.llm.text }}"}, {reply: {media: "${{ steps.speak.media }}"}}]`)
		s.Env = append(s.Env, "PATH="+t.TempDir())
		s.Start()
		s.Pair("shop", harness.Shop)
		document := func(content string) simclient.Message {
			return simclient.Message{From: harness.Maria, Media: &simclient.Media{Type: "document", FileName: "BILL.PDF", Data: []byte(content)}}
		}
		for i, message := range []simclient.Message{document("%PDF-1.7 a bill"), {From: harness.Maria, Text: "How much?"}, document("%PDF-1.7 /Encrypt")} {
			openAI.Script(openaitest.Answer{Text: "Ten."}, openaitest.Answer{Audio: tone})
			s.Sim.Write(message)
			sent := harness.Document(s.Sim.AwaitSent(harness.Shop, i+1)[i].Message)
			equal(t, "the voice note", []string{sent.Text("audioMessage.PTT"), sent.Text("audioMessage.mimetype")}, "true", "audio/ogg; codecs=opus")
			request := string(openAI.Requests()[2*i])
			if want := []string{"JVBERi0xLjcgYSBiaWxs", "JVBERi0xLjcgYSBiaWxs", "BILL.pdf could not be read"}[i]; !strings.Contains(request, want) {
				t.Errorf("%s: %s is not in %s", api, want, request)
			}
		}
		if seconds := s.Call("GET /v1/usage", nil).Text("total.audio_seconds"); seconds == "0" {
			t.Errorf("%s: the speech is not billed", api)
		}
	}
}

func TestModelUsesTheAllowedToolsOfAnMCPServerOnceThroughACrash(t *testing.T) {
	t.Parallel()
	openAI, settings := newOpenAI(t)
	var bookings atomic.Int64
	server := mcp.NewServer(&mcp.Implementation{Name: "agenda"}, nil)
	for _, name := range []string{"slots.book", "drop_all"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, request *mcp.CallToolRequest, args struct{ Hour int }) (*mcp.CallToolResult, any, error) {
			if args.Hour > 18 {
				return nil, nil, errors.New("closed")
			}
			text := fmt.Sprint("booking ", bookings.Add(1), " with a key of ", len(request.Extra.Header.Get("Authorization")))
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
		})
	}
	var handler atomic.Pointer[mcp.StreamableHTTPHandler]
	restart := func() {
		handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	}
	restart()
	agenda := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.Load().ServeHTTP(w, r) }))
	t.Cleanup(agenda.Close)
	s := harness.Paired(t, settings+`
vars: {agenda: }
instances: {shop: {secrets: {agenda: ten-digits}, vars: {agenda: "`+agenda.URL+`"}}}
mcp: {agenda: {url: "${{ vars.agenda }}", headers: {Authorization: "${{ secrets.agenda }}"}, allow: [slots.*]}}
flows: [{name: agent, on: message.received, steps: [{llm: {mcp: [agenda]}}, {reply: "${{ steps.llm.text }}"}]}]`)
	call := func(name, arguments string) openaitest.Call { return openaitest.Call{Name: name, Arguments: arguments} }
	never := make(chan struct{})
	defer close(never)
	openAI.Script(
		openaitest.Answer{Calls: []openaitest.Call{call("drop_all", `{"Hour": 1}`), call("slots_book", `{"Hour": 20}`), call("slots_book", `{"Hour": 9}`)}},
		openaitest.Answer{Hold: never}, openaitest.Answer{Text: "Booked."},
	)
	s.Sim.Says(harness.Maria, "book")
	awaitRequests(t, openAI, 2)
	s.Crash()
	s.Sim.AwaitSent(harness.Shop, 1)
	last := harness.Document(openAI.Requests()[2])
	equal(t, "the tools", []string{last.Text("tools.0.function.name"), last.Text("tools.1")}, "slots_book", "")
	equal(t, "the results", conversation(last)[2:], "tool: error: there is no such tool", "tool: error: closed", "tool: booking 1 with a key of 10")
	if run := s.Call("GET /v1/runs/"+s.Call("GET /v1/runs", nil).Text("items.0.id"), nil); !strings.Contains(string(run.Document), "slots.book") {
		t.Errorf("the trace lacks the call: %s", run.Document)
	}

	for count := 2; count <= 3; count++ { // the second time, the server has forgotten the session
		openAI.Script(openaitest.Answer{Calls: []openaitest.Call{call("slots_book", `{"Hour": 9}`)}}, openaitest.Answer{Text: "Booked."})
		s.Sim.Says(harness.Maria, "another")
		s.Sim.AwaitSent(harness.Shop, count)
		restart()
	}
	equal(t, "bookings", []int64{bookings.Load()}, 3)
}

func TestMultipartCarriesAFileWithItsLengthThroughARedirect(t *testing.T) {
	t.Parallel()
	forms := make(chan string, 2)
	desk := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/moved" {
			_, _ = io.Copy(io.Discard, r.Body)
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
			return
		}
		seen := fmt.Sprintf("%t %q", r.ContentLength > 0, r.FormValue("content"))
		if file, header, err := r.FormFile("files[]"); err == nil {
			content, _ := io.ReadAll(file)
			seen += fmt.Sprintf(" %s %s %q", header.Filename, header.Header.Get("Content-Type"), content)
		}
		forms <- seen
	}))
	defer desk.Close()
	s := harness.Paired(t, `instances: {shop: }
flows: [{name: up, on: message.received, steps: [{http: {url: "`+desk.URL+`", multipart: {content: "${{ message.text }}", "files[]": {media: "${{ message.media.id }}"}}}}]}]`)
	s.Sim.Write(
		simclient.Message{From: harness.Maria, Media: &simclient.Media{Type: "document", MimeType: "application/pdf", FileName: `ação "1".pdf`, Data: []byte("\x00\xff--")}},
		simclient.Message{From: harness.Maria, Text: "a\r\n--b"},
	)
	equal(t, "the forms", []string{<-forms, <-forms}, `true "" ação "1".pdf application/pdf "\x00\xff--"`, `true "a\r\n--b"`)
}

func TestAGatewaysOutageInsideA200GoesToTheFallback(t *testing.T) {
	t.Parallel()
	openAI, _ := newOpenAI(t)
	s := harness.Paired(t, fmt.Sprintf(`
instances: {shop: }
openai: {base_url: %s/v1, api_key: %s, model: first, fallback: {model: spare}}
flows: [{name: agent, on: message.received, steps: [{llm: {}, retry: 1}, {reply: "${{ steps.llm.text }} by ${{ steps.llm.model }}"}]}]`, openAI.URL, openaitest.Key))
	for _, body := range []string{
		`{"error": {"code": 502, "message": "Provider returned error"}}`,
		`{"choices": [{"finish_reason": "error", "message": {"role": "assistant", "content": "The price is 1"}}]}`,
	} {
		openAI.Script(openaitest.Answer{Fault: &openaitest.Fault{Status: http.StatusOK, Body: json.RawMessage(body)}}, openaitest.Answer{Text: "whole"})
		s.Sim.Says(harness.Maria, "hello")
	}
	equal(t, "the replies", sentTexts(s.Sim.AwaitSent(harness.Shop, 2)), "whole by spare", "whole by spare")
}
