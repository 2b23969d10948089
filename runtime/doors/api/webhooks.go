package api

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/service/registry"
)

// Webhook is an endpoint as the API shows it.
type Webhook struct {
	Name string `json:"name"`
	flows.Webhook
	Secret      string                 `json:"secret,omitempty" doc:"The signing secret. An app is shown nothing secret of an endpoint in the file."`
	OtherSecret string                 `json:"other_secret,omitempty" doc:"The second one, while rotating."`
	Owner       string                 `json:"owner,omitempty" doc:"The app that it belongs to, and whose access it ends with. Absent for the admin's."`
	Held        bool                   `json:"held,omitempty" doc:"No owner is on record, and an app that may have made it has lost access. Its deliveries wait until the admin sets owner."`
	InFile      bool                   `json:"in_file" doc:"It is declared in the flows file, and can be changed only there."`
	Queue       delivery.EndpointStats `json:"queue" doc:"How its deliveries stand, over all its instances or on the one that was asked for."`
}

type newWebhook struct {
	Name string `json:"name" doc:"Letters, digits, dashes and underscores."`
	flows.Webhook
}

// webhookChange is the settings to replace. The others stay.
type webhookChange struct {
	flows.Webhook
	Owner *string `json:"owner,omitempty" doc:"The app to give it to, or an empty text for the admin. Only the admin may change it."`
}

// NamedEndpoint is longer than Named, since to the admin an app's endpoint may be APP.NAME.
type NamedEndpoint struct {
	Name string `path:"name" maxLength:"129"`
}

// TransformSchema implements huma.SchemaTransformer.
func (webhookChange) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	schema.Required = nil
	schema.PrecomputeMessages()
	return schema
}

type webhookChangeRequest struct {
	NamedEndpoint
	Body    webhookChange
	RawBody []byte
}

func (a *API) webhookRoutes() {
	handle(a, operations.Spec{ID: "list-webhooks", Route: "GET /v1/webhooks", Summary: "List endpoints.", Needs: operations.CanWebhooks},
		onEveryNode(listWebhooks, func(_ *caller, own *operations.Page[Webhook], _ string, other operations.Page[Webhook]) {
			addQueues(own.Items, other.Items)
		}))
	handle(a, operations.Spec{ID: "get-webhook", Route: "GET /v1/webhooks/{name}", Summary: "Get an endpoint and its secret.", Needs: operations.CanWebhooks},
		onEveryNode(func(_ context.Context, c *caller, in *NamedEndpoint) (Webhook, error) {
			return c.showWebhook(in.Name, nil)
		},
			func(_ *caller, own *Webhook, _ string, other Webhook) { own.Queue.Add(other.Queue) }))
	handle(a, operations.Spec{
		ID: "create-webhook", Route: "POST /v1/webhooks", Needs: operations.CanWebhooks, Status: http.StatusCreated,
		Summary: "Make an endpoint. It must name its instances, and only the admin may give *.",
	}, func(_ context.Context, c *caller, in *struct{ Body newWebhook }) (Webhook, error) {
		name := in.Body.Name
		if err := flows.CheckName(name); err != nil {
			return Webhook{}, operations.Invalid("name", err.Error())
		}
		return c.showWebhook(name, c.createWebhook(name, in.Body.Webhook))
	})
	handle(a, operations.Spec{ID: "change-webhook", Route: "PATCH /v1/webhooks/{name}", Summary: "Change an endpoint. Its queue stays.", Needs: operations.CanWebhooks},
		func(_ context.Context, c *caller, in *webhookChangeRequest) (Webhook, error) {
			err := c.editWebhook(in.Name, func(endpoint *registry.Endpoint) (*registry.Endpoint, error) {
				return endpoint, c.changeWebhook(endpoint, in)
			})
			return c.showWebhook(in.Name, err)
		})
	handleRaw(a, operations.Spec{ID: "delete-webhook", Route: "DELETE /v1/webhooks/{name}", Summary: "Delete an endpoint. Its queue goes dead.", Needs: operations.CanWebhooks},
		func(_ context.Context, c *caller, in *NamedEndpoint) (*operations.Empty, error) {
			return nil, c.editWebhook(in.Name, func(*registry.Endpoint) (*registry.Endpoint, error) { return nil, nil })
		})
}

func listWebhooks(_ context.Context, c *caller, in *operations.ListRequest) (operations.Page[Webhook], error) {
	endpoints, instances := slices.Collect(maps.Values(c.snapshot.Endpoints)), c.visible()
	if in.Instance != "" {
		declared, err := c.declared(in.Instance)
		if err != nil {
			return operations.Page[Webhook]{}, err
		}
		endpoints, instances = slices.Clone(c.snapshot.EndpointsOf(declared)), []*registry.Instance{declared}
	}
	endpoints = slices.DeleteFunc(endpoints, func(endpoint *registry.Endpoint) bool { return !c.sees(endpoint) })
	page := operations.SortedByName(in.Paged, endpoints, func(endpoint *registry.Endpoint) string { return c.ShownEndpoint(endpoint.Name) })
	return operations.Page[Webhook]{Items: c.describeWebhooks(instances, page.Items...), Next: page.Next}, nil
}

// endpoint finds one that the caller sees. Any other does not exist.
func (c *caller) endpoint(name string) (*registry.Endpoint, error) {
	if endpoint := c.snapshot.Endpoints[c.StoredEndpoint(name)]; endpoint != nil && c.sees(endpoint) {
		return endpoint, nil
	}
	return nil, operations.NotFound("webhook", name)
}

func (c *caller) createWebhook(name string, settings flows.Webhook) error {
	stored := c.StoredEndpoint(name)
	return c.service.Registry.EditEndpoint(stored, func(old *registry.Endpoint) (*registry.Endpoint, error) {
		if err := checkExistence("webhook", name, old != nil, true); err != nil {
			return nil, err
		}
		endpoint := &registry.Endpoint{Name: stored, Webhook: settings, Owner: new(c.App())}
		return endpoint, c.checkWebhook(&endpoint.Webhook)
	})
}

func (c *caller) changeWebhook(endpoint *registry.Endpoint, in *webhookChangeRequest) error {
	before := endpoint.URL
	if in.Body.Headers != nil {
		endpoint.Headers = nil // replaced, not added to
	}
	if endpoint.App() != "" && in.Body.Owner == nil { // without those that its owner has lost
		if shown := c.snapshot.Endpoints[endpoint.Name]; shown != nil {
			endpoint.Instances = slices.Clone(shown.Instances)
		}
	}
	if err := json.Unmarshal(withoutBOM(in.RawBody), &endpoint.Webhook); err != nil {
		return operations.Invalid("body", err.Error())
	}
	if endpoint.URL == shownURL(before) { // sent back as it was shown
		endpoint.URL = before
	}
	if err := c.checkWebhook(&endpoint.Webhook); err != nil {
		return err
	}
	return c.settleOwner(endpoint, in.Body.Owner, endpoint.URL != before)
}

func (c *caller) editWebhook(name string, edit func(*registry.Endpoint) (*registry.Endpoint, error)) error {
	endpoint, err := c.endpoint(name)
	if err != nil {
		return err
	}
	return c.service.Registry.EditEndpoint(endpoint.Name, func(old *registry.Endpoint) (*registry.Endpoint, error) {
		if old == nil || !c.sees(old) {
			return nil, operations.NotFound("webhook", name) // it changed since the request began
		}
		return edit(old)
	})
}

func (c *caller) checkWebhook(webhook *flows.Webhook) error {
	if len(webhook.Instances) == 0 {
		return operations.Invalid("instances", "name the instances whose events it gets")
	}
	if err := c.checkInstances(webhook.Instances); err != nil {
		return err
	}
	if err := webhook.Normalize(); err != nil {
		return invalidSettings(err)
	}
	// Every connection is checked anyway. An address that is sure to be refused is better said now.
	parsed, _ := url.Parse(webhook.URL)
	if address, err := netip.ParseAddr(parsed.Hostname()); err == nil {
		if err := c.service.Egress.Check(address); err != nil {
			return operations.Invalid("url", err.Error())
		}
	}
	return nil
}

func invalidSettings(err error) error {
	if field, named := errors.AsType[*flows.FieldError](err); named {
		return operations.Invalid(field.Field, field.Problem)
	}
	return operations.Invalid("body", err.Error())
}

// showWebhook answers with an endpoint, unless what was done to it failed.
func (c *caller) showWebhook(name string, err error) (Webhook, error) {
	if err != nil {
		return Webhook{}, err
	}
	c.snapshot = c.service.Registry.Snapshot()
	endpoint, err := c.endpoint(name)
	if err != nil {
		return Webhook{}, err
	}
	return c.describeWebhooks(c.visible(), endpoint)[0], nil
}

// addQueues counts in what another node has queued for the same endpoints.
func addQueues(shown, others []Webhook) {
	for _, other := range others {
		if at := slices.IndexFunc(shown, func(webhook Webhook) bool { return webhook.Name == other.Name }); at >= 0 {
			shown[at].Queue.Add(other.Queue)
		}
	}
}

// shownURL hides a broker's password or token, which opens far more than the endpoint.
func shownURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil || !flows.IsAMQP(parsed) && !flows.IsNATS(parsed) {
		return address
	}
	if _, hasPassword := parsed.User.Password(); !hasPassword && flows.IsNATS(parsed) {
		parsed.User = url.User("xxxxx")
	}
	return parsed.Redacted()
}

func (c *caller) describeWebhooks(instances []*registry.Instance, endpoints ...*registry.Endpoint) []Webhook {
	shown, byName := make([]Webhook, len(endpoints)), map[string]*Webhook{}
	for i, endpoint := range endpoints {
		webhook := &shown[i]
		*webhook = Webhook{Name: c.ShownEndpoint(endpoint.Name), Webhook: endpoint.Webhook, Owner: endpoint.App(), Held: endpoint.Held(), InFile: endpoint.InFile}
		webhook.URL, byName[endpoint.Name] = shownURL(endpoint.URL), webhook
		if endpoint.InFile && c.app != nil {
			parsed, _ := url.Parse(endpoint.URL)
			webhook.URL, webhook.Headers = parsed.Scheme+"://"+parsed.Host, nil
			continue
		}
		webhook.Secret = endpoint.Secret[0]
		if len(endpoint.Secret) > 1 {
			webhook.OtherSecret = endpoint.Secret[1]
		}
	}
	for _, declared := range instances {
		in, err := c.service.Instance(declared)
		if err != nil {
			continue // its status says why
		}
		for name, stats := range in.EndpointStats() {
			if webhook := byName[name]; webhook != nil {
				webhook.Queue.Add(stats)
			}
		}
	}
	return shown
}
