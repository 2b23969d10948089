// Package flows is the language of flows.yaml. It parses and checks the files, compiles their expressions, and says
// which flows an event is for. It runs nothing, and learns what steps there are from their specs.
package flows

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/flows/redact"
	"github.com/zapflow/zapflow/flows/yamltree"
	"github.com/zapflow/zapflow/sdk"
)

type (
	// Scope is what an expression sees.
	Scope = expression.Scope
	// Self is the instance's own number, as expressions see it.
	Self = expression.Self
	// Condition is a compiled `if`. A nil one holds.
	Condition = expression.Condition
	// Pos is a place in a file.
	Pos = yamltree.Pos
	// Problem is one mistake in a file.
	Problem = yamltree.Problem
	// Problems is the error that Load, Restore and ReadEnv return: every mistake, in order.
	Problems = yamltree.Problems
)

// Source is all that a config is made from, except the environment.
type Source struct {
	Main  string            `json:"main"`
	Files map[string][]byte `json:"files"`          // by path from the main file's folder
	Code  map[string][]byte `json:"code,omitempty"` // by plugin name
	// Specs is what each plugin said of itself, so that the config can be made again without starting one.
	Specs map[string]sdk.Spec `json:"specs,omitempty"`
}

// Hash identifies the source, wherever its folder is.
func (s Source) Hash() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %d", s.Main, len(s.Files))
	for _, contents := range []map[string][]byte{s.Files, s.Code} {
		for _, name := range slices.Sorted(maps.Keys(contents)) {
			fmt.Fprintf(hash, "%q %d:", name, len(contents[name]))
			hash.Write(contents[name])
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// Config is a checked set of files. It never changes, so any goroutine may use it.
type Config struct {
	Source    Source
	Hash      string
	Instances map[string]*Instance
	Webhooks  map[string]*Webhook
	Sources   map[string]*EventSource
	Apps      map[string]*App
	Plugins   map[string]*Plugin
	OpenAI    OpenAI
	Keep      Keep
	Network   Network
	Flows     []*Flow
	// Vars, Tenant and Models are those of one instance in what For returns, and else the defaults.
	Vars   map[string]any
	Tenant expression.Tenant
	Models sdk.OpenAI
	// Forward is the flow for endpoints that no webhook step reaches. It is not in Flows.
	Forward *Flow
	// Watch lists the files and globs, by absolute path, whose change calls for loading again.
	Watch []string

	steps    map[string]*sdk.Step
	builtIns map[string]*sdk.Step
	used     []*sdk.Step
	byType   map[string][]*Flow
	onCustom []*Flow // those that a custom type which no flow names could match
	byName   map[string]*Flow
	stepIDs  []string
	mcp      map[string]value
	names    map[string][]string // by section, the entries that a step's argument may name
	folder   string
	// The folders of knowledge: those at the top of the file, those of one instance, and those of all instances.
	sharedFolders, ownFolders map[string]string
	clientFolders             []string
	// credentials is the secrets of the settings and the keys from env, and variables every other value from env.
	variables, credentials redact.Secrets
	own                    redact.Secrets // the credentials of one instance
}

// Step returns the step of this name, or nil. A plugin shadows a built-in.
func (c *Config) Step(name string) *sdk.Step { return c.steps[name] }

// CheckStep says what is wrong with a name that is neither a step nor the id of one in a flow.
func (c *Config) CheckStep(idOrName string) error {
	if known := append(keysOf(c.steps), c.stepIDs...); !slices.Contains(known, idOrName) {
		return errors.New(suggest.Unknown("step", idOrName, known))
	}
	return nil
}

// Builtin returns the built-in step of this name, or nil, whatever plugins there are.
func (c *Config) Builtin(name string) *sdk.Step { return c.builtIns[name] }

// Flow returns the flow of this name in the files, or nil.
func (c *Config) Flow(name string) *Flow { return c.byName[name] }

// FlowsFor returns the flows that are on a type of event, in file order. The caller must not change the slice.
// Flows with a schedule are on "schedule"; Flow.Wants tells whose tick an event is.
func (c *Config) FlowsFor(eventType string) []*Flow {
	if flows, indexed := c.byType[eventType]; indexed {
		return flows
	}
	return flowsOn(eventType, c.onCustom)
}

func flowsOn(eventType string, flows []*Flow) (matching []*Flow) {
	for _, flow := range flows {
		if MatchesAny(flow.On, eventType) {
			matching = append(matching, flow)
		}
	}
	return matching
}

func (c *Config) index() {
	c.byType = map[string][]*Flow{}
	types := slices.Clone(nativeEvents)
	for _, flow := range c.Flows {
		types = append(types, slices.DeleteFunc(slices.Clone(flow.On), isGlob)...)
		if slices.ContainsFunc(flow.On, func(pattern string) bool { return isGlob(pattern) && mayBeCustom(pattern) }) {
			c.onCustom = append(c.onCustom, flow)
		}
	}
	for _, eventType := range types {
		if _, done := c.byType[eventType]; !done {
			c.byType[eventType] = flowsOn(eventType, c.Flows)
		}
	}
}

// Reaches reports whether some flow that covers one of the instances (any, when none is given) has a step that could
// queue an event for the endpoint.
func (c *Config) Reaches(endpoint string, instances []string) bool {
	return slices.ContainsFunc(c.Flows, func(flow *Flow) bool {
		shares := covers(instances, All) || slices.ContainsFunc(instances, flow.Covers)
		return shares && (slices.Contains(flow.endpoints, All) || slices.Contains(flow.endpoints, endpoint))
	})
}

// Uses reports whether any flow has this built-in step.
func (c *Config) Uses(builtIn string) bool { return slices.Contains(c.used, c.builtIns[builtIn]) }

// Redact hides all that may be secret in a text that is shown for diagnosis: this config's credentials, every other
// value from env, and values under secret names.
func (c *Config) Redact(text string) string {
	return redact.Named(c.HideCredentials(c.variables.Hide(text)))
}

// HideCredentials hides only the keys, tokens and passwords of this config, for a text that must otherwise stay exact.
func (c *Config) HideCredentials(text string) string { return c.credentials.Hide(c.own.Hide(text)) }

// HideOwn hides only the credentials of the instance that For made this config for.
func (c *Config) HideOwn(text string) string { return c.own.Hide(text) }
