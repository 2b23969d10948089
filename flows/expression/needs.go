package expression

import (
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// Needs lists the fields of a variable that the template reads with no thought for their absence: in an expression
// that neither gives them a default nor tests them.
func (t *Template) Needs(variable string) (needed []string) {
	for _, p := range t.parts {
		if p.program == nil {
			continue
		}
		tree, err := parser.Parse(p.program.source)
		if err != nil {
			continue // it has been compiled
		}
		var optional []string
		walk(tree.Node, func(node ast.Node) {
			if test, is := node.(*ast.ConditionalNode); is {
				optional = append(optional, fieldsIn(test.Cond, variable)...)
			}
			if choice, is := node.(*ast.BinaryNode); is && choice.Operator == "??" {
				optional = append(optional, fieldsIn(choice, variable)...)
			}
		})
		needed = append(needed, slices.DeleteFunc(fieldsIn(tree.Node, variable), func(name string) bool { return slices.Contains(optional, name) })...)
	}
	return needed
}

// ReadsOnly reports whether the template depends on nothing but these names, and not on the time.
func (t *Template) ReadsOnly(names ...string) bool {
	return !slices.ContainsFunc(t.parts, func(p part) bool { return p.program != nil && !p.program.readsOnly(names) })
}

// ReadsOnly reports whether the condition depends on nothing but these names, and not on the time.
func (c *Condition) ReadsOnly(names ...string) bool { return c.whole.readsOnly(names) }

func (p *program) readsOnly(names []string) bool {
	tree, err := parser.Parse(p.source)
	if err != nil {
		return false
	}
	others := 0
	walk(tree.Node, func(node ast.Node) {
		switch n := node.(type) {
		case *ast.IdentifierNode:
			if !slices.Contains(names, n.Value) {
				others++
			}
		case *ast.CallNode: // whose name has been counted
			if _, named := n.Callee.(*ast.IdentifierNode); named && n.Callee.String() != "within" {
				others--
			}
		case *ast.BuiltinNode:
			if n.Name == "now" {
				others++
			}
		}
	})
	return others == 0
}

func fieldsIn(root ast.Node, variable string) (names []string) {
	walk(root, func(node ast.Node) {
		if member, is := node.(*ast.MemberNode); is && member.Node.String() == variable {
			if name, isText := member.Property.(*ast.StringNode); isText {
				names = append(names, name.Value)
			}
		}
	})
	return names
}

func walk(root ast.Node, visit func(ast.Node)) {
	ast.Find(root, func(node ast.Node) bool {
		visit(node)
		return false
	})
}
