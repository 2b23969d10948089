package plugins

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/sdk"
)

// kind is one way to run the guest.
type kind struct {
	name, file, source string
	built              func() ([]byte, error)
}

var (
	script = kind{"js", "guest.ts", "testdata/guest.ts", func() ([]byte, error) { return os.ReadFile("testdata/guest.ts") }}
	module = kind{"wasm", "guest.wasm", "testdata/guest/main.go", buildGuest("guest.wasm", "GOOS=wasip1", "GOARCH=wasm")}
	native = kind{"go", "guest", "testdata/guest/main.go", buildGuest("guest")}
	kinds  = []kind{script, module, native}
)

func buildGuest(name string, env ...string) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) {
		path := filepath.Join(harness.Root(), "bin", "test", name)
		build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", path, "./testdata/guest")
		build.Env = append(append(os.Environ(), "CGO_ENABLED=0"), env...)
		if output, err := build.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w: %s", err, output)
		}
		return os.ReadFile(path)
	})
}

func forEachKind(t *testing.T, test func(*testing.T, kind)) {
	t.Parallel()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			test(t, k)
		})
	}
}

// install writes the guest into a folder, as a version whose name is as long as "version-one".
func (k kind) install(t testing.TB, dir, version string) {
	code, err := k.built()
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(filepath.Join(dir, "version.ts"), fmt.Appendf(nil, "export const version = %q", version), 0o600))
	if k.name != script.name || version == "version-one" { // a script's later versions change only what it imports
		harness.Must(t, os.WriteFile(filepath.Join(dir, k.file), bytes.ReplaceAll(code, []byte("version-one"), []byte(version)), 0o600))
	}
}

// place is the file and line of a MARK in the guest's source.
func (k kind) place(t *testing.T, mark string) string {
	source, err := os.ReadFile(k.source)
	harness.Must(t, err)
	before, _, found := strings.Cut(string(source), "// MARK "+mark)
	if !found {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", filepath.Base(k.source), strings.Count(before, "\n")+1)
}

// rigFlows runs the guest on custom.FLOW, with the event's data as its arguments, and posts what came of it.
const rigFlows = `
instances: {shop: }
webhooks: {out: {url: "OUT", events: [custom.none]}}
plugins:
  plain: FILE
  granted: {path: FILE, allow: [set_global, emit, llm], hosts: [127.0.0.1]}
flows:
  - name: plain
    on: custom.plain
    steps:
      - {id: p, plain: "${{ data }}", continue_on_error: true}
      - &post {webhook: {to: out, body: {type: "${{ event.id }}", p: "${{ steps.p }}"}}}
  - {name: granted, on: custom.granted, steps: [{id: p, granted: "${{ data }}", continue_on_error: true}, *post]}
  - {name: hasty, on: custom.hasty, steps: [{id: p, plain: "${{ data }}", timeout: 700ms, continue_on_error: true}, *post]}
  - {name: patient, on: custom.patient, steps: [{id: p, plain: "${{ data }}", timeout: 1m, continue_on_error: true}, *post]}
  - {name: secret, on: custom.secret, steps: [{id: p, plain: {do: print, with: "${{ env.KEY }}"}}, *post]}
`

const secret = "a-secret-of-the-operator"

// rig is the service with the guest of one kind.
type rig struct {
	*harness.Service
	out    *harness.Receiver
	events atomic.Int64
}

func newRig(t *testing.T, k kind) *rig {
	r := &rig{out: harness.NewReceiver(t)}
	r.Service = harness.NewService(t, harness.NewSim(t), strings.NewReplacer("OUT", r.out.URL, "FILE", k.file).Replace(rigFlows))
	r.Env = append(r.Env, "KEY="+secret)
	k.install(t, r.Dir, "version-one")
	r.Start()
	return r
}

// start raises an event for a flow in a chat, and returns how to wait for the plugin's result.
func (r *rig) start(flow, phone string, data sdk.Object) (result func() harness.Document) {
	id := fmt.Sprint("event", r.events.Add(1))
	r.Call("POST /v1/events", sdk.Event{ID: id, Type: "custom." + flow, Chat: sdk.ChatOf(phone + sdk.PhoneSuffix), Data: data}).Want(http.StatusAccepted)
	return func() harness.Document {
		return harness.Document(sdk.Text(map[string]any{"p": r.out.Await(id, 1)[0].At("p")}))
	}
}

func (r *rig) run(flow, phone string, data sdk.Object) harness.Document {
	return r.start(flow, phone, data)()
}

func phone(n int) string { return strconv.Itoa(5511900000000 + n) }

// expect compares paths of a result with texts, given in pairs. An error need only contain its text.
func expect(t *testing.T, result harness.Document, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got, want := result.Text(strings.TrimSuffix("p."+pairs[i], ".")), pairs[i+1]
		if partial := want != "" && (pairs[i] == "error" || pairs[i] == "caught"); got != want && (!partial || !strings.Contains(got, want)) {
			t.Errorf("%s is %.300q, want %q, in %.500s", pairs[i], got, want, result)
		}
	}
}

// children lists the living processes whose parent is pid.
func children(t testing.TB, pid int) (found []int) {
	for child, parent := range processes(t) {
		if parent == pid {
			found = append(found, child)
		}
	}
	return found
}

// processes gives the parent of each living process.
func processes(t testing.TB) map[int]int {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	if len(stats) == 0 {
		t.Skip("this test reads /proc")
	}
	parents := map[int]int{}
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 && fields[0] != "Z" {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			parents[pid], _ = strconv.Atoi(fields[1])
		}
	}
	return parents
}

// cpuOf is the microseconds of processor time that processes have used.
func cpuOf(pids ...int) (used float64) {
	const tick = 10_000
	for _, pid := range pids {
		stat, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/stat"))
		if fields := strings.Fields(string(stat)); len(fields) > 14 {
			user, _ := strconv.ParseFloat(fields[13], 64)
			system, _ := strconv.ParseFloat(fields[14], 64)
			used += (user + system) * tick
		}
	}
	return used
}
