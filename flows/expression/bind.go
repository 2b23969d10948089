package expression

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"

	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/sdk"
)

// use is what an expression does with a value, which decides what stands in for an absent one.
type use int

const (
	asValue    use = iota // the empty value of its type
	asOptional            // nil: before ??, and beside nil
	asBoolean             // false
	asList                // the empty list
	asItems               // likewise, and its items are only looked into, so they need no copying
	asBase                // only looked into
)

// binder checks the names in a parsed expression, and turns each use of one into a call that reads it from the scope.
type binder struct {
	context  Context
	config   *conf.Config
	locals   map[string]*Shape
	items    []*Shape // what # stands for, innermost last
	mistakes []Mistake
	dynamic  bool // it reads something of the run
	settings bool // it reads vars or secrets
}

func newBinder(context Context) *binder {
	b := &binder{context: context, config: conf.CreateNew(), locals: map[string]*Shape{}}
	b.config.MaxNodes = maxNodes
	for _, helper := range helpers {
		b.config.Functions[helper.Name] = helper
	}
	return b
}

func (b *binder) mistake(at ast.Node, format string, args ...any) {
	b.mistakes = append(b.mistakes, Mistake{at.Location().From, fmt.Sprintf(format, args...)})
}

// call returns a node that calls fn. The checker takes result as its type.
func (b *binder) call(at ast.Node, result reflect.Type, fn func(args ...any) (any, error), args ...ast.Node) ast.Node {
	name := "$" + strconv.Itoa(len(b.config.Functions))
	signature := reflect.FuncOf(slices.Repeat([]reflect.Type{anyType}, len(args)), []reflect.Type{result}, false)
	b.config.Functions[name] = &builtin.Function{Name: name, Func: fn, Types: []reflect.Type{signature}}
	node := &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: args}
	node.SetLocation(at.Location())
	return node
}

// evaluationNode passes the *evaluation to a call.
func evaluationNode() ast.Node { return &ast.IdentifierNode{Value: "$env"} }

func (b *binder) bind(node *ast.Node, how use) *Shape {
	switch n := (*node).(type) {
	case *ast.MemberNode:
		if !n.Method {
			return b.read(node, how)
		}
		b.bind(&n.Node, asValue)
	case *ast.IdentifierNode, *ast.PointerNode:
		return b.read(node, how)
	case *ast.ChainNode:
		return b.bind(&n.Node, how)
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			b.bind(&n.Node, asBoolean)
		} else {
			b.bind(&n.Node, asValue)
		}
	case *ast.BinaryNode:
		b.binary(n, how)
	case *ast.ConditionalNode:
		b.bind(&n.Cond, asBoolean)
		b.each(asValue, &n.Exp1, &n.Exp2)
	case *ast.SliceNode:
		return b.slice(node, n)
	case *ast.CallNode:
		b.function(node, n)
	case *ast.BuiltinNode:
		return b.builtin(node, n)
	case *ast.VariableDeclaratorNode:
		b.locals[n.Name] = b.bind(&n.Value, asValue)
		defer delete(b.locals, n.Name)
		return b.bind(&n.Expr, how)
	case *ast.SequenceNode:
		b.all(n.Nodes)
	case *ast.ArrayNode:
		b.all(n.Nodes)
	case *ast.MapNode:
		b.all(n.Pairs)
	case *ast.PairNode:
		b.each(asValue, &n.Key, &n.Value)
	}
	return nil
}

func (b *binder) each(how use, nodes ...*ast.Node) {
	for _, node := range nodes {
		b.bind(node, how)
	}
}

func (b *binder) all(nodes []ast.Node) {
	for i := range nodes {
		b.bind(&nodes[i], asValue)
	}
}

func (b *binder) binary(n *ast.BinaryNode, how use) {
	switch n.Operator {
	case "&&", "and", "||", "or":
		b.each(asBoolean, &n.Left, &n.Right)
	case "??":
		b.bind(&n.Left, asOptional)
		b.bind(&n.Right, how)
	case "==", "!=", "in":
		_, leftNil := n.Left.(*ast.NilNode)
		if _, rightNil := n.Right.(*ast.NilNode); leftNil || rightNil {
			b.each(asOptional, &n.Left, &n.Right)
			return
		}
		left, right := b.bind(&n.Left, asValue), b.bind(&n.Right, asValue)
		b.checkEnum(left, n.Right)
		b.checkEnum(right, n.Left)
	default:
		b.each(asValue, &n.Left, &n.Right)
	}
}

// checkEnum catches a comparison that can never hold, such as message.type == "voice".
func (b *binder) checkEnum(shape *Shape, other ast.Node) {
	if shape.kind() != sdk.TypeString {
		return
	}
	switch n := other.(type) {
	case *ast.StringNode:
		if shape.Enum != nil && n.Value != "" && !slices.Contains(shape.Enum, n.Value) {
			b.mistake(n, "this field is never %.60q; %s", n.Value, suggest.Hint(n.Value, shape.Enum))
		}
	case *ast.ArrayNode:
		for _, item := range n.Nodes {
			if number, isNumber := item.(*ast.IntegerNode); isNumber {
				b.mistake(item, "this field is text; write \"%d\"", number.Value)
			}
			b.checkEnum(shape, item)
		}
	}
}

func (b *binder) function(node *ast.Node, n *ast.CallNode) {
	b.all(n.Arguments)
	callee, named := n.Callee.(*ast.IdentifierNode)
	switch {
	case !named:
		b.bind(&n.Callee, asValue)
	case callee.Value == "same_phone":
		b.samePhone(node, n)
	case callee.Value == "within":
		b.within(node, n)
	case writers[callee.Value] != nil:
		b.format(node, n, callee.Value)
	case !slices.ContainsFunc(helpers, func(f *builtin.Function) bool { return f.Name == callee.Value }):
		known := slices.Concat([]string{"within", "same_phone", "fold", "from_markdown"}, slices.Collect(maps.Keys(writers)), builtin.Names)
		b.mistake(callee, "%s", suggest.Unknown("function", callee.Value, known))
		*node = b.call(n, anyType, nil)
	}
}

// How expr's functions use their first argument, and the result of their predicate.
var (
	firstArgument = map[string]use{
		"len": asItems, "all": asItems, "any": asItems, "none": asItems, "one": asItems, "count": asItems, "map": asItems,
		"filter": asList, "find": asList, "findLast": asList, "findIndex": asList, "findLastIndex": asList, "sum": asList,
		"groupBy": asList, "sortBy": asList, "reduce": asList, "concat": asList, "first": asList,
		"last": asList, "take": asList, "reverse": asList, "uniq": asList, "sort": asList, "flatten": asList,
	}
	testsItems  = []string{"all", "any", "none", "one", "count", "filter", "find", "findLast", "findIndex", "findLastIndex"}
	keepsItems  = []string{"filter", "sortBy", "take", "reverse", "uniq"}
	picksAnItem = []string{"find", "findLast", "first", "last"}
)

func (b *binder) builtin(node *ast.Node, n *ast.BuiltinNode) *Shape {
	var list *Shape
	for i := range n.Arguments {
		switch predicate, isPredicate := n.Arguments[i].(*ast.PredicateNode); {
		case isPredicate:
			b.predicate(predicate, list.Item(), slices.Contains(testsItems, n.Name))
		case i == 0 || n.Name == "concat":
			list = b.bind(&n.Arguments[i], firstArgument[n.Name])
		default:
			b.bind(&n.Arguments[i], asValue)
		}
	}
	switch {
	case n.Name == "now":
		b.now(node, n)
	case n.Name == "date":
		b.date(n)
	case slices.Contains(keepsItems, n.Name):
		return list
	case slices.Contains(picksAnItem, n.Name):
		return list.Item()
	}
	return nil
}

func (b *binder) predicate(n *ast.PredicateNode, item *Shape, isTest bool) {
	b.items = append(b.items, item)
	if isTest {
		b.bind(&n.Node, asBoolean)
	} else {
		b.bind(&n.Node, asValue)
	}
	b.items = b.items[:len(b.items)-1]
	n.Node = &ast.SequenceNode{Nodes: []ast.Node{b.call(n, anyType, countTurn, evaluationNode()), n.Node}}
}

func countTurn(args ...any) (any, error) {
	e := args[0].(*evaluation)
	e.turns++
	if e.turns > maxWork {
		return nil, fmt.Errorf("the expression loops more than %d times", maxWork)
	}
	return nil, nil
}
