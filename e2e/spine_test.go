package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
	"github.com/zapflow/zapflow/sdk"
)

const secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

func texts(hooks []harness.Hook, path string) (found []string) {
	for _, hook := range hooks {
		found = append(found, hook.Text(path))
	}
	return found
}

func sentTexts(sent []simclient.Sent) (found []string) {
	for _, message := range sent {
		found = append(found, message.Text)
	}
	return found
}

func equal[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

func TestMessageReachesEachFormatSignedAndIsAnswered(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	s := harness.NewService(t, harness.NewSim(t), strings.ReplaceAll("\uFEFF"+`
instances:
  shop: {phone: +55 (11) 99999-8888}
webhooks:
  native: {url: "`+receiver.URL+`/native", secret: "${{ env.SECRET }}"}
  hub: {url: "`+receiver.URL+`/hub", format: hub, secret: "${{ env.SECRET }}"}
  zapfy: {url: "`+receiver.URL+`/zapfy", format: zapfy}
include: [flows/*.yaml]
`, "\n", "\r\n"))
	s.WriteFile("flows/hello.yaml", `flows: [{name: hello, on: message.received, steps: [{reply: "Hello, ${{ sender.name }}"}]}]`)
	s.WriteFile(".env", "SECRET="+secret+"\r\n")
	s.Start()
	s.Await("scan:\n.*█")
	s.Pair("shop", harness.Shop)
	s.Sim.Write(simclient.Message{From: harness.Maria, Name: "Maria", Text: "a private word"})

	equal(t, "replies", sentTexts(s.Sim.AwaitSent(harness.Shop, 1)), "Hello, Maria")
	generated := s.Call("GET /v1/webhooks/zapfy", nil).Want(http.StatusOK).Text("secret")
	for _, hook := range slices.Concat(receiver.Await("message.received", 2), receiver.Await("MESSAGE.RECEIVED", 1)) {
		want := map[string][3]string{
			"/native": {secret, "message.text", "sender.phone"},
			"/hub":    {secret, "data.content.text", "data.sender.phone_number"},
			"/zapfy":  {generated, "data.text", "data.sender.phone"},
		}[hook.Path]
		verifier, err := standardwebhooks.NewWebhook(want[0])
		harness.Must(t, err)
		harness.Must(t, verifier.Verify(hook.Document, hook.Header))
		equal(t, hook.Path, []string{hook.Text(want[1]), hook.Text(want[2])}, "a private word", harness.Maria)
	}
	if code := s.Stop(); code != 0 || strings.Contains(s.Output(), "private word") || strings.Contains(s.Output(), secret) {
		t.Fatalf("exit %d, or the log says too much", code)
	}
}

func TestMessageAcknowledgedJustBeforeACrashIsHandledAfterIt(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	receiver.Status.Store(http.StatusServiceUnavailable)
	s := harness.Paired(t, echoFlows(receiver))
	s.Sim.Says(harness.Maria, "hi")
	harness.Eventually(t, "the acknowledgement", func() bool { return s.Sim.State(harness.Shop).Pending == 0 })
	s.Kill()
	receiver.Status.Store(0)
	s.Start()
	equal(t, "webhooks", texts(receiver.Await(sdk.MessageReceived, 1), "message.text"), "hi")
	equal(t, "replies", slices.Compact(sentTexts(s.Sim.AwaitSent(harness.Shop, 1))), "re hi")
}

func TestBacklogBurstsAndRepeatsArriveOnceAndInOrder(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	s := harness.Paired(t, echoFlows(receiver))
	write := func(texts ...string) {
		for _, text := range texts {
			s.Sim.Write(simclient.Message{From: harness.Maria, Text: text, ID: "ID" + text})
		}
	}
	write("1", "2", "3", "4", "5", "5")
	s.Sim.Write(simclient.Message{From: harness.Maria, Text: "5", ID: "ID5", Address: "phone"})
	s.Sim.Cause(simclient.Fault{Kind: simclient.Drop})
	write("6")
	receiver.Await(sdk.MessageReceived, 6)
	s.Stop()
	write("7", "1", "8")
	s.Start()
	write("9")
	receiver.Await(sdk.MessageReceived, 9)
	equal(t, "webhooks", texts(receiver.Distinct(sdk.MessageReceived), "message.text"), strings.Fields("1 2 3 4 5 6 7 8 9")...)
}

func TestStatusPostAndOldMessageGetWebhooksButNoReply(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	s := harness.Paired(t, echoFlows(receiver))
	s.Sim.Write(
		simclient.Message{From: harness.Maria, Chat: sdk.StatusChat, Text: "status"},
		simclient.Message{From: harness.Maria, Time: time.Now().Add(-7 * 24 * time.Hour), Text: "old"},
		simclient.Message{From: harness.Maria, Text: "new"},
	)
	receiver.Await(sdk.MessageReceived, 3)
	harness.Eventually(t, "all to be done", func() bool { return idle(s) })
	equal(t, "replies", sentTexts(s.Sim.AwaitSent(harness.Shop, 1)), "re new")
}

func TestPostedEventIsStoredBeforeItsAnswerAndCountsOnce(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, `
instances: {shop: }
flows: [{name: paid, on: custom.paid, steps: [{reply: "order ${{ data.order }} is paid"}]}]`)
	post := func(id string) {
		s.Call("POST /v1/events", `{"id": "`+id+`", "type": "custom.paid", "chat": {"phone": "+55 11 98888-7777"}, "data": {"order": `+id+`}}`).Want(http.StatusAccepted)
	}
	post("1")
	s.Crash()
	post("1")
	post("2")
	harness.Eventually(t, "all to be done", func() bool { return idle(s) })
	equal(t, "replies", slices.Compact(sentTexts(s.Sim.AwaitSent(harness.Shop, 2))), "order 1 is paid", "order 2 is paid")
	if runs := s.Call("GET /v1/runs?flow=paid", nil).Items("items"); len(runs) != 2 {
		t.Fatalf("%d runs", len(runs))
	}
}

func TestGeneratedTokenIsKeptForItsOwnerAlone(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), "instances:\n  shop:\n")
	s.Env = nil
	s.Start()
	path := filepath.Join(s.Dir, "data", "token")
	token, err := os.ReadFile(path)
	harness.Must(t, err)
	id := s.CallAs(strings.TrimSpace(string(token)), "GET /v1/instances", nil).Want(http.StatusOK).Text("items.0.id")
	s.Crash()
	if again := s.CallAs(strings.TrimSpace(string(token)), "GET /v1/instances/shop", nil).Text("id"); again != id || len(id) != 26 {
		t.Fatalf("the id was %q and is %q", id, again)
	}
	s.CallAs("", "GET /healthz", nil).Want(http.StatusOK)
	s.CallAs("", "GET /readyz", nil).Want(http.StatusOK)
	s.CallAs("", "GET /v1/instances", nil).Want(http.StatusUnauthorized)
	s.CallAs("wrong", "GET /v1/instances", nil).Want(http.StatusUnauthorized)
	harness.Must(t, filepath.Walk(filepath.Dir(path), func(name string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", name, info.Mode())
		}
		return err
	}))
}

func TestWhatKeepsTheServiceFromStartingGetsOneClearLine(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), "instances:\n  shop:\n")
	s.Start()
	s.WriteFile("bad.yaml", "instances:\n  shop:\nflows:\n  - name: a\n    on: message.recieved\n    steps: [stop]\n")
	for want, args := range map[string][]string{
		"another zapflow is using the data directory": {"--listen", "127.0.0.1:0"},
		"is already in use":                           {"--data", "other", "--listen", strings.TrimPrefix(s.URL, "http://")},
		"bad.yaml:5:9: ":                              {"--data", "third", "--config", "bad.yaml"},
		"absent.yaml":                                 {"--data", "third", "--config", "absent.yaml"},
	} {
		output, code := harness.Run(t, s.Dir, append([]string{"run", "--sim", s.Sim.URL}, args...)...)
		if code != 1 || !strings.Contains(output, want) || strings.Count(output, "\n") != 1 {
			t.Errorf("%v: exit %d, want one line with %q:\n%s", args, code, want, output)
		}
	}
}

func TestUnreachableWhatsAppGetsOneLineAndIsTriedUntilItAnswers(t *testing.T) {
	t.Parallel()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	address := free.Addr().String()
	free.Close()
	s := harness.NewService(t, &harness.Sim{Client: simclient.New("http://" + address)}, "instances:\n  shop:\n")
	s.Start()
	s.Await("connection refused")
	s.Call("GET /readyz", nil).Want(http.StatusOK)
	harness.Start(t, s.Dir, nil, s.Binary, "sim", "--listen", address)
	s.Await("scan:")
	if lines := strings.Count(s.Output(), "connection refused"); lines != 1 {
		t.Fatalf("%d lines say so", lines)
	}
}

func TestDevPairsByItselfAndAnswersTheStarterFile(t *testing.T) {
	t.Parallel()
	dev := harness.Start(t, t.TempDir(), nil, harness.Binary(t), "dev", "--config", filepath.Join(harness.Root(), "flows.yaml"),
		"--listen", "127.0.0.1:0", "--sim-listen", "127.0.0.1:0")
	url, body := dev.Await(`curl (\S+) `), dev.Await(`-d '(.*)'\n`)
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	harness.Must(t, err)
	response.Body.Close()
	equal(t, "the status", []int{response.StatusCode}, http.StatusAccepted)
	dev.Await("message.sent .*text=pong")
	if code := dev.Stop(); code != 0 {
		t.Fatalf("exit %d", code)
	}
}

func TestDemoShowsTheMessageTheWebhooksAndTheReply(t *testing.T) {
	t.Parallel()
	program, err := harness.Build("demo", "./examples/demo")
	harness.Must(t, err)
	demo := harness.Start(t, harness.Root(), nil, program, harness.Binary(t))
	if code := demo.Wait(); code != 0 {
		t.Fatalf("exit %d", code)
	}
	for _, shown := range []string{"/hub .* signature ok", "/zapfy .* signature ok", "/native .* signature ok", "Maria reads: .*Hello, Maria"} {
		demo.Await(shown)
	}
}
