package testrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/testfile"
	"github.com/zapflow/zapflow/sdk"
)

// networkSteps must be mocked. Only their request is, so that the rest of what they do is tested too: statuses, the
// transcript in message.text, tools. Each has the keys that its mock can have.
var networkSteps = map[string][]string{
	"http":       {"status", "headers", "body"},
	"llm":        {"text", "json", "tools", "usage"},
	"speak":      {"duration_seconds"},
	"mcp":        {"text", "json"},
	"transcribe": {"text", "language", "duration_seconds", "cost_cents"},
}

// mocks wraps every step of a config, and asks the test that is running what to do.
type mocks struct{ world atomic.Pointer[world] }

func (m *mocks) install(options *flows.Options) {
	options.Steps = slices.Clone(options.Steps)
	for i, step := range options.Steps {
		options.Steps[i] = m.wrap(step, networkSteps[step.Name] != nil)
	}
	if open := options.OpenPlugin; open != nil {
		options.OpenPlugin = func(plugin flows.Plugin, code []byte) (*sdk.Step, error) {
			step, err := open(plugin, code)
			if err != nil {
				return nil, err
			}
			wrapped := m.wrap(step, false)
			wrapped.Name = plugin.Name
			return wrapped, nil
		}
	}
}

func (m *mocks) wrap(step *sdk.Step, network bool) *sdk.Step {
	wrapped := *step
	wrapped.Run = func(host sdk.Host, args sdk.Object) (any, error) {
		w, key := m.world.Load(), host.Step().ID
		if w.test.Mocks[key] == nil {
			key = wrapped.Name
		}
		switch {
		case network:
			return step.Run(mockedHost{host, w, wrapped.Name, key, args}, args)
		case w.replay != nil && wrapped.Name == lookupStep:
			return step.Run(lookupHost{seededHost{host}, w, args}, args)
		case w.replay != nil:
			return step.Run(seededHost{host}, args)
		case w.test.Mocks[key] != nil:
			return failureOf(w.nextMock(key))
		}
		return step.Run(host, args)
	}
	return &wrapped
}

// nextMock gives a mock's next result.
func (w *world) nextMock(key string) (any, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	results := w.test.Mocks[key]
	if results == nil {
		w.broken = fmt.Errorf("the step %s would use the network; give it a result under mocks", key)
		return nil, w.broken
	}
	result := results[min(w.used[key], len(results)-1)]
	w.used[key]++
	return result, nil
}

// failureOf makes an error of a mock that has only the key error.
func failureOf(result any, err error) (any, error) {
	if fields, _ := result.(map[string]any); len(fields) == 1 && fields["error"] != nil {
		return nil, errors.New(sdk.Text(fields["error"]))
	}
	return result, err
}

type mockedHost struct {
	sdk.Host
	world     *world
	step, key string
	args      sdk.Object
}

func (h mockedHost) isLive() bool {
	return h.world.replay != nil && h.world.replay.live != nil && h.step == "llm"
}

func (h mockedHost) OpenMedia(ctx context.Context, id string) (*sdk.File, error) {
	if h.isLive() {
		return h.world.replay.live(ctx, h.Event().Instance, id)
	}
	return h.Host.OpenMedia(ctx, id)
}

// delayed is a mock without its key takes, once that much time has passed.
func (h mockedHost) delayed(ctx context.Context, mock any) (any, error) {
	fields, _ := mock.(map[string]any)
	if fields["takes"] == nil {
		return mock, nil
	}
	length, err := sdk.ParseDuration(sdk.Text(fields["takes"]))
	if err != nil {
		return nil, fmt.Errorf("the mock of %s: takes: %w", h.key, err)
	}
	fields = maps.Clone(fields)
	delete(fields, "takes")
	return fields, h.world.parts.Engine.Idle(ctx, length)
}

func (h mockedHost) OpenAI() sdk.OpenAI {
	settings := h.Host.OpenAI()
	if !h.isLive() {
		settings.APIKey = "none is needed"
	}
	return settings
}

// calledTools stands for the list of an MCP server: every tool that the test's model calls.
func (w *world) calledTools() (tools []any) {
	names := map[string]any{}
	for _, results := range w.test.Mocks {
		for _, result := range results {
			fields, _ := result.(map[string]any)
			maps.Copy(names, sdk.Object(fields).Object("tools"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		tools = append(tools, map[string]any{"name": name})
	}
	return tools
}

func (h mockedHost) Network(name string, timeout time.Duration, request func(context.Context) (any, error)) (any, error) {
	if h.world.replay != nil {
		return h.Host.Network(name, timeout, h.world.replay.answer(h, name, request))
	}
	return h.Host.Network(name, timeout, func(ctx context.Context) (any, error) {
		if name == sdk.ListTools {
			return map[string]any{"tools": h.world.calledTools()}, nil
		}
		mock, err := h.world.nextMock(h.key)
		if err == nil {
			mock, err = failureOf(h.delayed(ctx, mock))
		}
		if err != nil {
			return nil, err
		}
		fields, isObject := mock.(map[string]any)
		if err := h.checkKeys(fields); err != nil {
			return nil, err
		}
		if h.step == "http" {
			if !isObject {
				fields = map[string]any{"body": mock}
			}
			return request(context.WithValue(ctx, responseKey{}, mockedResponse{h.world, fields}))
		}
		if !isObject {
			fields = map[string]any{"text": mock}
		}
		switch h.step {
		case "speak":
			return map[string]any{"media": map[string]any{"type": "voice", "id": "spoken"}, "duration_seconds": fields["duration_seconds"]}, nil
		case "mcp":
			return map[string]any{"text": cmp.Or(sdk.Text(fields["text"]), sdk.Text(fields["json"])), "json": fields["json"]}, nil
		}
		return spokenResult(fields), nil
	})
}

// checkKeys fails the test even where the flow would go on, since a key that is ignored tests something else.
func (h mockedHost) checkKeys(mock map[string]any) error {
	known := networkSteps[h.step]
	for _, key := range slices.Sorted(maps.Keys(mock)) {
		if !slices.Contains(known, key) {
			h.world.mu.Lock()
			defer h.world.mu.Unlock()
			h.world.broken = fmt.Errorf("the mock of %s has the key %q; it takes %s, or only error", h.key, key, strings.Join(known, ", "))
			return h.world.broken
		}
	}
	return nil
}

// spokenResult is the mock of llm or transcribe as the step records it.
func spokenResult(mock sdk.Object) map[string]any {
	result := maps.Clone(mock)
	result["text"] = cmp.Or(sdk.Text(mock["json"]), sdk.Text(mock["text"]))
	var calls []any
	for _, name := range slices.Sorted(maps.Keys(mock.Object("tools"))) {
		calls = append(calls, map[string]any{"id": name, "name": name, "arguments": sdk.Text(mock.Object("tools")[name])})
	}
	result["calls"] = calls
	return result
}

type responseKey struct{}

type mockedResponse struct {
	world *world
	sdk.Object
}

// Client is the HTTP client for steps under test. It answers from the running test's mocks, and dials nothing.
func Client(bool) *http.Client { return &http.Client{Transport: mockedTransport{}} }

type mockedTransport struct{}

func (mockedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	mock, mocked := request.Context().Value(responseKey{}).(mockedResponse)
	if !mocked {
		return nil, fmt.Errorf("%w: a test makes no request", sdk.ErrRefused)
	}
	mock.world.noteRequest(request)
	status := cmp.Or(mock.Int("status"), http.StatusOK)
	response := &http.Response{
		StatusCode: status, Status: fmt.Sprint(status, " ", http.StatusText(status)), Header: http.Header{}, Request: request,
		Body: io.NopCloser(strings.NewReader(sdk.Text(mock.Object["body"]))),
	}
	if _, isText := mock.Object["body"].(string); !isText {
		response.Header.Set("Content-Type", "application/json")
	}
	for name, value := range mock.Object.Object("headers") {
		response.Header.Set(name, sdk.Text(value))
	}
	return response, nil
}

func (w *world) noteRequest(request *http.Request) {
	var data []byte
	if request.Body != nil {
		data, _ = io.ReadAll(request.Body)
	}
	body, err := sdk.ParseJSON(data)
	if err != nil {
		body = string(data)
	}
	query, headers := map[string]any{}, map[string]any{}
	for name, values := range request.URL.Query() {
		query[name] = values[0]
	}
	for name, values := range request.Header {
		headers[strings.ToLower(name)] = values[0]
	}
	w.note(testfile.Request,
		map[string]any{"method": request.Method, "url": request.URL.String(), "query": query, "headers": headers, "body": body},
		strings.TrimSpace(fmt.Sprintf("%s %s %s", request.Method, request.URL, data)))
}
