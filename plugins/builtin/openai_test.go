package builtin

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
	"github.com/zapflow/zapflow/sdk"
)

// modelHost runs a step once against the stand-in, whatever host the settings name.
type modelHost struct {
	sdk.Host
	server   *openaitest.Server
	settings sdk.OpenAI
	messages []*sdk.Message
	file     []byte
	paths    []string
}

func newModelHost(t *testing.T, settings sdk.OpenAI, script ...openaitest.Answer) *modelHost {
	settings.APIKey = openaitest.Key
	h := &modelHost{server: openaitest.New(), settings: settings, messages: []*sdk.Message{{ID: "1", Type: sdk.MessageText, Text: "hi"}}}
	t.Cleanup(h.server.Close)
	h.server.Script(script...)
	return h
}

func (h *modelHost) RoundTrip(request *http.Request) (*http.Response, error) {
	h.paths = append(h.paths, request.URL.Path)
	local := request.Clone(request.Context())
	local.URL, _ = url.Parse(h.server.URL + request.URL.Path)
	return h.server.Client().Transport.RoundTrip(local)
}

func (h *modelHost) client(bool) *http.Client               { return &http.Client{Transport: h} }
func (h *modelHost) OpenAI() sdk.OpenAI                     { return h.settings }
func (h *modelHost) Now() time.Time                         { return time.Time{} }
func (h *modelHost) History(int, time.Time) []sdk.Said      { return nil }
func (h *modelHost) Messages() []*sdk.Message               { return h.messages }
func (h *modelHost) Event() *sdk.Event                      { return &sdk.Event{Message: h.messages[len(h.messages)-1]} }
func (h *modelHost) Run(sdk.Block, sdk.Object) (any, error) { return "in the oven", nil }

func (h *modelHost) CheckTokens() error                                          { return nil }
func (h *modelHost) Spend(string, sdk.Usage)                                     {}
func (h *modelHost) ToolsUsed() []string                                         { return nil }
func (h *modelHost) UseTool(_ string, do func() (string, error)) (string, error) { return do() }

func (h *modelHost) Network(_ string, _ time.Duration, do func(context.Context) (any, error)) (any, error) {
	result, err := do(context.Background())
	if err != nil {
		return nil, err
	}
	return map[string]any(sdk.ObjectOf(result)), nil
}

func (h *modelHost) OpenMedia(context.Context, string) (*sdk.File, error) {
	content := struct {
		io.ReadSeeker
		io.Closer
	}{bytes.NewReader(h.file), io.NopCloser(nil)}
	return &sdk.File{ReadSeekCloser: content, MimeType: h.messages[0].Media.MimeType, Size: int64(len(h.file))}, nil
}

func (h *modelHost) llm(args llmArgs) (llmResult, error) {
	args.MaxTurns = 3
	result, err := args.converse(h, h.client)
	answer, _ := result.(llmResult)
	return answer, err
}

const compatible = "http://compatible.test/v1"

func TestToolsWorkOnEachAPI(t *testing.T) {
	for name, c := range map[string]struct {
		settings        sdk.OpenAI
		reasoning, path string
		givenBack       string
	}{
		"the default":             {sdk.OpenAI{}, "", "/v1/responses", `"model":"gpt-5.4-mini"`},
		"told to reason":          {sdk.OpenAI{}, "high", "/v1/responses", `"effort":"high"`},
		"a model that reasons":    {sdk.OpenAI{Model: "gpt-6-sol"}, "", "/v1/responses", `"encrypted_content":"sealed"`},
		"a model that cannot":     {sdk.OpenAI{Model: "gpt-4.1"}, "", "/v1/responses", `"temperature":0.2`},
		"OpenAI's URL, spelt out": {sdk.OpenAI{BaseURL: openAIBaseURL + "/"}, "", "/v1/responses", `"store":false`},
		"a proxy":                 {sdk.OpenAI{BaseURL: compatible, API: "responses", Model: "gpt-5.6-luna"}, "", "/v1/responses", `"phase":"commentary"`},
		"chat by choice":          {sdk.OpenAI{API: "chat"}, "none", "/v1/chat/completions", `"reasoning_effort":"none"`},
		"Gemini":                  {sdk.OpenAI{BaseURL: compatible, Model: "gemini-3-pro"}, "", "/v1/chat/completions", "thought_signature"},
	} {
		t.Run(name, func(t *testing.T) {
			calls := openaitest.Answer{Calls: []openaitest.Call{{Name: "order", Arguments: "{}"}, {Name: "order", Arguments: "{}"}}}
			h := newModelHost(t, c.settings, calls, calls, openaitest.Answer{Text: `{"say": "soon"}`})
			answer, err := h.llm(llmArgs{
				System: "Be brief.", Images: "https://shop.example/a.png", Tools: map[string]tool{"order": {}},
				Schema: map[string]any{"type": "object"}, Temperature: new(0.2), Reasoning: c.reasoning,
			})
			if err != nil || sdk.Text(answer.JSON) != `{"say":"soon"}` || h.paths[0] != c.path {
				t.Fatalf("%+v, %v, through %v", answer, err, h.paths)
			}
			last := string(h.server.Requests()[2])
			for _, want := range []string{c.givenBack, "Be brief.", "a.png", `"tool_choice":"none"`} {
				if !strings.Contains(last, want) || strings.Count(last, "in the oven") != 4 {
					t.Errorf("%s or a result is not in %s", want, last)
				}
			}
		})
	}
}

func TestErrorsOfServersAreShownAndOnlySomeRetried(t *testing.T) {
	shaped := func(status int, body any) openaitest.Answer {
		return openaitest.Answer{Fault: &openaitest.Fault{Status: status, Body: body}}
	}
	for _, api := range []string{"chat", "responses"} {
		for _, c := range []struct {
			answer  openaitest.Answer
			want    string
			retried bool
		}{
			{shaped(400, []any{map[string]any{"error": map[string]any{"code": 400, "message": "bad key"}}}), "400: bad key", false},
			{shaped(404, map[string]any{"error": "no such model"}), "404: no such model", false},
			{shaped(422, map[string]any{"detail": "too long"}), "422: too long", false},
			{shaped(503, "loading"), "503: loading", true},
			{shaped(200, map[string]any{"error": map[string]any{"message": "no provider"}}), "no provider", false},
			{openaitest.Answer{Fault: openaitest.OutOfQuota}, "429: You exceeded", false},
			{openaitest.Answer{Fault: openaitest.RateLimited}, "429: Rate limit", true},
			{openaitest.Answer{Text: "half", CutShort: true}, "cut short", false},
		} {
			_, err := newModelHost(t, sdk.OpenAI{API: api}, c.answer).llm(llmArgs{})
			_, retried := errors.AsType[*sdk.TemporaryError](err)
			if err == nil || !strings.Contains(err.Error(), c.want) || retried != c.retried {
				t.Errorf("%s: got %v, retried %v; want %q", api, err, retried, c.want)
			}
		}
	}
	if _, err := newModelHost(t, sdk.OpenAI{}).llm(llmArgs{Temperature: new(7.0)}); err == nil || !strings.Contains(err.Error(), "above maximum") {
		t.Errorf("a temperature out of range gave %v", err)
	}
}

func transcribeFile(t *testing.T, model, mimeType string, file []byte) (transcript, harness.Document, error) {
	h := newModelHost(t, sdk.OpenAI{}, openaitest.Answer{Text: "ola"})
	h.file, h.messages[0].Media = file, &sdk.Media{MimeType: mimeType}
	options, _ := openAIOptions(h.settings, h.client)
	heard, err := transcribeArgs{Model: model, Language: "es-AR"}.request(t.Context(), h, options, h.messages[0])
	return heard, bytes.Join(h.server.Requests(), nil), err
}

func TestEachTranscriptionModelGetsTheHintAndGivesLanguageAndLength(t *testing.T) {
	for model, seconds := range map[string]float64{defaultTranscribeModel: 9, "whisper-1": 8.5} {
		heard, request, err := transcribeFile(t, model, "audio/ogg; codecs=opus", []byte("words"))
		if err != nil || heard.Language != "pt" || heard.DurationSeconds != seconds || request.Text("language") != "es" {
			t.Errorf("%s: %+v, %v, from %s", model, heard, err, request)
		}
	}
}

func TestAudioThatOpenAIDoesNotReadIsConvertedOrRefused(t *testing.T) {
	amr := append([]byte("#!AMR\n"), bytes.Repeat(append([]byte{0x3c}, make([]byte, 31)...), 50)...)
	t.Run("without ffmpeg", func(t *testing.T) {
		t.Setenv("PATH", t.TempDir())
		_, request, err := transcribeFile(t, defaultTranscribeModel, "audio/mp4", amr)
		if err == nil || !strings.Contains(err.Error(), "audio/amr") || !strings.Contains(err.Error(), "ffmpeg") || len(request) > 0 {
			t.Errorf("got %v", err)
		}
	})
	t.Run("with it", func(t *testing.T) {
		aac, err := exec.Command(harness.Program(t, "ffmpeg"), "-f", "lavfi", "-i", "sine=d=1", "-f", "adts", "-").Output()
		harness.Must(t, err)
		for mimeType, file := range map[string][]byte{"audio/amr": amr, "audio/aac": aac, "audio/mpeg": aac} {
			_, request, err := transcribeFile(t, defaultTranscribeModel, mimeType, file)
			if err != nil || request.Text("name") != "audio.ogg" || !strings.HasPrefix(request.Text("file"), "OggS") {
				t.Errorf("%s: %v", mimeType, err)
			}
		}
	})
}

func TestTheAnswerHasMarksAndItsOriginalButJSONIsLeftAlone(t *testing.T) {
	h := newModelHost(t, sdk.OpenAI{}, openaitest.Answer{Text: "**hi**"}, openaitest.Answer{Text: `["**hi**"]`})
	words, _ := h.llm(llmArgs{})
	value, _ := h.llm(llmArgs{Schema: map[string]any{"type": "array"}})
	if words.Text != "*hi*" || words.Raw != "**hi**" || value.Text != `["**hi**"]` || value.Raw != value.Text {
		t.Errorf("got %+v and %+v", words, value)
	}
}
