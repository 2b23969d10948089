package instance

import (
	"slices"

	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/core/encode"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/service/registry"
	"github.com/zapflow/zapflow/sdk"
)

// Configure applies a snapshot. The connection stays up.
func (in *Instance) Configure(declared *registry.Instance, snapshot *registry.Snapshot) {
	in.declared.Store(declared)
	endpoints := snapshot.EndpointsOf(declared)
	queues := make([]delivery.Endpoint, len(endpoints))
	for i, endpoint := range endpoints {
		queues[i] = delivery.Endpoint{
			Name: endpoint.Name, Webhook: endpoint.Webhook, Trusted: endpoint.InFile, Held: endpoint.Held(), NoQR: !snapshot.GetsQR(endpoint),
		}
	}
	in.parts.Deliveries.SetEndpoints(queues)
	in.parts.Usage.Configure(declared.Config.Tenant.Zone, declared.Config.Models.DailyTokens)
	in.parts.Engine.Configure(engineSetup(declared, snapshot))
	in.parts.Inbox.SetTeam(snapshot.Team(declared.Name))

	var pace []outbox.Rate
	for _, rate := range declared.Settings.PaceRates() {
		pace = append(pace, outbox.Rate(rate))
	}
	in.parts.Outbox.SetPace(pace)
	in.configureProvider(declared)
}

// engineSetup is what a snapshot means for an instance's engine. It works out which endpoints no flow could reach.
func engineSetup(declared *registry.Instance, snapshot *registry.Snapshot) engine.Setup {
	unreached := slices.DeleteFunc(slices.Clone(snapshot.EndpointsOf(declared)), func(endpoint *registry.Endpoint) bool {
		instances := endpoint.Instances
		if slices.Contains(instances, registry.Everything) {
			instances = nil
		}
		return snapshot.Config.Reaches(endpoint.Name, instances)
	})
	setup := engine.Setup{Config: declared.Config, Instance: &declared.Settings, Unreached: map[string]bool{}}
	for _, endpoint := range unreached {
		setup.Unreached[endpoint.Name] = true
	}
	setup.Forwards = func(event *sdk.Event) bool {
		return slices.ContainsFunc(unreached, func(endpoint *registry.Endpoint) bool { return encode.Subscribed(&endpoint.Webhook, event) })
	}
	return setup
}
