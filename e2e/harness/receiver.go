package harness

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
)

// Hook is a webhook that was accepted.
type Hook struct {
	Document
	Path   string
	Header http.Header
	// ID is its webhook-id, and Type its event in the format's own name.
	ID, Type string
}

// Receiver is a webhook endpoint.
type Receiver struct {
	URL string
	// Status, when set, is the answer to every request, and nothing is accepted.
	Status  atomic.Int64
	Refused atomic.Int64

	t     T
	mu    sync.Mutex
	hooks []Hook
}

// NewReceiver starts one. It takes any path.
func NewReceiver(t T) *Receiver {
	r := &Receiver{t: t}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the sender was killed halfway
	}
	if status := r.Status.Load(); status != 0 {
		r.Refused.Add(1)
		w.WriteHeader(int(status))
		return
	}
	hook := Hook{Document: body, Path: request.URL.Path, Header: request.Header, ID: request.Header.Get("Webhook-Id")}
	hook.Type = cmp.Or(hook.Text("type"), hook.Text("event"))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hooks = append(r.hooks, hook)
}

// Hooks returns those of a type in the order that they came, repeats included. An empty type is all.
func (r *Receiver) Hooks(eventType string) []Hook {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.hooks), func(hook Hook) bool { return eventType != "" && hook.Type != eventType })
}

// Distinct is Hooks without the repeats, as a consumer that remembers ids sees them.
func (r *Receiver) Distinct(eventType string) []Hook {
	seen := map[string]bool{}
	return slices.DeleteFunc(r.Hooks(eventType), func(hook Hook) bool {
		repeat := seen[hook.Path+hook.ID]
		seen[hook.Path+hook.ID] = true
		return repeat
	})
}

// Await waits for at least count distinct hooks of a type, and returns them.
func (r *Receiver) Await(eventType string, count int) (hooks []Hook) {
	r.t.Helper()
	// Each arrival renews the patience, so that a failure is a loss or a stall, and never a slow backlog.
	for hooks = r.Distinct(eventType); len(hooks) < count; {
		had := len(hooks)
		Eventually(r.t, fmt.Sprintf("%d webhooks of the type %s, of which %d came", count, eventType, had), func() bool {
			hooks = r.Distinct(eventType)
			return len(hooks) > had
		})
	}
	return hooks
}
