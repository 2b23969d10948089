package simulator_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/runtime/simulator"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func (w *world) request(method, path, body string, headers ...string) (int, string) {
	request := must(http.NewRequest(method, w.URL+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response := must(w.HTTP.Do(request))
	defer response.Body.Close()
	var refusal simclient.Error
	_ = json.Unmarshal(must(io.ReadAll(response.Body)), &refusal)
	return response.StatusCode, refusal.Message
}

func TestEverySimulatorServesTheSameRootKey(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	check(w.Health(ctx))
	equal(t, "key", must(w.RootKey(ctx)), simulator.RootKey())
}

func TestWebPagesAreRefused(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	for _, headers := range [][]string{{"Origin", "https://example.com"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"}, {"Host", "example.com"}} {
		for _, route := range [][2]string{{"GET", "/messages?account=1"}, {"POST", "/faults"}} {
			code, _ := w.request(route[0], route[1], `{"kind":"clear"}`, headers...)
			equal(t, headers[0], code, http.StatusForbidden)
		}
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	c := paired(t)
	for _, bad := range [][3]string{
		{"/messages", `{"account":"1","from":"2","text":"x"}`, "not paired"},
		{"/messages", `{"account":"SHOP","text":"x"}`, "from:"},
		{"/messages", `{"account":"SHOP","from":"maria","text":"x"}`, "from:"},
		{"/messages", `{"account":"SHOP","from":"2"}`, "exactly one"},
		{"/messages", `{"account":"SHOP","from":"2","txt":"x"}`, "txt"},
		{"/messages", `{"account":"SHOP","from":"2","text":"x","chat":"friends"}`, "chat:"},
		{"/messages", `{"account":"SHOP","from":"2","message":{"nope":1}}`, "nope"},
		{"/messages", `{"account":"SHOP","from":"2","media":{"type":"gif","size":1}}`, "media.type"},
		{"/messages", `[{"account":"SHOP","from":"2","text":"x"},{"account":"SHOP","from":"2","vote":{"id":"NONE"}}]`, "message 2"},
		{"/receipts", `{"account":"SHOP","from":"2","ids":["A"],"type":"seen"}`, "type:"},
		{"/groups", `{"id":"1@newsletter"}`, "id:"},
		{"/groups/leave", `{"id":"1@g.us","member":"2"}`, "not in the group"},
		{"/faults", `{"account":"SHOP","kind":"fire"}`, "fire"},
		{"/scan", `{"account":"SHOP","code":"a,b"}`, "code:"},
	} {
		code, message := c.request("POST", bad[0], strings.ReplaceAll(bad[1], "SHOP", shop))
		if code/100 != 4 || !strings.Contains(message, bad[2]) {
			t.Errorf("%s %s gave %d %q, want a 4xx with %q", bad[0], bad[1], code, message, bad[2])
		}
	}
}

func TestExamplesInTheManual(t *testing.T) {
	c := paired(t)
	manual := string(must(os.ReadFile("../../docs/simulator.md")))
	examples := regexp.MustCompile(`(?m)^curl \$SIM(\S+) -d '([^']+)'`).FindAllStringSubmatch(manual, -1)
	equal(t, "there are examples", len(examples) > 3, true)
	for _, example := range examples {
		if code, message := c.request("POST", example[1], example[2]); code/100 != 2 {
			t.Errorf("%s gave %d %s", example[0], code, message)
		}
	}
}
