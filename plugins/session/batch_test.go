package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/zapflow/zapflow/sdk/abi"
)

// sandbox does what the first word of an invocation's seed says, and gives the seed as its result.
type sandbox struct {
	batched *atomic.Int64
	killed  chan struct{}
	kill    sync.Once
	calling string // the seed of the run that waits for a reply
}

func (s *sandbox) Kill()               { s.kill.Do(func() { close(s.killed) }) }
func (s *sandbox) Exited() bool        { return false }
func (s *sandbox) Used() time.Duration { return 0 }
func (s *sandbox) Calling() bool       { return s.calling != "" }

func (s *sandbox) Exchange(message []byte) ([]byte, error) {
	seed, isReply := s.calling, s.calling != ""
	s.calling = ""
	if !isReply {
		var invocation abi.Invocation
		_ = json.Unmarshal(message, &invocation)
		seed = invocation.Seed
	}
	time.Sleep(time.Millisecond)
	switch does, _, _ := strings.Cut(seed, " "); {
	case does == "loops":
		<-s.killed
		fallthrough
	case does == "crashes":
		return nil, errors.New("it crashed")
	case does == "calls" && !isReply:
		s.calling = seed
		return []byte(`{"call":"log"}`), nil
	case does == "pretends":
		s.calling = seed
	}
	return fmt.Appendf(nil, `{"done":true,"result":%q}`, seed), nil
}

func (s *sandbox) Try(trials []*Trial) (tried []Tried, err error) {
	for _, trial := range trials {
		last, err := s.Exchange(trial.Invocation)
		if err != nil {
			return nil, err
		}
		if s.Calling() {
			s.calling, last = "", nil
		}
		tried = append(tried, Tried{Last: last})
	}
	s.batched.Add(int64(len(tried)))
	return tried, nil
}

type countingGuest struct {
	loading
	calls int
}

func (g *countingGuest) Call(string, any) (any, error) {
	g.calls++
	return nil, nil
}

func TestARunEndsTheSameInABatchAsAlone(t *testing.T) {
	failures := map[string]string{"loops": abi.TooSlow(time.Second).Error(), "crashes": "it crashed", "pretends": "the plugin sent done through call"}
	var batched atomic.Int64
	rapid.Check(t, func(t *rapid.T) {
		odd := rapid.MapOfN(rapid.IntRange(0, 99), rapid.SampledFrom([]string{"loops", "crashes", "calls", "pretends"}), 0, 4).Draw(t, "odd")
		rapid.SyncTest(t, func(t *rapid.T) {
			pool := NewPool(func(context.Context) (Process, error) {
				return &sandbox{batched: &batched, killed: make(chan struct{})}, nil
			})
			defer pool.Close()
			var runs sync.WaitGroup
			for i := range 100 {
				runs.Go(func() {
					guest, seed := new(countingGuest), fmt.Sprint(odd[i], " ", i)
					result, err := (&session{pool: pool, guest: guest, timeout: time.Second}).run(context.Background(), abi.Invocation{Seed: seed})
					if want := failures[odd[i]]; want == "" && result != seed || want != "" && !strings.HasPrefix(fmt.Sprint(err), want) {
						t.Errorf("%q gave %v, %v", seed, result, err)
					}
					if (guest.calls == 1) != (odd[i] == "calls") || guest.calls > 1 {
						t.Errorf("%q made %d calls", seed, guest.calls)
					}
				})
				synctest.Wait()
			}
			runs.Wait()
		})
	})
	if batched.Load() == 0 {
		t.Error("no run went in a batch")
	}
}
