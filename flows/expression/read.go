package expression

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/sdk"
)

var (
	anyType = reflect.TypeFor[any]()
	// What stands in for an absent value. An absent object stays nil, so that it can be told from a present one.
	emptyValues = map[sdk.Type]any{
		sdk.TypeString: "", sdk.TypeInteger: 0, sdk.TypeNumber: 0, sdk.TypeBoolean: false, sdk.TypeList: []any{},
	}
	// Where the names that only some steps see come from.
	seenOnlyIn = map[string]string{
		"item": "the steps of a loop", "index": "the steps of a loop", "args": "the steps of a tool",
		"answer": "the check of an answer", "error": "on_error",
	}
)

// read binds a path such as message.media.size, whatever it starts from, as one call.
func (b *binder) read(node *ast.Node, how use) *Shape {
	at, text := *node, (*node).String()
	base, names := splitPath(at)
	start, args := func(args []any) (any, error) { return args[0], nil }, []ast.Node{base}
	var shape *Shape
	switch n := base.(type) {
	case *ast.IdentifierNode:
		var isLocal bool
		shape, isLocal = b.locals[n.Value]
		if isLocal {
			if names == nil && how != asBoolean {
				return shape
			}
			break
		}
		if n.Value == "env" {
			return b.env(node, names, how)
		}
		shape = b.lookUp(n)
		if n.Value == "secrets" && shape != nil {
			return b.secret(node, names, how)
		}
		b.settings, b.dynamic = b.settings || n.Value == "vars", b.dynamic || n.Value != "vars"
		get := variable(n.Value)
		start, args[0] = func(args []any) (any, error) { return get(args[0].(*evaluation).scope), nil }, evaluationNode()
		at = n
	case *ast.PointerNode:
		if n.Name != "" && names == nil {
			return nil
		} else if n.Name == "" && len(b.items) > 0 {
			shape = b.items[len(b.items)-1]
		}
	case *ast.MemberNode:
		if n.Method {
			b.bind(&args[0], asValue)
			break
		}
		shape = b.bind(&n.Node, asBase).Item()
		b.bind(&n.Property, asValue)
		start, args = func(args []any) (any, error) { return member(args[0], args[1]) }, []ast.Node{n.Node, n.Property}
	default:
		shape = b.bind(&args[0], asBase)
	}
	keys := make([]any, len(names))
	for i, name := range names {
		keys[i], shape = name.Value, b.field(shape, name)
	}
	if kind := shape.kind(); how == asBoolean && kind != sdk.TypeAny && kind != sdk.TypeBoolean {
		b.mistake(at, "%s is %s, not true or false; write %s", text, typeNames[kind], fmt.Sprintf(presenceTests[kind], text))
	}
	*node = b.call(at, staticType(shape, how), func(args ...any) (any, error) {
		value, err := start(args)
		for i := 0; i < len(keys) && err == nil; i++ {
			value, err = member(value, keys[i])
		}
		if err != nil && how != asOptional {
			return nil, err
		}
		return finish(value, shape, how, text)
	}, args...)
	return shape
}

var presenceTests = map[sdk.Type]string{
	sdk.TypeString: `%s != ""`, sdk.TypeInteger: "%s > 0", sdk.TypeNumber: "%s > 0", sdk.TypeList: "len(%s) > 0", sdk.TypeObject: "%s != nil",
}

// splitPath takes the literal field names off the end of a path.
func splitPath(node ast.Node) (base ast.Node, names []*ast.StringNode) {
	for {
		access, isMember := node.(*ast.MemberNode)
		if !isMember || access.Method {
			return node, names
		}
		name, isLiteral := access.Property.(*ast.StringNode)
		if !isLiteral {
			return node, names
		}
		node, names = access.Node, slices.Insert(names, 0, name)
	}
}

func (b *binder) lookUp(name *ast.IdentifierNode) *Shape {
	shape, known := b.context.Vars[name.Value]
	visible := append(slices.Sorted(maps.Keys(b.context.Vars)), "env", "true", "false")
	switch {
	case known:
	case b.context.Vars == nil:
		b.mistake(name, "only env can be used here, as in ${{ env.NAME }}, not %q", name.Value)
	case seenOnlyIn[name.Value] != "":
		b.mistake(name, "%q exists only in %s", name.Value, seenOnlyIn[name.Value])
	case slices.Contains([]string{"null", "None", "undefined"}, name.Value):
		b.mistake(name, "unknown name %q; did you mean nil?", name.Value)
	case suggest.Nearest(name.Value, visible) != "":
		b.mistake(name, "%s", suggest.Unknown("name", name.Value, visible))
	default:
		b.mistake(name, "unknown name %.60q; put text in quotes, or %s", name.Value, suggest.Hint(name.Value, visible))
	}
	return shape
}

func (b *binder) field(of *Shape, name *ast.StringNode) *Shape {
	switch {
	case of == nil:
		return nil
	case of.Type != sdk.TypeObject && name.Value == "length":
		b.mistake(name, "%s has no field \"length\"; use len(…)", typeNames[of.Type])
		return nil
	case of.Type != sdk.TypeObject:
		b.mistake(name, "%s has no field %.60q", typeNames[of.Type], name.Value)
		return nil
	case of.Fields == nil:
		return of.Elem
	}
	shape, known := of.Fields[name.Value]
	if !known {
		fields := slices.Collect(maps.Keys(of.Fields))
		switch of {
		case b.context.Vars["steps"]:
			b.mistake(name, "no earlier step has the id %.60q; %s", name.Value, suggest.Hint(name.Value, fields))
		case b.context.Vars["vars"]:
			b.mistake(name, "%.60q is not declared under vars, at the top of the file; %s", name.Value, suggest.Hint(name.Value, fields))
		default:
			b.mistake(name, "%s", suggest.Unknown("field", name.Value, fields))
		}
	}
	return shape
}

// env puts a variable's value in its place, as a constant that is never parsed.
func (b *binder) env(node *ast.Node, names []*ast.StringNode, how use) *Shape {
	if len(names) != 1 {
		b.mistake(*node, "name one variable, as in env.NAME")
		*node = b.call(*node, anyType, nil)
		return nil
	}
	name := names[0]
	value, isSet := b.context.Env(name.Value)
	switch {
	case how == asBoolean:
		b.mistake(name, "env.%s is text, not true or false; write env.%[1]s == \"true\"", name.Value)
		*node = b.call(*node, anyType, nil)
	case isSet && how == asOptional:
		*node = b.call(*node, anyType, func(...any) (any, error) { return value, nil })
	case isSet:
		ast.Patch(node, &ast.StringNode{Value: value})
	case how == asOptional:
		ast.Patch(node, &ast.NilNode{})
	default:
		b.mistake(name, "the variable %s is not set; set it in the environment or in .env, or give a default with ??", name.Value)
		*node = b.call(*node, anyType, nil)
	}
	return nil
}

// secret reads one of the instance's secrets. An absent one is an error, since an empty key would only be refused further on.
func (b *binder) secret(node *ast.Node, names []*ast.StringNode, how use) *Shape {
	b.settings = true
	if len(names) != 1 || how == asBoolean {
		b.mistake(*node, "a secret is one text, as in secrets.NAME")
		*node = b.call(*node, anyType, nil)
		return nil
	}
	name, shape := names[0].Value, &Shape{Type: sdk.TypeString}
	*node = b.call(*node, staticType(shape, how), func(args ...any) (any, error) {
		if value := args[0].(*evaluation).scope.Tenant.Secrets[name]; value != "" {
			return value, nil
		} else if how == asOptional {
			return nil, nil
		}
		return nil, fmt.Errorf("this instance has no %s among its secrets", name)
	}, evaluationNode())
	return shape
}

func staticType(shape *Shape, how use) reflect.Type {
	switch kind := shape.kind(); {
	case how == asBoolean:
		return reflect.TypeFor[bool]()
	case how == asOptional || how == asBase || emptyValues[kind] == nil:
		return anyType
	case kind == sdk.TypeNumber:
		return reflect.TypeFor[float64]()
	default:
		return reflect.TypeOf(emptyValues[kind])
	}
}

// finish makes the value that was read fit its use.
func finish(value any, shape *Shape, how use, text string) (any, error) {
	if how == asBase {
		return value, nil
	}
	switch v := value.(type) {
	case nil:
		return standIn(shape, how), nil
	case bool:
		return value, nil
	case string, int, map[string]any:
	case []any:
		if how != asItems && len(v) > 0 && eventFields[reflect.TypeOf(v[0])] != nil {
			return plain(v)
		}
	default:
		if madeByExpressions(v) {
			break
		}
		converted, err := plain(v)
		if err != nil {
			return nil, err
		}
		value = converted
		if value == nil {
			return standIn(shape, how), nil
		}
	}
	if how == asBoolean {
		return nil, fmt.Errorf("%s is %s, not true or false", text, describe(value))
	}
	return value, nil
}

func standIn(shape *Shape, how use) any {
	switch {
	case how == asOptional:
		return nil
	case how == asBoolean:
		return false
	case how != asValue && shape.kind() != sdk.TypeString:
		return emptyValues[sdk.TypeList]
	}
	return emptyValues[shape.kind()]
}
