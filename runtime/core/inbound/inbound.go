// Package inbound is where a provider's reports enter the core. It completes events before the journal stores them,
// and passes everything else to the part that it concerns.
package inbound

import (
	"sync/atomic"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/conversations"
	"github.com/zapflow/zapflow/runtime/core/directory"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Options are the parts that a Receiver reports to.
type Options struct {
	DB        *store.DB
	Chats     *chats.Registry
	Journal   *journal.Journal
	Media     *media.Library
	Directory *directory.Directory
	Outbox    *outbox.Box
	// Conversations takes the phone's history. Without it, that is dropped.
	Conversations *conversations.Store
}

// Receiver is the provider.Inbound of one instance.
type Receiver struct {
	options  Options
	state    atomic.Pointer[provider.State]
	anyLists bool // spares each message a read on an instance that sends no lists; guarded by the Tx
}

var _ provider.Inbound = (*Receiver)(nil)

// New returns the receiver of an instance. Make the provider with it, and then call Attach.
func New(options Options) *Receiver {
	r := &Receiver{options: options}
	r.state.Store(&provider.State{Status: provider.StatusUnpaired})
	_, r.anyLists = options.DB.First(openLists, store.Range{})
	return r
}

// Attach gives the parts the provider that they call. Call it before any of them starts.
func (r *Receiver) Attach(p provider.Provider) {
	r.options.Media.SetFetcher(p.Download)
	r.options.Directory.SetProvider(p)
	r.options.Outbox.SetProvider(p)
}

// LastState is what the provider last reported. It needs no lock, and may be called in a Tx.
func (r *Receiver) LastState() provider.State { return *r.state.Load() }

// State implements provider.Inbound.
func (r *Receiver) State(tx *store.Tx, state provider.State) {
	wasOnline, online := r.LastState().Status == provider.StatusConnected, state.Status == provider.StatusConnected
	r.state.Store(&state)
	r.options.Directory.SetSelf(tx, state)
	if online != wasOnline {
		r.options.Outbox.SetOnline(tx, online)
	}
	if online && !wasOnline {
		r.options.Media.Resume(tx)
	}
}

// Banned implements provider.Inbound.
func (r *Receiver) Banned(tx *store.Tx) { r.options.Outbox.Pause(tx) }

// Restricted implements provider.Inbound.
func (r *Receiver) Restricted(tx *store.Tx, until time.Time) { r.options.Outbox.Restrict(tx, until) }

// LoggedOut implements provider.Inbound.
func (r *Receiver) LoggedOut(tx *store.Tx) {
	r.options.Outbox.LogOut(tx)
	r.options.Directory.Clear(tx)
	tx.DeleteRange(openLists, store.Range{})
}

// Receipt implements provider.Inbound.
func (r *Receiver) Receipt(tx *store.Tx, receipt provider.Receipt) {
	r.options.Outbox.Receipt(tx, receipt)
}

// OptOut implements provider.Inbound.
func (r *Receiver) OptOut(tx *store.Tx, chatID string, out bool) {
	r.options.Outbox.SetOptOut(tx, r.options.Chats.Resolve(tx, chatID, ""), out)
}

// SamePerson implements provider.Inbound.
func (r *Receiver) SamePerson(tx *store.Tx, id, lid string) {
	r.options.Directory.SamePerson(tx, id, lid)
}

// Contact implements provider.Inbound.
func (r *Receiver) Contact(tx *store.Tx, id string, names provider.Names) {
	r.options.Directory.Rename(tx, id, names)
}

// PhotoChanged implements provider.Inbound.
func (r *Receiver) PhotoChanged(tx *store.Tx, id, pictureID string, removed bool) {
	r.options.Directory.ChangePhoto(tx, id, pictureID, removed)
}

// KnownGroup implements provider.Inbound.
func (r *Receiver) KnownGroup(tx *store.Tx, id string) (provider.Group, bool) {
	return r.options.Directory.KnownGroup(tx, id)
}

// Group implements provider.Inbound.
func (r *Receiver) Group(tx *store.Tx, group provider.Group) {
	r.options.Directory.SaveGroup(tx, group)
}

// GroupUnavailable implements provider.Inbound.
func (r *Receiver) GroupUnavailable(tx *store.Tx, id string) {
	r.options.Directory.PostponeGroup(tx, id)
}

// GroupChanged implements provider.Inbound.
func (r *Receiver) GroupChanged(tx *store.Tx, change provider.GroupChange) {
	r.options.Directory.ChangeGroup(tx, change)
}

// Label implements provider.Inbound.
func (r *Receiver) Label(tx *store.Tx, label sdk.Label, deleted bool) {
	r.options.Directory.SaveLabel(tx, label, deleted)
}

// ChatLabeled implements provider.Inbound.
func (r *Receiver) ChatLabeled(tx *store.Tx, change provider.LabelChange) {
	r.options.Directory.LabelChat(tx, change)
}
