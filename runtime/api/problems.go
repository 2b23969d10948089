package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/zapflow/zapflow/runtime/engine"
	"github.com/zapflow/zapflow/runtime/media"
	"github.com/zapflow/zapflow/runtime/outbox"
	"github.com/zapflow/zapflow/runtime/registry"
	"github.com/zapflow/zapflow/runtime/service"
	"github.com/zapflow/zapflow/runtime/whatsapp"
)

var errBusy = errors.New("too many events wait for their flows; try again shortly")

// statuses is what each known error means in HTTP.
var statuses = []struct {
	status int
	errors []error
}{
	{http.StatusServiceUnavailable, []error{service.ErrUnavailable, whatsapp.ErrNotConnected, media.ErrOffline, media.ErrStorage, outbox.ErrOffline}},
	{http.StatusNotFound, []error{registry.ErrNotFound, media.ErrNotFound, outbox.ErrNotFound, whatsapp.ErrNoSuchGroup}},
	{http.StatusConflict, []error{registry.ErrExists, registry.ErrInFile, whatsapp.ErrPaired, engine.ErrNotFailed, outbox.ErrKeyReused, outbox.ErrNotEditable}},
	{http.StatusGone, []error{media.ErrGone}},
	{http.StatusRequestEntityTooLarge, []error{media.ErrTooLarge}},
	{http.StatusTooManyRequests, []error{outbox.ErrBacklogFull, errBusy}},
	{http.StatusGatewayTimeout, []error{context.DeadlineExceeded, context.Canceled}},
}

// problem turns an error into a problem document.
func (a *API) problem(err error) error {
	if _, ready := errors.AsType[huma.StatusError](err); ready {
		return err
	}
	if errors.Is(err, whatsapp.ErrWrongPhone) {
		return invalid("phone", err.Error())
	}
	if field, named := errors.AsType[*outbox.FieldError](err); named {
		return invalid(field.Field, field.Problem)
	}
	for _, known := range statuses {
		for _, candidate := range known.errors {
			if !errors.Is(err, candidate) {
				continue
			}
			problem := huma.NewError(known.status, err.Error())
			if known.status == http.StatusServiceUnavailable || known.status == http.StatusTooManyRequests {
				return huma.ErrorWithHeaders(problem, http.Header{"Retry-After": {"1"}})
			}
			return problem
		}
	}
	a.service.Log.Error("a request failed", "error", err)
	return huma.Error500InternalServerError(err.Error())
}

// invalid names the field of a request that is wrong. locate says which part of the request has it.
func invalid(field, why string) error {
	return huma.Error422UnprocessableEntity(field+": "+why, &huma.ErrorDetail{Location: field, Message: why})
}

// locate writes the fields that a handler found wrong as huma writes its own: body.to, query.cursor, path.id.
func locate(problem error, operation *huma.Operation) error {
	model, _ := errors.AsType[*huma.ErrorModel](problem)
	if model == nil {
		return problem
	}
	for _, detail := range model.Errors {
		part, _, _ := strings.Cut(detail.Location, ".")
		if at := slices.IndexFunc(operation.Parameters, func(p *huma.Param) bool { return p.Name == detail.Location }); at >= 0 {
			detail.Location = operation.Parameters[at].In + "." + detail.Location
		} else if part != "body" {
			detail.Location = "body." + detail.Location
		}
	}
	return problem
}

func notFound(kind, id string) error {
	return huma.Error404NotFound(fmt.Sprintf("there is no %s %.100q", kind, id))
}
