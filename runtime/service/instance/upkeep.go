package instance

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/service/registry"
	"github.com/zapflow/zapflow/runtime/store"
)

const (
	logoutTimeout = 10 * time.Second
	drainPoll     = 200 * time.Millisecond
)

// Needs says which definitions the instance's unfinished work has.
func (in *Instance) Needs() *registry.Needs {
	at := time.Now()
	definitions, _ := in.parts.Engine.Needs()
	return &registry.Needs{At: at, Definitions: slices.Sorted(maps.Keys(definitions))}
}

// Expire deletes the finished work that is older than keep allows.
func (in *Instance) Expire(keep flows.Keep) {
	now := in.parts.DB.Clock.Now()
	in.parts.Conversations.Preserve(now.Add(-keep.Messages.Duration), now.Add(-keep.Events.Duration))
	for _, part := range slices.Backward(in.keepers()) {
		before := now.Add(-keep.Events.Duration)
		switch part {
		case in.parts.Engine:
			before = now.Add(-keep.Runs.Duration)
		case in.parts.Conversations, in.parts.Campaigns:
			before = now.Add(-keep.Messages.Duration)
		case in.parts.Media:
			before = now.Add(-keep.Media.Duration)
		case in.parts.Journal:
			if _, needed := in.parts.Engine.Needs(); needed.Before(before) {
				before = needed
			}
		}
		part.Expire(before)
	}
}

// DeliveryStats is how the instance's webhooks stand, over all its endpoints.
func (in *Instance) DeliveryStats() (all delivery.EndpointStats) {
	for _, stats := range in.parts.Deliveries.Stats() {
		all.Add(stats)
	}
	return all
}

// WindDown ends a deleted instance: it fails the queued sends, unlinks the number, waits until the webhooks about that
// are delivered or dead, and deletes the files. It gives up when ctx ends or the store fails, and can be called again.
func (in *Instance) WindDown(ctx context.Context) error {
	failQueued := func(tx *store.Tx) { in.parts.Outbox.FailAll(tx, provider.InstanceDeleted) }
	in.parts.DB.Update(failQueued)
	unlink, cancel := context.WithTimeout(ctx, logoutTimeout)
	defer cancel()
	_ = in.logout(unlink) // with no connection, the phone lists the device until it is removed there
	for {
		in.parts.Engine.Settle(ctx)
		in.parts.DB.Update(failQueued)
		in.parts.Engine.Settle(ctx)
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if in.DeliveryStats().Pending == 0 {
			return in.parts.Media.RemoveAll(ctx)
		}
		select {
		case <-ctx.Done():
		case <-in.parts.DB.Failed():
			return in.parts.DB.Err()
		case <-time.After(drainPoll):
		}
	}
}
