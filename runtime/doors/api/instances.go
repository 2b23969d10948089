package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/service"
	"github.com/zapflow/zapflow/runtime/service/registry"
	"github.com/zapflow/zapflow/sdk"
)

type newInstance struct {
	Name string `json:"name" doc:"Letters, digits, dashes and underscores."`
	flows.Instance
}

type instanceChange struct {
	operations.Named
	Body struct {
		Cloud map[string]any `json:"cloud" nullable:"true" doc:"Keys as in POST /v1/instances. Those left out stay as they are. null makes it a linked number again."`
	}
}

func (a *API) instanceRoutes() {
	handle(a, operations.Spec{ID: "list-instances", Route: "GET /v1/instances", Summary: "List instances.", Needs: operations.CanRead, Inbox: true},
		onEveryNode(listInstances, takeInstancesOf))
	handle(a, operations.Spec{ID: "get-instance", Route: "GET /v1/instances/{name}", Summary: "Get an instance.", Needs: operations.CanRead},
		func(_ context.Context, c *caller, in *operations.Named) (operations.Summary, error) {
			if _, err := c.Instance(in.Name); err != nil && !errors.Is(err, service.ErrUnavailable) { // which its status says
				return operations.Summary{}, err
			}
			return c.Describe(in.Name)
		})
	handle(a, operations.Spec{ID: "create-instance", Route: "POST /v1/instances", Summary: "Make an instance.", Needs: operations.OnlyAdmin, Status: http.StatusCreated},
		createInstance)
	handle(a, operations.Spec{
		ID: "change-instance", Route: "PATCH /v1/instances/{name}", Needs: operations.OnlyAdmin,
		Summary: "Move an instance to the Cloud API or back, or change its keys there, such as the token.",
	}, changeInstance)
	handleRaw(a, operations.Spec{
		ID: "delete-instance", Route: "DELETE /v1/instances/{name}", Needs: operations.OnlyAdmin,
		Summary: "Unlink an instance, fail its queued messages, and delete its data once its last webhooks are delivered.",
	}, func(_ context.Context, c *caller, in *operations.Named) (*operations.Empty, error) {
		declared, err := c.declared(in.Name)
		if err != nil {
			return nil, err
		}
		return nil, a.service.Registry.DeleteInstance(declared.Name)
	})
}

func listInstances(_ context.Context, c *caller, in *operations.ListRequest) (operations.Page[operations.Summary], error) {
	all, err := c.among(in.Instance)
	if err != nil {
		return operations.Page[operations.Summary]{}, err
	}
	declared := operations.SortedByName(in.Paged, all, func(each *registry.Instance) string { return each.Name })
	page := operations.Page[operations.Summary]{Items: []operations.Summary{}, Next: declared.Next}
	for _, each := range declared.Items {
		page.Items = append(page.Items, c.describeInstance(each))
	}
	return page, nil
}

// Describe implements operations.Caller.
func (c *caller) Describe(name string) (operations.Summary, error) {
	declared, err := c.declared(name)
	if err != nil {
		return operations.Summary{}, err
	}
	return c.describeInstance(declared), nil
}

func (c *caller) describeInstance(declared *registry.Instance) operations.Summary {
	shown := operations.Summary{ID: declared.ID, Name: declared.Name, Phone: declared.Settings.Phone, InFile: declared.InFile, Provider: "linked"}
	if declared.Settings.Cloud != nil {
		shown.Provider = "cloud"
	}
	in, err := c.service.Instance(declared)
	if err == nil {
		err = c.service.Writable()
	}
	if isElsewhere(err) {
		err = fmt.Errorf("%w, which is %w", err, service.ErrUnavailable)
	}
	if err != nil {
		shown.Status, shown.Detail = provider.StatusDisconnected, c.explain(err)
		return shown
	}
	if c.app == nil {
		shown.Node = c.service.URL
	}
	stats := in.Stats()
	shown.Status, shown.Detail, shown.ProfileName, shown.Phone = stats.Status, stats.Detail, stats.Name, cmp.Or(stats.Phone, shown.Phone)
	shown.Backlog, shown.Queued, shown.Paused = stats.Backlog, stats.Queued, stats.Paused
	shown.Restricted, shown.RestrictedUntil = stats.Restricted, stats.RestrictedUntil
	if shown.Paused && shown.Detail == "" {
		shown.Detail = "A ban paused sending. Resume the instance to send again."
	}
	return shown
}

func createInstance(_ context.Context, c *caller, in *struct{ Body newInstance }) (shown operations.Summary, err error) {
	if err := flows.CheckName(in.Body.Name); err != nil {
		return shown, operations.Invalid("name", err.Error())
	}
	if err := in.Body.Normalize(); err != nil {
		return shown, invalidSettings(err)
	}
	if err := c.service.Registry.AddInstance(in.Body.Name, in.Body.Instance); err != nil {
		return shown, err
	}
	return c.describeChanged(in.Body.Name)
}

func changeInstance(_ context.Context, c *caller, in *instanceChange) (shown operations.Summary, err error) {
	declared, err := c.declared(in.Name)
	if err != nil {
		return shown, err
	}
	settings := declared.Settings
	if slices.Equal(settings.Pace, settings.UsualPace()) {
		settings.Pace = nil // for the default of the provider that it will have
	}
	settings.Cloud, err = changedCloud(settings.Cloud, in.Body.Cloud)
	if err != nil {
		return shown, operations.Invalid("cloud", err.Error())
	}
	if err := settings.Normalize(); err != nil {
		return shown, invalidSettings(err)
	}
	if err := c.service.Registry.ChangeInstance(declared.Name, settings); err != nil {
		return shown, err
	}
	return c.describeChanged(declared.Name)
}

// changedCloud lays keys over the present settings. Nil removes them.
func changedCloud(present *flows.Cloud, changes map[string]any) (changed *flows.Cloud, err error) {
	if changes != nil {
		keys := sdk.ObjectOf(cmp.Or(present, new(flows.Cloud)))
		maps.Copy(keys, changes)
		changed = new(flows.Cloud)
		keys, err = (&sdk.Spec{Args: sdk.FieldsOf[flows.Cloud]()}).Bind(keys)
		err = cmp.Or(err, keys.Decode(changed))
	}
	return changed, err
}

func (c *caller) describeChanged(name string) (operations.Summary, error) {
	c.snapshot = c.service.Registry.Snapshot()
	shown, err := c.Describe(name)
	if c.service.Members != nil && shown.Node == "" { // its node has yet to hear of it
		shown.Status, shown.Detail = provider.StatusUnpaired, ""
		if shown.Provider == "cloud" {
			shown.Status = provider.StatusConnecting
		}
	}
	return shown, err
}
