package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
	"github.com/zapflow/zapflow/sdk"
)

// shell is a folder in which commands are typed, with nothing in the environment to say where a service is.
type shell struct {
	t           *testing.T
	dir, binary string
}

func shellIn(t *testing.T, s *harness.Service) shell { return shell{t, s.Dir, s.Binary} }

func (sh shell) start(args ...string) *harness.Process {
	return harness.Start(sh.t, sh.dir, nil, sh.binary, args...)
}

// run returns the output of a command that must end with a code, and print a pattern.
func (sh shell) run(code int, pattern string, args ...string) harness.Document {
	sh.t.Helper()
	p := sh.start(args...)
	if got := p.Wait(); got != code || !regexp.MustCompile(pattern).MatchString(p.Output()) {
		sh.t.Fatalf("zapflow %v: exit %d, want %d and %s in:\n%s", args, got, code, pattern, p.Output())
	}
	return harness.Document(p.Output())
}

// withOwnToken starts a service that makes its own token, as a new user's does.
func withOwnToken(t *testing.T, yaml string) (*harness.Service, shell) {
	s := harness.NewService(t, harness.NewSim(t), yaml)
	s.Env = nil
	s.WriteFile("data/token", harness.AdminToken)
	s.Start()
	return s, shellIn(t, s)
}

func TestCommandsFindTheServiceAndKeepTheTerminalSafe(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	receiver.Status.Store(http.StatusBadRequest)
	s, sh := withOwnToken(t, `
instances: {shop: }
webhooks: {crm: {url: `+receiver.URL+`, events: [message.received], retry_for: 1ms}}
flows:
  - name: echo
    on: message.received
    steps:
      - reply: ${{ message.text }}
      - http: {url: `+receiver.URL+`/step}
`)
	pair := sh.start("pair", "--json")
	harness.Must(t, s.Sim.Scan(t.Context(), simclient.Scan{Code: pair.Await(`"code":"([^"]+)"`), Account: harness.Shop}))
	pair.Await(`"status":"connected"`)
	equal(t, "the exit of pair", []int{pair.Wait()}, 0)
	sh.run(0, `shop is linked to \+`+harness.Shop, "pair", "shop")

	tail, tailJSON := sh.start("tail", "--type", "message.received"), sh.start("tail", "--json", "--chat", "+55 11 98888-7777")
	tail.Await("following")
	tailJSON.Await("following")
	const hostile = "a\x1b[2J\x1b]0;title\a\u009b31m\u202e\r\n12:00:00 forged"
	s.Sim.Write(simclient.Message{From: harness.Maria, Name: "M\x1b[8m", Text: hostile})
	tail.Await("forged\n")
	if got := harness.Document(tailJSON.Await(`(?m)^(.*"message.received".*)\n`)).Text("message.text"); got != hostile {
		t.Errorf("--json gives %q", got)
	}
	harness.Eventually(t, "the run and the delivery to fail", func() bool {
		return len(s.Call("GET /v1/runs?status=failed", nil).Items("items"))+len(s.Call("GET /v1/deliveries?status=dead", nil).Items("items")) == 2
	})
	run := sh.run(0, "", "runs", "--status", "failed", "--json").Text("0.id")
	delivery := sh.run(0, "", "deliveries", "--json").Text("0.id")
	for _, output := range []string{
		tail.Output(), tailJSON.Output(),
		string(sh.run(0, `(?s)echo: failed.*reply  done.*forged.*http  failed.*400`, "runs", run)),
		string(sh.run(0, `(?s)to crm: dead.*forged.*HTTP 400`, "deliveries", delivery)),
	} {
		if strings.ContainsAny(output, "\x1b\a\u009b\u202e\r") || strings.Contains(output, "\n12:00:00 forged") {
			t.Errorf("a message steers the terminal: %q", output)
		}
	}
	sh.run(0, run+` .* echo +failed +`+harness.Maria, "runs")
	sh.run(0, delivery+` .* crm +message.received +dead`, "deliveries", "--endpoint", "crm", "--since", "1d")
	sh.run(0, `^\[\]`, "deliveries", "--until", "2020-01-04 09:00", "--json")
	sh.run(1, "2h for that long ago", "deliveries", "--since", "yesterday")
	sh.run(0, `(?s)shop +connected +`+harness.Shop+`.*crm +0 +1 `, "status")
	if status := sh.run(0, `"dead":1`, "status", "--json"); strings.Contains(string(status), "whsec_") {
		t.Errorf("status shows a secret: %s", status)
	}
	receiver.Status.Store(0)
	sh.run(0, "trying 1 again", "deliveries", "retry", "--endpoint", "crm")
	sh.run(0, "goes on", "runs", "retry", run)
	receiver.Await("", 2)

	s.WriteFile("menu.txt", "bread")
	id := sh.run(0, `"status":"sent"`, "send", "+55 11 97777-6666", "The menu", "--file", "menu.txt", "--wait", "--json").Text("id")
	if sent := s.Sim.AwaitSent(harness.Shop, 2)[1]; sent.ID != id || sent.To != harness.Joao || !strings.Contains(string(sent.Message), "menu.txt") {
		t.Errorf("sent %+v", sent)
	}
	_, err := s.Sim.Contact(t.Context(), simclient.Contact{Phone: "14155550100", Exists: new(false)})
	harness.Must(t, err)
	sh.run(1, "failed", "send", "+1 415 555 0100", "hi", "--wait")
	sh.run(1, `^zapflow: to: `, "send", "nobody", "hi")
	sh.run(1, `there is no run "x"`, "runs", "x")
	sh.run(1, `write it as: zapflow send TO \[TEXT\]`, "send", harness.Maria, "two", "words")
	sh.run(1, `mean this\?\n\tstatus`, "stauts")
	sh.run(1, `did you mean "message.received"`, "tail", "--type", "mesage.received")
	sh.run(1, `^zapflow: --status: expected`, "runs", "--status", "broken")

	// On the same port again, so that tail can go on from where it was.
	s.Kill()
	sh.run(1, "no zapflow is running here", "status")
	sh.run(1, "set ZAPFLOW_TOKEN", "status", "--url", receiver.URL)
	s.Sim.Says(harness.Maria, "while it was down")
	s.Args = []string{"--listen", strings.TrimPrefix(s.URL, "http://")}
	s.Start()
	tail.Await("while it was down")
	equal(t, "repeats in tail", []int{strings.Count(tail.Output(), "forged")}, 1)
	equal(t, "the exit of tail", []int{tail.Stop()}, 0)

	s.Call("POST /v1/instances", `{"name": "clinic"}`).Want(http.StatusCreated)
	sh.run(1, "name the instance", "pair")
	pair = sh.start("pair", "clinic", "--phone", "+55 11 90000-2222")
	harness.Must(t, s.Sim.Scan(t.Context(), simclient.Scan{Code: pair.Await(`type (\S+)\n`), Account: "5511900002222"}))
	pair.Await("clinic is linked")
}

func TestCommandsFindATokenInTheServicesEnvFileFromAnyFolder(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), "instances: {shop: }")
	s.Env = nil
	s.WriteFile("data/token", "an older one")
	s.WriteFile(".env", "ZAPFLOW_TOKEN="+harness.AdminToken)
	s.Start()
	shell{t, t.TempDir(), s.Binary}.run(0, "shop", "status", "--data", filepath.Join(s.Dir, "data"))
}

func TestInstalledBinaryMakesTestsAndRunsAProject(t *testing.T) {
	t.Parallel()
	program, err := os.ReadFile(harness.Binary(t))
	harness.Must(t, err)
	home := t.TempDir()
	installed := filepath.Join(home, "zapflow")
	syscall.ForkLock.RLock() // a child that another test forks now would hold the file open, and Linux would not run it
	err = os.WriteFile(installed, program, 0o700)
	syscall.ForkLock.RUnlock()
	harness.Must(t, err)

	outside, sh := shell{t, home, installed}, shell{t, filepath.Join(home, "bakery"), installed}
	outside.run(0, "cd bakery", "init", "bakery")
	outside.run(1, "already has a project", "init", "bakery")
	outside.run(0, `^zapflow \S+ go`, "version")
	outside.run(0, "bash completion", "completion", "bash")
	outside.run(0, "(?m)^dead$", "__complete", "deliveries", "--status", "")
	sh.run(0, "3 passed", "test")
	config, _ := os.ReadFile(filepath.Join(sh.dir, "flows.yaml"))
	schema, _ := os.ReadFile(filepath.Join(sh.dir, string(regexp.MustCompile(`\$schema=(\S+)`).FindSubmatch(config)[1])))
	if harness.Document(schema).At("properties.flows") == nil {
		t.Error("the editor's line names no schema")
	}

	harness.Must(t, os.WriteFile(filepath.Join(sh.dir, "flows.yaml"), append(config, codeBlocks(t, "docs/getting-started.md", "yaml")[0]...), 0o600))
	dev := sh.start("dev", "--listen", "127.0.0.1:0", "--sim-listen", "127.0.0.1:0")
	simulator := simclient.New(dev.Await(`Simulator +(\S+)\n`))
	_, err = simulator.Send(t.Context(), simclient.Message{Account: "5511900000001", From: harness.Maria, Text: "Count"})
	harness.Must(t, err)
	dev.Await(sdk.MessageSent + ` .*text="That makes 1\."`)
	sh.run(0, `(?s)zapflow dev .*main +connected`, "status")
	page, err := http.Get(dev.Await(`API +(\S+)\n`) + "/console/main.js")
	harness.Must(t, err)
	page.Body.Close()
	dev.Signal(syscall.SIGHUP) // as a terminal that is closed does
	equal(t, "the console's status, and the exit", []int{page.StatusCode, dev.Wait()}, http.StatusOK, 0)
	equal(t, "files left in the project", []int{countFiles(sh.dir)}, 4)
}

// Each command of the pages is parsed by the binary, with --help in the place of its work.
func TestCommandsOfTheManualExist(t *testing.T) {
	t.Parallel()
	sh := shell{t, t.TempDir(), harness.Binary(t)}
	for _, page := range []string{"getting-started", "cli", "operations", "migrating", "cluster", "real-phone"} {
		script := strings.Join(codeBlocks(t, "docs/"+page+".md", "sh"), "")
		for _, command := range regexp.MustCompile(`(?m)^zapflow (\w+)([^#|>\n]*)`).FindAllStringSubmatch(script, -1) {
			sh.run(0, "Usage:\n +zapflow "+command[1], append(strings.Fields(command[1]+command[2]), "--help")...)
		}
	}
}
