package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/doors/mcp"
	"github.com/zapflow/zapflow/runtime/doors/testrun"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/service"
	"github.com/zapflow/zapflow/runtime/service/instance"
	"github.com/zapflow/zapflow/runtime/service/metrics"
	"github.com/zapflow/zapflow/runtime/store/backup"
)

// System is what the operator's routes are made of.
type System struct {
	Meter *metrics.Meter
	// Backups is nil when the data is not all in the data directory.
	Backups *backup.Source
	// Simulator is the control API of the one inside zapflow dev, and otherwise nil.
	Simulator http.Handler
	// DevTools is nil outside zapflow dev.
	DevTools *mcp.Dev
	// WriteTest writes the recording of a chat as a test of these files.
	WriteTest func(flows.Source, testrun.Recording) ([]byte, error)
	// Console serves / and /console/.
	Console http.Handler
}

// Status is how the process stands, as far as the caller may know.
type Status struct {
	Version   string                  `json:"version"`
	Dev       bool                    `json:"dev" doc:"This is zapflow dev."`
	StartedAt time.Time               `json:"started_at"`
	App       string                  `json:"app,omitempty" doc:"The app whose token this is. Absent for the admin."`
	Can       []operations.Permission `json:"can" nullable:"false" doc:"What this token may do."`
	NotReady  string                  `json:"not_ready,omitempty" doc:"Why /readyz fails."`
	Refused   *service.Refusal        `json:"refused,omitempty" doc:"For the admin: why the files on disk are not the ones that run."`
}

type activityRequest struct {
	Instance string `query:"instance" doc:"Only this instance's."`
}

type simulatorRequest struct {
	Action string `path:"action" enum:"messages,faults,calls,contacts,groups,receipts" doc:"The route of the simulator's control API."`
}

func (a *API) systemRoutes(options Options) {
	a.mux.Handle("GET /{$}", options.Console)
	a.mux.Handle("GET /console/", options.Console)

	a.recordingRoutes(options)

	process := Status{Version: options.Version, Dev: options.Simulator != nil, StartedAt: time.Now().UTC().Truncate(time.Second)}
	handle(a, operations.Spec{ID: "status", Route: "GET /v1/status", Summary: "Get the version, this token's permissions, and what is wrong.", Needs: operations.AnyToken},
		func(_ context.Context, c *caller, _ *operations.Empty) (Status, error) {
			return c.status(process), nil
		})
	handle(a, operations.Spec{ID: "activity", Route: "GET /v1/activity", Summary: "Get events, failures and backlog for each minute of the last hour.", Needs: operations.CanRead},
		onEveryNode(func(_ context.Context, c *caller, in *activityRequest) (operations.Page[metrics.Minute], error) {
			return c.activity(options.Meter, in.Instance)
		}, func(_ *caller, own *operations.Page[metrics.Minute], _ string, other operations.Page[metrics.Minute]) {
			metrics.Hour(own.Items).Add(other.Items)
		}))

	scrape := options.Meter.Handler(a.service, options.Version)
	handleRaw(a, operations.Spec{ID: "metrics", Route: "GET /metrics", Summary: "Get the metrics, for Prometheus.", Needs: operations.OnlyAdmin, Gives: "text/plain"},
		func(context.Context, *caller, *operations.Empty) (*huma.StreamResponse, error) {
			return servedBy(scrape.ServeHTTP), nil
		})
	handleRaw(a, operations.Spec{
		ID: "backup", Route: "GET /v1/backup", Needs: operations.OnlyAdmin, Gives: "application/gzip",
		Summary: "Download the keys, events, queues and media as of one moment, as a gzipped tar file.",
	}, func(context.Context, *caller, *operations.Empty) (*huma.StreamResponse, error) {
		return a.backUp(options.Backups)
	})
	handle(a, operations.Spec{
		ID: "compact", Route: "POST /v1/compact", Needs: operations.OnlyAdmin,
		Summary: "Give the store's free space back to the disk, and leave nothing in its files that was deleted.",
	}, func(ctx context.Context, _ *caller, _ *operations.Empty) (service.Compaction, error) {
		return a.service.Compact(ctx)
	})
	handleRaw(a, operations.Spec{ID: "simulate", Route: "POST /v1/simulator/{action}", Summary: "Under zapflow dev, post to the simulator's control API.", Needs: operations.OnlyAdmin},
		func(_ context.Context, _ *caller, in *simulatorRequest) (*huma.StreamResponse, error) {
			if options.Simulator == nil {
				return nil, huma.Error404NotFound("only zapflow dev has a simulator inside")
			}
			return servedBy(func(w http.ResponseWriter, r *http.Request) {
				// The token stands in for the simulator's own checks of host and origin.
				inner := r.Clone(r.Context())
				inner.Host, inner.URL.Path, inner.URL.RawPath, inner.Header = "localhost", "/"+in.Action, "", http.Header{}
				options.Simulator.ServeHTTP(w, inner)
			}), nil
		})
}

func servedBy(handler http.HandlerFunc) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		request, w := humago.Unwrap(ctx)
		handler(w, request)
	}}
}

func (c *caller) permissions() []operations.Permission {
	all := []operations.Permission{operations.CanRead, operations.CanSend, operations.CanPair, operations.CanWebhooks, operations.CanEvents, operations.CanManage, operations.CanInbox, operations.OnlyAdmin}
	return slices.DeleteFunc(all, func(needs operations.Permission) bool { return !c.Can(needs) })
}

func (c *caller) status(status Status) Status {
	status.Can = c.permissions()
	if err := c.service.Ready(); err != nil {
		status.NotReady = err.Error()
	}
	if c.app != nil {
		status.App = c.app.Name
	} else {
		status.Refused = c.service.Refusal()
	}
	return status
}

// activity leaves out the instances and nodes that do not answer, since it is wanted most when something is wrong.
func (c *caller) activity(meter *metrics.Meter, name string) (operations.Page[metrics.Minute], error) {
	candidates, err := c.among(name)
	if err != nil {
		return operations.Page[metrics.Minute]{}, err
	}
	var open []*instance.Instance
	for _, declared := range candidates {
		if in, err := c.service.Instance(declared); err == nil {
			open = append(open, in)
		}
	}
	return operations.Page[metrics.Minute]{Items: meter.LastHour(open)}, nil
}

func (a *API) backUp(source *backup.Source) (*huma.StreamResponse, error) {
	if source == nil {
		return nil, huma.Error501NotImplemented("the data is not all in the data directory; back up PostgreSQL with pg_dump, and the media where it is kept")
	}
	taken, err := source.Take()
	switch {
	case errors.Is(err, backup.ErrUnderWay):
		return nil, huma.Error409Conflict(err.Error())
	case errors.Is(err, backup.ErrNoRoom):
		return nil, huma.NewError(http.StatusInsufficientStorage, err.Error())
	case err != nil:
		return nil, err
	}
	return servedBy(func(w http.ResponseWriter, _ *http.Request) {
		defer taken.Close()
		w.Header().Set("Content-Type", "application/gzip")
		w.Header().Set("Cache-Control", "no-store")
		if err := taken.Write(&deadlineWriter{w: w, ResponseController: http.NewResponseController(w)}); err != nil {
			a.service.Log.Warn("a backup broke off", "error", err)
			panic(http.ErrAbortHandler) // so that the reader does not take what it has for the whole
		}
	}), nil
}
