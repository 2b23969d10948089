package delivery_test

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// scenario runs a test on virtual time, with one endpoint.
func scenario(t *testing.T, test func(t *testing.T, r *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, endpoint("crm"))) })
}

func (r *rig) configure(change func(e *delivery.Endpoint)) {
	change(&r.endpoints[0])
	r.SetEndpoints(r.endpoints)
}

func (r *rig) reject(text string, status int) {
	r.answerWith(func(_ http.ResponseWriter, seen request) int {
		if seen.text == text {
			return status
		}
		return http.StatusOK
	})
}

func verify(secret string, seen request) error {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	return verifier.Verify(seen.body, seen.Header)
}

func TestEachAttemptIsSignedAfreshWithTheCurrentSecrets(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.always(http.StatusServiceUnavailable)
		r.raise("a1")
		first, next := r.seen()[0], flows.NewSecret()
		equal(t, "the first signature", verify(secret, first), nil)
		equal(t, "another secret verifies", verify(next, first) == nil, false)

		time.Sleep(time.Hour)
		r.always(http.StatusNoContent)
		r.configure(func(e *delivery.Endpoint) {
			e.Secret, e.URL, e.Headers = flows.List{next, secret}, "http://me:pw@new.test/a b?x=1 2", map[string]string{"x-shop": "bakery"}
		})
		seen := r.seen()
		last := seen[len(seen)-1]
		equal(t, "the new secret", verify(next, last), nil)
		equal(t, "the old secret", verify(secret, last), nil)
		equal(t, "id", last.Header.Get("webhook-id"), first.Header.Get("webhook-id"))
		equal(t, "body", string(last.body), string(first.body))
		equal(t, "request", fmt.Sprintln(last.Host, last.RequestURI, last.Header["X-Shop"], last.Header["Authorization"], last.Header["Content-Type"]),
			"new.test /a%20b?x=1%202 [bakery] [Basic bWU6cHc=] [application/json]\n")
	})
}

func TestNothingLeavesBeforeItIsStored(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		tx := r.DB.Begin()
		r.raiseIn(tx, "a@g.us", "a1")
		equal(t, "requests before the commit", len(r.seen()), 0)
		r.DB.Fail(context.Canceled)
		tx.End()
		r.crash()
		equal(t, "requests for an event that was lost", len(r.seen()), 0)
	})
}

func TestEndpointsGetWhatTheySubscribeTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub, again, picky := endpoint("hub"), endpoint("again"), endpoint("picky")
		hub.Format, again.Format, picky.Events = flows.FormatHub, flows.FormatHub, flows.List{"custom.*"}
		r := newRig(t, hub, again, picky)
		r.DB.Update(func(tx *store.Tx) {
			r.journal.Append(tx, &sdk.Event{Type: sdk.MessageStatus, Data: sdk.ObjectOf(sdk.StatusData{MessageIDs: []string{"1", "2"}, Status: "read"})}, "")
			equal(t, "a body", r.EnqueueBody(tx, "", "picky", []byte(`{"own":1}`)), nil)
			equal(t, "an unknown endpoint is refused", r.EnqueueBody(tx, "", "nobody", nil) != nil, true)
		})
		got := map[string][]string{}
		for _, seen := range r.seen() {
			got[seen.Host] = append(got[seen.Host], seen.Header.Get("webhook-id")+string(seen.body))
		}
		equal(t, "hub deliveries", len(got["hub.test"]), 2)
		equal(t, "two hub endpoints get the same", slices.Equal(got["hub.test"], got["again.test"]), true)
		equal(t, "picky", len(got["picky.test"]) == 1 && strings.HasSuffix(got["picky.test"][0], `{"own":1}`), true)
	})
}

// nearly compares two lists of times, of which jitter may have made each a tenth earlier.
func nearly(t *testing.T, what, got, want string) {
	t.Helper()
	if !slices.EqualFunc(strings.Fields(got), strings.Fields(want), func(got, want string) bool {
		at, _ := time.ParseDuration(got)
		stated, _ := time.ParseDuration(want)
		return at <= stated && at >= stated*89/100
	}) {
		t.Errorf("%s: got %s, want up to a tenth before %s", what, got, want)
	}
}

func TestAnOutageHoldsTheQueueAndIsProbed(t *testing.T) {
	for _, status := range []int{302, 408, 429, 500, 502, 503, 504} {
		scenario(t, func(t *testing.T, r *rig) {
			r.always(status)
			r.raise("a1", "a2", "a3")
			time.Sleep(100 * time.Second)
			nearly(t, "probes", r.times("a1"), "0s 1s 3s 7s 15s 31s 1m1s 1m31s")
			equal(t, "down", r.Stats()["crm"].Down, true)
			r.always(http.StatusOK)
			r.crash()
			equal(t, "at once after a start", r.accepted(), "a1 a2 a3")
			equal(t, "pending", r.Stats()["crm"].Pending, 0)
		})
	}
}

func TestOneRequestProbesForAllChats(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.always(http.StatusBadGateway)
		r.raise("a1", "b1", "c1", "d1")
		time.Sleep(10 * time.Second)
		equal(t, "four, then three probes", len(r.seen()), 7)
		r.always(http.StatusOK)
		time.Sleep(5 * time.Second)
		equal(t, "all go when one is answered", len(strings.Fields(r.accepted())), 4)
	})
}

func TestATimeoutIsAnOutage(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.answerWith(func(http.ResponseWriter, request) int { time.Sleep(20 * time.Second); return http.StatusOK })
		r.raise("a1")
		time.Sleep(15 * time.Second)
		equal(t, "error", r.list(delivery.StatusPending)[0].Attempts[0].Error, "no answer within 15s")
		time.Sleep(2 * time.Second)
		began := time.Now()
		r.Stop()
		equal(t, "Stop waits for a slow receiver", time.Since(began), time.Second)
	})
}

func TestRetryAfterIsHonoured(t *testing.T) {
	for status, header := range map[int]string{429: "120", 503: "Sat, 01 Jan 2000 00:02:00 GMT", 500: "120"} {
		scenario(t, func(t *testing.T, r *rig) {
			r.answerWith(func(w http.ResponseWriter, _ request) int { w.Header().Set("Retry-After", header); return status })
			r.raise("a1")
			time.Sleep(2 * time.Minute)
			equal(t, "attempts", r.times("a1"), "0s 2m0s")
		})
	}
}

func TestRetryAfterIsCutToADay(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.answerWith(func(w http.ResponseWriter, _ request) int {
			w.Header().Set("Retry-After", "9999999")
			return http.StatusTooManyRequests
		})
		r.raise("a1")
		time.Sleep(25 * time.Hour)
		equal(t, "attempts", r.times("a1"), "0s 24h0m0s")
	})
}

func TestARejectedDeliveryHoldsItsChatThenStepsAside(t *testing.T) {
	for _, status := range []int{400, 404, 422} {
		scenario(t, func(t *testing.T, r *rig) {
			r.reject("a1", status)
			r.raise("a1", "a2", "b1")
			time.Sleep(20 * time.Second)
			r.crash()
			time.Sleep(4 * time.Minute)
			equal(t, "the other chat", r.times("b1"), "0s")
			nearly(t, "the same chat", r.times("a2"), "15s")
			nearly(t, "attempts", r.times("a1"), "0s 1s 3s 7s 15s 45s 1m45s 3m45s")
			nearly(t, "next attempt", r.list(delivery.StatusPending)[0].NextAttempt.Sub(r.began).String(), "465s")
			r.always(http.StatusOK)
			equal(t, "retried", r.Retry(delivery.Filter{}), 1)
			time.Sleep(time.Hour)
			equal(t, "accepted", r.accepted(), "b1 a2 a1")
		})
	}
}

func TestADeliveryThatSteppedAsideInFormat1IsTriedWhenDue(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.reject("a1", http.StatusBadRequest)
		r.raise("a1")
		time.Sleep(20 * time.Second)
		waiting := r.list(delivery.StatusPending)[0]
		r.DB.Update(func(tx *store.Tx) {
			r.Timers.Cancel(tx, "delivery.aside", waiting.Seq.Key())
			tx.Put("delivery.aside", store.SeqAt(waiting.NextAttempt).Key()+waiting.Seq.Key(), []byte("crm"))
		})
		equal(t, "the migration", r.DB.Migrate(t.Context(), []store.Migration{delivery.AsideToTimers}, func(store.MigrationProgress) {}), nil)
		time.Sleep(time.Second)
		r.crash()
		equal(t, "pending", r.Stats()["crm"].Pending, 1)
		time.Sleep(time.Minute)
		nearly(t, "attempts", r.times("a1"), "0s 1s 3s 7s 15s 45s")
	})
}

func TestAChatThatIsThrottledKeepsItsOrderAndDoesNotStopOthers(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.reject("a1", http.StatusTooManyRequests)
		r.raise("a1", "a2")
		for range 300 {
			r.raise("b")
			time.Sleep(time.Second)
		}
		equal(t, "the other chat", len(strings.Fields(r.accepted())), 300)
		equal(t, "few attempts at the bad one", len(strings.Fields(r.times("a1"))) < 20, true)
		equal(t, "its own chat waits", r.times("a2"), "")
	})
}

func TestGonePausesUntilARetryOrANewURL(t *testing.T) {
	for _, resume := range []func(r *rig){
		func(r *rig) { r.Retry(delivery.Filter{Endpoint: "crm"}) },
		func(r *rig) { r.configure(func(e *delivery.Endpoint) { e.URL += "/new" }) },
	} {
		scenario(t, func(t *testing.T, r *rig) {
			r.always(http.StatusGone)
			r.raise("a1", "a2")
			time.Sleep(time.Minute)
			r.always(http.StatusOK)
			r.crash()
			time.Sleep(100 * time.Hour)
			equal(t, "requests", len(r.seen()), 1)
			equal(t, "stats", r.Stats()["crm"], delivery.EndpointStats{Pending: 2, Paused: true})
			resume(r)
			equal(t, "accepted", r.accepted(), "a1 a2")
		})
	}
}

func TestDeadDeliveriesAreKeptReplayedAndExpired(t *testing.T) {
	for _, status := range []int{400, 503} {
		scenario(t, func(t *testing.T, r *rig) {
			r.configure(func(e *delivery.Endpoint) {
				e.RetryFor.Duration, e.Headers = time.Hour, map[string]string{"X-Api-Key": "hunter22"}
			})
			r.always(status)
			r.raise("a1", "a2", "a3")
			time.Sleep(59 * time.Minute)
			r.Expire(time.Now())
			equal(t, "pending", len(r.list(delivery.StatusPending)), 3)
			time.Sleep(2 * time.Minute)
			r.crash()
			dead := r.list(delivery.StatusDead)
			equal(t, "dead", len(dead), 3)
			equal(t, "stats", r.Stats()["crm"], delivery.EndpointStats{Dead: 3})
			first, _ := r.Get(dead[2].ID)
			equal(t, "kept", fmt.Sprintln(first.Chat, first.Reason, len(first.Attempts), first.Attempts[9].Response, first.Body),
				fmt.Sprintln("a@g.us", "not delivered within retry_for", 10, http.StatusText(status)+"[redacted]", string(r.seen()[0].body)))

			r.always(http.StatusOK)
			equal(t, "by time", r.Retry(delivery.Filter{Until: dead[0].QueuedAt}), 2)
			equal(t, "replayed in order", r.accepted(), "a1 a2")
			equal(t, "a delivered one by id", r.Retry(delivery.Filter{IDs: []string{first.ID, "nothing"}}), 1)
			equal(t, "replayed again", r.accepted(), "a1 a2 a1")
			r.Expire(time.Now().Add(-time.Hour))
			equal(t, "what ended lately is kept", len(r.list("")), 3)
			r.Expire(time.Now().Add(time.Second))
			equal(t, "expired", len(r.list(""))+r.Stats()["crm"].Dead, 0)
		})
	}
}

func TestTheQueueOfARemovedEndpointGoesDead(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.always(http.StatusBadRequest)
		r.raise("a1", "a2", "a3")
		time.Sleep(20 * time.Second) // a1 is aside, and a2 holds the chat
		r.answerWith(func(http.ResponseWriter, request) int { time.Sleep(time.Second); return http.StatusOK })
		r.raise("b1", "b2")
		synctest.Wait()
		r.SetEndpoints(nil)
		time.Sleep(time.Hour)
		equal(t, "dead", len(r.list(delivery.StatusDead)), 4)
		equal(t, "reason", r.list(delivery.StatusDead)[0].Reason, "the endpoint was removed")
		equal(t, "retried with no endpoint", r.Retry(delivery.Filter{}), 0)
		r.SetEndpoints(r.endpoints)
		equal(t, "retried", r.Retry(delivery.Filter{}), 4)
		time.Sleep(time.Minute)
		equal(t, "accepted", len(strings.Fields(r.accepted())), 5)
	})
}

func TestChatsMergeByArrival(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.answerWith(func(_ http.ResponseWriter, seen request) int {
			time.Sleep(map[string]time.Duration{"1": time.Second, "2": 2 * time.Second}[seen.text])
			return http.StatusOK
		})
		r.DB.Update(func(tx *store.Tx) {
			for i, chat := range []string{"81@lid", "55@s.whatsapp.net", "81@lid", "55@s.whatsapp.net", "81@lid"} {
				r.raiseIn(tx, chat, fmt.Sprint(i+1))
			}
		})
		synctest.Wait()
		r.DB.Update(func(tx *store.Tx) {
			r.Chats.Resolve(tx, "55@s.whatsapp.net", "81@lid")
			r.raiseIn(tx, "81@lid", "6")
		})
		time.Sleep(time.Minute)
		equal(t, "accepted", r.accepted(), "1 2 3 4 5 6")
	})
}

func TestLanesFollowTheChats(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		var underWay atomic.Int32
		r.answerWith(func(http.ResponseWriter, request) int { underWay.Add(1); time.Sleep(time.Second); return http.StatusOK })
		r.DB.Update(func(tx *store.Tx) {
			for i := range 1500 {
				r.raiseIn(tx, fmt.Sprint(i, sdk.GroupSuffix), "x")
			}
		})
		synctest.Wait()
		equal(t, "requests at once", underWay.Load(), 1024)
		time.Sleep(2 * time.Second)
		equal(t, "accepted", len(r.seen()), 1500)
	})
}

func TestAConnectionClosedWhileIdleIsNoOutage(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.raise("a1")
		time.Sleep(10 * time.Second)
		r.raise("a2")
		equal(t, "sent", r.times("a2"), "10s")
		got, _ := r.Get(r.list(delivery.StatusDelivered)[0].ID)
		equal(t, "attempt", got.Attempts[0], delivery.Attempt{Time: r.began.Add(10 * time.Second).UTC(), Host: "crm.test", Status: 200, Response: "OK"})
		equal(t, "stats", r.Stats()["crm"], delivery.EndpointStats{Delivered: 2})
	})
}

func TestAnUntrustedEndpointMayNotBePrivate(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.guard.Lookup = func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		}
		r.raise("a1") // leaves a trusted connection idle
		synctest.Wait()
		r.configure(func(e *delivery.Endpoint) { e.Trusted = false })
		r.raise("a2")
		equal(t, "accepted", r.accepted(), "a1")
		equal(t, "the error says what to do", strings.Contains(r.Stats()["crm"].LastError, "network.allow_private"), true)
		r.guard.AllowPrivate([]netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")})
		time.Sleep(time.Second)
		equal(t, "accepted once allowed", r.accepted(), "a1 a2")
	})
}

func TestAnOrderlyRestartRepeatsNothing(t *testing.T) {
	scenario(t, func(t *testing.T, r *rig) {
		r.answerWith(func(http.ResponseWriter, request) int { time.Sleep(300 * time.Millisecond); return http.StatusOK })
		r.raise("a1", "a2", "a3")
		time.Sleep(400 * time.Millisecond)
		r.Stop()
		equal(t, "closing", r.DB.Close(), nil)
		r.open()
		time.Sleep(time.Minute)
		equal(t, "accepted", r.accepted(), "a1 a2 a3")
	})
}
