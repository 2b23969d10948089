package api_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/plugins/builtin"
	"github.com/zapflow/zapflow/runtime/api"
	"github.com/zapflow/zapflow/runtime/delivery"
	"github.com/zapflow/zapflow/runtime/egress"
	"github.com/zapflow/zapflow/runtime/instance"
	"github.com/zapflow/zapflow/runtime/journal"
	"github.com/zapflow/zapflow/runtime/media"
	"github.com/zapflow/zapflow/runtime/metrics"
	"github.com/zapflow/zapflow/runtime/registry"
	"github.com/zapflow/zapflow/runtime/service"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/runtime/whatsapp"
)

const fuzzedFlows = `
webhooks: {hub: {url: "http://127.0.0.1:9/", format: hub}, zapfy: {url: "http://127.0.0.1:9/", format: zapfy}}
flows: [{name: all, on: "*", if: event.type != "message.status", handoff: 1m, steps: [webhook, {set: {last: "${{ event }}"}}, {ask: sure?}]}]`

// offline is a service that never pairs, and whose dialer and resolver refuse everything.
func offline(f *testing.F) *service.Service {
	config, log, guard := filepath.Join(f.TempDir(), "flows.yaml"), slog.New(slog.DiscardHandler), egress.New()
	guard.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("offline") }
	guard.Lookup = func(context.Context, string, string) ([]netip.Addr, error) { return nil, errors.New("offline") }
	network, err := whatsapp.NewNetwork(whatsapp.NetworkOptions{Sim: "http://127.0.0.1:9", Log: log})
	if err = errors.Join(err, os.WriteFile(config, []byte(fuzzedFlows), 0o600)); err != nil {
		f.Fatal(err)
	}
	backend := new(store.Memory)
	running, err := service.Start(service.Options{
		Shared: instance.Shared{
			Backend: backend, Blobs: media.NewDisk(f.TempDir()), Network: network, Egress: guard, Webhooks: delivery.NewClient(guard), Log: log,
			OnEvent: func(*instance.Instance, journal.Entry) {}, OnRun: func(string, string, string) {},
		},
		Registry: registry.New(backend.Catalog()), ConfigPath: config, FreeSpace: func() (uint64, error) { return 1 << 40, nil },
		Language: func() (flows.Options, error) {
			return flows.Options{Steps: builtin.Steps(guard.Client), Env: os.LookupEnv}, nil
		},
	})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(running.Stop)
	return running
}

// No body may get a 5xx, and none may fail the instance's store.
func FuzzBodies(f *testing.F) {
	routes := []string{"POST /v1/events", "POST /v1/messages", "PATCH /v1/chats/5511988887777", "POST /v1/webhooks", "POST /v1/apps", "POST /v1/deliveries/retry"}
	for route, bodies := range [][]string{
		{
			`{"id": "1", "type": "custom.x", "time": "2027-01-01T00:00:00Z", "chat": {"phone": "+55 11 98888-7777"}, "data": {"a": [1.5, null]}}`,
			`{"type": "message.received", "chat": {"id": "1@g.us", "members": [{"id": "2@lid"}]}, "sender": {"lid": "2@lid"}, "message": {"id": "M", "type": "poll"}}`,
			`{"type": "custom.x", "time": "0000-01-01T00:00:00+23:00"}`, `{"type": "custom.x", "time": "9999-12-31T23:59:59-23:00"}`,
			`{"type": "message.status", "data": {"message_ids": ["a"], "uids": []}}`, `{"type": "message.transcribed"}`, `{"type": "message.edited"}`,
			`{"type": "instance.banned", "data": {"expires_in": "x"}}`, `{"type": "group.left"}`, `{"type": "contact.updated", "data": {"contact": 1}}`,
			`{"type": "message.sent", "chat": {"id": "1@lid"}, "message": {"id": "M", "origin": "phone", "type": "image"}}`,
		},
		{
			`{"to": "5511988887777", "text": "hi @5511", "mentions": ["5511977776666"], "quoted_id": "M", "expires": "1m", "batch": "b"}`,
			`{"to": "1@g.us", "media": {"type": "image", "base64": "AAAA"}}`, `{"to": "1@lid", "poll": {"question": "q", "options": ["a", "b"]}}`,
			`{"to": "1@lid", "text": "t", "carousel": [{"text": "c", "buttons": [{"id": "1", "text": "b"}]}]}`,
		},
		{`{"state": {"a": {"b": 1e30}}, "handoff": "1h", "opted_out": true}`},
		{`{"name": "w", "url": "https://crm.example/", "instances": "shop", "events": ["custom.*"], "headers": {"A": "b"}, "timeout": "1s"}`},
		{`{"name": "a", "instances": ["*"], "can": ["read"]}`},
		{`{"ids": ["01J00000000000000000000000"], "since": "2027-01-01T00:00:00Z"}`},
	} {
		for _, body := range bodies {
			f.Add(uint8(route), body)
		}
	}
	running := offline(f)
	handler := api.New(api.Options{Service: running, AdminToken: "token", Operations: api.Operations{Meter: new(metrics.Meter), Console: http.NotFoundHandler()}})
	call := func(route, body string) *httptest.ResponseRecorder {
		method, path, _ := strings.Cut(route, " ")
		request, response := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer token")
		handler.ServeHTTP(response, request)
		return response
	}
	call("POST /v1/instances", `{"name": "shop"}`)
	shop := running.Instances()[0]
	f.Fuzz(func(t *testing.T, route uint8, body string) {
		response := call(routes[int(route)%len(routes)], body)
		if shop.Engine.Settle(t.Context()); shop.DB.Err() != nil {
			t.Fatal(shop.DB.Err())
		}
		if refused := response.Code >= http.StatusBadRequest; response.Code >= http.StatusInternalServerError ||
			refused && response.Header().Get("Content-Type") != "application/problem+json" {
			t.Fatalf("%d: %s", response.Code, response.Body)
		}
	})
}
