// Package instance puts the parts of one number together. Data goes one way through them:
// provider -> inbound -> journal -> engine -> outbox and delivery. assembly.go makes them, and
// wiring.go has every callback between them.
package instance

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/base/egress"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/core/inbound"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/providers/cloud"
	"github.com/zapflow/zapflow/runtime/providers/linked"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/service/registry"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Shared is what all instances of a process have in common.
type Shared struct {
	// OnAction, when set, is told of each action that a step has done.
	OnAction func(name string, args any)
	// Inspect, when set, is given the parts of each instance that opens. It is for what runs tests; all else uses operations.
	Inspect func(*operations.Parts)

	Backend  store.Backend
	Blobs    media.Blobs
	Network  *linked.Network
	Cloud    cloud.Network
	Egress   *egress.Guard
	Webhooks delivery.Opener
	Log      *slog.Logger
	// PairAll starts pairing for instances of the API too, and not only for those of the file.
	PairAll bool
	// Provider, when set, makes the provider of every instance, whatever its settings say.
	Provider func(db *store.DB, inbound provider.Inbound) provider.Provider
	// Clock is the machine's when nil.
	Clock clock.Clock
	// NoFetch and NoPauses are the send queue's options of those names.
	NoFetch, NoPauses bool

	// Writable says why nothing new may be taken on, or returns nil.
	Writable   func() error
	Definition func(hash string) (*flows.Config, error)
	// OnEvent and OnRun are called in the instance's Tx, so they must be quick.
	OnEvent func(in *Instance, entry journal.Entry)
	OnRun   func(instance, flow, status string)
	// OnClose, when set, is called once an instance's parts have stopped, while it can still store.
	OnClose func(in *Instance)
}

// Instance is one number at work.
type Instance struct {
	parts             operations.Parts
	operations        *operations.Instance
	shared            *Shared
	timers            *timers.Timers
	inbound           *inbound.Receiver
	configureProvider func(*registry.Instance)
	declared          atomic.Pointer[registry.Instance]
	latest            atomic.Uint64
	deliveredBefore   map[string]int // by endpoint, before this opening
	eraser            eraser
}

// Declared is what the registry says of the instance.
func (in *Instance) Declared() *registry.Instance { return in.declared.Load() }

// Name is the instance's name.
func (in *Instance) Name() string { return in.Declared().Name }

func (in *Instance) home() (country, own string) {
	settings := &in.Declared().Settings
	return settings.Country, cmp.Or(in.State().Phone, settings.Phone)
}

func (in *Instance) self() flows.Self {
	state := in.State()
	if state.Phone == "" {
		return flows.Self{}
	}
	return flows.Self{ID: state.Phone + sdk.PhoneSuffix, Phone: state.Phone, LID: state.LID, Name: state.Name}
}

// Open takes an instance's data and starts everything. Unless link is set, it stays off WhatsApp and runs no flow,
// so that it writes next to nothing. A deleted instance still runs them, to wind down.
func Open(ctx context.Context, shared *Shared, declared *registry.Instance, snapshot *registry.Snapshot, link bool) (*Instance, error) {
	db, err := store.Open(ctx, shared.Backend, declared.Partition, cmp.Or[clock.Clock](shared.Clock, clock.System{}))
	if err != nil {
		return nil, err
	}
	log := shared.Log.With("instance", declared.Name)
	if err := migrate(ctx, db, log); err != nil {
		_ = db.Close() // err says why it failed
		return nil, err
	}
	in := &Instance{parts: operations.Parts{DB: db, Chats: chats.New(db)}, timers: timers.New(db), shared: shared}
	in.declared.Store(declared)
	in.eraser.life, in.eraser.stop = context.WithCancelCause(context.Background())
	db.Update(func(tx *store.Tx) { in.latest.Store(uint64(tx.Next())) })
	db.GetJSON(figures, deliveredKey, &in.deliveredBefore)
	in.assemble(declared, log)
	in.offerOperations()
	in.Configure(declared, snapshot)
	in.parts.Conversations.Start()
	in.parts.Deliveries.Start()
	runs := link || declared.Deleted
	if runs {
		in.parts.Engine.Start()
	}
	in.parts.Media.Start()
	in.parts.Outbox.Start()
	if runs {
		in.parts.Campaigns.Start()
		in.timers.Start()
		in.resumeErasures()
	}
	if link {
		db.Update(in.noteProvider)
		in.parts.Provider.Start()
	}
	return in, nil
}

// Close leaves WhatsApp, lets the runs that are under way finish for as long as ctx allows, and stops.
// Whatever is unfinished then is stored, and goes on after the next Open.
func (in *Instance) Close(ctx context.Context) error {
	in.stopErasing()
	in.timers.Stop()
	in.parts.Provider.Stop()
	in.parts.Directory.Stop()
	if in.parts.DB.Err() == nil {
		in.parts.Engine.Settle(ctx)
	}
	in.parts.Engine.Stop()
	in.parts.Knowledge.Close()
	in.parts.Outbox.Stop()
	in.parts.Media.Stop()
	in.parts.Deliveries.Stop()
	if in.shared.OnClose != nil {
		in.shared.OnClose(in)
	}
	in.parts.Conversations.Stop()
	return in.parts.DB.Close()
}
