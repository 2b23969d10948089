package instance

import (
	"crypto/rand"
	"log/slog"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/runtime/core/campaigns"
	"github.com/zapflow/zapflow/runtime/core/conversations"
	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/core/directory"
	"github.com/zapflow/zapflow/runtime/core/encode"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/core/inbound"
	"github.com/zapflow/zapflow/runtime/core/inbox"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/knowledge"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/core/usage"
	"github.com/zapflow/zapflow/runtime/service/registry"
)

// process tells this run of zapflow from every other.
var process = rand.Text()

// assemble makes the parts, each after those that it calls.
func (in *Instance) assemble(declared *registry.Instance, log *slog.Logger) {
	db, shared := in.parts.DB, in.shared
	in.parts.Phones = phones.Reader{Home: in.home, Exists: in.parts.Chats.Exists}
	in.parts.Journal = journal.New(db, declared.Name, in.parts.Chats)
	in.parts.Usage = usage.New(db, in.parts.Journal)
	in.parts.Media = media.New(media.Options{
		DB: db, Blobs: shared.Blobs, Prefix: declared.Partition, Journal: in.parts.Journal, Timers: in.timers, Log: log,
	})
	in.parts.Directory = directory.New(directory.Options{DB: db, Timers: in.timers, Chats: in.parts.Chats, Journal: in.parts.Journal, Media: in.parts.Media, Log: log})
	in.parts.Outbox = outbox.New(outbox.Options{
		DB: db, Timers: in.timers, Chats: in.parts.Chats, Journal: in.parts.Journal, Media: in.parts.Media, Directory: in.parts.Directory, Log: log,
		Egress: shared.Egress, Phones: in.parts.Phones, NoFetch: shared.NoFetch, NoPauses: shared.NoPauses,
		Zone: func() *time.Location { return in.Declared().Config.Tenant.Zone },
	})
	in.parts.Conversations = conversations.New(conversations.Options{DB: db, Chats: in.parts.Chats, Journal: in.parts.Journal, Own: in.parts.Outbox.Message})
	in.inbound = inbound.New(inbound.Options{
		DB: db, Chats: in.parts.Chats, Journal: in.parts.Journal, Media: in.parts.Media, Directory: in.parts.Directory, Outbox: in.parts.Outbox,
		Conversations: in.parts.Conversations,
	})
	in.parts.Provider, in.configureProvider = in.openProvider(declared, log)
	in.inbound.Attach(in.parts.Provider)
	in.parts.Deliveries = delivery.New(delivery.Options{
		DB: db, Chats: in.parts.Chats, Timers: in.timers, Client: shared.Webhooks, Log: log,
		Account: func() encode.Account { return encode.Account{ID: in.Declared().ID, JID: in.State().JID} },
	})
	in.parts.Inbox = inbox.New(db, in.parts.Chats, in.parts.Journal, in.timers)
	in.parts.Knowledge = knowledge.New(db, func() *flows.Config { return in.Declared().Config }, log)
	in.parts.Engine = engine.New(engine.Options{
		Instance: declared.Name, DB: db, Timers: in.timers, Chats: in.parts.Chats, Journal: in.parts.Journal, Log: log, Process: process,
		Outbox: in.parts.Outbox, Webhooks: in.parts.Deliveries, Files: files{in}, Definition: shared.Definition, Self: in.self, Phones: in.parts.Phones,
		Conversations: in.parts.Conversations,
		Inbox:         in.parts.Inbox,
		Operations:    func() any { return in.operations },
		CatchUp:       in.parts.Provider.Capabilities().CatchUp,
		Offline:       func() bool { return in.State().HoldingMessages },
		OnFinish:      func(flow, status string) { shared.OnRun(declared.Name, flow, status) },
		Usage:         in.parts.Usage,
		Lookup:        in.parts.Knowledge.Lookup,
	})
	in.parts.Campaigns = campaigns.New(campaigns.Options{
		DB: db, Timers: in.timers, Chats: in.parts.Chats, Journal: in.parts.Journal, Media: in.parts.Media, Directory: in.parts.Directory, Log: log,
		Outbox: in.parts.Outbox, Engine: in.parts.Engine, Phones: in.parts.Phones, Config: func() *flows.Config { return in.Declared().Config },
	})
	in.connect()
}
