package flows

import (
	"fmt"
	"strings"
	"time"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/sdk"
)

// value is a compiled argument or setting.
type value interface {
	evaluate(*Scope) (any, error)
}

type constant struct{ value any }

func (c constant) evaluate(*Scope) (any, error) { return c.value, nil }

type templateValue struct {
	template *expression.Template
	want     sdk.Type
}

func (t templateValue) evaluate(scope *Scope) (any, error) {
	if t.want == sdk.TypeURL {
		address, err := t.template.URL(scope)
		if address.Text == "" {
			return nil, err
		}
		return address, err
	}
	if t.want == sdk.TypeBody {
		return t.template.Body(scope)
	}
	result, err := t.template.Value(scope)
	if text, isText := result.(string); isText && t.want == sdk.TypeDuration && !t.template.Constant() && strings.HasPrefix(text, "-") {
		// The time until a moment that has passed is none.
		if _, err := time.ParseDuration(text); err == nil {
			return "0s", nil
		}
	}
	return result, err
}

type listValue []value

func (l listValue) evaluate(scope *Scope) (_ any, err error) {
	items := make([]any, len(l))
	for i := 0; i < len(l) && err == nil; i++ {
		items[i], err = l[i].evaluate(scope)
	}
	return items, err
}

type entry struct {
	key   string
	value value
}

type objectValue []entry

func (o objectValue) evaluate(scope *Scope) (any, error) {
	fields := make(map[string]any, len(o))
	for _, e := range o {
		field, err := e.value.evaluate(scope)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.key, err)
		}
		fields[e.key] = field
	}
	return fields, nil
}
