package e2e

import (
	"bytes"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
	"github.com/zapflow/zapflow/sdk"
)

// apiRoute is a route, the permission that it must need, and a well-formed request for it. In the request, {NAME} stands
// for something of one tenant's.
type apiRoute struct{ needs, request, body string }

const oneRowCampaign = `{"name": "of-{instance}", "file": "cGhvbmUKKzU1MTE5ODg4ODc3NzcK", "text": "hi", "send_at": "2999-01-01"}`

var apiRoutes = map[string]apiRoute{
	"GET /healthz":                                  {"none", "/healthz", ""},
	"GET /readyz":                                   {"none", "/readyz", ""},
	"GET /openapi.json":                             {"any", "/openapi.json", ""},
	"GET /metrics":                                  {"admin", "/metrics", ""},
	"GET /v1/status":                                {"any", "/v1/status", ""},
	"GET /v1/activity":                              {"read", "/v1/activity?instance={instance}", ""},
	"GET /v1/backup":                                {"admin", "/v1/backup", ""},
	"POST /v1/compact":                              {"admin", "/v1/compact", ""},
	"POST /v1/simulator/{action}":                   {"admin", "/v1/simulator/faults", `{"kind": "clear"}`},
	"GET /v1/flows":                                 {"admin", "/v1/flows", ""},
	"POST /v1/campaigns":                            {"send", "/v1/campaigns?instance={instance}", oneRowCampaign},
	"POST /v1/campaigns/preview":                    {"send", "/v1/campaigns/preview?instance={instance}", oneRowCampaign},
	"GET /v1/campaigns":                             {"read", "/v1/campaigns?instance={instance}", ""},
	"GET /v1/campaigns/{name}":                      {"read", "/v1/campaigns/of-{instance}", ""},
	"GET /v1/campaigns/{name}/report.csv":           {"read", "/v1/campaigns/of-{instance}/report.csv", ""},
	"GET /v1/campaigns/{name}/report.xlsx":          {"read", "/v1/campaigns/of-{instance}/report.xlsx", ""},
	"POST /v1/campaigns/{name}/pause":               {"send", "/v1/campaigns/of-{instance}/pause", ""},
	"POST /v1/campaigns/{name}/resume":              {"send", "/v1/campaigns/of-{instance}/resume", ""},
	"POST /v1/campaigns/{name}/cancel":              {"send", "/v1/campaigns/of-{instance}/cancel", ""},
	"DELETE /v1/runs/{id}":                          {"events", "/v1/runs/{run}", ""},
	"GET /v1/runs/{id}/flow":                        {"read", "/v1/runs/{run}/flow", ""},
	"GET /v1/chats":                                 {"read", "/v1/chats?instance={instance}", ""},
	"GET /v1/instances":                             {"read", "/v1/instances", ""},
	"POST /v1/instances":                            {"admin", "/v1/instances", `{"name": "{instance}"}`},
	"GET /v1/instances/{name}":                      {"read", "/v1/instances/{instance}", ""},
	"DELETE /v1/instances/{name}":                   {"admin", "/v1/instances/{instance}", ""},
	"GET /v1/instances/{name}/global":               {"read", "/v1/instances/{instance}/global", ""},
	"PATCH /v1/instances/{name}/global":             {"send", "/v1/instances/{instance}/global", `{"open": true}`},
	"GET /v1/instances/{name}/recording":            {"admin", "/v1/instances/{instance}/recording", ""},
	"GET /v1/flows/{version}":                       {"admin", "/v1/flows/0", ""},
	"GET /v1/chats/{id}/test":                       {"admin", "/v1/chats/5511988887777/test?instance={instance}", ""},
	"GET /v1/knowledge":                             {"read", "/v1/knowledge?instance={instance}", ""},
	"GET /v1/knowledge/{knowledge}/passages":        {"read", "/v1/knowledge/faq/passages?q=hours&instance={instance}", ""},
	"PUT /v1/knowledge/{knowledge}/files/{file}":    {"manage", "/v1/knowledge/faq/files/a.txt?instance={instance}", `{"open": "at nine"}`},
	"DELETE /v1/knowledge/{knowledge}/files/{file}": {"manage", "/v1/knowledge/faq/files/a.txt?instance={instance}", ""},
	"GET /v1/usage":                                 {"read", "/v1/usage?instance={instance}", ""},
	"GET /v1/usage.csv":                             {"read", "/v1/usage.csv?instance={instance}", ""},
	"POST /v1/instances/{name}/pair":                {"pair", "/v1/instances/{instance}/pair", ""},
	"GET /v1/instances/{name}/passkey":              {"pair", "/v1/instances/{instance}/passkey", ""},
	"POST /v1/instances/{name}/passkey":             {"pair", "/v1/instances/{instance}/passkey", `{"id": "x"}`},
	"POST /v1/instances/{name}/passkey/confirm":     {"pair", "/v1/instances/{instance}/passkey/confirm", ""},
	"POST /v1/instances/{name}/logout":              {"pair", "/v1/instances/{instance}/logout", ""},
	"POST /v1/instances/{name}/resume":              {"send", "/v1/instances/{instance}/resume", ""},
	"POST /v1/messages":                             {"send", "/v1/messages", `{"instance": "{instance}", "to": "5511988887777", "text": "hi"}`},
	"GET /v1/messages":                              {"read", "/v1/messages?instance={instance}", ""},
	"GET /v1/queue":                                 {"read", "/v1/queue?instance={instance}", ""},
	"DELETE /v1/messages":                           {"send", "/v1/messages?batch=b&instance={instance}", ""},
	"GET /v1/messages/{id}":                         {"read", "/v1/messages/{message}", ""},
	"PATCH /v1/messages/{id}":                       {"send", "/v1/messages/{message}", `{"text": "changed"}`},
	"DELETE /v1/messages/{id}":                      {"send", "/v1/messages/{message}", ""},
	"GET /v1/chats/{id}":                            {"read", "/v1/chats/5511988887777?instance={instance}", ""},
	"PATCH /v1/chats/{id}":                          {"send", "/v1/chats/5511988887777?instance={instance}", `{"opted_out": false}`},
	"POST /v1/chats/{id}/presence":                  {"inbox", "/v1/chats/5511988887777/presence?instance={instance}", `{}`},
	"GET /v1/inbox":                                 {"read", "/v1/inbox?instance={instance}", ""},
	"GET /v1/inbox/{view}":                          {"read", "/v1/inbox/waiting?instance={instance}", ""},
	"GET /v1/answers":                               {"read", "/v1/answers?instance={instance}", ""},
	"POST /v1/answers":                              {"inbox", "/v1/answers?instance={instance}", `{"name": "hours", "text": "From 9."}`},
	"DELETE /v1/answers/{name}":                     {"inbox", "/v1/answers/hours?instance={instance}", ""},
	"GET /v1/media/{id}":                            {"read", "/v1/media/{media}", ""},
	"GET /v1/templates":                             {"read", "/v1/templates?instance={instance}", ""},
	"PATCH /v1/instances/{name}":                    {"admin", "/v1/instances/{instance}", `{}`},
	"GET /v1/groups":                                {"read", "/v1/groups?instance={instance}", ""},
	"GET /v1/groups/{id}":                           {"read", "/v1/groups/{group}?instance={instance}", ""},
	"POST /v1/groups":                               {"manage", "/v1/groups?instance={instance}", `{"name": "New"}`},
	"PATCH /v1/groups/{id}":                         {"manage", "/v1/groups/{group}?instance={instance}", `{"description": "x"}`},
	"DELETE /v1/groups/{id}":                        {"manage", "/v1/groups/1{group}?instance={instance}", ""},
	"POST /v1/groups/join":                          {"manage", "/v1/groups/join?instance={instance}", `{"link": "{invite}"}`},
	"POST /v1/groups/{id}/members":                  {"manage", "/v1/groups/{group}/members?instance={instance}", `{"action": "add", "members": "5511988887777"}`},
	"GET /v1/groups/{id}/invite":                    {"manage", "/v1/groups/{group}/invite?instance={instance}", ""},
	"DELETE /v1/groups/{id}/invite":                 {"manage", "/v1/groups/{group}/invite?instance={instance}", ""},
	"GET /v1/groups/{id}/requests":                  {"read", "/v1/groups/{group}/requests?instance={instance}", ""},
	"GET /v1/labels":                                {"read", "/v1/labels?instance={instance}", ""},
	"POST /v1/steps/group_create":                   {"manage", "/v1/steps/group_create", `{"instance": "{instance}", "name": "New"}`},
	"POST /v1/steps/group_update":                   {"manage", "/v1/steps/group_update", `{"instance": "{instance}", "group": "{group}", "description": "y"}`},
	"POST /v1/steps/group_members":                  {"manage", "/v1/steps/group_members", `{"instance": "{instance}", "group": "{group}", "action": "promote", "members": ["5511988887777"]}`},
	"POST /v1/steps/group_invite":                   {"manage", "/v1/steps/group_invite", `{"instance": "{instance}", "group": "{group}"}`},
	"POST /v1/steps/group_join":                     {"manage", "/v1/steps/group_join", `{"instance": "{instance}", "link": "{invite}"}`},
	"POST /v1/steps/group_leave":                    {"manage", "/v1/steps/group_leave", `{"instance": "{instance}", "group": "2{group}"}`},
	"POST /v1/steps/label":                          {"manage", "/v1/steps/label", `{"instance": "{instance}", "chat": "5511988887777", "add": ["Paid"]}`},
	"POST /v1/steps/archive":                        {"manage", "/v1/steps/archive", `{"instance": "{instance}", "chat": "5511988887777"}`},
	"POST /v1/steps/mute":                           {"manage", "/v1/steps/mute", `{"instance": "{instance}", "chat": "5511988887777"}`},
	"POST /v1/steps/pin":                            {"manage", "/v1/steps/pin", `{"instance": "{instance}", "chat": "5511988887777"}`},
	"POST /v1/steps/block":                          {"manage", "/v1/steps/block", `{"instance": "{instance}", "chat": "5511988887777"}`},
	"POST /v1/steps/forward":                        {"manage", "/v1/steps/forward", `{"instance": "{instance}", "to": "5511988887777", "message_id": "{message}"}`},
	"POST /v1/steps/reject_call":                    {"manage", "/v1/steps/reject_call", `{"instance": "{instance}", "call": "1", "from": "5511988887777"}`},
	"POST /v1/steps/profile":                        {"manage", "/v1/steps/profile", `{"instance": "{instance}", "about": "x"}`},
	"POST /v1/steps/follow":                         {"manage", "/v1/steps/follow", `{"instance": "{instance}", "channel": "1@newsletter"}`},
	"GET /v1/contacts":                              {"read", "/v1/contacts?instance={instance}", ""},
	"GET /v1/contacts/{phone}":                      {"read", "/v1/contacts/5511988887777?instance={instance}", ""},
	"POST /v1/events":                               {"events", "/v1/events", `{"instance": "{instance}", "type": "custom.x"}`},
	"POST /v1/events/batch":                         {"events", "/v1/events", `[{"instance": "{instance}", "type": "custom.x"}]`},
	"GET /v1/search":                                {"read", "/v1/search?q=hello&instance={instance}", ""},
	"GET /v1/people/{phone}/export":                 {"read", "/v1/people/5511988887777/export?instance={instance}", ""},
	"DELETE /v1/people/{phone}":                     {"manage", "/v1/people/5521900001111?instance={instance}", ""},
	"GET /v1/chats/{id}/messages":                   {"read", "/v1/chats/5511988887777/messages?instance={instance}", ""},
	"GET /v1/events":                                {"read", "/v1/events?instance={instance}", ""},
	"GET /v1/events/stream":                         {"read", "/v1/events/stream?instance={instance}", ""},
	"GET /v1/events/{id}":                           {"read", "/v1/events/{event}", ""},
	"GET /v1/runs":                                  {"read", "/v1/runs?event={event}", ""},
	"GET /v1/runs/{id}":                             {"read", "/v1/runs/{run}", ""},
	"POST /v1/runs/{id}/retry":                      {"events", "/v1/runs/{run}/retry", ""},
	"GET /v1/webhooks":                              {"webhooks", "/v1/webhooks", ""},
	"POST /v1/webhooks":                             {"webhooks", "/v1/webhooks", `{"name": "second", "url": "{url}", "instances": ["{instance}"]}`},
	"GET /v1/webhooks/{name}":                       {"webhooks", "/v1/webhooks/{webhook}", ""},
	"PATCH /v1/webhooks/{name}":                     {"webhooks", "/v1/webhooks/{webhook}", `{"timeout": "5s"}`},
	"DELETE /v1/webhooks/{name}":                    {"webhooks", "/v1/webhooks/{webhook}", ""},
	"GET /v1/deliveries":                            {"read", "/v1/deliveries?instance={instance}", ""},
	"GET /v1/deliveries/{id}":                       {"read", "/v1/deliveries/{delivery}", ""},
	"POST /v1/deliveries/retry":                     {"webhooks", "/v1/deliveries/retry", `{"ids": ["{delivery}"]}`},
	"GET /v1/apps":                                  {"admin", "/v1/apps", ""},
	"POST /v1/apps":                                 {"admin", "/v1/apps", `{"name": "x", "instances": ["{instance}"], "can": ["read"]}`},
	"PATCH /v1/apps/{name}":                         {"admin", "/v1/apps/{instance}", `{"can": ["read"]}`},
	"DELETE /v1/apps/{name}":                        {"admin", "/v1/apps/{instance}", ""},
}

const openToLoopback = "network: {allow_private: [127.0.0.0/8]}\n"

var permissions = []string{"read", "send", "pair", "webhooks", "events", "manage", "inbox"}

// alsoForTheTeam is the routes that the permission inbox opens, besides its own.
var alsoForTheTeam = []string{
	"GET /v1/search",
	"GET /v1/instances", "GET /v1/inbox", "GET /v1/inbox/{view}", "GET /v1/answers", "GET /v1/chats", "GET /v1/chats/{id}", "PATCH /v1/chats/{id}",
	"GET /v1/chats/{id}/messages", "POST /v1/messages", "GET /v1/messages/{id}", "GET /v1/media/{id}", "GET /v1/templates", "GET /v1/events/stream",
}

// alsoForManagers is the routes that the permission manage opens too.
var alsoForManagers = []string{"PATCH /v1/chats/{id}", "GET /v1/labels", "GET /v1/groups", "GET /v1/groups/{id}", "GET /v1/groups/{id}/requests"}

// tenant is an instance made through the API, with one of everything.
type tenant struct {
	token  string
	things map[string]string
}

func (n tenant) fill(text string) string {
	for name, value := range n.things {
		text = strings.ReplaceAll(text, "{"+name+"}", value)
	}
	return text
}

func newApp(s *harness.Service, name, instance string, can ...string) string {
	return s.Call("POST /v1/apps", map[string]any{"name": name, "instances": []string{instance}, "can": can}).Want(http.StatusCreated).Text("token")
}

func newTenant(t *testing.T, s *harness.Service, name, phone string) tenant {
	receiver := harness.NewReceiver(t)
	s.Call("POST /v1/instances", map[string]any{"name": name}).Want(http.StatusCreated)
	n := tenant{token: newApp(s, name, name, permissions...)}
	created := s.CallAs(n.token, "POST /v1/webhooks", map[string]any{"name": name + "-hook", "url": receiver.URL, "instances": name}).Want(http.StatusCreated)
	s.Pair(name, phone)
	group := phone + sdk.GroupSuffix
	for _, id := range []string{group, "1" + group, "2" + group} { // two are there to be left
		members := []simclient.Member{{Phone: phone, Admin: "admin"}}
		harness.Must(t, s.Sim.Group(t.Context(), simclient.Group{ID: id, Name: name, Members: members, Invite: strings.TrimSuffix(id, sdk.GroupSuffix)}))
	}
	harness.Must(t, s.Sim.Label(t.Context(), simclient.Label{Account: phone, Name: "Paid"}))
	awaitLabels(t, s, n.token, 1)
	s.Sim.Write(simclient.Message{Account: phone, From: harness.Maria, Media: &simclient.Media{Type: "document", Data: []byte(name)}})
	received := receiver.Await(sdk.MessageReceived, 1)[0]
	sent := s.CallAs(n.token, "POST /v1/messages", map[string]any{"to": harness.Maria, "text": "from " + name}, "Idempotency-Key", "shared").Want(http.StatusAccepted)
	receiver.Await(sdk.MessageSent, 1)
	n.things = map[string]string{
		"instance": name, "group": group, "invite": phone, "url": receiver.URL, "webhook": name + "-hook", "secret": created.Text("secret"),
		"event": received.Text("id"), "media": received.Text("message.media.id"), "message": sent.Text("messageId"),
		"run":      s.CallAs(n.token, "GET /v1/runs", nil).Text("items.0.id"),
		"delivery": s.CallAs(n.token, "GET /v1/deliveries", nil).Text("items.0.id"),
	}
	s.CallAs(n.token, "POST /v1/campaigns", n.fill(oneRowCampaign)).Want(http.StatusAccepted)
	return n
}

// status makes a request and reads no body, since one route never ends.
func status(t *testing.T, s *harness.Service, token, route string, n tenant) int {
	method, _, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, s.URL+n.fill(apiRoutes[route].request), strings.NewReader(n.fill(apiRoutes[route].body)))
	harness.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	harness.Must(t, err)
	defer response.Body.Close()
	if kind := response.Header.Get("Content-Type"); response.StatusCode >= 400 && kind != "application/problem+json" {
		t.Errorf("%s answered %d as %s", route, response.StatusCode, kind)
	}
	return response.StatusCode
}

func TestEveryRouteAgainstEveryPermissionAndTenant(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), openToLoopback+"knowledge: {faq: }\n")
	s.Start()
	ours, theirs := newTenant(t, s, "ours", harness.Shop), newTenant(t, s, "theirs", "5511900002222")

	checkRoutes(t, s, ours, theirs)

	s.Stop()
	stored, err := os.ReadFile(filepath.Join(s.Dir, "data", "zapflow.db"))
	if err != nil || bytes.Contains(stored, []byte(ours.token)) || bytes.Contains(stored, []byte(harness.AdminToken)) {
		t.Errorf("a token is stored as it is (%v)", err)
	}
}

func checkRoutes(t *testing.T, s *harness.Service, ours, theirs tenant) {
	var described []string
	for path, methods := range s.Call("GET /openapi.json", nil).At("paths").(map[string]any) {
		for method := range methods.(map[string]any) {
			described = append(described, strings.ToUpper(method)+" "+path)
		}
	}
	routes := slices.Sorted(maps.Keys(apiRoutes))
	equal(t, "the routes of /openapi.json", slices.Sorted(slices.Values(described)), routes...)

	lacking := map[string]string{"admin": ours.token}
	for _, missing := range permissions {
		lacking[missing] = newApp(s, "no-"+missing, "ours", slices.DeleteFunc(slices.Clone(permissions), func(p string) bool { return p == missing })...)
	}
	neither := newApp(s, "neither", "ours", "pair", "webhooks", "events")
	for _, route := range routes {
		r := apiRoutes[route]
		if got := status(t, s, "no such token", route, ours); (got == http.StatusUnauthorized) != (r.needs != "none") {
			t.Errorf("%s with a wrong token: %d", route, got)
		}
		token, refusable := lacking[r.needs]
		if slices.Contains(alsoForManagers, route) || slices.Contains(alsoForTheTeam, route) {
			token = neither
		}
		if refusable && status(t, s, token, route, ours) != http.StatusForbidden {
			t.Errorf("%s was not refused to an app with all but %s", route, r.needs)
		}
		if names := r.request+r.body != theirs.fill(r.request+r.body); names && r.needs != "admin" {
			if got := status(t, s, ours.token, route, theirs); got != http.StatusNotFound && got != http.StatusUnprocessableEntity {
				t.Errorf("%s on another tenant's: %d", route, got)
			}
		}
	}

	for _, list := range []string{"instances", "messages", "events", "runs", "webhooks", "deliveries", "campaigns", "groups", "contacts", "chats", "inbox/waiting", "status", "activity"} {
		if list != "status" && list != "campaigns" && list != "activity" {
			list += "?limit=1000"
		}
		shown := s.CallAs(ours.token, "GET /v1/"+list, nil).Want(http.StatusOK)
		for kind, value := range theirs.things {
			if bytes.Contains(shown.Document, []byte(value)) {
				t.Errorf("the list of %s shows the other tenant's %s", list, kind)
			}
		}
	}
	if ours.things["message"] == theirs.things["message"] {
		t.Error("an idempotency key reached across tenants")
	}
	s.CallAs(ours.token, "POST /v1/messages", ours.fill(`{"to": "5511988887777", "media": {"type": "document", "id": "`+theirs.things["media"]+`"}}`))
	s.CallAs(ours.token, "POST /v1/webhooks", ours.fill(`{"name": "all", "url": "{url}", "instances": ["*"]}`)).Want(http.StatusForbidden)
	s.CallAs(ours.token, "PATCH /v1/webhooks/ours-hook", `{"instances": ["ours", "theirs"]}`).Want(http.StatusUnprocessableEntity)
	s.CallAs(ours.token, "POST /v1/events", `{"type": "message.received"}`).Want(http.StatusForbidden)
	harness.Eventually(t, "the send of their file to fail", func() bool {
		return s.CallAs(ours.token, "GET /v1/events?type=message.status", nil).Text("items.0.data.status") == "failed"
	})

	// With just its own permission each route works. Those that destroy something go last.
	only := map[string]string{"any": ours.token, "none": ""}
	for _, has := range permissions {
		only[has] = newApp(s, "only-"+has, "ours", has)
	}
	s.Call("PATCH /v1/webhooks/ours-hook", `{"owner": "only-webhooks"}`).Want(http.StatusOK)
	for _, route := range alsoForTheTeam { // every other route has refused an app that has inbox and lacks only its own permission
		if got := status(t, s, only["inbox"], route, ours); (got == http.StatusForbidden) != (route == "PATCH /v1/chats/{id}") { // its body is about the opt-out
			t.Errorf("%s for the team: %d", route, got)
		}
	}
	destroys := func(route string) bool {
		return strings.HasPrefix(route, "DELETE") || strings.HasSuffix(route, "logout")
	}
	for _, last := range []bool{false, true} {
		for _, route := range routes {
			if token, forApps := only[apiRoutes[route].needs]; forApps && destroys(route) == last {
				if got := status(t, s, token, route, ours); got >= 400 && got != http.StatusConflict {
					t.Errorf("%s with its permission: %d", route, got)
				}
			}
		}
	}
	s.AwaitStatus("theirs", "connected")
}

func TestDeletedInstanceReportsItsQueueAndLeavesNothingToTheNextOwner(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), openToLoopback)
	s.Start()
	first := newTenant(t, s, "shop", harness.Shop)
	s.Call("GET /v1/media/"+first.things["media"], nil).Want(http.StatusOK)
	equal(t, "files", []int{countFiles(filepath.Join(s.Dir, "data", "media"))}, 1)
	receiver := harness.NewReceiver(t)
	s.Call("POST /v1/webhooks", map[string]any{"name": "zapfy", "url": receiver.URL, "format": "zapfy", "instances": []string{"shop"}}).Want(http.StatusCreated)
	s.Sim.Cause(simclient.Fault{Kind: simclient.Offline})
	receiver.Await("CONNECTION.UPDATED", 1)
	id := s.Call("POST /v1/messages", map[string]any{"to": harness.Joao, "text": "never"}).Want(http.StatusAccepted).Text("messageId")
	receiver.Status.Store(http.StatusServiceUnavailable)

	s.Call("DELETE /v1/instances/shop", nil).Want(http.StatusNoContent)
	s.Call("POST /v1/instances", map[string]any{"name": "shop"}).Want(http.StatusCreated)
	s.Crash()
	receiver.Status.Store(0)
	failed := receiver.Await("MESSAGE.STATUS_UPDATED", 1)[0]
	equal(t, "the failure", []string{failed.Text("data.reason"), failed.Text("data.messageIds.0")}, "INSTANCE_DELETED", id)

	s.CallAs(first.token, "GET /v1/instances/shop", nil).Want(http.StatusNotFound)
	s.Call("GET /v1/events/"+first.things["event"], nil).Want(http.StatusNotFound)
	if hooks := s.Call("GET /v1/webhooks", nil).Items("items"); len(hooks) != 0 {
		t.Errorf("the new instance has the old one's endpoints: %s", hooks)
	}
	harness.Eventually(t, "the old files to go", func() bool { return countFiles(filepath.Join(s.Dir, "data", "media")) == 0 })
}

func countFiles(dir string) (count int) {
	_ = filepath.WalkDir(dir, func(_ string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			count++
		}
		return nil
	})
	return count
}
