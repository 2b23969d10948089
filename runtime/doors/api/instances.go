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
)

type newInstance struct {
	Name string `json:"name" doc:"Letters, digits, dashes and underscores."`
	flows.Instance
}

func (a *API) instanceRoutes() {
	handle(a, operations.Spec{ID: "list-instances", Route: "GET /v1/instances", Summary: "List instances.", Needs: operations.CanRead, Inbox: true},
		onEveryNode(listInstances, takeInstancesOf))
	handle(a, operations.Spec{ID: "get-instance", Route: "GET /v1/instances/{name}", Summary: "Get an instance.", Needs: operations.CanRead},
		func(_ context.Context, c *caller, in *operations.Named) (instanceDetail, error) {
			if _, err := c.Instance(in.Name); err != nil && !errors.Is(err, service.ErrUnavailable) { // which its status says
				return instanceDetail{}, err
			}
			return c.withSettings(c.Describe(in.Name))
		})
	handle(a, operations.Spec{ID: "create-instance", Route: "POST /v1/instances", Summary: "Make an instance.", Needs: operations.OnlyAdmin, Status: http.StatusCreated},
		createInstance)
	handle(a, operations.Spec{
		ID: "change-instance", Route: "PATCH /v1/instances/{name}", Needs: operations.OnlyAdmin,
		Summary: "Change any setting of an instance that the API made, such as its vars, its secrets or its place on the Cloud API.",
		Example: `{"timezone": "America/Sao_Paulo"}`,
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

func createInstance(_ context.Context, c *caller, in *struct{ Body newInstance }) (shown instanceDetail, err error) {
	if err := flows.CheckName(in.Body.Name); err != nil {
		return shown, operations.Invalid("name", err.Error())
	}
	if err := c.checkSettings(&in.Body.Instance, slices.Sorted(maps.Keys(in.Body.Vars))); err != nil {
		return shown, err
	}
	if err := c.service.Registry.AddInstance(in.Body.Name, in.Body.Instance); err != nil {
		return shown, err
	}
	return c.describeChanged(in.Body.Name)
}

func (c *caller) describeChanged(name string) (instanceDetail, error) {
	c.snapshot = c.service.Registry.Snapshot()
	shown, err := c.Describe(name)
	if c.service.Members != nil && shown.Node == "" { // its node has yet to hear of it
		shown.Status, shown.Detail = provider.StatusUnpaired, ""
		if shown.Provider == "cloud" {
			shown.Status = provider.StatusConnecting
		}
	}
	return c.withSettings(shown, err)
}
