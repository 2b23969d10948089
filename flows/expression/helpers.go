package expression

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"golang.org/x/text/unicode/norm"

	"github.com/zapflow/zapflow/flows/marks"
	"github.com/zapflow/zapflow/sdk"
)

var helpers = append([]*builtin.Function{
	helper[func(any) string]("fold", func(args ...any) (any, error) { return Fold(sdk.Text(args[0])), nil }),
	helper[func(any) string]("from_markdown", func(args ...any) (any, error) { return marks.FromMarkdown(sdk.Text(args[0])), nil }),
	// expr's own versions of these follow Go's random map order, and a run must give the same result twice.
	inKeyOrder("keys", func(key string, _ any) any { return key }),
	inKeyOrder("values", func(_ string, value any) any { return value }),
	inKeyOrder("toPairs", func(key string, value any) any { return []any{key, value} }),
}, textHelpers...)

func helper[Signature any](name string, fn func(args ...any) (any, error)) *builtin.Function {
	return &builtin.Function{Name: name, Func: fn, Types: []reflect.Type{reflect.TypeFor[Signature]()}}
}

func inKeyOrder(name string, pick func(key string, value any) any) *builtin.Function {
	return helper[func(any) []any](name, func(args ...any) (any, error) {
		value, err := plain(args[0])
		object, isObject := value.(map[string]any)
		if err == nil && value != nil && !isObject {
			err = errors.New(name + " needs an object, not " + describe(value))
		}
		items := make([]any, 0, len(object))
		for _, key := range slices.Sorted(maps.Keys(object)) {
			items = append(items, pick(key, object[key]))
		}
		return items, err
	})
}

// Fold returns text in lower case, without accents and without space around it.
func Fold(text string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if r >= '\u0300' && r <= '\u036f' { // other marks are letters of their scripts, not accents
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(strings.TrimSpace(text))))
}

// madeByExpressions reports whether a value is of a type that expressions compute with, though JSON lacks it.
func madeByExpressions(value any) bool {
	switch value.(type) {
	case time.Time, time.Duration, *time.Location:
		return true
	}
	return false
}

// now reads the scope's clock in place of the machine's.
func (b *binder) now(node *ast.Node, n *ast.BuiltinNode) {
	b.dynamic = true
	if len(n.Arguments) > 0 {
		b.mistake(n, `now takes no argument; write now().In(timezone("America/Sao_Paulo"))`)
	}
	*node = b.call(n, reflect.TypeFor[time.Time](), func(args ...any) (any, error) {
		scope := args[0].(*evaluation).scope
		return scope.Now.In(scope.Tenant.zone()), nil
	}, evaluationNode())
}

func (b *binder) samePhone(node *ast.Node, n *ast.CallNode) {
	b.dynamic = true
	if len(n.Arguments) != 2 {
		b.mistake(n.Callee, "same_phone takes two phones, as in same_phone(sender.phone, env.OWNER)")
		*node = b.call(n, anyType, nil)
		return
	}
	*node = b.call(n, reflect.TypeFor[bool](), func(args ...any) (any, error) {
		return args[0].(*evaluation).scope.Phones.Same(sdk.Text(args[1]), sdk.Text(args[2]))
	}, evaluationNode(), n.Arguments[0], n.Arguments[1])
}

func (b *binder) within(node *ast.Node, n *ast.CallNode) {
	b.dynamic = true
	if len(n.Arguments) != 1 && len(n.Arguments) != 2 {
		b.mistake(n.Callee, `within takes hours, and may take a time zone, as in within("mon-fri 09:00-18:00", "America/Sao_Paulo")`)
		*node = b.call(n, anyType, nil)
		return
	}
	hoursOf := parsedOnce(b, n.Arguments[0], ParseHours)
	var zoneOf func(any) (*time.Location, error)
	if len(n.Arguments) == 2 {
		zoneOf = parsedOnce(b, n.Arguments[1], LoadZone)
	}
	*node = b.call(n, reflect.TypeFor[bool](), func(args ...any) (any, error) {
		scope := args[0].(*evaluation).scope
		hours, err := hoursOf(args[1])
		zone := scope.Tenant.zone()
		if zoneOf != nil && err == nil {
			zone, err = zoneOf(args[2])
		}
		if err != nil {
			return nil, err
		}
		return hours.hold(scope.Now.In(zone)), nil
	}, append([]ast.Node{evaluationNode()}, n.Arguments...)...)
}

// parsedOnce parses a literal argument as the file is loaded, and any other at each call.
func parsedOnce[T any](b *binder, argument ast.Node, parse func(string) (T, error)) func(any) (T, error) {
	literal, isLiteral := argument.(*ast.StringNode)
	if !isLiteral {
		return func(value any) (T, error) { return parse(sdk.Text(value)) }
	}
	parsed, err := parse(literal.Value)
	if err != nil {
		b.mistake(literal, "%v", err)
	}
	return func(any) (T, error) { return parsed, nil }
}
