package flows

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/flows/redact"
	"github.com/zapflow/zapflow/flows/yamltree"
	"github.com/zapflow/zapflow/sdk"
)

const (
	maxIncludeDepth = 8
	maxFiles        = 1000
	maxProblems     = 200
)

// Options is what the language needs to know of the program around it.
type Options struct {
	Steps []*sdk.Step
	// Env looks a variable up. The default is the process's environment.
	Env func(name string) (string, bool)
	// BuildPlugin makes the bytes that are stored for a plugin, and names any other files that went into them.
	// The default reads the file. An error that is a Problems keeps its places.
	BuildPlugin func(p Plugin, absPath string) (code []byte, watch []string, err error)
	OpenPlugin  func(p Plugin, code []byte) (*sdk.Step, error)
	// CheckOnCloud, when set, is shown the literal arguments of each built-in step that a number on the Cloud API would run.
	CheckOnCloud func(step string, literal sdk.Object) error
	// Watch, when set, hears of each entry of Config.Watch before it is read, even when loading then fails.
	Watch func(absPath string)
}

// Load reads and checks a config and all that it includes. Its error is a Problems.
func Load(path string, options Options) (*Config, error) {
	source := &disk{folder: filepath.Dir(path), options: options}
	config, err := newLoader(source, options).load(filepath.Base(path))
	if err != nil {
		return nil, err
	}
	source.watch(envFile)
	config.Watch = source.watched
	return config, nil
}

// Restore makes a config again from its Source, and touches no file.
func Restore(source Source, options Options) (*Config, error) {
	return newLoader(stored{source}, options).load(source.Main)
}

// Recall is Restore for the runs that began under a config. What no longer loads, as when a variable is gone, makes
// Unusable the flows that need it, and no other. The settings may be incomplete.
func Recall(source Source, options Options) *Config {
	l := newLoader(stored{source}, options)
	l.read(source.Main)
	for flow, problems := range l.flawed {
		flow.If, flow.Steps, flow.OnError, flow.Debounce, flow.Unusable = nil, &Block{}, nil, nil, l.report(problems)
	}
	return l.finish()
}

// loader holds what is known so far of the config being read.
type loader struct {
	options  Options
	files    files
	config   *Config
	problems Problems
	// sections has what the files give under each top-level key, in the order of reading.
	sections map[string][]*yamltree.Node
	static   expression.Context // outside steps and conditions there is only env
	// incomplete is set when a file could not be read, so that a name missing from the others is no mistake.
	incomplete bool
	flawed     map[*Flow]Problems     // the mistakes of each flow, with those of its plugins
	unopened   map[*sdk.Step]Problems // why the step that stands in for a plugin had to
}

func newLoader(from files, options Options) *loader {
	if options.Env == nil {
		options.Env = os.LookupEnv
	}
	config := &Config{
		Source:    Source{Files: map[string][]byte{}, Code: map[string][]byte{}, Specs: map[string]sdk.Spec{}},
		Instances: map[string]*Instance{}, Webhooks: map[string]*Webhook{}, Apps: map[string]*App{}, Plugins: map[string]*Plugin{},
		Sources: map[string]*EventSource{}, steps: map[string]*sdk.Step{}, byName: map[string]*Flow{},
		mcp: map[string]value{}, names: map[string][]string{},
	}
	l := &loader{
		options: options, files: from, config: config,
		sections: map[string][]*yamltree.Node{}, flawed: map[*Flow]Problems{}, unopened: map[*sdk.Step]Problems{},
	}
	l.static.Env = func(name string) (string, bool) {
		value, isSet := options.Env(name)
		if redact.IsCredential(name) {
			config.credentials.Add(value)
		} else {
			config.variables.Add(value)
			config.credentials.Add(passwordIn(value))
		}
		return value, isSet
	}
	for _, step := range options.Steps {
		config.steps[step.Name] = step
	}
	config.builtIns, config.Forward = maps.Clone(config.steps), forwardFlow(config.steps)
	return l
}

func (l *loader) load(main string) (*Config, error) {
	l.read(main)
	if len(l.problems) > 0 {
		return nil, l.report(l.problems)
	}
	return l.finish(), nil
}

func (l *loader) read(main string) {
	l.config.Source.Main, l.config.folder = main, filepath.Dir(l.files.display(main))
	l.file(main, Pos{File: l.files.display(main), Line: 1, Column: 1}, nil)
	l.allSettings()
	for _, section := range l.sections["flows"] {
		l.flows(section)
	}
}

func (l *loader) finish() *Config {
	l.config.Hash = l.config.Source.Hash()
	l.config.index()
	return l.config
}

func (l *loader) report(problems Problems) error {
	problems = problems[:min(len(problems), maxProblems)]
	for i := range problems {
		problems[i].Message = l.config.Redact(problems[i].Message)
	}
	return problems.Err()
}

var topKeys = []string{"vars", "instances", "webhooks", "sources", "apps", "openai", "knowledge", "mcp", "keep", "network", "plugins", "include", "flows"}

func (l *loader) file(name string, namedAt Pos, parents []string) {
	data, err := l.files.read(name)
	if err != nil {
		l.incomplete = true
		l.problems.Add(namedAt, "cannot read %s: %v", l.files.display(name), err)
		return
	}
	l.config.Source.Files[name] = data
	if len(data) == 0 {
		// A save that is cut short leaves this, and taking it at its word would remove every instance and endpoint.
		l.incomplete = true
		l.problems.Add(Pos{File: l.files.display(name), Line: 1, Column: 1}, "the file is empty; write {} in it if that is meant")
	}
	root := yamltree.Parse(l.files.display(name), data, &l.problems)
	if root.Kind == yamltree.List && parents != nil {
		root = keyed("flows", root)
	}
	isMap := l.expect(root, yamltree.Map, "keys such as instances and flows")
	if !isMap {
		l.incomplete = l.incomplete || !root.Absent()
		return
	}
	for _, pair := range root.Pairs {
		switch key := pair.Key.Text; {
		case key == "include":
			for _, pattern := range pair.Value.List() {
				l.include(pattern, append(slices.Clip(parents), name))
			}
		case slices.Contains(topKeys, key):
			l.sections[key] = append(l.sections[key], pair.Value)
		case !strings.HasPrefix(key, "x-"): // a place for anchors
			l.problems.Add(pair.Key.Pos, "%s", suggest.Unknown("key", key, topKeys))
		}
	}
}

func (l *loader) include(node *yamltree.Node, parents []string) {
	var pattern string
	good := l.setting(node, &sdk.Field{Type: sdk.TypeString}, &pattern)
	if !good {
		return
	}
	pattern = path.Clean(strings.ReplaceAll(pattern, `\`, "/"))
	names := []string{pattern}
	if strings.ContainsAny(pattern, "*?[") {
		matched, err := l.files.glob(pattern)
		if err != nil || strings.Contains(pattern, "**") {
			l.problems.Add(node.Pos, "%.100q is not a glob; use * within one folder, as in flows/*.yaml", pattern)
		}
		names = slices.DeleteFunc(matched, func(name string) bool {
			base := path.Base(name)
			return strings.HasPrefix(base, ".") || strings.HasSuffix(strings.TrimSuffix(base, path.Ext(base)), ".test")
		})
		slices.Sort(names)
	} else if slices.Contains(parents, pattern) {
		l.problems.Add(node.Pos, "%s includes itself; remove this entry", pattern)
	}
	for _, name := range names {
		switch _, loaded := l.config.Source.Files[name]; {
		case loaded:
		case len(parents) > maxIncludeDepth || len(l.config.Source.Files) >= maxFiles:
			l.incomplete = true
			l.problems.Add(node.Pos, "includes go at most %d deep and to %d files", maxIncludeDepth, maxFiles)
			return
		default:
			l.file(name, node.Pos, parents)
		}
	}
}

// expect reports whether a node is of a kind, and a mistake when it is of another.
func (l *loader) expect(node *yamltree.Node, kind yamltree.Kind, what string) bool {
	if !node.Absent() && node.Kind != kind && node.Kind != yamltree.Broken {
		l.problems.Add(node.Pos, "expected %s, not %s", what, node.Kind)
	}
	return node != nil && node.Kind == kind
}

// keyed is the map that a shorthand stands for.
func keyed(key string, value *yamltree.Node) *yamltree.Node {
	name := &yamltree.Node{Pos: value.Pos, Kind: yamltree.Scalar, Text: key}
	return &yamltree.Node{Pos: value.Pos, Kind: yamltree.Map, Pairs: []yamltree.Pair{{Key: name, Value: value}}}
}

func forwardFlow(builtIns map[string]*sdk.Step) *Flow {
	flow := &Flow{Name: "forward", On: []string{All}, Steps: &Block{}}
	for _, name := range []string{"cache_photo", webhookStep} {
		if def := builtIns[name]; def != nil {
			step := &Step{ID: name, Def: def, args: constant{}}
			step.bound, _ = def.Bind(nil)
			flow.Steps.Steps = append(flow.Steps.Steps, step)
		}
	}
	return flow
}
