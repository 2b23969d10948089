package operations

import (
	"errors"
	"fmt"

	"github.com/danielgtaylor/huma/v2"
)

// Errors that doors tell apart.
var (
	// ErrUnavailable is in the chain of an error that says that nothing can be stored for now.
	ErrUnavailable = errors.New("unavailable")
	ErrBusy        = fmt.Errorf("%d events wait for their flows, which is the limit; try again shortly", maxBacklog)
	ErrPartly      = fmt.Errorf("a node is %w, so only some of these may have been done", ErrUnavailable)
)

// Invalid names the field of a request that is wrong.
func Invalid(field, why string) error {
	return huma.Error422UnprocessableEntity(field+": "+why, &huma.ErrorDetail{Location: field, Message: why})
}

// NotFound says that the caller has nothing of a kind with an id.
func NotFound(kind, id string) error {
	return huma.Error404NotFound(fmt.Sprintf("there is no %s %.100q", kind, id))
}

// Forbidden says that the caller lacks a permission.
func Forbidden(needs Permission) error {
	return huma.Error403Forbidden(fmt.Sprintf("this needs the permission %s", needs))
}
