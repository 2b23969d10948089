package instance

import (
	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/core/usage"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

func (in *Instance) offerOperations() {
	in.parts.Name, in.parts.State, in.parts.Writable, in.parts.OnAction = in.Name(), in.State, in.shared.Writable, in.shared.OnAction
	in.parts.Config = func() *flows.Config { return in.Declared().Config }
	in.parts.Latest = func() store.Seq { return store.Seq(in.latest.Load()) }
	in.parts.Forget = in.Forget
	in.operations = operations.On(&in.parts)
	if in.shared.Inspect != nil {
		in.shared.Inspect(&in.parts)
	}
}

// Operations is the instance as the doors use it.
func (in *Instance) Operations() *operations.Instance { return in.operations }

// Err says why the instance's store has failed, or returns nil.
func (in *Instance) Err() error { return in.parts.DB.Err() }

// Failed is closed when it fails.
func (in *Instance) Failed() <-chan struct{} { return in.parts.DB.Failed() }

// Flush folds what the store has logged into its file.
func (in *Instance) Flush() error { return in.parts.DB.Flush() }

// Stats is how an instance stands.
type Stats struct {
	provider.State
	outbox.Stats
	Backlog int // events that wait for their flows
}

// Stats needs no lock.
func (in *Instance) Stats() Stats {
	return Stats{in.State(), in.parts.Outbox.Stats(), in.parts.Engine.Backlog()}
}

// Usage is all that the instance has ever used.
func (in *Instance) Usage() map[usage.Item]sdk.Usage { return in.parts.Usage.Totals() }
