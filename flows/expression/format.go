package expression

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/flows/locale"
	"github.com/zapflow/zapflow/sdk"
)

// writer writes a value that is not empty, in a form that may be.
type writer func(place locale.Locale, scope *Scope, value any, form string) (string, error)

var writers = map[string]writer{"format_date": writeDate, "format_number": writeNumber, "format_money": writeMoney}

var dateForms = map[string]locale.DateOptions{
	"date": locale.DateOptions{}.WithDate(), "time": {TimeStyle: "short"}, "datetime": locale.DateOptions{TimeStyle: "short"}.WithDate(),
	"long": {DateStyle: "long"}, "full": {DateStyle: "full"}, "weekday": {Weekday: "long"}, "month": {Month: "long"},
}

func dateForm(name string) (locale.DateOptions, error) {
	options, known := dateForms[cmp.Or(name, "date")]
	if !known {
		return options, errors.New(suggest.Unknown("form of date", name, slices.Collect(maps.Keys(dateForms))))
	}
	return options, nil
}

// format binds one of the writers. Each takes a value, then a form and a locale, which may be left out.
func (b *binder) format(node *ast.Node, n *ast.CallNode, name string) {
	b.dynamic = true
	if len(n.Arguments) == 0 || len(n.Arguments) > 3 {
		b.mistake(n.Callee, `%s takes a value, and may take a form and a locale, as in format_money(9.9, "BRL", "pt-BR")`, name)
		*node = b.call(n, anyType, nil)
		return
	}
	given := slices.Concat(n.Arguments, []ast.Node{&ast.StringNode{}, &ast.StringNode{}})[:3]
	parsedOnce(b, given[2], locale.Parse)
	if name == "format_date" {
		parsedOnce(b, given[1], dateForm)
	}
	*node = b.call(n, reflect.TypeFor[string](), func(args ...any) (any, error) {
		scope := args[0].(*evaluation).scope
		place, err := locale.Parse(cmp.Or(sdk.Text(args[3]), scope.Tenant.Locale))
		if err != nil || args[1] == nil || args[1] == "" {
			return "", err
		}
		return writers[name](place, scope, args[1], sdk.Text(args[2]))
	}, append([]ast.Node{evaluationNode()}, given...)...)
}

func writeDate(place locale.Locale, scope *Scope, value any, form string) (string, error) {
	options, err := dateForm(form)
	if err != nil {
		return "", err
	}
	moment, isTime := value.(time.Time)
	if !isTime {
		zone := scope.Tenant.zone()
		moment, err = ParseWrittenTime(sdk.Text(value), scope.Phones.Country(), zone)
		moment = moment.In(zone)
	}
	if err != nil {
		return "", err
	}
	return place.Date(moment, options)
}

// ParseTime reads a date or a time as ISO 8601 writes it. One that names no offset is in the zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, strings.Replace(strings.TrimSpace(text), " ", "T", 1), zone); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a date; write it as 2027-01-31, or with a time as 2027-01-31 14:30", text)
}

func writeNumber(place locale.Locale, scope *Scope, value any, decimals string) (string, error) {
	var options locale.NumberOptions
	if decimals != "" {
		count, err := strconv.Atoi(decimals)
		if err != nil {
			return "", fmt.Errorf("%.40q is not a count of decimals", decimals)
		}
		options.MinDecimals, options.MaxDecimals = &count, &count
	}
	return writeAmount(place, scope, value, options)
}

func writeMoney(place locale.Locale, scope *Scope, value any, currency string) (string, error) {
	return writeAmount(place, scope, value, locale.NumberOptions{Style: "currency", Currency: currency})
}

func writeAmount(place locale.Locale, scope *Scope, value any, options locale.NumberOptions) (string, error) {
	country := "" // a number that is no text has no marks to mistake
	if _, isText := value.(string); isText {
		country = scope.Phones.Country()
	}
	amount, err := parseWrittenAmount(sdk.Text(value), country)
	if err != nil {
		return "", err
	}
	return place.Number(amount, options)
}

// date has expr's function read a text that names no offset in the instance's zone, and with no layout given, one that is written as in its country.
func (b *binder) date(n *ast.BuiltinNode) {
	if b.context.Vars == nil || len(n.Arguments) == 0 || len(n.Arguments) > 2 {
		return
	}
	b.dynamic = true
	if len(n.Arguments) == 1 {
		n.Arguments[0] = b.call(n, anyType, asRFC3339, evaluationNode(), n.Arguments[0])
	}
	n.Arguments = slices.Insert(n.Arguments, 0, b.call(n, reflect.TypeFor[*time.Location](), func(args ...any) (any, error) {
		return args[0].(*evaluation).scope.Tenant.zone(), nil
	}, evaluationNode()))
}

// asRFC3339 takes an evaluation and a value, and rewrites the value if it is a date as people write one.
func asRFC3339(args ...any) (any, error) {
	scope := args[0].(*evaluation).scope
	text, _ := args[1].(string)
	if partsOfTime(text) == nil {
		return args[1], nil
	}
	moment, err := ParseWrittenTime(text, scope.Phones.Country(), scope.Tenant.zone())
	return moment.Format(time.RFC3339), err
}
