package flows

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/flows/yamltree"
	"github.com/zapflow/zapflow/sdk"
)

func (l *loader) allSettings() {
	c := l.config
	ids, tokens, numbers := map[string]string{}, map[string]string{}, map[string]string{}
	l.vars()
	l.named("instances", func(name, node *yamltree.Node) {
		instance := new(Instance)
		c.Instances[name.Text] = instance
		settings(l, node, instance)
		l.unique(ids, instance.ID, name.Text, placeOf(node, "id", 0), "id")
		c.credentials.Add(instance.Credentials()...)
		if !l.incomplete {
			l.reportFields(node, c.CheckVars(keysOf(instance.Vars)), nil)
		}
		if block := node.Get("cloud"); block != nil && block.Absent() {
			l.problems.Add(block.Pos, "cloud is empty; indent its keys under it, or remove it for a linked number")
		}
		if cloud := instance.Cloud; cloud != nil {
			l.unique(numbers, cloud.PhoneNumberID, name.Text, placeOf(node, "cloud.phone_number_id", 0), "phone_number_id")
		}
	})
	l.named("webhooks", func(name, node *yamltree.Node) {
		webhook := new(Webhook)
		c.Webhooks[name.Text] = webhook
		if node.Kind == yamltree.Scalar {
			node = keyed("url", node)
		}
		settings(l, node, webhook)
		l.knownInstances(node, webhook.Instances)
		c.credentials.Add(webhook.Secrets()...)
	})
	l.named("apps", func(name, node *yamltree.Node) {
		app := new(App)
		c.Apps[name.Text] = app
		good := settings(l, node, app)
		if good && app.Token == "" {
			l.problems.Add(name.Pos, "the app needs a token; add token: ${{ env.NAME }}")
		}
		l.unique(tokens, app.Token, name.Text, placeOf(node, "token", 0), "token")
		l.knownInstances(node, app.Instances)
		c.credentials.Add(app.Token)
	})
	l.named("sources", l.source)
	l.named("plugins", l.plugin)
	l.named("mcp", l.mcpServer)
	l.knowledge()
	settings(l, l.single("openai"), &c.OpenAI)
	// Not checked here: a variable that is meant for another program must not make a good file bad.
	for name, setting := range map[string]*string{"OPENAI_API_KEY": &c.OpenAI.APIKey, "OPENAI_BASE_URL": &c.OpenAI.BaseURL} {
		if value, isSet := l.options.Env(name); isSet && *setting == "" {
			*setting = strings.TrimSpace(value)
		}
	}
	c.credentials.Add(c.OpenAI.credentials()...)
	c.Models = c.OpenAI.with(nil, true)
	settings(l, l.single("keep"), &c.Keep)
	settings(l, l.single("network"), &c.Network)
}

// Secrets lists the values in the settings that must not show in a log, a trace or a recorded attempt.
func (w *Webhook) Secrets() []string {
	secrets := append(slices.Clone(w.Secret), passwordIn(w.URL))
	for name, value := range w.Headers {
		if MatchesAny([]string{"*auth*", "*key*", "*token*", "*secret*", "*cookie*", "*pass*"}, strings.ToLower(name)) {
			secrets = append(secrets, value[strings.IndexByte(value, ' ')+1:]) // without a scheme such as Bearer
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
}

func passwordIn(address string) (password string) {
	if parsed, err := url.Parse(address); err == nil {
		password, _ = parsed.User.Password()
		if slices.Contains(natsSchemes, parsed.Scheme) {
			return cmp.Or(password, parsed.User.Username()) // a token stands alone
		}
	}
	return password
}

// named visits the entries of a section that maps names to settings.
func (l *loader) named(section string, visit func(name, node *yamltree.Node)) {
	seen := map[string]Pos{}
	for _, entries := range l.sections[section] {
		isMap := l.expect(entries, yamltree.Map, "a name and a colon for each of the "+section)
		if !isMap {
			l.incomplete = l.incomplete || !entries.Absent()
			continue
		}
		for _, pair := range entries.Pairs {
			name := pair.Key
			if first, taken := seen[name.Text]; taken {
				l.problems.Add(name.Pos, "%q is already defined at %s; remove or rename one", name.Text, first)
			} else if err := CheckName(name.Text); err != nil {
				l.problems.Add(name.Pos, "%v", err)
			}
			seen[name.Text] = name.Pos
			if pair.Value.Absent() {
				pair.Value = &yamltree.Node{Pos: name.Pos}
			}
			visit(name, pair.Value)
		}
	}
}

// single returns a section that only one file may have.
func (l *loader) single(section string) *yamltree.Node {
	nodes := l.sections[section]
	if len(nodes) == 0 {
		return &yamltree.Node{Pos: Pos{File: l.files.display(l.config.Source.Main), Line: 1, Column: 1}}
	}
	for _, node := range nodes[1:] {
		l.problems.Add(node.Pos, "%s is already set at %s; keep it in one file", section, nodes[0].Pos)
	}
	return nodes[0]
}

func (l *loader) unique(owners map[string]string, value, owner string, at Pos, what string) {
	if other, taken := owners[value]; taken && value != "" {
		l.problems.Add(at, "%s has the same %s; give each its own", other, what)
	}
	owners[value] = owner
}

func (l *loader) knownInstances(owner *yamltree.Node, names []string) {
	if list := owner.Get("instances"); list != nil && len(list.List()) == 0 {
		l.problems.Add(list.Pos, "the list is empty; name an instance, or leave the key out for all")
	}
	for i, name := range names {
		if l.config.Instances[name] == nil && name != All && !l.incomplete {
			l.problems.Add(placeOf(owner, "instances", i), "%s", suggest.Unknown("instance", name, keysOf(l.config.Instances)))
		}
	}
}

// placeOf finds an item under a key such as cloud.rate, or else the nearest thing to it.
func placeOf(node *yamltree.Node, key string, item int) Pos {
	if outer, inner, nested := strings.Cut(key, "."); nested && node.Get(outer) != nil {
		return placeOf(node.Get(outer), inner, item)
	}
	value := node.Get(key)
	if items := value.List(); item < len(items) {
		return items[item].Pos
	} else if value != nil {
		return value.Pos
	}
	return node.Pos
}

// settings fills a struct from a map, by the struct's tags, and normalizes it. It reports whether all was well.
func settings[T any](l *loader, node *yamltree.Node, target *T) bool {
	before := len(l.problems)
	isMap := l.expect(node, yamltree.Map, "keys and values")
	if !node.Absent() && !isMap {
		return false
	}
	fields := sdk.FieldsOf[T]()
	broken := map[string]bool{}
	c := valueCompiler{loader: l, context: l.static, noun: "key"}
	for _, key := range c.checkKeys(node, fields, false) {
		broken[key] = true
	}
	// One key at a time, so that a mistake in one hides none in another.
	for i, field := range fields {
		var raw json.RawMessage
		value := node.Get(field.Name)
		if value.Absent() {
			continue
		}
		good := l.setting(value, &fields[i], &raw)
		if !good {
			broken[field.Name] = true
		} else if err := (sdk.Object{field.Name: raw}).Decode(target); err != nil {
			l.problems.Add(value.Pos, "%v", err)
		} else if length, _ := sdk.ParseDuration(value.Text); field.Type == sdk.TypeDuration && length == 0 && !strings.Contains(value.Text, "$") {
			l.problems.Add(value.Pos, "%s must be longer than zero; leave it out for the default", field.Name)
		}
	}
	if normalizer, ok := any(target).(interface{ Normalize() error }); ok {
		l.reportFields(node, normalizer.Normalize(), broken)
	}
	return len(l.problems) == before && len(broken) == 0
}

func (l *loader) reportFields(node *yamltree.Node, err error, reported map[string]bool) {
	var joined interface{ Unwrap() []error }
	if !errors.As(err, &joined) {
		return
	}
	for _, err := range joined.Unwrap() {
		if mistake, ok := errors.AsType[*FieldError](err); ok && !reported[mistake.Field] {
			l.problems.Add(placeOf(node, mistake.Field, mistake.Item), "%v", mistake)
		}
	}
}

// setting reads a value that may use env and nothing else. It reports whether there was a good one.
func (l *loader) setting(node *yamltree.Node, field *sdk.Field, target any) bool {
	if node.Absent() {
		return false
	}
	c := valueCompiler{loader: l, context: l.static, noun: "key"}
	compiled := c.compile(node, field)
	fixed, isConstant := compiled.(constant)
	if !isConstant {
		if compiled != nil {
			l.problems.Add(node.Pos, "this value is fixed when the file is loaded, so it can use only env")
		}
		return false
	}
	data, err := json.Marshal(fixed.value)
	if err == nil {
		err = json.Unmarshal(data, target)
	}
	if err != nil {
		l.problems.Add(node.Pos, "%v", err)
	}
	return err == nil
}
