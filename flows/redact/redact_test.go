package redact

import (
	"encoding/base64"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNamed(t *testing.T) {
	for text, want := range map[string]string{
		"https://a.example/?id=1&access_token=abc&API_KEY=d#e":  "https://a.example/?id=1&access_token=[hidden]&API_KEY=[hidden]#e",
		`{"refresh_token": "a \" b", "tokens": "3"}`:            `{"refresh_token": "[hidden]", "tokens": "3"}`,
		`{"error":"got {\"password\":\"p\",\"user\":\"ana\"}"}`: `{"error":"got {\"password\":\"[hidden]\",\"user\":\"ana\"}"}`,
		`{ client_secret: 's', user: 'ana' }`:                   `{ client_secret: '[hidden]', user: 'ana' }`,
		`Get "http://ana:p@ss@shop.example/a@b": refused`:       `Get "http://ana:[hidden]@shop.example/a@b": refused`,
		"Authorization: Basic YW5hOnBhc3M=":                     "Authorization: Basic [hidden]",
		"sent Bearer abcdefgh.ijk":                              "sent Bearer [hidden]",
		"invalid token: it expired":                             "invalid token: it expired",
		`data.token=="a" at http://shop.example:80/ana@mail`:    `data.token=="a" at http://shop.example:80/ana@mail`,
	} {
		if got := Named(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestASecretIsFoundAnywhereInBase64(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[!-~]{8,40}`).Draw(t, "secret")
		whole := rapid.String().Draw(t, "before") + secret + rapid.String().Draw(t, "after")
		alphabet := rapid.SampledFrom([]*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding}).Draw(t, "alphabet")
		var secrets Secrets
		secrets.Add(secret)
		if got := secrets.Hide(alphabet.EncodeToString([]byte(whole))); !strings.Contains(got, Mark) {
			t.Fatalf("it shows as %s", got)
		}
	})
}

func TestLearnsTheTokensOfAnAnswer(t *testing.T) {
	var secrets Secrets
	secrets.Learn(map[string]any{"body": []any{map[string]any{"access_token": "abc123", "user": "maria"}}})
	if got := secrets.Hide("maria has abc123"); got != "maria has [redacted]" {
		t.Error(got)
	}
}
