package expression

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/expr-lang/expr/vm/runtime"

	"github.com/zapflow/zapflow/sdk"
)

// Expressions read the event's structs in place, under their JSON names, and see exactly what its JSON would hold.

type structField struct {
	index     int
	omitEmpty bool
}

var eventFields = indexFields(reflect.TypeFor[sdk.Event](), map[reflect.Type]map[string]structField{})

func indexFields(t reflect.Type, index map[reflect.Type]map[string]structField) map[reflect.Type]map[string]structField {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t == reflect.TypeFor[time.Time]() {
		return index
	}
	fields := map[string]structField{}
	index[reflect.PointerTo(t)] = fields
	for field := range t.Fields() {
		if name, options, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" && field.IsExported() {
			fields[name] = structField{field.Index[0], options != ""}
			indexFields(field.Type, index)
		}
	}
	return index
}

// member reads a field or an item. What is absent gives nil.
func member(from, key any) (any, error) {
	name, isName := key.(string)
	switch v := from.(type) {
	case nil:
		return nil, nil
	case sdk.Object:
		return v[sdk.Text(key)], nil
	case map[string]any:
		return v[sdk.Text(key)], nil
	case []any:
		index, isIndex := key.(int)
		if !isIndex {
			return nil, fmt.Errorf("cannot read %.40q from a list", sdk.Text(key))
		}
		if index < 0 {
			index += len(v)
		}
		if index < 0 || index >= len(v) {
			return nil, nil
		}
		return v[index], nil
	case string, int, float64, bool:
		if v == "" {
			return nil, nil
		}
		return nil, fmt.Errorf("cannot read %.40q from %s", sdk.Text(key), describe(v))
	case time.Time, time.Duration:
		return runtime.Fetch(v, key), nil
	}
	value := reflect.ValueOf(from)
	if fields := eventFields[value.Type()]; fields != nil && isName {
		field, known := fields[name]
		if !known || value.IsNil() {
			return nil, nil
		}
		value = value.Elem().Field(field.index)
		if field.omitEmpty && empty(value) {
			return nil, nil
		}
		return view(value), nil
	}
	converted, err := plain(from)
	if err != nil {
		return nil, err
	}
	return member(converted, key)
}

func empty(value reflect.Value) bool {
	if kind := value.Kind(); kind == reflect.Slice || kind == reflect.Map {
		return value.Len() == 0
	}
	return value.IsZero()
}

// view gives a part of an event without copying its structs.
func view(value reflect.Value) any {
	switch value.Kind() {
	case reflect.String:
		return value.String()
	case reflect.Slice:
		items := make([]any, value.Len())
		for i := range items {
			items[i] = view(value.Index(i))
		}
		return items
	case reflect.Struct:
		if moment, isTime := value.Interface().(time.Time); isTime {
			return moment.Format(time.RFC3339Nano)
		}
		return value.Addr().Interface()
	}
	return value.Interface()
}

var (
	errTooLarge    = fmt.Errorf("the value has more than %d parts", maxWork)
	errTooMuchText = fmt.Errorf("the texts in the value come to more than the limit of %d MB", maxTexts>>20)
)

// allowance is what a value may still have. A text that it holds many times costs nothing until it is written out.
type allowance struct{ parts, bytes int }

// plain is sdk.Plain, with a limit, and with the types that only expressions make.
func plain(value any) (any, error) {
	return plainWithin(value, &allowance{maxWork, maxTexts})
}

func plainWithin(value any, budget *allowance) (_ any, err error) {
	text, _ := value.(string)
	budget.parts, budget.bytes = budget.parts-1, budget.bytes-len(text)
	if budget.parts < 0 {
		return nil, errTooLarge
	} else if budget.bytes < 0 {
		return nil, errTooMuchText
	}
	switch v := value.(type) {
	case nil, bool, int, string:
		return value, nil
	case time.Duration:
		return v.String(), nil
	case *time.Location:
		return v.String(), nil
	case []byte:
		return string(v), nil
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Slice, reflect.Array:
		items := make([]any, v.Len())
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = plainWithin(v.Index(i).Interface(), budget)
		}
		return items, err
	case reflect.Map:
		fields := make(map[string]any, v.Len())
		for entry := v.MapRange(); err == nil && entry.Next(); {
			fields[sdk.Text(entry.Key().Interface())], err = plainWithin(entry.Value().Interface(), budget)
		}
		return fields, err
	case reflect.Func:
		return nil, errors.New("this is a function; call it with ()")
	}
	return sdk.Plain(value)
}

// describe names the type of a plain value, and leaves out the value, which may be someone's message.
func describe(value any) string {
	switch value.(type) {
	case nil:
		return "absent"
	case string:
		return typeNames[sdk.TypeString]
	case int, float64:
		return typeNames[sdk.TypeNumber]
	case bool:
		return typeNames[sdk.TypeBoolean]
	case []any:
		return typeNames[sdk.TypeList]
	}
	return typeNames[sdk.TypeObject]
}

var typeNames = map[sdk.Type]string{
	sdk.TypeString: "text", sdk.TypeInteger: "a number", sdk.TypeNumber: "a number", sdk.TypeBoolean: "true or false",
	sdk.TypeList: "a list", sdk.TypeObject: "an object",
}
