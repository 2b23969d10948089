package flows

import (
	"slices"
	"strings"
	"time"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/flows/yamltree"
	"github.com/zapflow/zapflow/sdk"
)

// The one step that the language knows by name, because it names endpoints.
const (
	webhookStep     = "webhook"
	webhookEndpoint = "to"
)

const maxAttempts = 100

// commonKeys describes the keys that stand beside the name of any step.
type commonKeys struct {
	ID              string        `json:"id,omitempty" doc:"Its result is steps.ID. The default is the step's name."`
	If              sdk.Condition `json:"if,omitempty" doc:"The step is skipped unless this is true."`
	Retry           any           `json:"retry,omitempty" doc:"How many times a network call is tried in all. For the steps that make one, and plugins."`
	Timeout         sdk.Duration  `json:"timeout,omitzero" doc:"How long one attempt may take, a plugin may compute, or ask waits."`
	ContinueOnError bool          `json:"continue_on_error,omitempty" doc:"The run goes on when the step fails."`
}

type retryKeys struct {
	Attempts int          `json:"attempts" doc:"How many times the step is tried in all."`
	Delay    sdk.Duration `json:"delay,omitzero" doc:"The pause after the first attempt. The default is 1s."`
}

var (
	stepError    = sdk.Field{Name: "error", Type: sdk.TypeString} // set under continue_on_error
	commonFields = sdk.FieldsOf[commonKeys]()
	stepKeys     = namesOf(commonFields, func(f sdk.Field) string { return f.Name })
	heededBy     = map[string]func(*sdk.Step) bool{
		"retry":   func(step *sdk.Step) bool { return step.Retried },
		"timeout": func(step *sdk.Step) bool { return step.Timed },
	}
)

func (c valueCompiler) block(node *yamltree.Node) *Block {
	block := &Block{}
	c.item = nil
	for _, item := range node.List() {
		if step := c.step(item); step != nil {
			block.Steps = append(block.Steps, step)
		}
	}
	return block
}

func (c valueCompiler) step(node *yamltree.Node) *Step {
	switch node.Kind {
	case yamltree.Scalar:
		node = keyed(node.Text, &yamltree.Node{Pos: node.Pos})
	case yamltree.Null, yamltree.List:
		c.problems.Add(node.Pos, "expected a step such as `reply: Hello`, not %s", node.Kind)
		return nil
	case yamltree.Broken:
		return nil
	}
	step := &Step{Pos: node.Pos, If: c.condition(node.Get("if")), Retry: c.retry(node.Get("retry")), Timeout: c.duration(node.Get("timeout"))}
	c.setting(node.Get("continue_on_error"), &sdk.Field{Type: sdk.TypeBoolean}, &step.ContinueOnError)
	var result *expression.Shape
	name, arguments := c.stepName(node)
	step.ID, step.Def, step.Plugin = name, c.config.steps[name], c.config.Plugins[name]
	if step.Def != nil {
		c.arguments(step, arguments)
		c.refuseWithoutEffect(step, node)
		if !step.Def.AnyResult {
			result = expression.Object(append([]sdk.Field{stepError}, step.Def.Result...))
		}
	}
	c.stepID(step, node.Get("id"))
	if earlier, shared := c.flow.results.Fields[step.ID]; shared {
		result = expression.Union(earlier, result)
	}
	c.flow.results.Fields[step.ID] = result
	return step
}

// refuseWithoutEffect reports a retry or a timeout that would change nothing.
func (c valueCompiler) refuseWithoutEffect(step *Step, node *yamltree.Node) {
	for _, pair := range node.Pairs {
		heeds := heededBy[pair.Key.Text]
		if heeds == nil || step.Plugin != nil || heeds(step.Def) {
			continue
		}
		others := slices.DeleteFunc(keysOf(c.config.steps), func(name string) bool { return !heeds(c.config.steps[name]) })
		c.problems.Add(pair.Key.Pos, "%s does nothing on %s; it goes beside %s or a plugin", pair.Key.Text, step.Def.Name, strings.Join(others, ", "))
	}
}

// stepName finds the one key that names a step, and reports any other that does not belong.
func (c valueCompiler) stepName(node *yamltree.Node) (name string, arguments *yamltree.Node) {
	var others []*yamltree.Node
	for _, pair := range node.Pairs {
		switch key := pair.Key.Text; {
		case slices.Contains(stepKeys, key):
		case arguments == nil && c.config.steps[key] != nil:
			name, arguments = key, pair.Value
		default:
			others = append(others, pair.Key)
		}
	}
	if arguments == nil {
		return c.unknownStep(node, others), nil
	}
	for _, key := range others {
		switch {
		case slices.ContainsFunc(c.config.steps[name].Args, func(f sdk.Field) bool { return f.Name == key.Text }):
			c.problems.Add(key.Pos, "%q is an argument of %s; indent it further, under %[2]s", key.Text, name)
			arguments = &yamltree.Node{Kind: yamltree.Broken}
		case c.config.steps[key.Text] != nil:
			c.problems.Add(key.Pos, "%s is a second step in one item; start it with \"- \"", key.Text)
		default:
			c.problems.Add(key.Pos, "%s", suggest.Unknown("key", key.Text, stepKeys))
		}
	}
	return name, arguments
}

// unknownStep reports a step with no known name, and returns the name that it was probably meant to have.
func (c valueCompiler) unknownStep(node *yamltree.Node, keys []*yamltree.Node) string {
	known := keysOf(c.config.steps)
	if len(keys) == 0 {
		c.problems.Add(node.Pos, "this item names no step; add one, or remove the \"- \" that parts it from its step")
		return ""
	}
	key := keys[0]
	if words := strings.FieldsFunc(key.Text, func(r rune) bool { return r == ':' || r == ' ' }); len(words) > 1 && slices.Contains(known, words[0]) {
		c.problems.Add(key.Pos, "write a colon and a space after the step's name: `%s: …`", words[0])
	} else if !c.incomplete {
		c.problems.Add(key.Pos, "%s", suggest.Unknown("step", key.Text, known))
	}
	if _, exists := c.flow.results.Fields[key.Text]; !exists {
		c.flow.results.Fields[suggest.Nearest(key.Text, known)] = nil
	}
	return key.Text
}

func (c valueCompiler) stepID(step *Step, node *yamltree.Node) {
	good := c.setting(node, textField, &step.ID)
	if !good {
		return
	}
	if first, taken := c.flow.ids[step.ID]; taken && first != node.Pos {
		c.problems.Add(node.Pos, "the step on line %d also has the id %q; rename one", first.Line, step.ID)
	} else if err := CheckName(step.ID); err != nil {
		c.problems.Add(node.Pos, "%v", err)
	}
	c.flow.ids[step.ID], c.config.stepIDs = node.Pos, append(c.config.stepIDs, step.ID)
}

func (l *loader) retry(node *yamltree.Node) *Retry {
	if node.Absent() {
		return nil
	}
	if node.Kind == yamltree.Scalar {
		if isOff(node.Text) || node.Text == "0" {
			return &Retry{Attempts: 1}
		}
		node = keyed("attempts", node)
	}
	var keys retryKeys
	good := settings(l, node, &keys)
	if good && (keys.Attempts < 1 || keys.Attempts > maxAttempts) {
		l.problems.Add(placeOf(node, "attempts", 0), "attempts must be from 1 to %d", maxAttempts)
	}
	defaultTo(&keys.Delay, time.Second)
	return &Retry{keys.Attempts, keys.Delay.Duration}
}

func (c valueCompiler) arguments(step *Step, node *yamltree.Node) {
	def := step.Def
	c.config.used = append(c.config.used, def)
	c.flow.WritesGlobal = c.flow.WritesGlobal || def.WritesGlobal
	c.flow.Replies = c.flow.Replies || def.Name == "reply" || def.Name == "ask"
	switch {
	case node.Kind == yamltree.Broken:
		return
	case node.Kind == yamltree.Null || node.Kind == yamltree.Map:
	case def.Shorthand != "":
		// Expanded here, so that an object which an expression gives can never pass for named arguments.
		node = keyed(def.Shorthand, node)
	case strings.HasPrefix(node.Text, "${{"):
		step.args = c.compile(node, &sdk.Field{Type: sdk.TypeObject})
		c.noteEndpoints(step, node, nil)
		return
	default:
		c.problems.Add(node.Pos, "%s takes named arguments, as in `%[1]s: {name: value}`, or none", def.Name)
		return
	}
	for _, field := range def.Args {
		if code := node.Get(field.Name); field.Type == sdk.TypeCode && code != nil {
			step.CodePos = code.At(len(code.Text) - len(strings.TrimLeft(code.Text, " \t\n")))
		}
	}
	before := len(c.problems)
	entries, complete := c.entries(node, def.Args, def.AnyArgs, nil)
	literal := sdk.Object{}
	for _, e := range entries {
		literal[e.key] = nil
		if fixed, isConstant := e.value.(constant); isConstant {
			literal[e.key] = fixed.value
		}
	}
	c.noteEndpoints(step, node, literal)
	c.checkNames(def, node, literal)
	step.args = entries.simplified()
	if step.args == nil || !complete || len(c.problems) > before {
		return
	}
	var err error
	if fixed, isConstant := step.args.(constant); isConstant {
		step.bound, err = def.Bind(fixed.value)
	}
	if err == nil && def.Check != nil {
		err = def.Check(literal)
	}
	if err == nil && step.Plugin == nil {
		err = c.checkOnCloud(def.Name, literal)
	}
	if err != nil {
		c.problems.Add(node.Pos, "%s: %v", def.Name, err)
	}
}

// noteEndpoints checks the endpoints that a step names, and records those that it could reach.
func (c valueCompiler) noteEndpoints(step *Step, node *yamltree.Node, literal sdk.Object) {
	if step.Plugin != nil {
		if slices.Contains(step.Plugin.Allow, webhookStep) {
			c.flow.endpoints = append(c.flow.endpoints, All)
		}
		return
	}
	if step.Def.Name != webhookStep {
		return
	}
	names := literal.Strings(webhookEndpoint)
	if name := literal.String(webhookEndpoint); name != "" {
		names = []string{name}
	}
	for i, name := range names {
		if c.config.Webhooks[name] == nil && !c.incomplete {
			c.problems.Add(placeOf(node, webhookEndpoint, i), "%s", suggest.Unknown("endpoint", name, keysOf(c.config.Webhooks)))
		}
	}
	if len(names) == 0 {
		names = []string{All}
	}
	c.flow.endpoints = append(c.flow.endpoints, names...)
}
