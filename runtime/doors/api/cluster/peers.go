package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/zapflow/zapflow/runtime/service"
	"github.com/zapflow/zapflow/runtime/service/registry"
)

// Patience is how long a node waits for what another can give at once, and it can do without.
const Patience = 2 * time.Second

func newPeerTransport() *http.Transport {
	return &http.Transport{
		DialContext: (&net.Dialer{Timeout: Patience}).DialContext, DisableCompression: true,
		MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute,
	}
}

// relay sends an attempt's request to another node, with more headers as names and values. Its error is ErrMoving only when
// the request has certainly done nothing there, so that it may be sent again.
func (r *Router) relay(t *Attempt, node string, headers ...string) (*http.Response, error) {
	ctx, cancel := context.WithCancel(t.request.Context())
	request, err := http.NewRequestWithContext(ctx, t.request.Method, node+t.request.URL.RequestURI(), bytes.NewReader(t.body.Bytes()))
	if err != nil {
		cancel()
		return nil, err
	}
	request.Header = t.request.Header.Clone()
	request.Header.Set(viewHeader, t.placement.View)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	go r.giveUpIfGone(ctx, cancel, node)
	response, err := r.transport.RoundTrip(request)
	if err == nil && response.StatusCode != http.StatusMisdirectedRequest {
		response.Body = cancelOnClose{response.Body, cancel}
		return response, nil
	}
	defer cancel()
	if err == nil {
		response.Body.Close()
		return nil, service.ErrMoving
	}
	changesNothing := request.Method == http.MethodGet || request.Header.Get(readyCheckHeader) != ""
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" || changesNothing {
		return nil, fmt.Errorf("the instance is %w, or this node cannot reach %s: %w", service.ErrMoving, node, err)
	}
	return nil, fmt.Errorf("%w: %w", ErrNoAnswer, err)
}

// giveUpIfGone ends a request to a node that has frozen, once its lease has ended and its instances have moved on.
func (r *Router) giveUpIfGone(ctx context.Context, giveUp func(), node string) {
	for ticker := time.NewTicker(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if !slices.Contains(r.service.Placement().Nodes, node) {
				giveUp()
			}
		}
	}
}

type cancelOnClose struct {
	io.ReadCloser
	cancel func()
}

func (c cancelOnClose) Close() error {
	defer c.cancel()
	return c.ReadCloser.Close()
}

// NodesOf is the other nodes that have any of these instances. A node that was asked by another asks none.
func (t *Attempt) NodesOf(instances func() []*registry.Instance) (nodes []string) {
	if t == nil || t.fromPeer {
		return nil
	}
	for _, declared := range instances() {
		if node, here := t.router.service.Owner(declared); !here && !slices.Contains(nodes, node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Gather has other nodes answer the request too, each for its own instances, and gives the answers by node.
// With an error, it gives those that came.
func (t *Attempt) Gather(nodes []string, patience time.Duration, headers ...string) (map[string][]byte, error) {
	var mu sync.Mutex
	var asking sync.WaitGroup
	var failures error
	answers := map[string][]byte{}
	for _, node := range nodes {
		asking.Go(func() {
			answer, err := t.ask(node, patience, headers)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				answers[node] = answer
			}
			failures = errors.Join(failures, err)
		})
	}
	asking.Wait()
	return answers, failures
}

// CheckReady fails unless the nodes have all their instances open.
func (t *Attempt) CheckReady(nodes []string) error {
	_, err := t.Gather(nodes, MoveTime, readyCheckHeader, "true")
	return err
}

func (t *Attempt) ask(node string, patience time.Duration, headers []string) ([]byte, error) {
	impatient := *t
	ctx, cancel := context.WithTimeout(t.request.Context(), patience)
	defer cancel()
	impatient.request = t.request.WithContext(ctx)
	response, err := t.router.relay(&impatient, node, headers...)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("the node %s is %w: it answered %s", node, service.ErrUnavailable, response.Status)
	}
	return io.ReadAll(response.Body)
}

// Open sends the request to another node with more headers, and gives its answer to read as it comes.
func (t *Attempt) Open(node string, headers ...string) (io.ReadCloser, error) {
	response, err := t.router.relay(t, node, headers...)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Refresh takes up where instances are now, for a request that lasts.
func (t *Attempt) Refresh() { t.placement = t.router.service.Placement() }

// Moved reports whether instances have changed nodes since the attempt began or was refreshed.
func (t *Attempt) Moved() bool { return t.router.service.Placement().View != t.placement.View }

// TellPeers has the other nodes take up a change before its request is answered, so that the next request may go to any.
// One that misses this finds the change by itself a moment later.
func (t *Attempt) TellPeers() {
	if t == nil {
		return
	}
	var telling sync.WaitGroup
	for _, node := range t.placement.Nodes {
		if node == t.router.service.URL {
			continue
		}
		telling.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), Patience)
			defer cancel()
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, node+"/healthz", nil)
			if err != nil {
				return
			}
			request.Header = http.Header{"Authorization": {t.request.Header.Get("Authorization")}, syncHeader: {"1"}}
			if response, err := t.router.transport.RoundTrip(request); err == nil {
				response.Body.Close()
			}
		})
	}
	telling.Wait()
}
