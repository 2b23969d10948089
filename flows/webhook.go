package flows

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/sdk"
)

const secretPrefix = "whsec_"

// Webhook is an endpoint that events are posted to.
type Webhook struct {
	URL             string            `json:"url" doc:"Where to post: an http or https URL, or a queue's amqp, amqps, nats or tls URL."`
	Format          string            `json:"format,omitempty" enum:"native,hub,zapfy" doc:"The shape of the body. The default is native."`
	Secret          List              `json:"secret,omitempty" doc:"The signing secret, whsec_ and base64, or a list of two while rotating. Without it one is generated."`
	Events          List              `json:"events,omitempty" doc:"Types or globs, in the format's own names. The default is all."`
	Instances       List              `json:"instances,omitempty" doc:"Whose events it gets. The default is all."`
	ReceiveSelfChat bool              `json:"receive_self_chat,omitempty" doc:"For hub: also the messages that are typed on the phone."`
	Headers         map[string]string `json:"headers,omitempty" doc:"Sent with every request."`
	Timeout         sdk.Duration      `json:"timeout,omitzero" doc:"How long one attempt may take. The default is 15s."`
	RetryFor        sdk.Duration      `json:"retry_for,omitzero" doc:"How long a delivery is tried before it is dead. The default is 72h."`
}

var reservedHeaders = []string{"content-length", "transfer-encoding", "connection", "webhook-id", "webhook-timestamp", "webhook-signature"}

// Normalize checks the settings and fills in the defaults.
func (w *Webhook) Normalize() error {
	var all fieldErrors
	w.URL, w.Format = strings.TrimSpace(w.URL), cmp.Or(w.Format, FormatNative)
	all.add("url", 0, checkEndpointURL(w.URL))
	if formatEvents[w.Format] == nil {
		all.add("format", 0, errors.New(suggest.Unknown("format", w.Format, slices.Collect(maps.Keys(formatEvents)))))
	} else {
		for i, pattern := range w.Events {
			all.add("events", i, checkEvent(w.Format, pattern))
		}
	}
	for i := range w.Secret {
		w.Secret[i] = strings.TrimSpace(w.Secret[i])
		_, err := SecretKey(w.Secret[i])
		all.add("secret", i, err)
	}
	all.checkInstances(w.Instances)
	for _, name := range slices.Sorted(maps.Keys(w.Headers)) {
		w.Headers[name] = strings.TrimSpace(w.Headers[name])
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			all.add("headers", 0, fmt.Errorf("%.60q is not a header name; use letters, digits and -", name))
		case !httpguts.ValidHeaderFieldValue(w.Headers[name]):
			all.add("headers", 0, fmt.Errorf("the value of %s holds a line break or a control character", name))
		case slices.Contains(reservedHeaders, strings.ToLower(name)):
			all.add("headers", 0, fmt.Errorf("zapflow sets %s itself; remove it", name))
		}
	}
	defaultTo(&w.Timeout, 15*time.Second)
	defaultTo(&w.RetryFor, 3*day)
	return errors.Join(all...)
}

// Covers reports whether the endpoint gets the events of an instance.
func (w *Webhook) Covers(instance string) bool { return covers(w.Instances, instance) }

// Wants reports whether the endpoint subscribes to an event, by its name in the endpoint's format.
func (w *Webhook) Wants(name string) bool { return len(w.Events) == 0 || MatchesAny(w.Events, name) }

// SecretKey returns the key in a Standard Webhooks secret.
func SecretKey(secret string) ([]byte, error) {
	encoded, prefixed := strings.CutPrefix(secret, secretPrefix)
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if !prefixed || err != nil || len(key) == 0 {
		return nil, errors.New("expected whsec_ followed by base64; make one with: echo whsec_$(openssl rand -base64 32)")
	}
	return key, nil
}

// NewSecret makes a Standard Webhooks secret.
func NewSecret() string {
	var key [32]byte
	rand.Read(key[:])
	return secretPrefix + base64.StdEncoding.EncodeToString(key[:])
}
