package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/doors/api/cluster"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/service"
	"github.com/zapflow/zapflow/runtime/service/registry"
)

const needsKey = "needs"

type callerKey struct{}

// caller implements operations.Caller for a token.
type caller struct {
	app      *registry.App // nil for the admin
	service  *service.Service
	snapshot *registry.Snapshot
	header   string
	attempt  *cluster.Attempt // nil outside a cluster
}

func (a *API) identify(header string) *caller {
	scheme, token, _ := strings.Cut(header, " ")
	token = strings.TrimSpace(token)
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return nil
	}
	c := &caller{service: a.service, snapshot: a.service.Registry.Snapshot(), header: header}
	if hash := sha256.Sum256([]byte(token)); subtle.ConstantTimeCompare(hash[:], a.adminToken[:]) == 1 {
		return c
	}
	c.app = c.snapshot.AppOf(token)
	if c.app == nil {
		return nil
	}
	return c
}

// authorize runs before a request's body is read.
func (a *API) authorize(ctx huma.Context, next func(huma.Context)) {
	needs := ctx.Operation().Metadata[needsKey].([]operations.Permission)
	if needs[0] == operations.Anyone {
		next(ctx)
		return
	}
	switch c := a.identify(ctx.Header("Authorization")); {
	case c == nil:
		ctx.SetHeader("WWW-Authenticate", "Bearer")
		_ = huma.WriteErr(a.routes, ctx, http.StatusUnauthorized, errNoToken.Error())
	case !slices.ContainsFunc(needs, c.Can):
		message := fmt.Sprintf("this route needs the permission %s", needs[0])
		for _, other := range needs[1:] {
			message += " or " + string(other)
		}
		_ = huma.WriteErr(a.routes, ctx, http.StatusForbidden, message)
	default:
		c.attempt = cluster.AttemptOf(ctx.Context())
		next(huma.WithValue(ctx, callerKey{}, c))
	}
}

// App implements operations.Caller.
func (c *caller) App() string {
	if c.app == nil {
		return ""
	}
	return c.app.Name
}

// Config implements operations.Caller.
func (c *caller) Config() *flows.Config { return c.snapshot.Config }

// Can implements operations.Caller.
func (c *caller) Can(needs operations.Permission) bool {
	return c.app == nil || needs == operations.AnyToken || needs != operations.OnlyAdmin && slices.Contains(c.app.Can, string(needs))
}

// Team implements operations.Caller.
func (c *caller) Team(instance string) []string { return c.snapshot.Team(instance) }

func (c *caller) scope() registry.Scope {
	if c.app == nil {
		return registry.Scope{registry.Everything}
	}
	return c.app.Instances
}

// visible lists the caller's instances by name.
func (c *caller) visible() (found []*registry.Instance) {
	names := []string(c.scope())
	if slices.Contains(names, registry.Everything) {
		names = slices.Collect(maps.Keys(c.snapshot.Instances))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if declared := c.snapshot.Instances[name]; declared != nil {
			found = append(found, declared)
		}
	}
	return found
}

// declared finds an instance by name or id. With neither, it is the caller's only one. Another's does not exist.
func (c *caller) declared(name string) (*registry.Instance, error) {
	if declared := c.snapshot.Instances[name]; declared != nil && c.scope().Has(name) {
		return declared, nil
	}
	visible := c.visible()
	if name == "" && len(visible) == 1 {
		return visible[0], nil
	}
	if name == "" {
		var names []string
		for _, each := range visible {
			names = append(names, each.Name)
		}
		return nil, operations.Invalid("instance", strings.TrimSuffix(fmt.Sprintf("name one, since this token has %d: %.300s", len(names), strings.Join(names, ", ")), ": "))
	}
	if at := slices.IndexFunc(visible, func(declared *registry.Instance) bool { return declared.ID == name }); at >= 0 {
		return visible[at], nil
	}
	return nil, operations.NotFound("instance", name)
}

// SameInstance implements operations.Caller.
func (c *caller) SameInstance(a, b string) bool {
	first, _ := c.declared(a)
	second, _ := c.declared(b)
	return first == second
}

// Instance implements operations.Caller.
func (c *caller) Instance(name string) (*operations.Instance, error) {
	declared, err := c.declared(name)
	if err != nil {
		return nil, err
	}
	return c.open(declared)
}

func (c *caller) open(declared *registry.Instance) (*operations.Instance, error) {
	in, err := c.service.Instance(declared)
	if err != nil {
		return nil, err
	}
	return in.Operations(), nil
}

// among is the instance that is named, or with no name all of the caller's.
func (c *caller) among(name string) ([]*registry.Instance, error) {
	if name == "" {
		return c.visible(), nil
	}
	declared, err := c.declared(name)
	return []*registry.Instance{declared}, err
}

// Instances implements operations.Caller.
func (c *caller) Instances(name string) ([]*operations.Instance, error) {
	if name == "" {
		return c.instancesHere(name)
	}
	in, err := c.Instance(name)
	if err != nil {
		return nil, err
	}
	return []*operations.Instance{in}, nil
}

// instancesHere is those among which belong on this node. It fails rather than leave one out.
func (c *caller) instancesHere(name string) (open []*operations.Instance, _ error) {
	candidates, err := c.among(name)
	if err != nil {
		return nil, err
	}
	for _, declared := range candidates {
		in, err := c.open(declared)
		if err == nil {
			open = append(open, in)
		} else if !isElsewhere(err) {
			return nil, err
		}
	}
	return open, nil
}

// Find implements operations.Caller.
func (c *caller) Find(name string, missing error, has func(*operations.Instance) bool) (*operations.Instance, error) {
	candidates, err := c.among(name)
	if err != nil {
		return nil, err
	}
	for _, declared := range candidates {
		in, err := c.open(declared)
		switch {
		case name == "" && isElsewhere(err):
		case err != nil:
			missing = err // it may be there
		case has(in):
			return in, nil
		}
	}
	return nil, cluster.Search(c.otherNodes(name), missing)
}
