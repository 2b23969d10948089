package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/runtime/core/campaigns"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/conversations"
	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/core/directory"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/core/inbox"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/knowledge"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/core/usage"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
)

// whatsAppTimeout bounds a request that waits for WhatsApp.
const whatsAppTimeout = 30 * time.Second

// Parts is what one number is made of.
type Parts struct {
	Name       string
	DB         *store.DB
	Chats      *chats.Registry
	Journal    *journal.Journal
	Media      *media.Library
	Directory  *directory.Directory
	Provider   provider.Provider
	Outbox     *outbox.Box
	Deliveries *delivery.Queue
	Engine     *engine.Engine
	Inbox      *inbox.Inbox
	Campaigns  *campaigns.Store
	Usage      *usage.Meter
	Knowledge  *knowledge.Library
	Phones     phones.Reader
	// Conversations is the messages of each chat.
	Conversations *conversations.Store
	// Config is the flows file as this instance has it.
	Config func() *flows.Config
	// State is the number and its connection.
	State func() provider.State
	// OnAction, when set, is told of each action that a step has done.
	OnAction func(name string, args any)
	// Forget erases a person.
	Forget func(ctx context.Context, person chats.Key) (chats.Erased, error)
	// Latest is a Seq that no event is after.
	Latest func() store.Seq
	// Writable says why nothing new may be taken on, or returns nil.
	Writable func() error
}

// Instance is a number as operations work on it. Doors hold one, and cannot reach its parts.
type Instance struct{ parts *Parts }

// On returns the instance that has these parts.
func On(parts *Parts) *Instance { return &Instance{parts} }

// Name is the instance's name.
func (in *Instance) Name() string { return in.parts.Name }

// synced waits until what was read from an instance, or written to it, is on disk.
func (in *Instance) synced() error {
	in.parts.DB.Hurry()
	if err := in.parts.DB.Barrier().Wait(); err != nil {
		return fmt.Errorf("the instance %s is %w: %w", in.Name(), ErrUnavailable, err)
	}
	return nil
}

// within does something in an instance's Tx, and returns once that is on disk.
func within[T any](in *Instance, do func(tx *store.Tx) (T, error)) (result T, err error) {
	in.parts.DB.Update(func(tx *store.Tx) { result, err = do(tx) })
	return result, cmp.Or(in.synced(), err)
}

// askWhatsApp does something that may wait for WhatsApp, and returns once what it learned is on disk.
func askWhatsApp[T any](ctx context.Context, c Caller, name string, ask func(context.Context, *Instance) (T, error)) (answer T, err error) {
	open, err := c.Instance(name)
	if err != nil {
		return answer, err
	}
	ctx, cancel := context.WithTimeout(ctx, whatsAppTimeout)
	defer cancel()
	answer, err = ask(ctx, open)
	if err != nil {
		return answer, namingLimit(err, whatsAppTimeout)
	}
	return answer, open.synced()
}

func namingLimit(err error, limit time.Duration) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("WhatsApp did not answer within the limit of %s: %w", limit, err)
	}
	return err
}
