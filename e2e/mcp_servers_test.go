package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
)

// countingServer has a tool of each schema, one to a page, and each says how many calls there have been.
func countingServer(schemas map[string]string) http.Handler {
	var calls atomic.Int64
	server := mcp.NewServer(&mcp.Implementation{Name: "counter"}, &mcp.ServerOptions{PageSize: 1})
	for name, schema := range schemas {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(calls.Add(1))}}}, nil
		})
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

func TestAnMCPCallOutlivesEachWayThatServersForgetASession(t *testing.T) {
	t.Parallel()
	type refusal struct {
		status int
		body   string
	}
	var next atomic.Pointer[refusal]
	var lost atomic.Value
	tools := countingServer(map[string]string{"count": `{"type": "object"}`})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		session, answer := r.Header.Get("Mcp-Session-Id"), next.Load()
		if session != "" && lost.CompareAndSwap("next", session) || lost.Load() == session {
			if answer.status == http.StatusServiceUnavailable { // which passes
				lost.Store("none")
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(answer.status)
			fmt.Fprint(w, answer.body)
			return
		}
		tools.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s := harness.Paired(t, `
instances: {shop: }
mcp: {counter: {url: "`+server.URL+`", allow: [count]}}
flows: [{name: count, on: message.received, steps: [{mcp: {server: counter, tool: count}}, {reply: "${{ steps.mcp.text }}"}]}]`)
	s.Sim.Says(harness.Maria, "first")
	s.Sim.AwaitSent(harness.Shop, 1)
	for i, answer := range []refusal{
		{http.StatusNotFound, `{"jsonrpc": "2.0", "id": "server-error", "error": {"code": -32600, "message": "Session not found"}}`},
		{http.StatusBadRequest, `{"jsonrpc": "2.0", "id": null, "error": {"code": -32000, "message": "Bad Request: No valid session ID provided"}}`},
		{http.StatusBadRequest, `{"jsonrpc": "2.0", "id": null, "error": {"code": -32000, "message": "Bad Request: Server not initialized"}}`},
		{http.StatusServiceUnavailable, ""},
	} {
		next.Store(&answer)
		lost.Store("next")
		s.Sim.Says(harness.Maria, "again")
		equal(t, answer.body, []string{s.Sim.AwaitSent(harness.Shop, i+2)[i+1].Text}, fmt.Sprint(i+2))
	}
}

func TestMCPSchemasThatOpenAIRefusesStillReachTheModel(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(countingServer(map[string]string{
		"bare":   `{"type": "object"}`,
		"either": `{"type": "object", "oneOf": [{"properties": {"day": {"type": "string"}}}, {"properties": {"week": {"type": "integer"}}}]}`,
		"list":   `{"type": "object", "properties": {"guests": {"type": "array"}}}`,
	}))
	t.Cleanup(server.Close)
	for _, api := range []string{"chat", "responses"} {
		openAI, settings := newOpenAI(t)
		s := harness.Paired(t, settings+`
instances: {shop: {openai: {api: `+api+`}}}
mcp: {counter: {url: "`+server.URL+`", allow: ["*"]}}
flows: [{name: agent, on: message.received, steps: [{llm: {mcp: [counter]}}, {reply: "${{ steps.llm.text }}"}]}]`)
		openAI.Script(openaitest.Answer{Text: "Hello."})
		s.Sim.Says(harness.Maria, "hello")
		s.Sim.AwaitSent(harness.Shop, 1)
		for _, word := range []string{`"bare"`, `"day"`, `"week"`, `"guests"`} {
			if request := string(openAI.Requests()[0]); !strings.Contains(request, word) {
				t.Errorf("%s: %s is not in %s", api, word, request)
			}
		}
	}
}

func TestAnMCPCallThatTimesOutIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	tools := mcp.NewServer(&mcp.Implementation{Name: "calendar"}, nil)
	tools.AddTool(&mcp.Tool{Name: "book", InputSchema: json.RawMessage(`{"type": "object"}`)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		calls.Add(1)
		<-t.Context().Done()
		return &mcp.CallToolResult{}, nil
	})
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	t.Cleanup(server.Close)
	s := harness.Paired(t, `
instances: {shop: }
mcp: {calendar: {url: "`+server.URL+`", allow: [book]}}
flows:
  - name: book
    on: message.received
    steps: [{mcp: {server: calendar, tool: book}, timeout: 2s}]
    on_error: [{reply: "${{ error.message }}"}]`)
	s.Sim.Says(harness.Maria, "Book me in")
	equal(t, "the error and the calls", []string{s.Sim.AwaitSent(harness.Shop, 1)[0].Text, fmt.Sprint(calls.Load())},
		"no answer within 2s; it may have been done, so it is not tried again", "1")
}
