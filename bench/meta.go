package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
)

// fromMeta is Meta's posts in and signed webhooks out: check the signature, split the post into its messages, post each.
func fromMeta(start server) func(harness.T) result {
	return func(t harness.T) (r result) {
		sink := rig.NewSink(t, 0)
		process, url := start(t, sink.URL)
		time.Sleep(idle)
		r.noteIdle(process.PID())

		poster := rig.NewPoster(t, url+"/cloud", chats)
		poster.Header = signedByMeta("another secret")
		_ = poster.Post(0, metaPost(0)) // Benthos accepts it, and drops it afterwards
		poster.Header = signedByMeta(harness.AppSecret)
		warmUp := rig.Span{From: 1, To: 1 + 2*chats}
		poster.Flood(warmUp, metaPost)
		sink.Await(warmUp)
		if _, came := sink.Arrival(0); came {
			t.Fatalf("a post with a wrong signature was let through")
		}

		flood := warmUp.Next(orders)
		r.timeFlood(process.PID(), sink, flood, chats, func() { poster.Flood(flood, metaPost) })
		poster = rig.NewPoster(t, url+"/cloud", chats)
		poster.Header = signedByMeta(harness.AppSecret)
		r.noteLatencies(sink.Latencies(flood.Next(latencyEvents), func(n int) error { return poster.Post(n, metaPost(n)) }))
		return r
	}
}

func signedByMeta(secret string) func(body string) string {
	return func(body string) string {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(body))
		return fmt.Sprintf("X-Hub-Signature-256: sha256=%x\r\n", mac.Sum(nil))
	}
}

// metaPost has one text, as nearly all of Meta's posts do.
func metaPost(n int) string {
	text := rig.Text(harness.Shop, n, chats)
	return fmt.Sprintf(`{"object":"whatsapp_business_account","entry":[{"id":%[1]q,"changes":[{"field":"messages","value":{`+
		`"messaging_product":"whatsapp","metadata":{"display_phone_number":%[2]q,"phone_number_id":%[3]q},`+
		`"contacts":[{"profile":{"name":%[4]q},"wa_id":%[5]q}],`+
		`"messages":[{"from":%[5]q,"id":"wamid.HBgN%[5]sFQIAEhgU%[6]s","timestamp":"%[7]d","type":"text","text":{"body":%[8]q}}]}}]}]}`,
		harness.AccountID, harness.Shop, harness.NumberID, text.Name, text.From,
		strings.ToUpper(fmt.Sprintf("%08x%012x", uint32(n)*2654435761, n)), time.Now().Unix(), text.Text)
}

func zapflowOnCloud(t harness.T, sink string) (*harness.Process, string) {
	service := startZapflow(t, harness.NewSim(t), strings.Replace(config(t, "zapflow-whatsapp.yaml"), "shop:", "shop: {"+harness.Cloud("")+"}", 1), sink)
	service.AwaitStatus("shop", "connected")
	return service.Process, service.URL
}
