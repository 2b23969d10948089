// Package api is the HTTP API. It gives each of package operations a route, and adds those about the service itself:
// instances, apps, endpoints, metrics and backups. Checking of requests and /openapi.json come from the declarations.
package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/goccy/go-json"
	"golang.org/x/time/rate"

	"github.com/zapflow/zapflow/runtime/doors/api/cluster"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/service"
)

// Limits on a request.
const (
	maxBody     = 1 << 20
	bodyTimeout = 30 * time.Second
)

// Options is what the API is made of.
type Options struct {
	Service    *service.Service
	AdminToken string
	Version    string
	System
}

// API serves the routes.
type API struct {
	service    *service.Service
	adminToken [sha256.Size]byte
	mux        *http.ServeMux
	routes     huma.API
	entry      http.Handler // the mux, or in a cluster the router in front of it
	// Callers decide how often these happen, so each is logged once a second at most.
	outages, refusals rate.Sometimes
}

// New declares every route.
func New(options Options) *API {
	a := &API{service: options.Service, adminToken: sha256.Sum256([]byte(options.AdminToken)), mux: http.NewServeMux()}
	a.outages.Interval, a.refusals.Interval = time.Second, time.Second
	a.entry = a.mux
	if a.service.Members != nil {
		router := cluster.NewRouter(a.service)
		router.Routes, router.Fail = a.mux, a.fail
		router.Trusted = func(r *http.Request) bool { return a.identify(r.Header.Get("Authorization")) != nil }
		a.entry = router
	}
	config := huma.DefaultConfig("zapflow", options.Version)
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.Components.Schemas, config.Formats = newSchemas(), bodyFormats()
	config.Transformers = []huma.Transformer{shortenProblem}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	a.routes = humago.New(a.mux, config)
	a.routes.UseMiddleware(a.authorize, a.checkQuery)

	a.healthRoutes()
	a.instanceRoutes()
	a.streamRoute()
	a.webhookRoutes()
	a.appRoutes()
	a.flowRoutes()
	a.sourceRoute()
	a.mcpRoute(options.DevTools)
	a.systemRoutes(options)
	for _, operation := range operations.All() {
		a.register(operation)
	}
	return a
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// These are what curl -d and JavaScript's fetch call a body unless told otherwise.
	kind, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	if (kind == "application/x-www-form-urlencoded" || kind == "text/plain") && !isForSource(r) {
		r.Header.Set("Content-Type", "application/json")
	}
	a.routeArray(w, r)
	a.entry.ServeHTTP(w, r)
}

// checkQuery refuses a query of which huma would pass over a part: one that cannot be read, or a single value's repeat.
func (a *API) checkQuery(ctx huma.Context, next func(huma.Context)) {
	if address, operation := ctx.URL(), ctx.Operation(); address.RawQuery != "" && operation.RejectUnknownQueryParameters {
		query, err := url.ParseQuery(address.RawQuery)
		if err != nil {
			_ = huma.WriteErr(a.routes, ctx, http.StatusBadRequest, "the query cannot be read: "+err.Error())
			return
		}
		for _, known := range operation.Parameters {
			if len(query[known.Name]) > 1 && known.Schema.Type != huma.TypeArray {
				_ = huma.WriteErr(a.routes, ctx, http.StatusUnprocessableEntity, "validation failed",
					&huma.ErrorDetail{Location: "query." + known.Name, Message: "given more than once"})
				return
			}
		}
	}
	next(ctx)
}

// checkLength refuses a body that says that it is too large, which huma would first take into memory.
func (a *API) checkLength(ctx huma.Context, next func(huma.Context)) {
	operation := ctx.Operation()
	if request, _ := humago.Unwrap(ctx); request.ContentLength <= operation.MaxBodyBytes {
		next(ctx)
		return
	}
	// Many clients read no answer until they have sent all.
	_ = ctx.SetReadDeadline(time.Now().Add(operation.BodyReadTimeout))
	_, _ = io.CopyN(io.Discard, ctx.BodyReader(), 2*operation.MaxBodyBytes)
	_ = huma.WriteErr(a.routes, ctx, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than the limit of %d MB", operation.MaxBodyBytes>>20))
}

// handler is that of a route about the service itself, which needs more of its caller than an operation does.
type handler[In, Out any] func(context.Context, *caller, *In) (Out, error)

func handle[In, Out any](a *API, spec operations.Spec, do handler[In, Out]) {
	a.register(operations.Declare(spec, func(ctx context.Context, c operations.Caller, in *In) (Out, error) { return do(ctx, c.(*caller), in) }))
}

// handleRaw is handle for an answer that has no body, or streams it.
func handleRaw[In, Out any](a *API, spec operations.Spec, do handler[In, *Out]) {
	a.register(operations.DeclareRaw(spec, func(ctx context.Context, c operations.Caller, in *In) (*Out, error) { return do(ctx, c.(*caller), in) }))
}

// register adds an operation's route. Its handler may return any error: problem turns it into a response.
func (a *API) register(declared *operations.Operation) {
	method, path, _ := strings.Cut(declared.Route, " ")
	route := huma.Operation{
		OperationID: declared.ID, Method: method, Path: path, Summary: declared.Summary, DefaultStatus: declared.Status,
		MaxBodyBytes: max(declared.MaxBody, maxBody), BodyReadTimeout: bodyTimeout,
		Metadata: map[string]any{needsKey: declared.Permissions()}, Extensions: map[string]any{"x-permission": declared.Needs},
	}
	if others := declared.Permissions()[1:]; len(others) > 0 {
		route.Extensions["x-or-permission"] = others
	}
	if name := declared.ToolName(); name != "" {
		route.Extensions["x-tool"] = name
	}
	if declared.MaxBody > maxBody {
		route.BodyReadTimeout, route.Middlewares = 10*bodyTimeout, huma.Middlewares{a.checkLength}
	}
	if declared.Needs != operations.Anyone { // a probe may add what it likes, to get past a cache
		route.RejectUnknownQueryParameters = true
		route.Security = []map[string][]string{{"token": {}}}
	}
	if declared.Gives != "" {
		route.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{declared.Gives: {}}}}
	}
	var registered *huma.Operation // with the parameters that huma has found
	declared.Register(a.routes, route, func(ctx context.Context, work func(operations.Caller) error) error {
		c, _ := ctx.Value(callerKey{}).(*caller)
		attempt, before := cluster.AttemptOf(ctx), a.service.Registry.Snapshot()
		err := work(c)
		if diverted := attempt.Divert(err); diverted {
			return huma.Error503ServiceUnavailable(err.Error()) // which nobody sees
		}
		if err != nil {
			return locate(a.problem(c, err), registered)
		}
		if method != http.MethodGet && a.service.Registry.Snapshot() != before {
			attempt.TellPeers()
		}
		return nil
	})
	item := a.routes.OpenAPI().Paths[path]
	registered = map[string]*huma.Operation{
		http.MethodGet: item.Get, http.MethodPost: item.Post, http.MethodPut: item.Put, http.MethodPatch: item.Patch, http.MethodDelete: item.Delete,
	}[method]
	if declared.Example != "" {
		registered.RequestBody.Content["application/json"].Example = json.RawMessage(declared.Example)
	}
}

// fail answers a request outside any route.
func (a *API) fail(w http.ResponseWriter, r *http.Request, err error) {
	problem, _ := errors.AsType[huma.StatusError](a.problem(a.identify(r.Header.Get("Authorization")), err))
	_ = huma.WriteErr(a.routes, humago.NewContext(&huma.Operation{}, r, w), problem.GetStatus(), problem.Error())
}

type health struct {
	Status string `json:"status" doc:"ok"`
}

func (a *API) healthRoutes() {
	handle(a, operations.Spec{ID: "health", Route: "GET /healthz", Summary: "Is the process alive?", Needs: operations.Anyone},
		func(context.Context, *caller, *operations.Empty) (health, error) { return health{"ok"}, nil })
	handle(a, operations.Spec{ID: "ready", Route: "GET /readyz", Summary: "Can the process and its store take work?", Needs: operations.Anyone},
		func(context.Context, *caller, *operations.Empty) (health, error) {
			if err := a.service.Ready(); err != nil {
				return health{}, huma.Error503ServiceUnavailable(err.Error())
			}
			return health{"ok"}, nil
		})
	handle(a, operations.Spec{ID: "openapi", Route: "GET /openapi.json", Summary: "This description.", Needs: operations.AnyToken},
		func(context.Context, *caller, *operations.Empty) (any, error) {
			return a.routes.OpenAPI(), nil
		})

	a.mux.HandleFunc("/v1/", func(w http.ResponseWriter, r *http.Request) {
		status, err := http.StatusNotFound, fmt.Errorf("there is no route %s %.100s; /openapi.json lists them", r.Method, r.URL.Path)
		if a.identify(r.Header.Get("Authorization")) == nil {
			status, err = http.StatusUnauthorized, errNoToken
		}
		_ = huma.WriteErr(a.routes, humago.NewContext(&huma.Operation{}, r, w), status, err.Error())
	})
}

var errNoToken = errors.New("send a valid token as Authorization: Bearer TOKEN")
