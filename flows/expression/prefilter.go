package expression

import (
	"regexp"
	"unique"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/zapflow/zapflow/sdk"
)

// eventField is a path that reads the same for every flow of an event.
var eventField = regexp.MustCompile(`^(data|message|chat|sender|instance)(\.\w+)*$`)

// requirement is a part of a condition that compares a field of the event with a text.
type requirement struct {
	path, text unique.Handle[string] // compared by address, for hundreds of flows an event
	field      *program
	source     string
}

// requirementsOf returns the requirements that a condition begins with. A later one could hide the error of a part before it.
func requirementsOf(parts []*program, context Context) (requirements []requirement) {
	for _, part := range parts {
		tree, err := parser.Parse(part.source)
		if err != nil {
			break
		}
		comparison, isBinary := tree.Node.(*ast.BinaryNode)
		if !isBinary || comparison.Operator != "==" || !eventField.MatchString(comparison.Left.String()) {
			break
		}
		text, isText := comparison.Right.(*ast.StringNode)
		field, _ := compile(comparison.Left.String(), context, asValue)
		if !isText || field == nil {
			break
		}
		requirements = append(requirements, requirement{unique.Make(field.source), unique.Make(text.Value), field, part.source})
	}
	return requirements
}

// Prefilter rules out many conditions for one event, and reads each field once for them all.
type Prefilter struct {
	Event  *sdk.Event
	fields []fieldValue
}

type fieldValue struct {
	path, text unique.Handle[string]
	isText     bool
}

// Rejects returns what Explain would, if the condition is surely false. Otherwise it is for Test to say.
func (p *Prefilter) Rejects(c *Condition) (part string, rejected bool) {
	if c == nil {
		return "", false
	}
	for i := range c.requirements {
		required := &c.requirements[i]
		value := p.read(required)
		if !value.isText {
			break
		}
		if value.text != required.text {
			return required.source, true
		}
	}
	return "", false
}

func (p *Prefilter) read(required *requirement) fieldValue {
	for _, known := range p.fields {
		if known.path == required.path {
			return known
		}
	}
	value, _ := required.field.run(&Scope{Event: p.Event}) // Test reports the error
	text, isText := value.(string)
	p.fields = append(p.fields, fieldValue{required.path, unique.Make(text), isText})
	return p.fields[len(p.fields)-1]
}
