package sources

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

func FuzzAnyPostCanBeStoredAndNoneVerifiesWithoutTheSecret(f *testing.F) {
	f.Add("application/json", "t=1800000000,v1=00", "a=1&a=2", []byte(`{"a":[1e400,"\ud800"]}`))
	f.Add("application/x-www-form-urlencoded", "sha256=", "%ff=%ff", []byte("payload=%7B%7D"))
	f.Add("multipart/form-data; boundary=b", "v1,AA==", "", []byte("--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n--b--\r\n"))
	f.Fuzz(func(t *testing.T, contentType, proof, query string, body []byte) {
		request := &http.Request{URL: &url.URL{RawQuery: query}, Header: http.Header{"Content-Type": {contentType}}}
		for _, name := range []string{"Stripe-Signature", "X-Hub-Signature-256", "X-Chatwoot-Signature", "X-Shopify-Hmac-Sha256", "Webhook-Signature", "Webhook-Id"} {
			request.Header.Set(name, proof)
		}
		request.Header.Set("Webhook-Timestamp", "1800000000")
		request.Header.Set("X-Chatwoot-Timestamp", "1800000000")
		for _, preset := range []string{flows.PresetStripe, flows.PresetGitHub, flows.PresetChatwoot, flows.PresetShopify, flows.PresetStandard} {
			source := &flows.EventSource{Preset: preset, Secret: flows.List{"whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz"}}
			if Verify(source, request.Header, body, time.Unix(1800000000, 0)) == nil {
				t.Fatalf("%s took it", preset)
			}
			stored, err := json.Marshal(Data(source, request, body))
			if err == nil {
				_, err = sdk.ParseJSON(stored)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	})
}
