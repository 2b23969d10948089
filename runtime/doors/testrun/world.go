package testrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/testfile"
	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/base/links"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/providers/flowtest"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/service/instance"
	"github.com/zapflow/zapflow/runtime/service/registry"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

// settleLimit is how long, in real time, the flows may take over one line.
const settleLimit = 5 * time.Minute

// defaultOwnPhone is the number of an instance that names none.
const defaultOwnPhone = "5511999998888"

// world is one instance, with the test in the place of WhatsApp and of every server.
type world struct {
	test     *testfile.Test
	replay   *replay // nil in a test
	registry *registry.Registry
	clock    *clock.Virtual
	instance *instance.Instance
	parts    *operations.Parts
	whatsApp *flowtest.Provider
	files    string                     // a temporary folder
	sends    map[string]*transcriptLine // by message id; guarded by the Tx
	chat     string                     // of the last line that had one
	written  int

	mu       sync.Mutex // for what steps note from outside the Tx
	happened []*transcriptLine
	used     map[string]int // by mock, how many of its results
	broken   error
}

func newWorld(config *flows.Config, mocks *mocks, test *testfile.Test, replay *replay) (*world, error) {
	name, err := instanceOf(config, test)
	if err != nil {
		return nil, err
	}
	backend := new(store.Memory)
	declared := registry.New(backend.Catalog())
	if err := declared.UseConfig(config); err != nil {
		return nil, err
	}
	if settings := *cmp.Or(test.Settings, &flows.Instance{}); config.Instances[name] == nil {
		if err := errors.Join(settings.Normalize(), declared.AddInstance(name, settings)); err != nil {
			return nil, err
		}
	}
	if replay != nil {
		if err := replay.addEndpoints(declared); err != nil {
			return nil, err
		}
	}
	w := &world{
		test: test, replay: replay, registry: declared, clock: clock.NewVirtual(test.Start), chat: testfile.DefaultPhone + sdk.PhoneSuffix,
		used: map[string]int{}, sends: map[string]*transcriptLine{},
	}
	mocks.world.Store(w)
	if err := w.open(backend, declared.Snapshot().Instances[name]); err != nil {
		return nil, errors.Join(err, os.RemoveAll(w.files))
	}
	w.parts.Outbox.SetPace(nil)
	w.parts.DB.Update(func(tx *store.Tx) {
		w.parts.Outbox.OnEnqueue(w.noteSend)
		w.parts.Outbox.OnOutcome(w.noteOutcome)
		err = errors.Join(w.parts.Engine.State.Set(tx, w.parts.Chats.Resolve(tx, w.chat, ""), test.State), w.parts.Engine.State.SetGlobal(tx, test.Global))
	})
	if err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *world) open(backend store.Backend, declared *registry.Instance) (err error) {
	w.files, err = os.MkdirTemp("", "zapflow-test-")
	if err != nil {
		return err
	}
	own := cmp.Or(declared.Settings.Phone, defaultOwnPhone)
	shared := &instance.Shared{
		Backend: backend, Blobs: media.NewDisk(w.files), Webhooks: w, Log: slog.New(logLines{w}), Clock: w.clock, NoFetch: true, NoPauses: w.replay == nil || w.replay.instant,
		OnEvent: w.noteEvent, OnAction: w.noteAction, OnRun: func(_, _, _ string) {},
		Inspect: func(parts *operations.Parts) { w.parts = parts },
		Provider: func(db *store.DB, reports provider.Inbound) provider.Provider {
			w.whatsApp = flowtest.New(flowtest.Options{
				DB: db, Inbound: reports, Phone: own, Name: declared.Name, OnSend: w.noteForm,
				Labels: w.test.Labels, Refusal: w.refusal,
			})
			if declared.Settings.Cloud != nil {
				return flowtest.Cloud{Provider: w.whatsApp}
			}
			return flowtest.Linked{Provider: w.whatsApp}
		},
	}
	if w.replay != nil {
		own, shared.Definition = cmp.Or(w.replay.Phone, own), w.replay.files
	}
	w.instance, err = instance.Open(context.Background(), shared, declared, w.registry.Snapshot(), true)
	return err
}

// refusal is why the test has WhatsApp refuse an id, or the code of a link.
func (w *world) refusal(id string) string {
	for named, why := range w.test.Refuse {
		same, _ := w.parts.Phones.Same(named, id)
		chat, _ := phone.Chat(named)
		if same || chat != nil && chat.ID == id || cmp.Or(links.InviteCode(named), links.ChannelCode(named)) == id {
			return why
		}
	}
	return ""
}

// readPhones gives their ids to the people whom a line names by a typed phone.
func (w *world) readPhones(event *sdk.Event) error {
	read := func(id, typed *string) error {
		if *id != "" {
			return nil
		}
		digits, err := w.parts.Phones.Digits(*typed)
		*id, *typed = digits+sdk.PhoneSuffix, digits
		return err
	}
	var chatErr, senderErr error
	if event.Chat != nil {
		chatErr = read(&event.Chat.ID, &event.Chat.Phone)
	}
	if event.Sender != nil {
		senderErr = read(&event.Sender.ID, &event.Sender.Phone)
	}
	return cmp.Or(chatErr, senderErr)
}

func (w *world) close() {
	now, cancel := context.WithCancel(context.Background())
	cancel() // runs that are still at work are not waited for
	_ = w.instance.Close(now)
	_ = os.RemoveAll(w.files)
}

// settle waits until the engine and both queues have nothing left to do at this moment.
func (w *world) settle() {
	w.settleWhile(func() bool { return w.instance.DeliveryStats().Pending > 0 })
}

// settleWhile waits for the engine and the send queue, and for as long as something else is at work.
func (w *world) settleWhile(atWork func() bool) {
	ctx, cancel := context.WithTimeout(context.Background(), settleLimit)
	defer cancel()
	for quiet := false; !quiet && w.parts.DB.Err() == nil; {
		// What leaves the send queue raises its event in the same Tx, so idle queues and then a settled engine is the end.
		w.parts.Engine.Settle(ctx)
		var before store.Seq
		var busy bool
		w.parts.DB.Update(func(tx *store.Tx) {
			before, busy = tx.Next(), w.parts.Outbox.Sending(tx) || atWork()
		})
		if busy {
			w.parts.DB.Hurry()
			runtime.Gosched()
		} else {
			w.parts.Engine.Settle(ctx)
			w.parts.DB.Update(func(tx *store.Tx) { quiet = tx.Next() == before+1 && !w.parts.Outbox.Sending(tx) })
		}
		if ctx.Err() != nil {
			w.parts.DB.Fail(fmt.Errorf("the flows were still at work after %s", settleLimit))
		}
	}
}

func (w *world) raise(event *sdk.Event) {
	if err := w.readPhones(event); err != nil {
		w.parts.DB.Fail(err)
		return
	}
	if message := event.Message; message != nil {
		w.written++
		if message.ID == "" {
			message.ID = fmt.Sprint("TEST", w.written)
		}
		if message.Links == nil {
			message.Links = links.Find(message.Text)
		}
	}
	if event.Chat != nil {
		w.chat = event.Chat.ID
	}
	w.say(describeEvent(event))
	w.receive(event)
}

func describeEvent(event *sdk.Event) (who, what string) {
	message := event.Message
	if message == nil {
		return "event", event.Type + " " + sdk.Text(event.Data)
	}
	who, what = "user", message.Text
	if message.FromMe {
		who = "owner"
	}
	if message.Type != sdk.MessageText {
		what = "[" + message.Type + "] " + what
	}
	return who, what
}

func (w *world) receive(event *sdk.Event) {
	if event.Type == sdk.MessageReceived || event.Type == sdk.MessageSent {
		w.whatsApp.Receive(event)
		return
	}
	// As through the API, any other event is taken as it is written.
	w.parts.DB.Update(func(tx *store.Tx) { w.parts.Journal.Append(tx, event, "") })
}

func (w *world) state(global bool) (values map[string]any) {
	w.parts.DB.Update(func(tx *store.Tx) {
		values = w.parts.Engine.Chat(tx, w.parts.Chats.Find(w.chat)).State
		if global {
			values = w.parts.Engine.State.Global()
		}
	})
	return values
}
