package flows

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"

	"github.com/zapflow/zapflow/sdk"
)

// readerOf returns how to fill a step's struct of arguments. A value that already has its field's type is assigned,
// since converting it would be much of what a quick step costs.
func readerOf[Args any]() func(given sdk.Object) (Args, error) {
	places := map[string][]int{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Args]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		places[name] = field.Index
	}
	delete(places, "")
	return func(given sdk.Object) (args Args, err error) {
		var others sdk.Object
		fields := reflect.ValueOf(&args).Elem()
		for name, value := range given {
			if at, known := places[name]; known && value != nil && reflect.TypeOf(value).AssignableTo(fields.FieldByIndex(at).Type()) {
				fields.FieldByIndex(at).Set(reflect.ValueOf(own(value)))
				continue
			}
			if others == nil {
				others = sdk.Object{}
			}
			others[name] = value
		}
		if others == nil {
			return args, nil
		}
		decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
			Result: &args, TagName: "json", Squash: true, DecodeHook: mapstructure.TextUnmarshallerHookFunc(),
		})
		if err == nil {
			err = decoder.Decode(others)
		}
		return args, err
	}
}

// own copies a list or an object, which a step may then change.
func own(value any) any {
	switch container := value.(type) {
	case []any:
		return slices.Clone(container)
	case map[string]any:
		return maps.Clone(container)
	}
	return value
}

// DefineStep makes a step whose spec has the fields of Args and Result.
func DefineStep[Args, Result any](spec sdk.Spec, run func(sdk.Host, Args) (any, error)) *sdk.Step {
	spec.Args, spec.Result = sdk.FieldsOf[Args](), sdk.FieldsOf[Result]()
	read := readerOf[Args]()
	return &sdk.Step{Spec: spec, Run: func(host sdk.Host, given sdk.Object) (any, error) {
		args, err := read(given)
		if err != nil {
			return nil, err
		}
		return run(host, args)
	}}
}
