package testrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/testfile"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/core/inbox"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/service/registry"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Recording is a stretch of an instance's past, with what the API has made and the files do not say.
type Recording struct {
	operations.Recording
	Settings  sdk.Object               `json:"settings,omitempty" doc:"Of an instance that the API made, with no secret."`
	Endpoints map[string]flows.Webhook `json:"endpoints,omitempty" doc:"Those that the API made, with only what decides their bodies."`
}

// kindInput is a line of a transcript that stands for an event of the recording.
const kindInput = "input"

// replay is a recording that is being played in a world.
type replay struct {
	*Recording
	// files gives the config of each version, and versions says from when each runs.
	files    func(hash string) (*flows.Config, error)
	versions []engine.Version
	answers  *answers
	// live, when set, has the model asked again, and opens the files that it is shown.
	live func(ctx context.Context, instance, mediaID string) (*sdk.File, error)
	// instant has requests take no time, unless their run was interrupted.
	instant bool
	lookups lookups
}

func (r *Recording) start() time.Time {
	if len(r.Events) > 0 && r.Events[0].At.Before(r.Since) {
		return r.Events[0].At
	}
	return r.Since
}

// test is what a world needs to know of the recording's instance.
func (r *Recording) test() (*testfile.Test, error) {
	test := &testfile.Test{Instance: r.Instance, Start: r.start(), Global: r.Global}
	if r.Settings == nil {
		return test, nil
	}
	test.Settings = new(flows.Instance)
	err := r.Settings.Decode(test.Settings)
	// Its keys cannot be read, so it has the operator's server.
	if own := test.Settings.OpenAI; own != nil {
		own.APIKey, own.BaseURL, own.Fallback = "", "", nil
	}
	test.Settings.Proxy = ""
	return test, err
}

// play returns the world as the recording leaves it. The caller closes it.
func (p *replay) play(mocks *mocks) (*world, error) {
	test, err := p.test()
	if err != nil {
		return nil, err
	}
	versions := p.versions
	for len(versions) > 1 && !versions[1].From.After(test.Start) {
		versions = versions[1:]
	}
	config, err := p.files(versions[0].Hash)
	if err != nil {
		return nil, err
	}
	p.answers = newAnswers(p.Recording)
	w, err := newWorld(config, mocks, test, p)
	if err != nil {
		return nil, err
	}
	w.parts.Usage.Configure(w.parts.Config().Tenant.Zone, 0) // a rehearsal uses up nobody's daily_tokens
	w.parts.DB.Update(func(tx *store.Tx) { err = p.setStart(tx, w) })
	err = errors.Join(err, w.parts.Knowledge.Restore(p.Uploads))
	for _, arrival := range p.Events {
		for err == nil && len(versions) > 1 && !versions[1].From.After(arrival.At) {
			versions = versions[1:]
			w.advanceTo(versions[0].From)
			err = p.use(w, versions[0].Hash)
		}
		if err != nil || w.parts.DB.Err() != nil {
			break
		}
		w.advanceTo(arrival.At)
		w.arrive(copyOf(arrival.Event))
	}
	w.advanceTo(p.Until)
	w.settle()
	if err := cmp.Or(err, w.parts.DB.Err()); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// advanceTo does not wait for webhooks, on which nothing else depends.
func (w *world) advanceTo(moment time.Time) {
	w.clock.Advance(max(moment.Sub(w.clock.Now()), 0), func() { w.settleWhile(func() bool { return false }) })
}

func (p *replay) use(w *world, hash string) error {
	config, err := p.files(hash)
	if err == nil {
		err = w.registry.UseConfig(config)
	}
	if snapshot := w.registry.Snapshot(); err == nil && snapshot.Instances[p.Instance] != nil {
		w.instance.Configure(snapshot.Instances[p.Instance], snapshot)
		w.parts.Outbox.SetPace(nil)
	}
	return err
}

func (p *replay) addEndpoints(declared *registry.Registry) (err error) {
	for name, settings := range p.Endpoints {
		settings.URL = "https://endpoint.example/"
		endpoint := &registry.Endpoint{Name: name, Webhook: settings, Owner: new("")}
		err = errors.Join(err, endpoint.Normalize())
		endpoint.Instances = []string{p.Instance}
		if declared.Snapshot().Endpoints[name] == nil {
			err = errors.Join(err, declared.EditEndpoint(name, func(*registry.Endpoint) (*registry.Endpoint, error) { return endpoint, nil }))
		}
	}
	return err
}

func (p *replay) setStart(tx *store.Tx, w *world) (err error) {
	for _, id := range slices.Sorted(maps.Keys(p.Chats)) {
		start, chat := p.Chats[id], w.parts.Chats.Resolve(tx, id, "")
		if len(start.State) > 0 {
			err = errors.Join(err, w.parts.Engine.State.Set(tx, chat, start.State))
		}
		if start.OptedOut {
			w.parts.Outbox.SetOptOut(tx, chat, true)
		}
		if (inbox.Chat{Status: start.Status}).WithTeam() {
			w.parts.Engine.Takeovers.Change(tx, chat, inbox.Change{Status: start.Status, By: "admin"})
		}
		for _, said := range start.History {
			w.parts.Conversations.Unannounced(tx, chat, copyOf(said))
		}
	}
	return err
}

// copyOf is for an event that two worlds get, since each fills in its parts.
func copyOf(event *sdk.Event) *sdk.Event {
	copied := *event
	if event.Chat != nil {
		copied.Chat = new(*event.Chat)
	}
	if event.Sender != nil {
		copied.Sender = new(*event.Sender)
	}
	if event.Message != nil {
		copied.Message = new(*event.Message)
	}
	return &copied
}

func (w *world) arrive(event *sdk.Event) {
	who, what := describeEvent(event)
	w.noteIn(chatOf(event), kindInput, nil, fmt.Sprint(who, ": ", what))
	if event.Type != sdk.ChatUpdated {
		w.receive(event)
		return
	}
	change := inbox.Change{Status: event.Data.String("status"), Assignee: new(event.Data.String("assignee")), Note: event.Data.String("note"), By: event.Data.String("by")}
	w.parts.DB.Update(func(tx *store.Tx) {
		w.parts.Engine.Takeovers.Change(tx, w.parts.Chats.Resolve(tx, event.Chat.ID, event.Chat.LID), change)
	})
}

func chatOf(event *sdk.Event) string {
	if event.Chat == nil {
		return ""
	}
	return event.Chat.ID
}
