package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/plugins/builtin"
	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/conversations"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/core/inbox"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/core/usage"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/runtime/store/storetest"
	"github.com/zapflow/zapflow/sdk"
)

type tb interface {
	storetest.T
	Fatalf(string, ...any)
}

const (
	maria    = "5511988887777@s.whatsapp.net"
	mariaLID = "8189@lid"
	joao     = "5511977776666@s.whatsapp.net"
	group    = "1203@g.us"
)

// rig is an engine on a virtual clock, whose sends and webhooks are rows in its own store, so that a crash treats them
// as it would the real queues.
type rig struct {
	t        tb
	backend  store.Backend
	lockstep bool // a commit for each Tx
	clock    *clock.Virtual
	steps    []*sdk.Step
	key      string // env.KEY
	config   *flows.Config
	configs  map[string]*flows.Config
	// unreadable is the error for any but the current config.
	unreadable   error
	onDefinition func()
	kills        int
	offline      bool
	catchUp      time.Duration
	logged       strings.Builder

	db      *store.DB
	chats   *chats.Registry
	timers  *timers.Timers
	journal *journal.Journal
	*engine.Engine
	ids int
}

func newRig(t tb, yaml string, steps ...*sdk.Step) *rig {
	r := unstartedRig(t, yaml, steps...)
	r.start()
	return r
}

func unstartedRig(t tb, yaml string, steps ...*sdk.Step) *rig {
	r := &rig{
		t: t, key: "s3cr3t-value", backend: new(store.Memory), configs: map[string]*flows.Config{},
		clock: clock.NewVirtual(time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)),
		steps: slices.Concat(builtin.Steps(func(bool) *http.Client { return &http.Client{} }), operations.Steps(), steps),
	}
	r.compile(yaml)
	t.Cleanup(func() { r.Stop() })
	return r
}

func (r *rig) compile(yaml string) {
	r.t.Helper()
	if !strings.Contains(yaml, "instances:") {
		yaml = "instances: {shop: }\n" + yaml
	}
	env := func(name string) (string, bool) { return map[string]string{"KEY": r.key}[name], name == "KEY" }
	// A declared plugin is the step of its name.
	open := func(plugin flows.Plugin, _ []byte) (*sdk.Step, error) {
		return r.steps[slices.IndexFunc(r.steps, func(step *sdk.Step) bool { return step.Name == plugin.Name })], nil
	}
	source := flows.Source{Main: "flows.yaml", Files: map[string][]byte{"flows.yaml": []byte(yaml)}, Code: map[string][]byte{"ticket": {0}}}
	config, err := flows.Restore(source, flows.Options{Steps: r.steps, Env: env, OpenPlugin: open})
	if err != nil {
		r.t.Fatalf("%v\n%s", err, yaml)
	}
	r.config, r.configs[config.Hash] = config, config
}

func (r *rig) start() {
	r.db = storetest.Open(r.t, r.backend, r.clock)
	if r.lockstep {
		r.db.MaxBacklog = 0
	}
	r.chats, r.timers = chats.New(r.db), timers.New(r.db)
	r.journal = journal.New(r.db, "shop", r.chats)
	said := conversations.New(conversations.Options{DB: r.db, Chats: r.chats, Journal: r.journal})
	r.journal.Subscribe(said.Observe)
	r.chats.OnMerge(said.Merge)
	r.Engine = engine.New(engine.Options{
		Conversations: said, Usage: usage.New(r.db, r.journal), Inbox: inbox.New(r.db, r.chats, r.journal, r.timers),
		Instance: "shop", DB: r.db, Timers: r.timers, Chats: r.chats, Journal: r.journal,
		Process: fmt.Sprint(r.kills), Offline: func() bool { return r.offline }, CatchUp: r.catchUp,
		Outbox: sends{r}, Webhooks: webhooks{}, Files: noFiles{}, Log: slog.New(slog.NewTextHandler(&r.logged, nil)),
		Definition: func(hash string) (*flows.Config, error) {
			if r.onDefinition != nil {
				r.onDefinition()
			}
			return r.configs[hash], r.unreadable
		},
	})
	r.journal.Subscribe(r.Observe)
	r.chats.OnMerge(r.journal.Merge)
	r.chats.OnMerge(r.Merge)
	r.configure()
	r.Start()
	r.timers.Start()
}

func (r *rig) configure() {
	r.Configure(engine.Setup{Config: r.config.For(r.config.Instances["shop"], true), Instance: r.config.Instances["shop"]})
}

func (r *rig) reload(yaml string) {
	r.compile(yaml)
	r.configure()
}

// kill ends the process once what it has written is on disk.
func (r *rig) kill() {
	r.kills++
	_ = r.db.Barrier().Wait()
	r.db.Fail(errors.New("killed"))
	r.timers.Stop()
	r.Stop()
	storetest.Crash(r.db)
}

func (r *rig) restart() {
	r.kill()
	r.start()
}

// settle lets the engine finish, and reports each queued message as sent.
func (r *rig) settle() {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	r.Settle(ctx)
	if ctx.Err() != nil {
		r.t.Fatal("the engine did not settle")
	}
	r.db.Update(func(tx *store.Tx) {
		for row := range tx.Rows("test.unsent", store.Range{}) {
			tx.Delete("test.unsent", row.Key)
			r.Questions.Departed(tx, row.Key, r.clock.Now())
			r.Questions.Outcome(tx, row.Key, nil)
		}
	})
}

func (r *rig) pass(d time.Duration) { r.clock.Advance(d, r.settle) }

func (r *rig) append(event *sdk.Event) {
	r.db.Update(func(tx *store.Tx) { r.journal.Append(tx, event, "") })
}

func (r *rig) message(chat, sender, text string) *sdk.Event {
	r.ids++
	who := sdk.ChatOf(sender)
	return &sdk.Event{
		Type: sdk.MessageReceived, Chat: sdk.ChatOf(chat), Sender: &sdk.Sender{ID: sender, Phone: who.Phone, LID: who.LID},
		Message: &sdk.Message{ID: fmt.Sprint("M", r.ids), Type: sdk.MessageText, Text: text},
	}
}

func (r *rig) raise(event *sdk.Event) {
	r.append(event)
	r.settle()
}

func (r *rig) says(chat string, texts ...string) {
	for _, text := range texts {
		r.raise(r.message(chat, chat, text))
	}
}

func (r *rig) listed(table store.Table) (values []string) {
	for row := range r.db.Rows(table, store.Range{}) {
		values = append(values, string(row.Value))
	}
	return values
}

// expect checks the texts that were sent since it was last called.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	var got []string
	for _, line := range r.listed("test.sends") {
		_, text, _ := strings.Cut(line, " ")
		got = append(got, text)
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("sent %q, want %q\nfailed runs: %+v", got, want, r.runs(trace.Failed))
	}
	r.db.Update(func(tx *store.Tx) { tx.DeleteRange("test.sends", store.Range{}) })
}

func (r *rig) runs(status string) (runs []trace.Run) {
	for run := range r.Traces.List(status, 0) {
		run, _ = r.Run(run.ID)
		if status == "" || run.Status == status {
			runs = append(runs, run)
		}
	}
	return runs
}

func (r *rig) chat(id string) (view engine.ChatView) {
	r.db.Update(func(tx *store.Tx) { view = r.Chat(tx, r.chats.Find(id)) })
	return view
}

func (r *rig) count(eventType string) (count int) {
	for entry := range r.journal.Entries(journal.Query{}) {
		if entry.Event.Type == eventType {
			count++
		}
	}
	return count
}

type sends struct{ *rig }

func (sends) Enqueue(tx *store.Tx, outgoing sdk.Outgoing, _ string) (string, error) {
	seq := tx.Next()
	id := journal.IDAt(seq)
	tx.Put("test.sends", seq.Key(), []byte(outgoing.To+" "+outgoing.Content.Text+string(outgoing.Action)))
	tx.PutJSON("test.unsent", id, outgoing)
	return id, nil
}

func (sends) Waiting(chats.Key, int) []*sdk.Message { return nil }
func (sends) SetOptOut(*store.Tx, chats.Key, bool)  {}

func (s sends) Failure(id string) string { return string(s.db.Get("test.failed", id)) }

func (s sends) DropFromFlows(tx *store.Tx, chat chats.Key, _ string, chosen func(*sdk.Outgoing) bool) []string {
	return s.drop(tx, func(out *sdk.Outgoing) bool { return s.chats.Find(out.To) == chat && chosen(out) })
}

func (s sends) DropFromRun(tx *store.Tx, flow string, run store.Seq, _ string) {
	s.drop(tx, func(out *sdk.Outgoing) bool { return out.Flow == flow && store.Seq(out.Run) == run })
}

func (sends) HasFrom(*store.Tx, store.Seq) bool { return false }

func (s sends) drop(tx *store.Tx, chosen func(*sdk.Outgoing) bool) (ids []string) {
	for row := range tx.Rows("test.unsent", store.Range{}) {
		var queued sdk.Outgoing
		if tx.Decode(row.Value, &queued) && chosen(&queued) {
			seq, _ := journal.SeqIn(row.Key)
			tx.Delete("test.unsent", row.Key)
			tx.Delete("test.sends", seq.Key())
			tx.Put("test.failed", row.Key, []byte("cancelled"))
			ids = append(ids, row.Key)
		}
	}
	return ids
}

type webhooks struct{}

func (webhooks) Enqueue(tx *store.Tx, entry journal.Entry, _ func(string) bool) int {
	line := entry.Event.Type
	if entry.Event.Message != nil {
		line += ":" + entry.Event.Message.Text
	}
	tx.Put("test.webhooks", tx.Next().Key(), []byte(string(entry.Chat)+" "+line))
	return 1
}

func (webhooks) EnqueueBody(tx *store.Tx, chat chats.Key, _ string, body []byte) error {
	tx.Put("test.webhooks", tx.Next().Key(), []byte(string(chat)+" "+string(body)))
	return nil
}

type noFiles struct{ engine.Files }

func (noFiles) CachedPhoto(string) (string, bool) { return "", true }

// networkStep is a step that goes outside and calls do with its argument.
func networkStep(name string, do func(ctx context.Context, value string) (any, error)) *sdk.Step {
	spec := sdk.Spec{Name: name, Shorthand: "value", Args: []sdk.Field{{Name: "value", Type: sdk.TypeString}}, AnyResult: true}
	return &sdk.Step{Spec: spec, Run: func(host sdk.Host, args sdk.Object) (any, error) {
		return host.Network("call", time.Minute, func(ctx context.Context) (any, error) { return do(ctx, args.String("value")) })
	}}
}

// pluginStep is a step that computes as a plugin does.
func pluginStep(name string, do func(ctx context.Context, event *sdk.Event, guest sdk.Guest) (any, error)) *sdk.Step {
	return &sdk.Step{Spec: sdk.Spec{Name: name, AnyResult: true}, Run: func(host sdk.Host, _ sdk.Object) (any, error) {
		event := host.Event()
		return host.Compute(func(ctx context.Context, guest sdk.Guest) (any, error) { return do(ctx, event, guest) })
	}}
}
