// Package session runs a plugin of any kind: the pool of its processes, the loop that answers its calls, its limits, and
// its recorded time and randomness. A kind of plugin supplies only a way to start a Process.
package session

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/abi"
)

const (
	maxCalls   = 10_000
	maxTraffic = 128 << 20
	// grace lets a script that notices its timeout say where it was, before its process is ended.
	grace = 200 * time.Millisecond
)

var errDisplaced = errors.New("another run took the process")

// Run runs the plugin as a step. The step's own timeout, if it has one, replaces this one.
func (p *Pool) Run(host sdk.Host, args any, timeout time.Duration) (any, error) {
	if own := host.Step().Timeout; own > 0 {
		timeout = own
	}
	seed, err := host.Once(sdk.Randomness, func() (any, error) { return rand.Text(), nil })
	if err != nil {
		return nil, err
	}
	invocation := abi.Invocation{Event: host.Event(), Seed: sdk.Text(seed), Timeout: timeout.Milliseconds()}
	invocation.Timezone, invocation.Locale = host.Place()
	if messages := host.Messages(); len(messages) > 1 {
		invocation.Messages = messages
	}
	s := &session{pool: p, tenant: invocation.Event.Instance, timeout: timeout, state: p.copyOfState(host)}
	compute := func(ctx context.Context, guest sdk.Guest) (any, error) {
		invocation.Args, err = json.Marshal(args)
		if err != nil {
			return nil, err
		}
		s.guest, invocation.Now = guest, guest.Now().UnixMilli()
		return s.run(ctx, invocation)
	}
	result, err := host.Compute(compute)
	if s.tried != nil {
		result, err = host.AfterCompute(s.confirm)
	}
	if errors.Is(err, errGuessedWrong) {
		return host.Compute(compute)
	}
	return result, err
}

// session is one run of a plugin, up to its end or its next wait.
type session struct {
	pool    *Pool
	tenant  string
	guest   sdk.Guest
	timeout time.Duration
	state   []byte // the chat's, if a batch may have it
	tried   *Tried // what a batch made of the run, if that rests on guesses
	// What the current pass has used.
	calls, traffic int
	recalled       string // the name in its last request, if that was a Recall
}

func (s *session) run(ctx context.Context, invocation abi.Invocation) (any, error) {
	opening, err := json.Marshal(invocation)
	if err != nil {
		return nil, err
	}
	for {
		result, err := s.pass(ctx, opening)
		if !errors.Is(err, errDisplaced) {
			return result, err
		}
		s.guest.Restart()
	}
}

// pass runs the plugin from its start in one process.
func (s *session) pass(ctx context.Context, message []byte) (any, error) {
	trial := s.trial(message)
	s.calls, s.traffic = 0, 0
	slot, tried, err := s.pool.take(ctx, s.tenant, trial)
	switch {
	case err != nil:
		return nil, err
	case slot == nil && len(tried.Guesses) > 0:
		s.tried = tried
		return nil, nil
	case slot == nil:
		return batchOutcome(tried.Last)
	}
	defer func() {
		if slot != nil {
			s.pool.give(slot)
		}
	}()
	s.guest.OnWait(func() (end func()) {
		if slot == nil {
			return func() {}
		}
		slot.calls = s.calls
		reclaim := s.pool.lend(slot)
		return func() {
			if kept := reclaim(); !kept {
				slot = nil
			}
		}
	})
	left := s.timeout + grace
	for plain := true; ; {
		request, err := s.listen(ctx, slot, message, &left)
		if guessable(request) {
			s.pool.usesState.Store(true)
		}
		if plain {
			plain = err == nil && s.timeout+grace-left < slowRun && (request.Done || guessable(request) && s.state != nil && s.calls < maxGuesses)
			if !plain || request.Done {
				s.pool.noteRun(plain)
			}
		}
		switch {
		case err != nil:
			return nil, err
		case request.Done:
			return outcome(request)
		}
		message, err = s.answer(request)
		if err != nil {
			return nil, err
		}
		if slot == nil {
			return nil, errDisplaced
		}
	}
}

// listen lets the plugin compute until its next request, and takes the time from what it has left.
func (s *session) listen(ctx context.Context, slot *slot, message []byte, left *time.Duration) (abi.Request, error) {
	process := slot.process
	began := process.Used()
	request, err := slot.exchange(ctx, message, *left, func() time.Duration { return process.Used() - began })
	*left -= process.Used() - began
	if errors.Is(err, errLate) || err == nil && !request.Done && *left < 0 {
		err = abi.TooSlow(s.timeout)
	}
	return request, err
}

// answer does what the plugin asks. An error that the plugin may catch is in the reply; the one returned ends it.
func (s *session) answer(request abi.Request) ([]byte, error) {
	if request.Record == "" || request.Record != s.recalled { // a Record and its Recall are one call
		s.calls++
	}
	s.recalled = request.Recall
	if s.calls > maxCalls {
		return nil, fmt.Errorf("the plugin passed the limit of %d calls in one step", maxCalls)
	}
	var reply abi.Reply
	result, err := s.perform(request, &reply)
	if sdk.Halts(err) {
		return nil, err
	}
	if err != nil {
		reply.Error = err.Error()
	}
	reply.Now = s.guest.Now().UnixMilli()
	message, err := encodeReply(reply, result)
	s.traffic += len(request.Args) + len(message)
	if s.traffic > maxTraffic {
		return nil, fmt.Errorf("the plugin's calls passed the limit of %d MB in one step", maxTraffic>>20)
	}
	return message, err
}

func (s *session) perform(request abi.Request, reply *abi.Reply) (result any, err error) {
	switch {
	case request.Call != "":
		result, err = value(request.Args)
		if err != nil {
			return nil, err
		}
		return s.guest.Call(request.Call, result)
	case request.Get == abi.State || request.Get == abi.Global:
		return s.guest.State(request.Get == abi.Global, request.Key)
	case request.Recall != "":
		result, reply.Found, err = s.guest.Recall(request.Recall)
		return result, err
	case request.Record != "":
		result, err = value(request.Result)
		if err != nil {
			return nil, err
		}
		reply.Found = true
		return result, s.guest.Record(request.Record, result)
	}
	return nil, errors.New("a request must have call, get (state or global), recall, record or done")
}
