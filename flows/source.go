package flows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/flows/yamltree"
	"github.com/zapflow/zapflow/sdk"
)

// The senders whose signatures are known by name.
const (
	PresetStripe   = "stripe"
	PresetGitHub   = "github"
	PresetShopify  = "shopify"
	PresetStandard = "standard"
	PresetChatwoot = "chatwoot"
)

var presets = []string{PresetStripe, PresetGitHub, PresetShopify, PresetStandard, PresetChatwoot}

// repeatIDs is what each preset's sender keeps the same when it posts again.
var repeatIDs = map[string]string{
	PresetStripe: `${{ body.id }}`,
	PresetGitHub: `${{ headers["x-github-delivery"] }}`,
	// Shopify repeats an event under new webhook ids. Its event id is shared by all that one action has changed.
	PresetShopify:  `${{ "x-shopify-event-id" in headers ? [headers["x-shopify-event-id"], headers["x-shopify-topic"], body] : headers["x-shopify-webhook-id"] ?? headers["shopify-webhook-id"] }}`,
	PresetChatwoot: `${{ headers["x-chatwoot-delivery"] }}`,
	PresetStandard: `${{ headers["webhook-id"] }}${{ headers["svix-id"] }}`,
}

// EventSource is somebody else's webhook, whose posts become events.
type EventSource struct {
	Preset string // when empty, Proof says how a post is verified
	Proof
	Secret             List
	instance, id, chat value
}

// Proof is how a sender with no preset proves itself.
type Proof struct {
	Token string `json:"token,omitempty" doc:"The header that holds the secret itself."`
	HMAC  *HMAC  `json:"hmac,omitempty" doc:"A header holds the HMAC-SHA256 of the body."`
}

// HMAC says where a signature of the body is, and how it is written.
type HMAC struct {
	Header   string `json:"header" doc:"The header's name."`
	Prefix   string `json:"prefix,omitempty" doc:"What comes before the signature, such as sha256=."`
	Encoding string `json:"encoding,omitempty" enum:"hex,base64" doc:"The default is hex."`
}

// Header is the name of the header that holds the proof.
func (p *Proof) Header() string {
	if p.HMAC != nil {
		return p.HMAC.Header
	}
	return p.Token
}

type sourceKeys struct {
	Verify   any    `json:"verify" doc:"How a post proves who sent it: stripe, github, shopify, standard, chatwoot, {token: HEADER} or {hmac: {header, prefix, encoding}}."`
	Secret   List   `json:"secret" doc:"What the sender signs with, or a list of two while rotating."`
	Instance string `json:"instance,omitempty" doc:"Whose event it is. It may be an expression, and be left out when there is only one."`
	ID       string `json:"id,omitempty" doc:"An expression. Posts with the same result are one event. Each preset has its own default."`
	Chat     string `json:"chat,omitempty" doc:"An expression that gives the phone or the chat that the event is about."`
}

var sourceFields = sdk.FieldsOf[sourceKeys]()

// Placement is what a source's expressions make of a post.
type Placement struct{ Instance, ID, Chat string }

// Place evaluates the expressions on a post's body, headers and query. One that fails gives nothing, and is in the error.
func (s *EventSource) Place(post sdk.Object, now time.Time) (placed Placement, failures error) {
	scope := &Scope{Vars: post, Now: now}
	text := func(key string, compiled value) string {
		result, err := compiled.evaluate(scope)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", key, err))
			return ""
		}
		return strings.TrimSpace(sdk.Text(result))
	}
	placed = Placement{text("instance", s.instance), text("id", s.id), text("chat", s.chat)}
	return placed, failures
}

// postFields is the data of a source's events.
func postFields() map[string]*expression.Shape {
	return map[string]*expression.Shape{"body": nil, "headers": {Type: sdk.TypeObject}, "query": {Type: sdk.TypeObject}}
}

func (l *loader) source(name, node *yamltree.Node) {
	source := new(EventSource)
	l.config.Sources[name.Text] = source
	isMap := l.expect(node, yamltree.Map, "keys such as verify and secret")
	if !node.Absent() && !isMap {
		return
	}
	c := valueCompiler{loader: l, context: expression.Context{Vars: postFields(), Env: l.static.Env}, noun: "key"}
	c.checkKeys(node, sourceFields, false)
	l.verification(node.Get("verify"), source)
	l.sourceSecret(node, source)

	compile := func(key, fallback string) value {
		given := node.Get(key)
		if given.Absent() {
			given = &yamltree.Node{Pos: node.Pos, Kind: yamltree.Scalar, Text: fallback}
		}
		return c.compile(given, &sdk.Field{Type: sdk.TypeString})
	}
	source.instance, source.id, source.chat = compile("instance", ""), compile("id", repeatIDs[source.Preset]), compile("chat", "")
	if fixed, isConstant := source.id.(constant); isConstant && sdk.Text(fixed.value) != "" {
		l.problems.Add(placeOf(node, "id", 0), "this id is the same for every post, so all but the first would be dropped; write ${{ body.id }}")
	}
	if fixed, isConstant := source.instance.(constant); isConstant && !l.incomplete {
		known, instance := keysOf(l.config.Instances), sdk.Text(fixed.value)
		switch {
		case instance == "" && len(known) == 1:
			source.instance = constant{known[0]}
		case instance == "":
			l.problems.Add(name.Pos, "say whose events these are; add instance: NAME")
		case !slices.Contains(known, instance):
			l.problems.Add(placeOf(node, "instance", 0), "%s", suggest.Unknown("instance", instance, known))
		}
	}
}

func (l *loader) verification(node *yamltree.Node, source *EventSource) {
	if node.Absent() {
		return
	}
	if node.Kind == yamltree.Scalar {
		l.setting(node, &sdk.Field{Type: sdk.TypeString, Enum: presets}, &source.Preset)
		return
	}
	switch wellFormed := settings(l, node, &source.Proof); {
	case !wellFormed:
	case (source.Token == "") == (source.HMAC == nil):
		l.problems.Add(node.Pos, "give either token or hmac")
	case !httpguts.ValidHeaderFieldName(source.Header()):
		l.problems.Add(node.Pos, "expected the name of a header, such as X-Token; the value goes under secret")
	case source.HMAC != nil:
		source.HMAC.Encoding = cmp.Or(source.HMAC.Encoding, "hex")
	}
}

func (l *loader) sourceSecret(node *yamltree.Node, source *EventSource) {
	before := len(l.problems)
	l.setting(node.Get("secret"), listField, &source.Secret)
	for i := range source.Secret {
		source.Secret[i] = strings.TrimSpace(source.Secret[i])
		if _, err := SecretKey(source.Secret[i]); err != nil && source.Preset == PresetStandard {
			l.problems.Add(placeOf(node, "secret", i), "expected whsec_ followed by base64, as the sender shows it")
		}
	}
	empty := len(source.Secret) == 0 || slices.Contains(source.Secret, "")
	if empty && len(l.problems) == before && !node.Get("secret").Absent() {
		l.problems.Add(placeOf(node, "secret", 0), "the secret is empty, so anyone could post")
	}
	l.config.credentials.Add(source.Secret...)
}

// checkSourceEvent refuses the type of an event from a source that the files do not have.
func (l *loader) checkSourceEvent(pattern string) error {
	name, fromSource := strings.CutPrefix(pattern, sdk.SourcePrefix)
	if !fromSource || isGlob(name) || l.incomplete || l.config.Sources[name] != nil {
		return nil
	}
	return errors.New(suggest.Unknown("source", name, keysOf(l.config.Sources)))
}
