// Package testfile reads *.test.yaml: conversations that a flows file must hold. It runs nothing.
package testfile

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/flows/yamltree"
	"github.com/zapflow/zapflow/sdk"
)

// defaultStart is a Monday, inside office hours from São Paulo to Lisbon.
var defaultStart = time.Date(2027, 1, 4, 15, 0, 0, 0, time.UTC)

// File is the tests of one flows file.
type File struct {
	Path   string
	Config string
	Env    map[string]string
	Tests  []*Test
}

// Test is one conversation.
type Test struct {
	Name     string
	Pos      yamltree.Pos
	Instance string
	// Settings, when given, are those of an instance that the file does not have.
	Settings *flows.Instance
	Start    time.Time
	// State is the first chat's at the start, and Global the instance's.
	State, Global sdk.Object
	// Mocks is the results of steps by id or name, in order. The last one repeats.
	Mocks map[string][]any
	// Labels are the names of the number's labels.
	Labels []string
	// Refuse says why WhatsApp refuses a typed phone, an id or a link.
	Refuse map[string]string
	Script []*Line
}

// The kinds of line. The first four make something happen, and the rest expect something.
const (
	User    = "user"
	Event   = "event"
	Wait    = "wait"
	Team    = "team"
	Chat    = "chat"
	Bot     = "bot"
	Webhook = "webhook"
	Request = "request"
	State   = "state"
	Global  = "global"
	Failure = "failure"
	Did     = "did"
)

// Line is one entry of a script.
type Line struct {
	Kind   string
	Pos    yamltree.Pos
	Event  *sdk.Event    // for User and Event
	Wait   time.Duration // for Wait
	Status string        // for Team
	Want   Pattern       // for the rest
}

var refusals = []string{
	"privacy", "recently_left", "blocked", "not_on_whatsapp", "already_member", "group_full", "not_member", "no_request", "not_admin", "revoked",
}

type reader struct{ problems yamltree.Problems }

// Read reads a test file. Its error is a yamltree.Problems.
func Read(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is Read for a file's content.
func Parse(path string, data []byte) (*File, error) {
	r := new(reader)
	file := &File{Path: path, Config: filepath.Join(filepath.Dir(path), "flows.yaml"), Env: map[string]string{}}
	root := yamltree.Parse(path, data, &r.problems)
	if !r.keys(root, "config", "env", "tests") {
		return nil, r.problems.Err()
	}
	if config := root.Get("config"); !config.Absent() {
		file.Config = config.Text
		if !filepath.IsAbs(config.Text) {
			file.Config = filepath.Join(filepath.Dir(path), config.Text)
		}
	}
	for _, pair := range r.pairs(root.Get("env")) {
		file.Env[pair.Key.Text] = pair.Value.Text
	}
	for _, node := range r.items(root, "tests") {
		file.Tests = append(file.Tests, r.test(node))
	}
	return file, r.problems.Err()
}

func (r *reader) test(node *yamltree.Node) *Test {
	test := &Test{Pos: node.Pos, Start: defaultStart, Mocks: map[string][]any{}, Refuse: map[string]string{}}
	if !r.keys(node, "name", "instance", "settings", "now", "state", "global", "mocks", "labels", "refuse", "script") {
		return test
	}
	test.Name, test.Instance = text(node.Get("name")), text(node.Get("instance"))
	if test.Name == "" {
		r.problems.Add(node.Pos, "the test needs a name")
	}
	if settings := node.Get("settings"); !settings.Absent() {
		test.Settings = new(decode[flows.Instance](r, settings, r.object(settings)))
	}
	if now := node.Get("now"); !now.Absent() {
		var err error
		test.Start, err = time.Parse(time.RFC3339, now.Text)
		if err != nil {
			r.problems.Add(now.Pos, "expected a time with its offset, such as 2027-01-04T09:00:00-03:00")
		}
	}
	test.State, test.Global = r.object(node.Get("state")), r.object(node.Get("global"))
	for _, pair := range r.pairs(node.Get("mocks")) {
		results, inOrder := plain(pair.Value).([]any)
		if !inOrder || len(results) == 0 {
			results = []any{plain(pair.Value)}
		}
		test.Mocks[pair.Key.Text] = results
	}
	if labels := node.Get("labels"); !labels.Absent() {
		for _, label := range labels.List() {
			test.Labels = append(test.Labels, label.Text)
		}
	}
	for _, pair := range r.pairs(node.Get("refuse")) {
		if !slices.Contains(refusals, pair.Value.Text) {
			r.problems.Add(pair.Value.Pos, "%s", suggest.Unknown("refusal", pair.Value.Text, refusals))
		}
		if err := phones.Check(pair.Key.Text); pair.Value.Text != "revoked" && err != nil {
			r.problems.Add(pair.Key.Pos, "%q is neither a phone nor an id", pair.Key.Text)
		}
		test.Refuse[pair.Key.Text] = pair.Value.Text
	}
	for _, item := range r.items(node, "script") {
		if line := r.line(item); line != nil {
			test.Script = append(test.Script, line)
		}
	}
	return test
}

func (r *reader) line(node *yamltree.Node) *Line {
	if !r.keys(node, User, Event, Wait, Team, Chat, Bot, Webhook, Request, State, Global, Failure, Did) {
		return nil
	}
	if len(node.Pairs) != 1 {
		r.problems.Add(node.Pos, "a line of a script has one key; start each with a dash")
		return nil
	}
	line, value := &Line{Kind: node.Pairs[0].Key.Text, Pos: node.Pos}, node.Pairs[0].Value
	switch line.Kind {
	case User:
		line.Event = r.user(value)
	case Event:
		line.Event = r.event(value)
	case Wait:
		var err error
		line.Wait, err = sdk.ParseDuration(value.Text)
		if err != nil {
			r.problems.Add(value.Pos, "%v", err)
		}
	case Team:
		line.Status = value.Text
		if statuses := []string{sdk.ChatBot, sdk.ChatWaiting, sdk.ChatOpen, sdk.ChatClosed}; !slices.Contains(statuses, line.Status) {
			r.problems.Add(value.Pos, "%s", suggest.Unknown("status", line.Status, statuses))
		}
	case Chat:
		line.Want = r.pattern(value, "status", "status", "assignee", "note")
	case Bot:
		line.Want = r.pattern(value, "text", append(fieldNames[sdk.Content](), "to", "action")...)
	case Webhook:
		line.Want = r.pattern(value, "to", "to", "body")
	case Request:
		line.Want = r.pattern(value, "url", "url", "method", "query", "headers", "body")
	case Did:
		line.Want = r.pattern(value, "step", "step", "with")
	case Failure:
		line.Want = r.pattern(value, "flow", fieldNames[sdk.FailureData]()...)
	default:
		r.pairs(value)
		line.Want = r.compile(value)
	}
	return line
}

// keys checks that a node is a map with no other keys.
func (r *reader) keys(node *yamltree.Node, known ...string) bool {
	before := len(r.problems)
	for _, pair := range r.pairs(node) {
		if !slices.Contains(known, pair.Key.Text) {
			r.problems.Add(pair.Key.Pos, "%s", suggest.Unknown("key", pair.Key.Text, known))
		}
	}
	return node.Kind != yamltree.Broken && len(r.problems) == before
}

func (r *reader) pairs(node *yamltree.Node) []yamltree.Pair {
	if node.Absent() {
		return nil
	}
	if node.Kind != yamltree.Map && node.Kind != yamltree.Broken {
		r.problems.Add(node.Pos, "expected keys and values, not %s", node.Kind)
	}
	return node.Pairs
}

// items returns a list that must not be empty, since then nothing would be tested.
func (r *reader) items(parent *yamltree.Node, key string) []*yamltree.Node {
	if list := parent.Get(key); !list.Absent() && len(list.List()) > 0 {
		return list.List()
	}
	r.problems.Add(parent.Pos, "%s is missing or empty", key)
	return nil
}

func (r *reader) object(node *yamltree.Node) sdk.Object {
	fields := sdk.Object{}
	for _, pair := range r.pairs(node) {
		fields[pair.Key.Text] = plain(pair.Value)
	}
	return fields
}

func text(node *yamltree.Node) string {
	if node.Absent() {
		return ""
	}
	return node.Text
}

func plain(node *yamltree.Node) any {
	switch node.Kind {
	case yamltree.Scalar:
		return node.Literal()
	case yamltree.List:
		items := make([]any, len(node.Items))
		for i, item := range node.Items {
			items[i] = plain(item)
		}
		return items
	case yamltree.Map:
		fields := map[string]any{}
		for _, pair := range node.Pairs {
			fields[pair.Key.Text] = plain(pair.Value)
		}
		return fields
	}
	return nil
}

func fieldNames[T any]() (names []string) {
	for _, field := range sdk.FieldsOf[T]() {
		names = append(names, field.Name)
	}
	return names
}
