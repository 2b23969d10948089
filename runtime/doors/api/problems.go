package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/zapflow/zapflow/runtime/core/campaigns"
	"github.com/zapflow/zapflow/runtime/core/directory"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/doors/api/cluster"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/service"
	"github.com/zapflow/zapflow/runtime/service/registry"
	"github.com/zapflow/zapflow/runtime/store/bolt"
)

var errInternal = errors.New("the request failed; zapflow's log says why")

// statuses is what each known error means in HTTP, the more telling of two first.
var statuses = []struct {
	status int
	errors []error
}{
	{http.StatusServiceUnavailable, []error{
		operations.ErrPartly, cluster.ErrNoAnswer, service.ErrMoving, service.ErrDiskLow, service.ErrUnavailable,
		provider.ErrNoAnswer, provider.ErrUnanswered, media.ErrOffline, media.ErrStorage, provider.ErrOffline,
	}},
	{http.StatusNotFound, []error{registry.ErrNotFound, media.ErrNotFound, outbox.ErrNotFound, provider.ErrNoSuchGroup, provider.ErrBadLink}},
	{http.StatusConflict, []error{registry.ErrExists, registry.ErrInFile, provider.ErrPaired, provider.ErrUnsupported, provider.ErrPasskeyNeeded, provider.ErrPasskeyStep, engine.ErrNotFailed, engine.ErrNotWaiting, campaigns.ErrNameTaken, campaigns.ErrCancelled, outbox.ErrKeyReused, outbox.ErrNotEditable, provider.ErrDenied, directory.ErrKeyReused}},
	{http.StatusBadGateway, []error{provider.ErrRefused}},
	{http.StatusGone, []error{media.ErrGone}},
	{http.StatusRequestEntityTooLarge, []error{media.ErrTooLarge}},
	{http.StatusTooManyRequests, []error{outbox.ErrBacklogFull, operations.ErrBusy, provider.ErrRateLimited, outbox.ErrTooManyLookups}},
	{http.StatusInsufficientStorage, []error{bolt.ErrNoRoom}},
	{http.StatusNotImplemented, []error{service.ErrNotEmbedded}},
	{http.StatusGatewayTimeout, []error{context.DeadlineExceeded, context.Canceled}},
}

// problem turns an error into a problem document.
func (a *API) problem(c *caller, err error) error {
	if _, ready := errors.AsType[huma.StatusError](err); ready {
		return err
	}
	if errors.Is(err, provider.ErrWrongPhone) {
		return operations.Invalid("phone", err.Error())
	}
	if field, named := errors.AsType[*outbox.FieldError](err); named {
		return operations.Invalid(field.Field, field.Problem)
	}
	status, _ := classify(err)
	problem := huma.NewError(status, c.explain(err))
	switch {
	case status == http.StatusInternalServerError:
		a.service.Log.Error("a request failed", "error", err)
	case status > http.StatusInternalServerError && !errors.Is(err, context.Canceled):
		a.outages.Do(func() { a.service.Log.Warn("a request could not be served", "status", status, "error", err) })
	}
	if errors.Is(err, provider.ErrRateLimited) {
		return huma.ErrorWithHeaders(problem, http.Header{"Retry-After": {fmt.Sprint(operations.RateLimitPause.Seconds())}})
	}
	if status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests {
		return huma.ErrorWithHeaders(problem, http.Header{"Retry-After": {"1"}})
	}
	return problem
}

const maxMistakes, maxQuoted = 200, 200

// shortenProblem keeps an answer from outgrowing its request: huma quotes the whole object for each key that is wrong in it.
func shortenProblem(_ huma.Context, _ string, body any) (any, error) {
	model, isProblem := body.(*huma.ErrorModel)
	if !isProblem {
		return body, nil
	}
	model.Errors = model.Errors[:min(len(model.Errors), maxMistakes)]
	for _, mistake := range model.Errors {
		switch value := mistake.Value.(type) {
		case map[string]any, []any:
			mistake.Value = nil
		case string:
			if len(value) > maxQuoted {
				mistake.Value = nil
			}
		}
	}
	return model, nil
}

// classify finds an error's status, and the first of the known errors that is in its chain.
func classify(err error) (status int, known error) {
	for _, group := range statuses {
		if at := slices.IndexFunc(group.errors, func(candidate error) bool { return errors.Is(err, candidate) }); at >= 0 {
			return group.status, group.errors[at]
		}
	}
	return http.StatusInternalServerError, errInternal
}

// explain gives an error's text. The cause of a fault on this side may name hosts, users and paths, so only the admin gets it.
func (c *caller) explain(err error) string {
	status, known := classify(err)
	if status < http.StatusInternalServerError || c != nil && c.app == nil {
		return err.Error()
	}
	return known.Error()
}

// locate writes the fields that a handler found wrong as huma writes its own: body.to, query.cursor, path.id.
func locate(problem error, operation *huma.Operation) error {
	model, _ := errors.AsType[*huma.ErrorModel](problem)
	if model == nil {
		return problem
	}
	for _, detail := range model.Errors {
		at := slices.IndexFunc(operation.Parameters, func(p *huma.Param) bool { return p.Name == detail.Location })
		// A POST takes instance in its query and in its body, and one that is missing is named in the body.
		if at >= 0 && (operation.RequestBody == nil || operation.Method != http.MethodPost) {
			detail.Location = operation.Parameters[at].In + "." + detail.Location
		} else if !strings.HasPrefix(detail.Location, "body") {
			detail.Location = "body." + detail.Location
		}
	}
	return problem
}
