package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// endless answers with a text that never closes.
func endless(w http.ResponseWriter, r *http.Request, contentType, start string) {
	w.Header().Set("Content-Type", contentType)
	fmt.Fprint(w, start)
	for chunk, sent := bytes.Repeat([]byte("x"), 1<<20), 0; sent < 1000 && r.Context().Err() == nil; sent++ {
		_, _ = w.Write(chunk)
	}
}

func TestEndlessAnswersOfModelsAndToolsAreRefusedUnderACap(t *testing.T) {
	t.Parallel()
	tools := countingServer(map[string]string{"json": `{"type": "object"}`, "stream": `{"type": "object"}`, "count": `{"type": "object"}`})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case bytes.Contains(body, []byte(`"tools/list"`)): // whose pages go round
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, "result": {"nextCursor": "again", "tools": [%s]}}`,
				harness.Document(body).Text("id"), strings.Join(slices.Repeat([]string{`{"name": "a", "inputSchema": {"type": "object"}}`}, 1000), ","))
		case r.URL.Path != "/mcp", bytes.Contains(body, []byte(`"name":"json"`)):
			endless(w, r, "application/json", `{"text": "`)
		case bytes.Contains(body, []byte(`"name":"stream"`)):
			endless(w, r, "text/event-stream", `data: {"text": "`)
		default:
			r.Body = io.NopCloser(bytes.NewReader(body))
			tools.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	cases := []struct{ step, says string }{
		{"{llm: hello}", "limit of 20 MB"},
		{"{speak: hello}", "limit of 20 MB"},
		{"{mcp: {server: tools, tool: json}}", "limit of 8 MB"},
		{"{mcp: {server: tools, tool: stream}}", "limit of 8 MB"},
		{"{llm: {prompt: hello, mcp: [tools]}, retry: 1}", "limit of 10000 tools"},
		{"{mcp: {server: tools, tool: count}}", ""},
	}
	config := fmt.Sprintf("instances: {shop: }\nopenai: {base_url: '%s/v1'}\nmcp: {tools: {url: '%[1]s/mcp', allow: ['*']}}\nflows:\n", server.URL)
	for i, c := range cases {
		config += fmt.Sprintf("  - {name: f%d, on: custom.f%[1]d, steps: [%s]}\n", i, c.step)
	}
	s := harness.NewService(t, harness.NewSim(t), config)
	s.Start()
	capped(t, s.Process, 20)
	for i, c := range cases {
		if failure := endedRun(t, s, fmt.Sprint("f", i)).Text("items.0.error"); !strings.Contains(failure, c.says) || c.says == "" && failure != "" {
			t.Errorf("%s: %.300q", c.step, failure)
		}
	}
}

func TestTheLargestDocumentsReachTheModelUnderACap(t *testing.T) {
	t.Parallel()
	var request atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request.Store(string(body))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices": [{"message": {"content": "Read."}}]}`)
	}))
	t.Cleanup(server.Close)
	s := harness.Paired(t, `
instances: {shop: }
openai: {base_url: "`+server.URL+`"}
flows: [{name: agent, on: message.received, if: message.type == "text", steps: [{llm: {files: true, history: 10}}, {reply: Read.}]}]`)
	capped(t, s.Process, 20)
	var files [][]byte
	for i, size := range []int{100, 5 << 20, 19 << 20, 12 << 20} {
		files = append(files, append([]byte("%PDF-"), bytes.Repeat([]byte{byte(i)}, size)...))
		s.Sim.Write(simclient.Message{From: harness.Maria, Media: &simclient.Media{Type: "document", Data: files[i]}})
	}
	s.Sim.Says(harness.Maria, "Read these")
	s.Sim.AwaitSent(harness.Shop, 1)
	for i, fits := range []bool{true, false, true, true} {
		if shown := strings.Contains(request.Load().(string), base64.StdEncoding.EncodeToString(files[i])); shown != fits {
			t.Errorf("document %d is shown: %t", i, shown)
		}
	}
}
