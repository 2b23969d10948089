package operations

import (
	"context"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// InstanceDelivery is a webhook on its way, or past it.
type InstanceDelivery struct {
	Instance string `json:"instance"`
	ChatName string `json:"chat_name,omitempty" doc:"The name that its chat has now."`
	delivery.Delivery
}

type deliveriesRequest struct {
	ListRequest
	Status   string    `query:"status" enum:"pending,dead,delivered" doc:"Only those with this status."`
	Endpoint string    `query:"endpoint" maxLength:"129" doc:"Only this endpoint's."`
	Since    time.Time `query:"since" doc:"Only those queued at this time or later."`
	Until    time.Time `query:"until" doc:"Only those queued before this time."`
}

type replay struct {
	Instance string    `json:"instance,omitempty" doc:"Only this instance's."`
	ID       string    `json:"id,omitempty" doc:"This delivery."`
	IDs      []string  `json:"ids,omitempty" maxItems:"1000" doc:"These deliveries."`
	Endpoint string    `json:"endpoint,omitempty" maxLength:"129" doc:"This endpoint's. It also ends a pause after a 410."`
	Status   string    `json:"status,omitempty" enum:"pending,dead,delivered" doc:"Those with this status. The default is pending and dead."`
	Since    time.Time `json:"since,omitzero" doc:"Those queued at this time or later."`
	Until    time.Time `json:"until,omitzero" doc:"Those queued before this time."`
}

type replayRequest struct {
	Instance string `query:"instance" doc:"Only this instance's."`
	Body     replay
}

type replayed struct {
	Retried int `json:"retried" doc:"How many deliveries are tried again."`
}

var deliveryOperations = []*Operation{
	Declare(Spec{ID: "list-deliveries", Route: "GET /v1/deliveries", Summary: "List webhook deliveries, newest first.", Needs: CanRead}, listDeliveries),
	Declare(Spec{ID: "get-delivery", Route: "GET /v1/deliveries/{id}", Summary: "Get a delivery with its body and its attempts.", Needs: CanRead}, getDelivery),
	Declare(Spec{
		ID: "retry-deliveries", Tool: true, Route: "POST /v1/deliveries/retry", Needs: CanWebhooks, Status: http.StatusAccepted,
		Summary: "Try deliveries again now, by id, endpoint or time. They keep their webhook-id and body.",
	}, retryDeliveries),
}

func listDeliveries(_ context.Context, c Caller, in *deliveriesRequest) (Page[InstanceDelivery], error) {
	filter := delivery.Filter{Status: in.Status, Endpoint: c.StoredEndpoint(in.Endpoint), Since: in.Since, Until: in.Until}
	return history[delivery.Delivery, InstanceDelivery]{
		rows: func(each *Instance, before store.Seq) iter.Seq[delivery.Delivery] {
			return each.parts.Deliveries.Search(filter, before)
		},
		seq: func(found delivery.Delivery) store.Seq { return found.Seq },
		item: func(each *Instance, found delivery.Delivery) (InstanceDelivery, bool) {
			if !filter.Holds(found) {
				return InstanceDelivery{}, false
			}
			return showDelivery(c, each, found), true
		},
	}.page(c, in.Instance, in.Paged)
}

func getDelivery(_ context.Context, c Caller, in *ByID) (InstanceDelivery, error) {
	open, found, err := find(c, in.Instance, "delivery", in.ID, func(each *Instance) (delivery.Delivery, bool) { return each.parts.Deliveries.Get(in.ID) })
	if err != nil {
		return InstanceDelivery{}, err
	}
	if (found.Type == sdk.InstanceQR || found.Type == "QRCODE.UPDATED") && !c.Can(CanPair) {
		found.Body = ""
	}
	return showDelivery(c, open, found), nil
}

// showDelivery hides secrets, and all that would tell of another app's endpoint.
func showDelivery(c Caller, in *Instance, found delivery.Delivery) InstanceDelivery {
	if c.IsOthersEndpoint(found.Endpoint) {
		found.Endpoint, found.Attempts = "", nil
	}
	hide := in.parts.Config().Redact
	found.Endpoint, found.Body, found.Attempts = c.ShownEndpoint(found.Endpoint), hide(found.Body), slices.Clone(found.Attempts)
	for i := range found.Attempts {
		attempt := &found.Attempts[i]
		attempt.Response, attempt.Error = hide(attempt.Response), hide(attempt.Error)
	}
	return InstanceDelivery{in.Name(), in.nameOfChat(found.Chat), found}
}

func retryDeliveries(_ context.Context, c Caller, in *replayRequest) (done replayed, err error) {
	asked := in.Body
	filter := delivery.Filter{
		Status: asked.Status, Endpoint: c.StoredEndpoint(asked.Endpoint), Since: asked.Since, Until: asked.Until, IDs: asked.IDs, Excludes: c.IsOthersEndpoint,
	}
	if asked.ID != "" {
		filter.IDs = append(filter.IDs, asked.ID)
	}
	if len(filter.IDs) == 0 && filter.Endpoint == "" && filter.Status == "" && filter.Since.IsZero() && filter.Until.IsZero() {
		return done, Invalid("ids", "say which deliveries, by ids, endpoint, status, since or until")
	}
	name, err := either(c, in.Instance, asked.Instance)
	if err != nil {
		return done, err
	}
	done.Retried, err = changeEach(c, name, func(each *Instance) int { return each.parts.Deliveries.Retry(filter) }, func(other replayed) int { return other.Retried })
	if err != nil {
		return done, err
	}
	if len(filter.IDs) > 0 && done.Retried == 0 && !c.FromPeer() {
		return done, NotFound("delivery to retry with the id", filter.IDs[0])
	}
	return done, nil
}
