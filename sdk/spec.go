package sdk

import (
	"reflect"
	"slices"
	"strings"
	"time"
)

// Type is the type of an argument or a result.
type Type string

// The types. A flow gives a TypeSteps argument as a Block and a TypeCondition argument as a Condition, unevaluated.
const (
	TypeAny       Type = "any"
	TypeString    Type = "string"
	TypeInteger   Type = "integer"
	TypeNumber    Type = "number"
	TypeBoolean   Type = "boolean"
	TypeDuration  Type = "duration"
	TypeURL       Type = "url"    // what an expression puts in it is escaped
	TypeCode      Type = "code"   // taken as written: ${{ }} is not expanded
	TypeBody      Type = "body"   // text; when it is written as JSON, what an expression puts between its quotes is escaped
	TypeList      Type = "list"   // of Elem
	TypeObject    Type = "object" // with Fields, or with any keys and values of Elem
	TypeSteps     Type = "steps"
	TypeCondition Type = "condition"
)

// Field describes one argument or result.
type Field struct {
	Name     string   `json:"name,omitempty"`
	Type     Type     `json:"type,omitempty"`
	Doc      string   `json:"doc,omitempty"`
	Required bool     `json:"required,omitempty"`
	NotNull  bool     `json:"not_null,omitempty"` // it may be left out, but a null is a mistake
	Default  any      `json:"default,omitempty"`
	Enum     []string `json:"enum,omitempty"`
	Fields   []Field  `json:"fields,omitempty"`
	Elem     *Field   `json:"elem,omitempty"`
	// Sees names the variables that a block or condition has beyond the usual ones: item, index, args, answer.
	Sees []string `json:"sees,omitempty"`
	// MayBeURL says that a text in it may be an address, whose host a plugin must have been granted.
	MayBeURL bool `json:"-"`
	// Names is the section of the file, such as mcp, whose entries it names.
	Names string `json:"-"`
}

// Spec describes a step. Checking, the JSON Schema, the TypeScript declarations and the reference page derive from it.
type Spec struct {
	Name      string  `json:"name"`
	Doc       string  `json:"doc,omitempty"`
	Example   string  `json:"example,omitempty"`   // the step as it is written in a flow
	Shorthand string  `json:"shorthand,omitempty"` // the argument that `name: value` sets
	Args      []Field `json:"args,omitempty"`
	AnyArgs   bool    `json:"any_args,omitempty"` // takes keys that Args does not list
	Result    []Field `json:"result,omitempty"`
	AnyResult bool    `json:"any_result,omitempty"` // gives whatever it likes
	Local     bool    `json:"local,omitempty"`      // acts only in the run's own chat, so a plugin needs no grant for it
	// Retried and Timed say that a built-in step heeds the retry and the timeout beside it. A plugin heeds both.
	Retried bool `json:"-"`
	Timed   bool `json:"-"`
	// WritesGlobal says that it changes the instance's state, so its run takes the lock on that first.
	WritesGlobal bool `json:"-"`
	// Thinks says that it waits for a model: the chat sees typing meanwhile, and an interrupt cuts the request off.
	Thinks bool `json:"-"`
	// Spends says whether its requests use tokens, and so wait their turn near daily_tokens. Those of a step that thinks do.
	Spends func(OpenAI) bool `json:"-"`
	// HostsOnly says that a plugin needs no grant for it but that of the hosts in its arguments.
	HostsOnly bool `json:"-"`
}

// Callable reports whether a plugin can call the step. One that needs steps or code can be written only in a flow.
func (s *Spec) Callable() bool { return !slices.ContainsFunc(s.Args, needsFlow) }

func needsFlow(field Field) bool {
	return field.Required && (field.Type == TypeSteps || field.Type == TypeCode ||
		slices.ContainsFunc(field.Fields, needsFlow) || field.Elem != nil && slices.ContainsFunc(field.Elem.Fields, needsFlow))
}

// FieldsOf describes a struct from its tags: json (a field without omitempty or omitzero is required), doc, enum,
// default, sees, names, null ("refuse"), url ("maybe"), and type to override the one that Go's type implies.
func FieldsOf[T any]() []Field { return describe(reflect.TypeFor[T]()).Fields }

var namedTypes = map[reflect.Type]Type{
	reflect.TypeFor[Duration]():  TypeDuration,
	reflect.TypeFor[URL]():       TypeURL,
	reflect.TypeFor[time.Time](): TypeString,
	reflect.TypeFor[Block]():     TypeSteps,
	reflect.TypeFor[Condition](): TypeCondition,
}

func describe(t reflect.Type) Field {
	if named, ok := namedTypes[t]; ok {
		return Field{Type: named}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.String:
		return Field{Type: TypeString}
	case reflect.Bool:
		return Field{Type: TypeBoolean}
	case reflect.Int, reflect.Int32, reflect.Int64:
		return Field{Type: TypeInteger}
	case reflect.Float64:
		return Field{Type: TypeNumber}
	case reflect.Slice:
		return Field{Type: TypeList, Elem: new(describe(t.Elem()))}
	case reflect.Map:
		return Field{Type: TypeObject, Elem: new(describe(t.Elem()))}
	case reflect.Struct:
		object := Field{Type: TypeObject}
		for member := range t.Fields() {
			if member.Anonymous {
				object.Fields = append(object.Fields, describe(member.Type).Fields...)
			} else if member.IsExported() && member.Tag.Get("json") != "-" {
				object.Fields = append(object.Fields, describeMember(member))
			}
		}
		return object
	}
	return Field{Type: TypeAny}
}

func describeMember(member reflect.StructField) Field {
	field := describe(member.Type)
	name, options, _ := strings.Cut(member.Tag.Get("json"), ",")
	field.Name, field.Doc, field.Required = name, member.Tag.Get("doc"), options == ""
	field.NotNull, field.MayBeURL = member.Tag.Get("null") == "refuse", member.Tag.Get("url") == "maybe"
	field.Names = member.Tag.Get("names")
	if override := member.Tag.Get("type"); override != "" {
		field.Type = Type(override)
	}
	if enum := member.Tag.Get("enum"); enum != "" {
		field.Enum = strings.Split(enum, ",")
	}
	if sees := member.Tag.Get("sees"); sees != "" {
		field.Sees = strings.Split(sees, ",")
	}
	if text := member.Tag.Get("default"); text != "" {
		field.Default = text
		if value, err := ParseJSON([]byte(text)); err == nil && field.Type != TypeString {
			field.Default = value
		}
	}
	return field
}
