//go:build unix

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
	"github.com/zapflow/zapflow/sdk"
)

var clusterPhones = map[string]string{"a": "5511900000001", "b": "5511900000002", "c": "5511900000003"}

// Each pair of messages in a chat is a question and its answer, and each answer leaves a timer.
func dialogFlows(receiver *harness.Receiver) string {
	return `
instances: {a: &calm {loop_guard: off}, b: *calm, c: *calm}
webhooks: {crm: {url: "` + receiver.URL + `", events: [message.received]}}
flows:
  - name: dialog
    on: message.received
    if: chat.phone == "` + harness.Maria + `"
    steps: [{ask: name?}, {reply: "hello ${{ steps.ask.text }}"}]
  - name: stream
    on: message.received
    if: chat.phone != "` + harness.Maria + `"
    steps:
      - reply: "got ${{ message.text }}"
      - wait: 1s
      - set: {done: "${{ (state.done ?? 0) + 1 }}"}
      - reply: "later ${{ message.text }}"`
}

// steadyStream writes to every instance until stop is called, which returns how many rounds it wrote.
func steadyStream(t *testing.T, sim *harness.Sim, chats int) (stop func() (rounds int)) {
	for _, account := range clusterPhones {
		sim.Write(simclient.Message{Account: account, From: harness.Maria, Text: "hi"})
		sim.AwaitSent(account, 1)
	}
	stopping, rounds := make(chan struct{}), 0
	var writing sync.WaitGroup
	writing.Go(func() {
		for pace := time.NewTicker(150 * time.Millisecond); rounds < 2000; rounds++ {
			select {
			case <-stopping:
				return
			case <-pace.C:
			}
			var batch []simclient.Message
			for _, account := range clusterPhones {
				for chat := range chats {
					batch = append(batch, simclient.Message{Account: account, From: fmt.Sprint(5511900001000 + chat), Text: fmt.Sprint(rounds)})
				}
			}
			if _, err := sim.Send(t.Context(), batch...); err != nil {
				t.Error(err)
				return
			}
		}
	})
	stop = sync.OnceValue(func() int {
		close(stopping)
		writing.Wait()
		return rounds
	})
	t.Cleanup(func() { stop() })
	return stop
}

func inEachPoolMode(t *testing.T, test func(t *testing.T, mode string)) {
	t.Parallel()
	for _, mode := range harness.PoolModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

func TestClusterLosesNothingThroughItsFaults(t *testing.T) {
	inEachPoolMode(t, clusterLosesNothingThroughItsFaults)
}

func clusterLosesNothingThroughItsFaults(t *testing.T, mode string) {
	const chats = 3
	receiver := harness.NewReceiver(t)
	c := harness.NewClusterThrough(t, mode, 3, dialogFlows(receiver))
	c.Start()
	owners := map[*harness.Service]bool{}
	for name, phone := range clusterPhones {
		c.Nodes[0].Pair(name, phone)
		owner, _ := c.Owner(c.Nodes[0], name)
		owners[owner] = true
	}
	if len(owners) != 3 {
		t.Fatalf("three instances are on %d nodes", len(owners))
	}
	stop := steadyStream(t, c.Sim, chats)
	flowing := func(via *harness.Service) {
		for name, phone := range clusterPhones {
			c.Owner(via, name)
			c.Sim.AwaitSent(phone, c.Sim.State(phone).Sent+2*chats)
		}
	}
	for _, fault := range []struct {
		name         string
		cause, after func(node *harness.Service)
	}{
		{"kill", func(node *harness.Service) { node.Kill() }, (*harness.Service).Start},
		{"freeze", func(node *harness.Service) { node.Signal(syscall.SIGSTOP) }, func(node *harness.Service) { node.Signal(syscall.SIGCONT) }},
		{"stop", func(node *harness.Service) { node.Stop() }, (*harness.Service).Start},
	} {
		flowing(c.Nodes[0])
		owner, other := c.Owner(c.Nodes[0], "a")
		fault.cause(owner)
		harness.Eventually(t, "a takeover after the "+fault.name, func() bool { now, _ := c.Owner(other, "a"); return now != owner })
		flowing(other)
		fault.after(owner)
		harness.Eventually(t, "the instance to come back", func() bool { now, _ := c.Owner(other, "a"); return now == owner })
	}

	flowing(c.Nodes[0])
	c.Postgres.Halt()
	for _, node := range c.Nodes {
		harness.Eventually(t, "a node to be unready", func() bool { return node.Call("GET /readyz", nil).Status == http.StatusServiceUnavailable })
	}
	for _, phone := range clusterPhones {
		harness.Eventually(t, "a number to leave WhatsApp", func() bool { return !c.Sim.State(phone).Connected })
	}
	harness.Eventually(t, "the metrics to say so of each number", func() bool {
		var scraped string
		for _, node := range c.Nodes {
			scraped += string(node.Call("GET /metrics", nil).Document)
		}
		return len(regexp.MustCompile(`(?m)^zapflow_connected\{.*\} 0$`).FindAllString(scraped, -1)) >= len(clusterPhones)
	})
	c.Postgres.Start()
	flowing(c.Nodes[0])

	rounds := stop()
	var written, asked, later []string
	for round := range rounds {
		written, asked, later = append(written, fmt.Sprint(round)), append(asked, fmt.Sprint("got ", round)), append(later, fmt.Sprint("later ", round))
	}
	hooks := receiver.Await(sdk.MessageReceived, (rounds*chats+1)*len(clusterPhones))
	for name, phone := range clusterPhones {
		c.Sim.Write(simclient.Message{Account: phone, From: harness.Maria, Text: "Maria"})
		var sent []simclient.Sent
		harness.Eventually(t, "every reply", func() bool {
			sent = distinctSends(t, c.Sim.AwaitSent(phone, 0))
			return len(sent) >= chats*(len(asked)+len(later))+2
		})
		equal(t, "the dialog that lasted through it all", sentTexts(slices.DeleteFunc(slices.Clone(sent), func(reply simclient.Sent) bool {
			return reply.To != harness.Maria
		})), "name?", "hello Maria")
		for chat := range chats {
			from := fmt.Sprint(5511900001000 + chat)
			equal(t, "webhooks", texts(slices.DeleteFunc(slices.Clone(hooks), func(hook harness.Hook) bool {
				return hook.Text("instance") != name || hook.Text("chat.phone") != from
			}), "message.text"), written...)
			for prefix, want := range map[bool][]string{false: asked, true: later} {
				equal(t, "replies", sentTexts(slices.DeleteFunc(slices.Clone(sent), func(reply simclient.Sent) bool {
					return reply.To != from || strings.HasPrefix(reply.Text, "later") != prefix
				})), want...)
			}
			equal(t, "the counter", []any{c.Nodes[1].Call("GET /v1/chats/"+from+"?instance="+name, nil).At("state.done")}, any(rounds))
		}
	}
}

// distinctSends drops the repeats of an id, as a phone does.
func distinctSends(t *testing.T, sent []simclient.Sent) []simclient.Sent {
	seen := map[string]bool{}
	return slices.DeleteFunc(sent, func(message simclient.Sent) bool {
		if message.Error != "" {
			t.Fatalf("a contact could not read a message: %s", message.Error)
		}
		repeat := seen[message.ID]
		seen[message.ID] = true
		return repeat
	})
}

func TestAnyNodeAnswersEveryRoute(t *testing.T) { inEachPoolMode(t, anyNodeAnswersEveryRoute) }

func anyNodeAnswersEveryRoute(t *testing.T, mode string) {
	c := harness.NewClusterThrough(t, mode, 3, openToLoopback+"knowledge: {faq: }\n")
	c.Start()
	ours, theirs := newTenant(t, c.Nodes[0], "ours", harness.Shop), newTenant(t, c.Nodes[1], "theirs", "5511900002222")
	first, _ := c.Owner(c.Nodes[2], "ours")
	second, _ := c.Owner(c.Nodes[2], "theirs")
	bystander := c.Nodes[slices.IndexFunc(c.Nodes, func(node *harness.Service) bool { return node != first && node != second })]
	bystander.Call("GET /readyz", nil).Want(http.StatusOK)
	equal(t, "a file that another node took", []string{string(bystander.Call("GET /v1/media/"+ours.things["media"], nil).Document)}, "ours")
	checkRoutes(t, bystander, ours, theirs)

	token := newApp(first, "brief", "ours", "read")
	second.CallAs(token, "GET /v1/events", nil).Want(http.StatusOK)
	bystander.Call("DELETE /v1/apps/brief", nil).Want(http.StatusNoContent)
	first.CallAs(token, "GET /v1/events", nil).Want(http.StatusUnauthorized)
}

func TestListsAndTheStreamSpanTheNodes(t *testing.T) {
	inEachPoolMode(t, listsAndTheStreamSpanTheNodes)
}

func listsAndTheStreamSpanTheNodes(t *testing.T, mode string) {
	c := harness.NewClusterThrough(t, mode, 3, "instances: {a: , b: }\n")
	c.Start()
	checkListsAndStream(t, c.Nodes[0], func() {
		c.Nodes[1].Stop()
		c.Nodes[1].Start()
	})
}

// hangUpAt takes a dead node's address and answers nothing, as a connection from before its death does.
func hangUpAt(t *testing.T, url string) {
	listener, err := net.Listen("tcp", strings.TrimPrefix(url, "http://"))
	harness.Must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{
		Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
	}}
	server.Start()
	t.Cleanup(server.Close)
}

func TestAReplayThatMeetsADeadNodeIsDoneOnce(t *testing.T) {
	inEachPoolMode(t, aReplayThatMeetsADeadNodeIsDoneOnce)
}

func aReplayThatMeetsADeadNodeIsDoneOnce(t *testing.T, mode string) {
	receiver := harness.NewReceiver(t)
	c := harness.NewClusterThrough(t, mode, 2, "instances: {a: , b: }\nwebhooks: {crm: {url: "+receiver.URL+", events: [custom.x]}}\n")
	c.Start()
	s := c.Nodes[0]
	for _, name := range []string{"a", "b"} {
		s.Call("POST /v1/events", map[string]any{"instance": name, "type": "custom.x"}).Want(http.StatusAccepted)
	}
	delivered := func() bool { return len(s.Call("GET /v1/deliveries?status=delivered", nil).Items("items")) == 2 }
	harness.Eventually(t, "both to be delivered", delivered)
	c.Nodes[1].Kill()
	hangUpAt(t, c.Nodes[1].URL)
	equal(t, "retried", []any{s.Call("POST /v1/deliveries/retry", `{"status": "delivered"}`).Want(http.StatusAccepted).At("retried")}, 2)
	harness.Eventually(t, "both to be delivered again", delivered)
	equal(t, "requests", []int{len(receiver.Hooks(""))}, 4)

	twin := harness.Start(t, t.TempDir(), s.Env, s.Binary, "run", "--config", filepath.Join(s.Dir, "flows.yaml"), "--sim", c.Sim.URL,
		"--listen", "127.0.0.1:0", "--database", c.Postgres.URL, "--advertise", s.URL)
	twin.Await("another node is running as " + s.URL)
	equal(t, "the exit of a second node with that address", []int{twin.Wait()}, 1)
}

func TestMigrationKeepsKeysQuestionsQueuesFilesAndTheToken(t *testing.T) {
	t.Parallel()
	database, bucket, receiver := harness.NewPostgres(t), harness.NewS3(t), harness.NewReceiver(t)
	receiver.Status.Store(http.StatusServiceUnavailable)
	s := harness.Paired(t, strings.Replace(asking("name"), "instances: {shop: }\n", gateway("native", receiver), 1))
	file := s.Sim.Write(simclient.Message{From: harness.Maria, Media: &simclient.Media{Type: "document", Data: []byte("before")}})[0]
	s.Sim.AwaitSent(harness.Shop, 1)
	s.Call("GET /v1/media/"+file, nil).Want(http.StatusOK)
	app, id := newApp(s, "crm", "shop", "read"), s.Call("GET /v1/instances/shop", nil).Text("id")
	s.WriteFile(".env", strings.Join(bucket.Env, "\n"))
	s.WriteFile("data/token", harness.AdminToken)
	where := []string{"--database", database.URL, "--s3", bucket.Bucket}
	refused := func(why string, args ...string) {
		t.Helper()
		if output, code := harness.Run(t, s.Dir, args...); code != 1 || !strings.Contains(output, why) {
			t.Fatalf("%v: exit %d, want %q in %s", args, code, why, output)
		}
	}
	refused("another zapflow is using", append([]string{"migrate"}, where...)...)
	harness.Eventually(t, "the question to be sent", func() bool { return s.Call("GET /v1/instances/shop", nil).At("queued") == 0 })
	s.Kill()
	run := []string{"run", "--sim", s.Sim.URL, "--listen", "127.0.0.1:0"}
	refused("with zapflow migrate", append(run, where...)...)
	refused("--database", "migrate", "--database", "postgres://127.0.0.1:"+harness.FreePort(t), "--s3", bucket.Bucket+"/mistyped")
	dangling := filepath.Join(s.Dir, "data", "media", "dangling")
	harness.Must(t, os.Symlink("nowhere", dangling)) // which stops a migration halfway
	refused("no such file", append([]string{"migrate"}, where...)...)
	refused("has not finished", append(run, append(where, "--data", "another")...)...)
	harness.Must(t, os.Remove(dangling))
	s.Start() // which the migrations that failed have not tied to a bucket
	s.Kill()
	if output, code := harness.Run(t, s.Dir, append([]string{"migrate"}, where...)...); code != 0 || !strings.Contains(output, "1 of 1 files") {
		t.Fatalf("exit %d: %s", code, output)
	}
	refused("was migrated", run...)
	refused("give that with --s3", append(run, where[:2]...)...)

	harness.Must(t, os.RemoveAll(filepath.Join(s.Dir, "data")))
	receiver.Status.Store(0)
	s.Args, s.Env = where, nil
	s.Start()
	s.AwaitStatus("shop", "connected")
	later := s.Sim.Write(simclient.Message{From: harness.Maria, Media: &simclient.Media{Type: "document", Data: []byte("after")}})[0]
	equal(t, "the dialog", sentTexts(s.Sim.AwaitSent(harness.Shop, 2)), "name?", "name!")
	equal(t, "webhooks", texts(receiver.Await(sdk.MessageReceived, 2), "message.id"), file, later)
	equal(t, "what an app reads", []string{
		s.CallAs(app, "GET /v1/instances/shop", nil).Text("id"),
		string(s.CallAs(app, "GET /v1/media/"+file, nil).Document), string(s.CallAs(app, "GET /v1/media/"+later, nil).Document),
	}, id, "before", "after")
	equal(t, "objects", []int{bucket.Objects()}, 2)
}
