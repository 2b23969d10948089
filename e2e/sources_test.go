package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/zapflow/zapflow/e2e/harness"
)

const sourceSecret = "whsec_c2VjcmV0LW9mLXRoZS1zb3VyY2Vz"

func headersAt(document harness.Document, key string) (headers []string) {
	for name, value := range document.At(key).(map[string]any) {
		headers = append(headers, name, value.(string))
	}
	return headers
}

func TestPresetsAgreeWithTheirMakersLibraries(t *testing.T) {
	t.Parallel()
	const body = "{\n  \"id\": \"evt_1\", \"name\": \"João 🍞\"\n}"
	signed := harness.Node(t, "signatures.mjs", sourceSecret, body)
	signer, err := standardwebhooks.NewWebhook(sourceSecret)
	harness.Must(t, err)
	standard := func(prefix string, at time.Time) []string {
		signature, err := signer.Sign("msg_1", at, []byte(body))
		harness.Must(t, err)
		return []string{prefix + "-id", "msg_1", prefix + "-timestamp", fmt.Sprint(at.Unix()), prefix + "-signature", "v1,b2xk " + signature}
	}
	good := map[string][]string{"standard": standard("webhook", time.Now())}
	config := "instances: {shop: }\nsources:\n"
	for _, preset := range []string{"stripe", "github", "shopify", "standard"} {
		config += fmt.Sprintf("  %s: {verify: %[1]s, secret: [whsec_b2xk, %s]}\n", preset, sourceSecret)
		if preset != "standard" {
			good[preset] = headersAt(signed, preset)
		}
	}
	s := harness.NewService(t, harness.NewSim(t), config)
	s.Start()
	for preset, headers := range good {
		route := "POST /sources/" + preset
		s.CallAs("", route, body).Want(http.StatusUnauthorized)
		s.CallAs("", route, body+" ", headers...).Want(http.StatusUnauthorized)
		id := s.CallAs("", route, body, headers...).Want(http.StatusOK).Text("id")
		s.Crash()
		again := s.CallAs("", route, body, headers...).Want(http.StatusOK)
		event := s.Call("GET /v1/events/"+id, nil).Want(http.StatusOK)
		equal(t, preset, []string{again.Text("id"), again.Text("duplicate"), event.Text("event.type"), event.Text("event.data.body.name")}, id, "true", "source."+preset, "João 🍞")
		if kept := event.Text("event.data.headers"); strings.Contains(kept, "signature") || strings.Contains(kept, "hmac") || !strings.Contains(kept, "user-agent") {
			t.Errorf("%s kept the headers %s", preset, kept)
		}
	}
	s.CallAs("", "POST /sources/stripe", body, headersAt(signed, "stale")...).Want(http.StatusUnauthorized)
	s.CallAs("", "POST /sources/standard", body, standard("webhook", time.Now().Add(-6*time.Minute))...).Want(http.StatusUnauthorized)
	s.CallAs("", "POST /sources/standard", body, standard("svix", time.Now())...).Want(http.StatusOK)
}

func TestGitHubsFormAndShopifysRepeats(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), "instances: {shop: }\nsources: {code: {verify: github, secret: key-of-both}, store: {verify: shopify, secret: key-of-both}}")
	s.Start()
	sign := func(body string) []byte {
		mac := hmac.New(sha256.New, []byte("key-of-both"))
		mac.Write([]byte(body))
		return mac.Sum(nil)
	}
	const form = "payload=%7B%22action%22%3A%22opened%22%7D"
	id := s.CallAs("", "POST /sources/code", form, "Content-Type", "application/x-www-form-urlencoded", "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", sign(form))).Text("id")
	equal(t, "GitHub's action", []string{s.Call("GET /v1/events/"+id, nil).Text("event.data.body.action")}, "opened")
	for i, each := range []struct{ event, topic, body, duplicate string }{
		{"a", "orders/paid", `{"id": 1, "b": 2, "c": 3}`, ""},
		{"a", "orders/paid", `{"c": 3, "b": 2, "id": 1}`, "true"},
		{"a", "orders/updated", `{"id": 1, "b": 2, "c": 3}`, ""},
		{"a", "orders/paid", `{"id": 2}`, ""},
		{"b", "orders/paid", `{"id": 2}`, ""},
	} {
		answer := s.CallAs("", "POST /sources/store", each.body, "X-Shopify-Hmac-Sha256", base64.StdEncoding.EncodeToString(sign(each.body)),
			"X-Shopify-Event-Id", each.event, "X-Shopify-Topic", each.topic, "X-Shopify-Webhook-Id", fmt.Sprint(i)).Want(http.StatusOK)
		equal(t, fmt.Sprint(each), []string{answer.Text("duplicate")}, each.duplicate)
	}
}

func TestStripesPostOnThePublicAddressBecomesAReceipt(t *testing.T) {
	t.Parallel()
	const body = `{"id": "evt_1", "type": "checkout.session.completed", "data": {"object": {"id": "cs_1", "payment_status": "paid",
		"amount_total": 4590, "currency": "brl", "customer_details": {"phone": "+55 (11) 98888-7777"}}}}`
	headers := headersAt(harness.Node(t, "signatures.mjs", sourceSecret, body), "stripe")
	example, err := os.ReadFile(filepath.Join(harness.Root(), "examples", "paid-order", "flows.yaml"))
	harness.Must(t, err)
	s := harness.NewService(t, harness.NewSim(t), string(example))
	s.Env, s.Args = append(s.Env, "STRIPE_SECRET="+sourceSecret, "OWNER_PHONE=5511977776666"), []string{"--listen-public", "127.0.0.1:0"}
	s.Start()
	s.Pair("shop", harness.Shop)
	outside := *s
	outside.URL = s.Await(`public=(\S+)\s`)
	outside.Call("GET /v1/instances", nil).Want(http.StatusNotFound)
	outside.Call("POST /mcp", "{}").Want(http.StatusNotFound)
	outside.CallAs("", "POST /sources/payments", body, headers...).Want(http.StatusOK)
	equal(t, "the receipt", []string{s.Sim.AwaitSent(harness.Shop, 1)[0].Text}, "Thank you! We have received BRL 45.90 for the order cs_1.")
}

func TestSourceReadsFormsAndLosesNoPostForItsPhone(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 2, `
instances: {shop: , clinic: }
sources:
  leads: {verify: {token: X-Hottok}, secret: token-of-the-form, instance: "${{ query.for }}", id: "${{ body.n }}", chat: "${{ body.phone }}"}
  erp: {verify: {hmac: {header: X-Proof, prefix: "v1=", encoding: base64}}, secret: key-of-the-erp, instance: shop}
`)
	c.Start()
	c.Nodes[0].Pair("shop", harness.Shop)
	_, s := c.Owner(c.Nodes[0], "shop") // so that each post is passed on
	post := func(query, kind, body string) harness.Response {
		return s.CallAs("", "POST /sources/leads"+query, body, "X-Hottok", "token-of-the-form", "Content-Type", kind, "Cookie", "a=b")
	}
	const form = "application/x-www-form-urlencoded"
	for _, each := range []struct{ kind, body, path, value, chat string }{
		{form, "n=1&phone=%2B55+11+98888-7777&tag=a&tag=b", "body.tag.1", "b", harness.Maria},
		{form, "n=2&phone=ask+my+wife", "body.phone", "ask my wife", ""},
		{form, `{"n": 3, "phone": 5511988887777}`, "query.for", "shop", harness.Maria},
		{"application/json", `{"order": 12345678901234567890123}`, "body.order", "12345678901234567890123", ""},
		{"application/json", `[{"phone": null}, 2]`, "body.1", "2", ""},
		{"multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=\"phone\"\r\n\r\n5511988887777\r\n--b--\r\n", "body.phone", harness.Maria, harness.Maria},
		{"text/xml", "<paid/>", "body", "<paid/>", ""},
	} {
		accepted := post("?for=shop", each.kind, each.body).Want(http.StatusOK)
		event := s.Call("GET /v1/events/"+accepted.Text("id"), nil)
		equal(t, each.body, []string{accepted.Text("duplicate"), event.Text("event.data." + each.path), event.Text("event.chat.phone")}, "", each.value, each.chat)
		if kept := event.Text("event.data.headers"); strings.Contains(kept, "hottok") || strings.Contains(kept, "cookie") || strings.Contains(kept, "zapflow-") {
			t.Errorf("it kept the headers %s", kept)
		}
	}
	equal(t, "a repeat", []string{post("?for=shop", form, "n=1").Text("duplicate"), post("?for=clinic", form, "n=1").Text("duplicate")}, "true", "")
	post("?for=nobody", form, "n=9").Want(http.StatusUnprocessableEntity)
	post("?for=shop", form, strings.Repeat("x", 5<<20+1)).Want(http.StatusRequestEntityTooLarge)
	s.CallAs("", "POST /sources/leads?for=shop", "{}", "X-Hottok", "").Want(http.StatusUnauthorized)
	s.CallAs("", "POST /sources/other", "{}").Want(http.StatusNotFound)
	mac := hmac.New(sha256.New, []byte("key-of-the-erp"))
	mac.Write([]byte("{}"))
	s.CallAs("", "POST /sources/erp", "{}", "X-Proof", "v1="+base64.StdEncoding.EncodeToString(mac.Sum(nil))).Want(http.StatusOK)

	s.Call("POST /v1/events?instance=shop", `[{"type": "custom.a"}, {"type": "custom.b"}]`).Want(http.StatusAccepted)
	s.Call("POST /v1/events", `[{"type": "custom.a", "instance": "shop"}, {"type": "custom.b", "instance": "clinic"}]`).Want(http.StatusUnprocessableEntity)
}

func TestMistakesInSourcesQueuesAndProvidersAreNamed(t *testing.T) {
	t.Parallel()
	for config, says := range map[string]string{
		"include: cloud.yaml":                                                 "cloud is empty",
		"sources: {a: {secret: x}}":                                           `"verify" is missing`,
		"sources: {a: {verify: stripe}}":                                      `"secret" is missing`,
		"sources: {a: {verify: stripe, secret: ' '}}":                         "secret is empty",
		"sources: {a: {verify: strype, secret: x}}":                           "stripe",
		"sources: {a: {verify: {}, secret: x}}":                               "either token or hmac",
		"sources: {a: {verify: standard, secret: x}}":                         "whsec_",
		"sources: {a: {verify: github, secret: x, id: body.id}}":              "same for every post",
		"sources: {a: {verify: github, secret: x, instance: shoe}}":           "shop",
		"sources: {a: {verify: github, secret: x, chat: '${{ bdy.phone }}'}}": "body",
		"flows: [{name: f, on: source.a, steps: [{log: x}]}]":                 `source "a"`,
		"webhooks: {a: 'amqp://host/?qeue=x'}":                                "queue",
		"webhooks: {a: 'nats://host/$JS.API.STREAM.DELETE.events'}":           "not a subject",
	} {
		output, code := harness.Run(t, project(t, "flows.yaml", "instances: {shop: }\n"+config, "cloud.yaml", "instances: {official: {cloud: }}"), "check")
		if code == 0 || !strings.Contains(output, says) {
			t.Errorf("%s: %s", config, output)
		}
	}
}

func TestArrayOfEventsIsStoredInOrderOrNotAtAll(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), "instances: {shop: , clinic: }")
	s.Start()
	array := func(count int, last string) string {
		return "\n [" + strings.Repeat(`{"instance": "shop", "type": "custom.a"},`, count-1) + last + "]"
	}
	for last, location := range map[string]string{`{"instance": "shop", "type": "paid"}`: "body[2].type", `{"type": "custom.a", "data": 1}`: "body[2].data"} {
		equal(t, last, []string{s.Call("POST /v1/events", array(3, last)).Want(http.StatusUnprocessableEntity).Text("errors.0.location")}, location)
	}
	s.Call("POST /v1/events", array(1001, `{"instance": "shop", "type": "custom.a"}`)).Want(http.StatusUnprocessableEntity)
	many := s.Call("POST /v1/events", "["+strings.Repeat("0,", 4_000_000)+"0]").Want(http.StatusBadRequest)
	if len(many.Document) > 1000 || !strings.Contains(string(many.Document), "1,000,000 commas") {
		t.Errorf("an array of millions got %.1000s", many.Document)
	}
	unknown := map[string]int{}
	for key := range 2000 {
		unknown[fmt.Sprint("key", key)] = key
	}
	if answer := s.Call("POST /v1/events", unknown).Want(http.StatusUnprocessableEntity); len(answer.Document) > 20_000 {
		t.Errorf("2,000 unknown keys got an answer of %d bytes", len(answer.Document))
	}
	equal(t, "what refused arrays left", []string{s.Call("GET /v1/events?type=custom.*", nil).Text("items")}, "[]")

	const last = `{"instance": "clinic", "type": "custom.z", "id": "z"}`
	accepted := s.Call("POST /v1/events", array(1000, last)).Want(http.StatusAccepted)
	s.Crash()
	stored := s.Call("GET /v1/events?instance=shop&type=custom.a&limit=1000", nil)
	equal(t, "the first and last ids", []string{stored.Text("items.998.id"), stored.Text("items.0.id"), "z"}, accepted.Text("items.0.id"), accepted.Text("items.998.id"), accepted.Text("items.999.id"))
	equal(t, "a repeat", []string{s.Call("POST /v1/events?instance=clinic", array(1, last)).Text("items.0.duplicate")}, "true")
	s.Call("POST /v1/events?instance=shop", last).Want(http.StatusUnprocessableEntity)
}
