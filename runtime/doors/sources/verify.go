// Package sources reads other people's webhooks: it checks who sent a post, and turns it into an event's data.
package sources

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/zapflow/zapflow/flows"
)

// tolerance is how far a signed time may be from now. It is the default of Stripe's and of Standard Webhooks' libraries.
const tolerance = 5 * time.Minute

var errStale = fmt.Errorf("its signed time is more than %v from this server's", tolerance)

// Verify says why a post is not from the source's sender.
func Verify(source *flows.EventSource, header http.Header, body []byte, now time.Time) error {
	switch source.Preset {
	case flows.PresetStripe:
		return verifyStripe(source.Secret, header.Get("Stripe-Signature"), body, now)
	case flows.PresetStandard:
		return verifyStandard(source.Secret, header, body, now)
	case flows.PresetGitHub:
		return verifyHMAC(source.Secret, flows.HMAC{Header: "X-Hub-Signature-256", Prefix: "sha256="}, header, "", body)
	case flows.PresetChatwoot:
		timestamp := header.Get("X-Chatwoot-Timestamp")
		return cmp.Or(verifyHMAC(source.Secret, flows.HMAC{Header: "X-Chatwoot-Signature", Prefix: "sha256="}, header, timestamp+".", body), checkTime(timestamp, now))
	case flows.PresetShopify:
		name := "X-Shopify-Hmac-Sha256"
		if newer := "Shopify-Hmac-Sha256"; header.Get(newer) != "" { // its event subscriptions
			name = newer
		}
		return verifyHMAC(source.Secret, flows.HMAC{Header: name, Encoding: "base64"}, header, "", body)
	}
	if source.HMAC != nil {
		return verifyHMAC(source.Secret, *source.HMAC, header, "", body)
	}
	given := header.Get(source.Token)
	return withAny(source.Secret, source.Token, func(secret string) bool {
		return hmac.Equal([]byte(given), []byte(secret)) || hmac.Equal([]byte(given), []byte("Bearer "+secret))
	})
}

func withAny(secrets []string, header string, fits func(secret string) bool) error {
	if !slices.ContainsFunc(secrets, fits) {
		return errors.New("its header " + header + " is missing, or does not fit the source's secret")
	}
	return nil
}

func signs(signature []byte, secret, preamble string, body []byte) bool {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(preamble))
	mac.Write(body)
	return hmac.Equal(signature, mac.Sum(nil))
}

func verifyHMAC(secrets []string, where flows.HMAC, header http.Header, preamble string, body []byte) error {
	decode := hex.DecodeString
	if where.Encoding == "base64" {
		decode = base64.StdEncoding.DecodeString
	}
	written, prefixed := strings.CutPrefix(header.Get(where.Header), where.Prefix)
	signature, err := decode(strings.TrimSpace(written))
	return withAny(secrets, where.Header, func(secret string) bool { return prefixed && err == nil && signs(signature, secret, preamble, body) })
}

// verifyStripe reads t=TIME,v1=SIGNATURE, which has one v1 for each secret while Stripe rolls them.
func verifyStripe(secrets []string, header string, body []byte, now time.Time) error {
	const mostSignatures = 8
	var timestamp string
	var signatures [][]byte
	for item := range strings.SplitSeq(header, ",") {
		key, value, _ := strings.Cut(item, "=")
		if signature, err := hex.DecodeString(value); key == "v1" && err == nil && len(signatures) < mostSignatures {
			signatures = append(signatures, signature)
		} else if key == "t" {
			timestamp = value
		}
	}
	return cmp.Or(withAny(secrets, "Stripe-Signature", func(secret string) bool {
		return slices.ContainsFunc(signatures, func(signature []byte) bool { return signs(signature, secret, timestamp+".", body) })
	}), checkTime(timestamp, now))
}

// verifyStandard also takes Svix's names for the same three headers.
func verifyStandard(secrets []string, header http.Header, body []byte, now time.Time) error {
	standard := http.Header{}
	for _, name := range []string{"id", "timestamp", "signature"} {
		standard.Set("webhook-"+name, cmp.Or(header.Get("webhook-"+name), header.Get("svix-"+name)))
	}
	return cmp.Or(withAny(secrets, "webhook-signature", func(secret string) bool {
		key, _ := flows.SecretKey(secret) // checked when the file was loaded
		verifier, err := standardwebhooks.NewWebhookRaw(key)
		return err == nil && verifier.VerifyIgnoringTimestamp(body, standard) == nil
	}), checkTime(standard.Get("webhook-timestamp"), now))
}

func checkTime(timestamp string, now time.Time) error {
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil || now.Sub(time.Unix(seconds, 0)).Abs() > tolerance {
		return errStale
	}
	return nil
}
