package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/sdk"
)

// direct is a host that makes one attempt and records nothing.
type direct struct{ sdk.Host }

func (direct) Network(_ string, _ time.Duration, do func(context.Context) (any, error)) (any, error) {
	return do(context.Background())
}

// SaveMedia shows what it was given, as the id.
func (direct) SaveMedia(_ context.Context, content io.Reader, _, fileName string) (string, int64, error) {
	data, err := io.ReadAll(content)
	return fileName + ":" + string(data), int64(len(data)), err
}

func compile(t *testing.T, yaml string) *flows.Config {
	t.Helper()
	steps := append(Steps(func(bool) *http.Client { return &http.Client{} }), operations.Steps()...)
	config, err := flows.Restore(flows.Source{Main: "flows.yaml", Files: map[string][]byte{"flows.yaml": []byte(yaml)}}, flows.Options{Steps: steps})
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// call runs an http step as a flow writes it, with SERVER standing for the server's address.
func call(t *testing.T, handler http.HandlerFunc, args, text string) (map[string]any, error) {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	step := compile(t, "flows:\n- name: f\n  on: message.received\n  steps:\n  - http: "+strings.ReplaceAll(args, "SERVER", server.URL)).Flows[0].Steps.Steps[0]
	bound, err := step.Args(&flows.Scope{Event: &sdk.Event{Message: &sdk.Message{Text: text}}})
	if err != nil {
		t.Fatal(err)
	}
	result, err := step.Def.Run(direct{}, bound)
	fields, _ := result.(map[string]any)
	return fields, err
}

func TestTextStaysTextWhereverItLands(t *testing.T) {
	for _, text := range []string{"${{ 1 + 1 }}", "a&b=1#c", `say "hi" \ 'there'`, "two\r\nX-Evil: lines", "../../admin?x=/", "100% olá+😀"} {
		for _, body := range []string{`json: {text: "${{ message.text }}"}`, `body: '{"text": "${{ message.text }}"}'`, `form: {text: "${{ message.text }}"}`} {
			got := map[string]string{}
			_, err := call(t, func(_ http.ResponseWriter, r *http.Request) {
				segments := strings.Split(r.URL.EscapedPath(), "/")
				got["path"], _ = url.PathUnescape(segments[len(segments)-1])
				got["url query"], got["query"], got["header"] = r.URL.Query().Get("q"), r.URL.Query().Get("p"), r.Header.Get("X-Text")
				got["body"] = r.PostFormValue("text")
				if got["body"] == "" {
					var sent struct{ Text string }
					_ = json.NewDecoder(r.Body).Decode(&sent)
					got["body"] = sent.Text
				}
				if len(segments) != 3 || len(r.URL.Query()) != 2 || r.Header.Get("X-Evil") != "" {
					t.Errorf("the text changed the request's shape: %s %v", r.URL, r.Header)
				}
			}, `{url: "SERVER/items/${{ message.text }}?q=${{ message.text }}", query: {p: "${{ message.text }}"}, headers: {X-Text: "${{ message.text }}"}, `+body+`}`, text)
			want := map[string]string{"path": text, "url query": text, "query": text, "body": text, "header": strings.ReplaceAll(text, "\r\n", "%0D%0A")}
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %q, %v", body, got, err)
			}
		}
	}
}

func TestQueryMayBeWrittenAsInABrowser(t *testing.T) {
	result, err := call(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.RawQuery) }, `"SERVER?q=São Paulo&r=a%20b+c"`, "")
	if err != nil || result["body"] != "q=S%C3%A3o%20Paulo&r=a%20b+c" {
		t.Fatalf("got %v, %v", result, err)
	}
}

func TestResponseIsReadInItsCharset(t *testing.T) {
	for contentType, body := range map[string]string{
		"application/json; charset=ISO-8859-1": "\"S\xe3o\"", "text/plain; charset=utf-8": "\uFEFFSão", "": "São",
		"text/csv": "S\xe3o", "text/plain": "\xff\xfeS\x00\xe3\x00o\x00", "text/plain; charset=utf-16be": "\x00S\x00\xe3\x00o", "application/octet-stream": "São",
		"text/html": strings.Repeat(" ", 5000) + "São",
	} {
		result, err := call(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			_, _ = io.WriteString(w, body)
		}, "SERVER", "")
		if err != nil || strings.TrimSpace(sdk.Text(result["body"])) != "São" {
			t.Errorf("%s gave %v, %v", contentType, result, err)
		}
	}
}

func TestAnAnswerThatIsNotTextIsKeptAsAFile(t *testing.T) {
	const pdf = "%PDF-1.4\n%\xe2\xe3\xcf\xd3\n"
	for _, c := range []struct{ served, disposition, body, mimeType, name string }{
		{"application/pdf; charset=utf-8", "", pdf + strings.Repeat("\x00", maxText), "application/pdf", "bill.pdf"},
		{"text/html; charset=UTF-8", "attachment; filename*=UTF-8''mar%C3%A7o.pdf", pdf, "application/pdf", "março.pdf"},
		{"application/octet-stream", "", strings.Repeat("a", 5000) + "\xff\x00", "text/plain", ""},
		{"", "", "\x00\x01\x02", "application/octet-stream", ""},
		{"image/png", "", "pixels", "image/png", ""},
	} {
		result, err := call(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.served)
			w.Header().Set("Content-Disposition", c.disposition)
			_, _ = io.WriteString(w, c.body)
		}, "SERVER/bill.pdf", "")
		want := map[string]any{"id": c.name + ":" + c.body, "mime_type": c.mimeType, "size": len(c.body)}
		if err != nil || result["body"] != "" || !reflect.DeepEqual(result["media"], want) {
			t.Errorf("%s gave %.60v, %v", c.served, result, err)
		}
	}
}

func TestAFileThatBreaksOffFailsTheStep(t *testing.T) {
	for _, sent := range []int{10, 2 * sniffSize} {
		_, err := call(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100000")
			_, _ = w.Write(make([]byte, sent))
		}, "SERVER", "")
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after %d bytes: %v", sent, err)
		}
	}
}

func TestStatusDecidesBetweenResultRetryAndFailure(t *testing.T) {
	for _, c := range []struct {
		status        int
		accept, gives string
	}{
		{200, "", "result"}, {404, "", "failure"}, {404, "404", "result"}, {401, "404", "failure"}, {422, "4xx", "result"},
		{429, "", "retry"}, {503, "", "retry"}, {500, "any", "result"},
	} {
		result, err := call(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, `{"id": 9007199254740993}`)
		}, "{url: SERVER, accept: ["+c.accept+"]}", "")
		gives := "result"
		if temporary, ok := errors.AsType[*sdk.TemporaryError](err); ok && temporary.After == 7*time.Second {
			gives = "retry"
		} else if err != nil && strings.Contains(err.Error(), strconv.Itoa(c.status)) {
			gives = "failure"
		}
		if gives != c.gives || result["status"] != c.status || sdk.Text(result["body"]) != `{"id":9007199254740993}` {
			t.Errorf("%+v gave a %s: %v, %v", c, gives, result, err)
		}
	}
}

func TestHeadersDoNotFollowARedirectToAnotherHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "saw:"+r.Header.Get("X-Key")+r.Referer())
	}))
	defer other.Close()
	result, err := call(t, http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP, `{url: "SERVER?key=k", headers: {X-Key: k}}`, "")
	if err != nil || result["body"] != "saw:" {
		t.Fatalf("got %v, %v", result, err)
	}
}

func TestEveryExampleIsAGoodStep(t *testing.T) {
	for _, step := range append(Steps(nil), operations.Steps()...) {
		config := compile(t, "webhooks: {crm: {url: \"http://127.0.0.1:9\"}}\nknowledge: {faq: docs}\nmcp: {calendar: {command: calendar, allow: free_slots}}\nflows:\n- name: f\n  on: \"*\"\n  steps:\n  - "+strings.ReplaceAll(step.Example, "\n", "\n    "))
		if got := config.Flows[0].Steps.Steps[0].Def.Name; got != step.Name {
			t.Errorf("the example of %s is a %s", step.Name, got)
		}
	}
}
