package session

import (
	"context"
	"errors"
	"time"

	"github.com/zapflow/zapflow/sdk/abi"
)

const haltWithin = time.Second

// seat is a place in the pool. Whoever takes an empty one starts its process.
type seat struct {
	process Process
	midRun  bool // the process is waiting for a reply
	calls   int  // what its run would have to repeat
	since   time.Time
}

var errLate = errors.New("the plugin did not answer in time")

// watch ends the process if talk fails or has not returned within the limit, or when ctx ends.
func (s *seat) watch(ctx context.Context, limit time.Duration, talk func() error) error {
	kill := s.process.Kill
	timer, unwatch := time.AfterFunc(limit, kill), context.AfterFunc(ctx, kill)
	err := talk()
	if !timer.Stop() {
		err = errLate
	}
	if !unwatch() {
		err = ctx.Err()
	}
	if err != nil {
		s.empty()
	}
	return err
}

// exchange sends a message, and returns the plugin's next request.
func (s *seat) exchange(ctx context.Context, message []byte, limit time.Duration) (request abi.Request, err error) {
	err = s.watch(ctx, limit, func() error {
		answer, err := s.process.Exchange(message)
		if err == nil {
			request, err = parse(answer)
		}
		// It would take the next invocation, which may be another chat's, for the reply.
		if sandbox, sandboxed := s.process.(Sandbox); err == nil && sandboxed && request.Done && sandbox.Calling() {
			err = errors.New("the plugin sent done through call; end a run with finish")
		}
		return err
	})
	s.midRun = err == nil && !request.Done
	return request, err
}

// halt makes the process drop the run that it is in the middle of.
func (s *seat) halt() {
	if !s.midRun {
		return
	}
	if request, _ := s.exchange(context.Background(), nil, haltWithin); !request.Done {
		s.empty()
	}
}

func (s *seat) empty() {
	if s.process != nil {
		s.process.Kill()
	}
	s.process, s.midRun = nil, false
}
