package operations

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/sdk"
)

// actionTimeout bounds one attempt at an action, with its look-ups and the download of a photo.
const actionTimeout = time.Minute

// Action is something that the number does on WhatsApp. From it follow a step, which plugins may be allowed to call,
// POST /v1/steps/NAME, and its Routes. Ability is what it needs of the provider; one without that refuses it by name.
// Args embeds InstanceInBody, or InGroup or InChat, which have that.
type Action[Ability, Args, Result any] struct {
	Name, Doc, Example, Shorthand string
	Routes                        []Route[Args]
	// Raises is the type of the event that reports it, if there is one. Do then tells the directory to Expect that.
	Raises string
	// Do runs outside the Tx. After a crash or a timeout it runs again, with the same Key.
	Do func(call Call, whatsApp Ability, args Args) (Result, error)
}

// Route is a further way to an action. Its {id} is the group or the chat.
type Route[Args any] struct {
	ID, Route string
	Summary   string // when not the action's Doc
	Status    int
	// Args are the arguments of a GET or a DELETE, which has no body.
	Args Args
}

// Call is one attempt at an action.
type Call struct {
	context.Context
	*Parts
	// Key is the same in every attempt at one step of one run, or at requests with one Idempotency-Key.
	Key string
	// Ancestry is that of the event which it raises.
	Ancestry sdk.Ancestry
	// Repeat says that a step may have been done already.
	Repeat bool
	// Earlier is the result of a step's last round, if that left work for later.
	Earlier sdk.Object
}

// What arguments and results may implement.
type (
	// defaulted arguments take what a step leaves out from its event.
	defaulted interface{ defaultTo(event *sdk.Event) }
	// aimed arguments name a group or a chat in a field.
	aimed interface {
		aim() (field string, id *string)
	}
	// checked arguments can be wrong in ways that their tags do not say.
	checked interface{ check() error }
)

// InGroup is the argument of an action on a group.
type InGroup struct {
	InstanceInBody
	Group string `json:"group,omitempty" maxLength:"128" null:"refuse" doc:"The group's id. The default is the current chat in a step, and the {id} of a route."`
}

func (g *InGroup) aim() (string, *string) { return "group", &g.Group }

func (g *InGroup) defaultTo(event *sdk.Event) {
	if g.Group == "" && event.Chat != nil && event.Chat.Type == sdk.ChatGroup {
		g.Group = event.Chat.ID
	}
}

// InChat is the argument of an action on a chat.
type InChat struct {
	InstanceInBody
	Chat string `json:"chat,omitempty" null:"refuse" doc:"A chat id, or a phone as people type it. In a step, the default is the current chat."`
}

func (c *InChat) aim() (string, *string) { return "chat", &c.Chat }

func (c *InChat) defaultTo(event *sdk.Event) {
	if c.Chat == "" && event.Chat != nil {
		c.Chat = event.Chat.ID
	}
}

func (in InstanceInBody) instance() string { return in.Instance }

// able gives an instance's provider as an ability, or says what it cannot do.
func able[Ability any](parts *Parts, what string) (Ability, error) {
	ability, err := provider.As[Ability](parts.Provider)
	if err != nil {
		err = fmt.Errorf("%s: %w", what, err)
	}
	return ability, err
}

func checkArgs(args any) error {
	if target, has := args.(aimed); has {
		field, id := target.aim()
		if strings.TrimSpace(*id) == "" {
			return Invalid(field, "is required, unless the event of a flow is in one")
		}
		if err := checkGroup(*id); field == "group" && err != nil {
			return err
		}
	}
	if own, has := args.(checked); has {
		return own.check()
	}
	return nil
}

// attempt does the action once.
func (a Action[Ability, Args, Result]) attempt(call Call, args Args) (result Result, err error) {
	whatsApp, err := able[Ability](call.Parts, a.Name)
	if err := cmp.Or(err, checkArgs(&args)); err != nil {
		return result, err
	}
	if call.State().Status != provider.StatusConnected {
		return result, provider.ErrOffline
	}
	return a.Do(call, whatsApp, args)
}

// serve does the action for a request.
func (a Action[Ability, Args, Result]) serve(ctx context.Context, c Caller, request ActionRequest, id string, args Args) (result Result, err error) {
	if target, has := any(&args).(aimed); has && id != "" {
		field, named := target.aim()
		if *named != "" && *named != id {
			return result, Invalid(field, "the path and the body name different ones")
		}
		*named = id
	}
	open, err := writableIn(c, request.Instance, any(args).(interface{ instance() string }).instance())
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, actionTimeout)
	defer cancel()
	result, err = a.attempt(Call{Context: ctx, Parts: open.parts, Key: cmp.Or(idempotencyKey(c, request.IdempotencyKey), rand.Text())}, args)
	return result, cmp.Or(namingLimit(err, actionTimeout), open.synced())
}

// ActionRequest is the parameters that the routes of actions share.
type ActionRequest struct {
	OfInstance
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"255" doc:"A repeat with the same key makes no second group, and forwards nothing twice."`
}

// InPath is a route's group or chat.
type InPath struct {
	ID string `path:"id" maxLength:"128" doc:"The group's id."`
}

type bodyRequest[Args any] struct {
	ActionRequest
	Body Args
}

type pathRequest struct {
	InPath
	OfInstance
}

type pathAndBodyRequest[Args any] struct {
	InPath
	ActionRequest
	Body Args
}

// stepRoute is the route that takes a step's arguments.
func stepRoute(step *sdk.Step) Spec {
	return Spec{ID: step.Name, Route: "POST /v1/steps/" + step.Name, Summary: step.Doc, Needs: CanManage, Step: step, MaxBody: bodyLimit(step)}
}

// operations derives the ways to the action.
func (a Action[Ability, Args, Result]) operations() []*Operation {
	withBody := func(ctx context.Context, c Caller, in *bodyRequest[Args]) (Result, error) {
		return a.serve(ctx, c, in.ActionRequest, "", in.Body)
	}
	main := stepRoute(a.step())
	all := []*Operation{Declare(main, withBody)}
	for _, route := range a.Routes {
		spec := Spec{ID: route.ID, Route: route.Route, Summary: cmp.Or(route.Summary, a.Doc), Needs: CanManage, Status: route.Status, MaxBody: main.MaxBody}
		switch method, path, _ := strings.Cut(route.Route, " "); {
		case method == http.MethodGet, method == http.MethodDelete:
			all = append(all, Declare(spec, func(ctx context.Context, c Caller, in *pathRequest) (Result, error) {
				return a.serve(ctx, c, ActionRequest{OfInstance: in.OfInstance}, in.ID, route.Args)
			}))
		case strings.Contains(path, "{id}"):
			all = append(all, Declare(spec, func(ctx context.Context, c Caller, in *pathAndBodyRequest[Args]) (Result, error) {
				return a.serve(ctx, c, in.ActionRequest, in.ID, in.Body)
			}))
		default:
			all = append(all, Declare(spec, withBody))
		}
	}
	return all
}

// bodyLimit makes room for a photo in base64.
func bodyLimit(step *sdk.Step) int64 {
	for _, arg := range step.Args {
		if arg.Name == "photo" {
			return maxMessageBody
		}
	}
	return 0
}

// retryable reports whether another attempt at an action may work soon.
func retryable(err error) bool {
	return errors.Is(err, provider.ErrNoAnswer) || errors.Is(err, provider.ErrUnanswered)
}
