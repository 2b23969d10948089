package testrun

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/sdk"
)

const (
	// cutOffWithin is how long a request with no answer waits to be interrupted, as it may have been for real.
	cutOffWithin = 30 * time.Second
	// sameRunWithin is how far apart two runs can start and be the same, when their events have no id in common.
	sameRunWithin = 5 * time.Minute

	// The kinds of line that say how a request was answered.
	kindAnswered, kindUnanswered = "answered", "unanswered"
)

var errNoAnswer = errors.New("the record has no answer to this request")

// answer is a request on record.
type answer struct {
	*trace.Request
	run  *trace.Whole
	step trace.Step
	used bool
}

// answers is the requests of a recording, as one world uses them up.
type answers struct {
	mu      sync.Mutex
	byEvent map[string][]*answer // of the events from outside
	byChat  map[string][]*answer // of the others, by chat and type
	// interrupted is the events whose run was.
	interrupted map[string]bool
}

func newAnswers(recording *Recording) *answers {
	a := &answers{byEvent: map[string][]*answer{}, byChat: map[string][]*answer{}, interrupted: map[string]bool{}}
	for _, arrival := range recording.Events {
		a.byEvent[arrival.Event.ID] = nil
	}
	for i := range recording.Runs {
		run := &recording.Runs[i]
		index, key := a.index(run.EventID, run.Chat, run.EventType)
		a.interrupted[run.EventID] = a.interrupted[run.EventID] || run.StoppedBy == engine.Interrupted
		for n, request := range run.Requests {
			index[key] = append(index[key], &answer{Request: &run.Requests[n], run: run, step: run.Steps[request.Step]})
		}
	}
	return a
}

func (a *answers) index(eventID, chat, eventType string) (map[string][]*answer, string) {
	if _, fromOutside := a.byEvent[eventID]; fromOutside {
		return a.byEvent, eventID
	}
	return a.byChat, chat + " " + eventType
}

// target is what two requests must share for the answer of one to be of use to the other.
func target(step string, args any) string {
	fields, _ := args.(map[string]any)
	switch step {
	case "http":
		address, _, _ := strings.Cut(sdk.Text(fields["url"]), "?")
		return strings.ToUpper(sdk.Text(fields["method"])) + " " + address
	case "mcp":
		return sdk.Text(fields["server"]) + " " + sdk.Text(fields["tool"])
	}
	return ""
}

// take finds the answer to a request: the next with the same arguments, or else the next of the same step to the same target.
func (a *answers) take(event *sdk.Event, r *request) (found *answer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	asked, best := sdk.Text(r.args), -1
	index, key := a.index(event.ID, chatOf(event), event.Type)
	for _, each := range index[key] {
		otherRun := each.run.EventID != event.ID && each.run.StartedAt.Sub(event.Time).Abs() > sameRunWithin
		if each.used || otherRun || each.Part != r.part || each.step.Name != r.step || target(r.step, each.step.Args) != target(r.step, r.args) {
			continue
		}
		fit := 0
		if sdk.Text(each.step.Args) == asked {
			fit += 2
		}
		if each.step.ID == r.id {
			fit++
		}
		if fit > best {
			found, best = each, fit
		}
	}
	if found != nil {
		found.used = true
	}
	return found
}

// request is one that a step made in a replay.
type request struct {
	step, id, part string
	args           any     // as a trace shows them
	answer         *answer // nil when the record has none
	takes          time.Duration
	live           bool
}

// answer gives the function that answers a step's request from the record, after as long as that took.
func (p *replay) answer(h mockedHost, part string, really func(context.Context) (any, error)) func(context.Context) (any, error) {
	w, event := h.world, h.Event()
	r := &request{step: h.step, id: h.Step().ID, part: part, args: trace.Show(h.args, w.parts.Config().Redact), live: h.isLive() && part != sdk.ListTools}
	return func(ctx context.Context) (any, error) {
		found, interrupted := p.answers.take(event, r), p.answers.interrupted[event.ID]
		cut := found != nil && found.Result == nil && found.Error == ""
		switch {
		case cut:
			r.takes = found.Took + cutOffWithin
		case found == nil && interrupted:
			r.takes = cutOffWithin
		case found != nil && (!p.instant || interrupted):
			r.takes = found.Took
		}
		seen := w.noteIn(chatOf(event), kindAnswered, nil, strings.TrimSpace(r.step+" "+strings.TrimSpace(target(r.step, r.args))))
		r.answer, seen.request = found, r
		if r.takes > 0 {
			if err := w.parts.Engine.Idle(ctx, r.takes); err != nil {
				return nil, err
			}
		}
		switch {
		case r.live:
			return really(ctx)
		case found == nil || cut:
			w.noteIn(chatOf(event), kindUnanswered, nil, seen.summary)
			return nil, errNoAnswer
		case found.Error != "":
			return plainOrNil(found.Result), errors.New(found.Error)
		}
		return plainOrNil(found.Result), nil
	}
}

func plainOrNil(result sdk.Object) any {
	if result == nil {
		return nil
	}
	return map[string]any(result)
}

// seededHost gives a plugin the same randomness in each world.
type seededHost struct{ sdk.Host }

func (h seededHost) Once(name string, do func() (any, error)) (any, error) {
	if name != sdk.Randomness {
		return h.Host.Once(name, do)
	}
	return h.Host.Once(name, func() (any, error) {
		event := h.Event()
		return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, chatOf(event), event.Time.UnixMilli(), h.Step().ID))), nil
	})
}
