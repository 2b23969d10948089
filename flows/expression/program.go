package expression

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/zapflow/zapflow/sdk"
)

// The limits of one expression.
const (
	maxLength = 16 << 10
	maxNodes  = 2000
	maxWork   = 1_000_000 // turns of its loops; expr has the same limit on what it builds
	maxTexts  = 64 << 20  // in one value
)

// Mistake is a fault in an expression, at an offset in characters.
type Mistake struct {
	Offset  int
	Message string
}

// program is one compiled expression.
type program struct {
	source   string
	code     *vm.Program
	shape    *Shape
	constant bool // it reads nothing but env
	settled  bool // or vars and secrets too
}

func compile(source string, context Context, how use) (*program, []Mistake) {
	if len(source) > maxLength {
		return nil, []Mistake{{0, fmt.Sprintf("the expression is longer than %d KB; move it to a js step", maxLength>>10)}}
	}
	if strings.TrimSpace(source) == "" {
		return nil, []Mistake{{0, "the expression is empty"}}
	}
	b := newBinder(context)
	tree, err := parser.ParseWithConfig(source, b.config)
	if err != nil {
		return nil, []Mistake{mistakeOf(err, source)}
	}
	p := &program{source: strings.TrimSpace(source), shape: b.bind(&tree.Node, how)}
	result, err := checker.Check(tree, b.config)
	if err != nil {
		b.mistakes = append(b.mistakes, mistakeOf(err, source))
	} else if how == asBoolean && len(b.mistakes) == 0 && result.Kind() != reflect.Bool && result.Kind() != reflect.Interface {
		b.mistakes = append(b.mistakes, Mistake{0, "a condition must be true or false; compare this value with another, using == or !="})
	}
	if len(b.mistakes) > 0 {
		return nil, b.mistakes
	}
	p.code, err = compiler.Compile(tree, b.config)
	if err != nil {
		return nil, []Mistake{mistakeOf(err, source)}
	}
	p.constant, p.settled = !b.dynamic && !b.settings, !b.dynamic
	return p, nil
}

var wording = strings.NewReplacer("interface {}", "any", "float64", "number", "<nil>", "nil")

func mistakeOf(err error, source string) Mistake {
	var located *file.Error
	if !errors.As(err, &located) {
		return Mistake{0, err.Error()}
	}
	message := wording.Replace(located.Message)
	switch {
	case strings.Contains(source, "===") || strings.Contains(source, "!==") || strings.Contains(message, `Operator("=")`):
		message += "; compare with == or !="
	case strings.ContainsAny(source, "“”‘’") && strings.Contains(message, "unrecognized character"):
		message += `; use straight quotes (")`
	case strings.Contains(message, "char escape"):
		message += "; write \\\\ for a backslash, or put the text in `backticks`"
	case strings.Contains(message, "string and int"), strings.Contains(message, "int and string"), strings.Contains(message, "int as type string"):
		message += "; put text such as a phone in quotes, or convert with int() or string()"
	case strings.Contains(message, "has no method"):
		message += `; use a function or an operator, as in lower(text) or text contains "x"`
	case strings.Contains(message, "maximum allowed nodes"):
		message = fmt.Sprintf("the expression has more than %d nodes; move it to a js step", maxNodes)
	case strings.Contains(message, "token EOF"):
		message = "the expression ends too early; check its brackets, and put it in quotes if it holds \" #\""
	}
	return Mistake{located.From, message}
}

// evaluation is the state of one run of a program. They are reused, so that a filter allocates next to nothing.
type evaluation struct {
	machine vm.VM
	scope   *Scope
	turns   int
}

var evaluations = sync.Pool{New: func() any { return new(evaluation) }}

func (p *program) run(scope *Scope) (any, error) {
	e := evaluations.Get().(*evaluation)
	e.scope, e.turns = scope, 0
	value, err := e.machine.Run(p.code, e)
	e.scope = nil
	evaluations.Put(e)
	if err == nil {
		value, err = plain(value)
	}
	if err != nil {
		return nil, p.failure(err)
	}
	return value, nil
}

func (p *program) failure(err error) error {
	message := mistakeOf(err, "").Message
	if message == "memory budget exceeded" {
		message += fmt.Sprintf(": an expression may build %d items or bytes; move it to a js step", maxWork)
	} else if strings.Contains(message, "nil") {
		message += "; give an absent value a default, as in (state.count ?? 0)"
	}
	return fmt.Errorf("%.200s: %.300s", p.source, message)
}

// operands splits an expression at its outermost uses of one operator, and gives the source of each part.
func operands(source string, operators ...string) []string {
	config := conf.CreateNew()
	tree, err := parser.ParseWithConfig(source, config)
	if err != nil {
		return nil
	}
	var parts []string
	var split func(ast.Node)
	split = func(node ast.Node) {
		for _, operator := range operators {
			if binary, ok := node.(*ast.BinaryNode); ok && binary.Operator == operator {
				split(binary.Left)
				parts = append(parts, binary.Right.String())
				return
			}
		}
		parts = append(parts, node.String())
	}
	split(tree.Node)
	return parts
}

// Condition is a compiled boolean expression.
type Condition struct {
	Source string
	whole  *program
	parts  []*program // what && joins

	requirements []requirement
}

// NewCondition compiles a bare boolean expression.
func NewCondition(source string, context Context) (*Condition, []Mistake) {
	if text := strings.TrimSpace(source); strings.HasPrefix(text, "{{") || strings.HasPrefix(text, open) {
		return nil, []Mistake{{0, "a condition is a bare expression; remove the ${{ }} around it"}}
	}
	whole, mistakes := compile(source, context, asBoolean)
	if mistakes != nil {
		if at := strings.Index(source, open); at >= 0 {
			mistakes = []Mistake{{characters(source[:at]), "a condition is a bare expression; write the name without ${{ }}"}}
		}
		return nil, mistakes
	}
	if quoted := quotedTemplate.FindStringIndex(source); quoted != nil {
		return nil, []Mistake{{characters(source[:quoted[0]]), "${{ }} is not expanded in a condition; write the name without it and without quotes"}}
	}
	c := &Condition{Source: whole.source, whole: whole}
	if parts := operands(source, "&&", "and"); len(parts) > 1 {
		for _, part := range parts {
			if compiled, _ := compile(part, context, asBoolean); compiled != nil {
				c.parts = append(c.parts, compiled)
			}
		}
		if len(c.parts) == len(parts) {
			c.requirements = requirementsOf(c.parts, context)
		}
	} else {
		c.requirements = requirementsOf([]*program{whole}, context)
	}
	return c, nil
}

// IsCondition makes it an sdk.Condition.
func (*Condition) IsCondition() {}

// Test evaluates the condition. A nil condition holds.
func (c *Condition) Test(scope *Scope) (bool, error) {
	if c == nil {
		return true, nil
	}
	value, err := c.whole.run(scope)
	holds, isBoolean := value.(bool)
	if err == nil && !isBoolean && value != nil {
		err = c.whole.failure(fmt.Errorf("the result is %s, not true or false", describe(value)))
	}
	return holds, err
}

// Explain returns the part that made the condition false.
func (c *Condition) Explain(scope *Scope) string {
	for _, part := range c.parts {
		if value, _ := part.run(scope); value != true {
			return part.source
		}
	}
	return c.Source
}

// MarshalText shows the condition in a trace.
func (c *Condition) MarshalText() ([]byte, error) { return []byte(c.Source), nil }

var _ sdk.Condition = (*Condition)(nil)
