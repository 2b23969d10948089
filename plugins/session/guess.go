package session

import (
	"bytes"
	"errors"
	"maps"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/abi"
)

// A run in a batch cannot reach zapflow, so its worker guesses the replies to its reads and writes of the chat's state,
// from a copy. Afterwards zapflow makes those calls, and the run's result stands if every guess was right.
const (
	maxGuesses    = 16
	maxGuessBytes = 8 << 10 // of the state, and of one request
)

var errGuessedWrong = errors.New("a call gave something else than was guessed")

// Guess is a request, and the reply that the plugin was given.
type Guess struct{ Request, Reply []byte }

// Guesser answers for zapflow in one run of a batch.
type Guesser struct {
	Copy []byte // Trial.State

	state sdk.Object
	now   int64
	count int
}

func guessable(request abi.Request) bool {
	return len(request.Args) <= maxGuessBytes && (request.Call == "set" || request.Call == "" && request.Get == abi.State)
}

// Reply gives nil for a request that only zapflow can answer.
func (g *Guesser) Reply(message []byte) []byte {
	request, err := parse(message)
	g.count++
	if err != nil || !guessable(request) || g.count > maxGuesses || len(message) > maxGuessBytes {
		return nil
	}
	if g.state == nil {
		var copied abi.Reply
		if json.Unmarshal(g.Copy, &copied) != nil || json.Unmarshal(copied.Result, &g.state) != nil {
			return nil
		}
		g.now = copied.Now
	}
	var result any
	switch {
	case request.Call != "":
		var values sdk.Object
		if json.Unmarshal(request.Args, &values) != nil {
			return nil
		}
		maps.Copy(g.state, values)
		maps.DeleteFunc(g.state, func(_ string, value any) bool { return value == nil })
	case request.Key == "":
		result = g.state
	default:
		result = g.state[request.Key]
	}
	reply, _ := encodeReply(abi.Reply{Now: g.now}, result) // it was read from JSON
	return reply
}

// copyOfState is nil unless the plugin is known to use state, and the chat's is small.
func (p *Pool) copyOfState(host sdk.Host) []byte {
	if !p.usesState.Load() {
		return nil
	}
	if state := host.StoredState(); len(state) <= maxGuessBytes {
		return state
	}
	return nil
}

// confirm makes the calls whose replies were guessed. It stops at the first wrong guess, since what follows rests on it.
func (s *session) confirm(guest sdk.Guest) (any, error) {
	s.guest = guest
	for _, guess := range s.tried.Guesses {
		request, err := parse(guess.Request)
		if err != nil {
			return nil, err
		}
		reply, err := s.answer(request)
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(reply, guess.Reply) {
			guest.Restart()
			return nil, errGuessedWrong
		}
	}
	return batchOutcome(s.tried.Last)
}
