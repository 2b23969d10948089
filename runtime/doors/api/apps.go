package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/service/registry"
)

// App is a token with less power than the admin's.
type App struct {
	Name      string   `json:"name"`
	Instances []string `json:"instances" nullable:"false"`
	Can       []string `json:"can" nullable:"false"`
	InFile    bool     `json:"in_file" doc:"It is declared in the flows file, and can be changed only there."`
	Token     string   `json:"token,omitempty" doc:"Shown once, when it is made."`
}

type newApp struct {
	Name      string   `json:"name" doc:"Letters, digits, dashes and underscores."`
	Instances []string `json:"instances" minItems:"1" nullable:"false" doc:"The instances that it may use, or * for all, present and future."`
	Can       []string `json:"can" minItems:"1" nullable:"false" enum:"read,send,pair,webhooks,events,manage,inbox" doc:"What it may do."`
}

type appChange struct {
	Instances []string `json:"instances,omitempty" minItems:"1" doc:"Replaces the instances."`
	Can       []string `json:"can,omitempty" minItems:"1" enum:"read,send,pair,webhooks,events,manage,inbox" doc:"Replaces the permissions."`
	NewToken  bool     `json:"new_token,omitempty" doc:"Makes a new token. The old one stops working at once."`
}

type appChangeRequest struct {
	operations.Named
	Body appChange
}

func (a *API) appRoutes() {
	handle(a, operations.Spec{ID: "list-apps", Route: "GET /v1/apps", Summary: "List apps.", Needs: operations.OnlyAdmin},
		func(_ context.Context, c *caller, in *operations.Paged) (operations.Page[App], error) {
			var apps []App
			for _, app := range c.snapshot.Apps {
				apps = append(apps, describeApp(app, ""))
			}
			return operations.SortedByName(*in, apps, func(app App) string { return app.Name }), nil
		})
	handle(a, operations.Spec{ID: "create-app", Route: "POST /v1/apps", Summary: "Make an app and its token.", Needs: operations.OnlyAdmin, Status: http.StatusCreated},
		func(_ context.Context, c *caller, in *struct{ Body newApp }) (App, error) {
			if err := flows.CheckName(in.Body.Name); err != nil {
				return App{}, operations.Invalid("name", err.Error())
			}
			return changeApp(c, in.Body.Name, true, appChange{in.Body.Instances, in.Body.Can, true})
		})
	handle(a, operations.Spec{ID: "change-app", Route: "PATCH /v1/apps/{name}", Summary: "Change an app, or replace its token.", Needs: operations.OnlyAdmin},
		func(_ context.Context, c *caller, in *appChangeRequest) (App, error) {
			return changeApp(c, in.Name, false, in.Body)
		})
	handleRaw(a, operations.Spec{ID: "delete-app", Route: "DELETE /v1/apps/{name}", Summary: "Delete an app. Its token stops working at once.", Needs: operations.OnlyAdmin},
		func(_ context.Context, c *caller, in *operations.Named) (*operations.Empty, error) {
			return nil, c.service.Registry.EditApp(in.Name, func(old *registry.App) (*registry.App, error) {
				return nil, checkExistence("app", in.Name, old != nil, false)
			})
		})
}

func describeApp(app *registry.App, token string) App {
	return App{app.Name, append([]string{}, app.Instances...), append([]string{}, app.Can...), app.InFile, token}
}

func changeApp(c *caller, name string, create bool, change appChange) (App, error) {
	if err := c.checkInstances(change.Instances); err != nil {
		return App{}, err
	}
	var shown App
	err := c.service.Registry.EditApp(name, func(app *registry.App) (*registry.App, error) {
		if err := checkExistence("app", name, app != nil, create); err != nil {
			return nil, err
		}
		if create {
			app = &registry.App{Name: name}
		}
		if change.Instances != nil {
			app.Instances = change.Instances
		}
		if change.Can != nil {
			app.Can = change.Can
		}
		token := ""
		if change.NewToken {
			token = registry.NewToken()
			app.SetToken(token)
		}
		shown = describeApp(app, token)
		return app, nil
	})
	return shown, err
}

func checkExistence(kind, name string, exists, create bool) error {
	switch {
	case create && exists:
		return fmt.Errorf("the %s %s %w", kind, name, registry.ErrExists)
	case !create && !exists:
		return operations.NotFound(kind, name)
	}
	return nil
}

// checkInstances refuses a name that is not one of the caller's instances, so that nobody can lay claim to a future one.
func (c *caller) checkInstances(names []string) error {
	for _, name := range names {
		if name == registry.Everything && c.app != nil {
			return huma.Error403Forbidden("instances: only the admin may give " + registry.Everything)
		}
		if name != registry.Everything && (c.snapshot.Instances[name] == nil || !c.scope().Has(name)) {
			return operations.Invalid("instances", fmt.Sprintf("there is no instance %.100q", name))
		}
	}
	return nil
}
