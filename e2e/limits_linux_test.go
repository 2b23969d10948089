package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/zapflow/zapflow/e2e/harness"
)

// capped ends a process that takes more memory or CPU time than a quick refusal may.
func capped(t *testing.T, process *harness.Process, seconds uint64) {
	for resource, most := range map[int]uint64{unix.RLIMIT_DATA: 768 << 20, unix.RLIMIT_CPU: seconds} {
		if err := unix.Prlimit(process.PID(), resource, &unix.Rlimit{Cur: most, Max: most}, nil); err != nil && !process.Exited() {
			t.Fatal(err)
		}
	}
}

func oneFlow(steps string) string {
	return "flows: [{name: f, on: custom.x, steps: [" + steps + "]}]\n"
}

// endedRun starts a flow by the event of its name.
func endedRun(t *testing.T, s *harness.Service, flow string) (run harness.Response) {
	s.Call("POST /v1/events", `{"type": "custom.`+flow+`", "data": {"n": 2000}}`).Want(http.StatusAccepted)
	harness.Eventually(t, "the run to end", func() bool {
		run = s.Call("GET /v1/runs?flow="+flow, nil)
		return run.At("items.0") != nil && run.Text("items.0.status") != "running"
	})
	return run
}

func TestFilesPastALimitAreRefusedUnderACap(t *testing.T) {
	t.Parallel()
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]"
	for level := 1; level <= 12; level++ {
		laughs += fmt.Sprintf(", a%d: &a%d [%s]", level, level, strings.Repeat(fmt.Sprintf("*a%d, ", level-1), 10))
	}
	for name, c := range map[string]struct{ file, says string }{
		"size":         {"# " + strings.Repeat("x", 2<<20) + "\n" + oneFlow("stop"), "2 MB"},
		"nesting":      {oneFlow("{set: {a: " + strings.Repeat("[", 500_000) + strings.Repeat("]", 500_000) + "}}"), "64"},
		"indentation":  {"flows:\n" + strings.Repeat("- ", 500_000) + "x\n", "64"},
		"aliases":      {oneFlow("{set: {" + laughs + "}}"), "alias"},
		"aliased text": {oneFlow("{set: {a: &a " + strings.Repeat("x", 1<<20) + ", b: [" + strings.Repeat("*a, ", 5000) + "]}}"), "alias"},
		"includes":     {"include: [flows.yaml]\n", "include"},
		"expression":   {oneFlow(`{log: "${{ ` + strings.Repeat("1 + ", 100_000) + `1 }}"}`), "expression"},
		"parentheses":  {oneFlow(`{log: "${{ ` + strings.Repeat("[", 7000) + strings.Repeat("]", 7000) + ` }}"}`), "nodes"},
		"mistakes":     {oneFlow(strings.Repeat("nothing, ", 100_000)), "nothing"},
	} {
		check := harness.Start(t, project(t, "flows.yaml", c.file), nil, harness.Binary(t), "check")
		capped(t, check, 10)
		if code, output := check.Wait(), check.Output(); code != 1 || !strings.Contains(output, c.says) || len(output) > 100_000 {
			t.Errorf("%s: exit %d, want %q in %d bytes: %.300s", name, code, c.says, len(output), output)
		}
	}
}

func TestRunsAndRequestsPastALimitAreRefusedUnderACap(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/round" {
			http.Redirect(w, r, "/round", http.StatusFound)
			return
		}
		w.Header().Set("Content-Type", "text/plain") // a file would go to the media library, which has its own limit
		for chunk, sent := make([]byte, 1<<20), 0; sent < 2000 && r.Context().Err() == nil; sent++ {
			_, _ = w.Write(chunk)
		}
	}))
	defer server.Close()
	cases := map[string]struct{ steps, says string }{
		"loops":     {`{log: "${{ all(1..data.n, all(1..data.n, all(1..data.n, true))) }}"}`, ""},
		"range":     {`{log: "${{ len(1..data.n * data.n * data.n) }}"}`, ""},
		"repeat":    {`{log: "${{ repeat(repeat('x', data.n), data.n * data.n) }}"}`, ""},
		"doubling":  {`{log: "${{ len(reduce(1..data.n, #acc + #acc, 'x')) }}"}`, ""},
		"sharing":   {`{log: "${{ reduce(1..int(data.n / 50), [#acc, #acc], 1) }}"}`, ""},
		"copies":    {`{set: {s: "${{ let s = repeat('x', data.n * 250); map(1..data.n, s) }}"}}`, "64 MB"},
		"replacing": {`{log: "${{ let s = repeat('x', data.n * 50); len(replace(s, 'x', s)) }}"}`, ""},
		"nesting":   {`{set: {s: "${{ reduce(1..data.n * 6, [#acc], 1) }}"}}`, "nested"},
		"steps":     {`{for_each: {items: "${{ 1..data.n }}", steps: [{for_each: {items: "${{ 1..data.n }}", steps: [{if: "false", stop: {}}]}}]}}`, "200000"},
		"state":     {`{for_each: {items: "${{ 1..40 }}", steps: [{set: {s: "${{ state.s }}x${{ state.s }}"}}]}}`, "limit"},
		"response":  {`{http: "` + server.URL + `/endless"}`, "8 MB"},
		"redirects": {`{http: "` + server.URL + `/round"}`, "redirects"},
	}
	config := "instances: {shop: }\nflows:\n"
	for name, c := range cases {
		config += fmt.Sprintf("  - {name: %s, on: custom.%[1]s, steps: [%s]}\n", name, c.steps)
	}
	s := harness.NewService(t, harness.NewSim(t), config)
	s.Start()
	capped(t, s.Process, 40)
	for name, c := range cases {
		run := endedRun(t, s, name)
		if run.Text("items.0.status") != "failed" || !strings.Contains(run.Text("items.0.error"), c.says) {
			t.Errorf("%s: %.300s", name, run.Document)
		}
	}

	for _, c := range []struct {
		route, body string
		headers     []string
		status      int
	}{
		{"POST /v1/events", `{"type": "custom.x", "data": {"a": ` + strings.Repeat("[", 400_000) + strings.Repeat("]", 400_000) + `}}`, nil, 400},
		{"POST /v1/events", `{"type": "custom.x", "data": {"a": ` + strings.Repeat("[", 9997) + strings.Repeat("]", 9997) + `}}`, nil, 422},
		{"POST /v1/events", `{"type": "custom.x", "id": "` + strings.Repeat("x", 257) + `"}`, nil, 422},
		{"POST /v1/events", `{"type": "custom.` + strings.Repeat("x", 128) + `"}`, nil, 422},
		{"PATCH /v1/chats/5511988887777", `{"state": {"a": "` + strings.Repeat("x", 1<<20) + `"}}`, nil, 413},
		{"POST /v1/messages", `{"to": "5511988887777", "text": "` + strings.Repeat("x", 64<<20) + `"}`, nil, 413},
		{"POST /v1/messages", `{"to": "5511988887777", "text": "` + strings.Repeat("x", 20<<20) + `"}`, nil, 422},
		{"POST /v1/campaigns", `{"name": "a", "text": "Hi", "file": "` + strings.Repeat("LCws", 5<<20) + `"}`, nil, 422}, // a line of commas
		{"GET /v1/events?limit=1001", "", nil, 422},
		{"GET /v1/events", "", []string{"X-Large", strings.Repeat("x", 80<<10)}, 431},
	} {
		s.Call(c.route, c.body, c.headers...).Want(c.status)
	}
	s.Call("GET /readyz", nil).Want(http.StatusOK)
}
