package api

import (
	"context"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/operations"
)

func (a *API) flowRoutes() {
	handle(a, operations.Spec{ID: "list-flows", Route: "GET /v1/flows", Summary: "List the flows in file order, as outlines.", Needs: operations.OnlyAdmin},
		func(_ context.Context, c *caller, _ *operations.Empty) (operations.Page[flows.Outline], error) {
			page, config := operations.Page[flows.Outline]{Items: []flows.Outline{}}, c.snapshot.Config
			for _, flow := range config.Flows {
				outline := flow.Outline(config.Redact)
				outline.Instances = flow.Instances
				page.Items = append(page.Items, outline)
			}
			return page, nil
		})
}
