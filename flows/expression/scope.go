// Package expression checks and evaluates conditions and ${{ }} templates. They are written in expr; this package
// decides what they can see, and makes an absent value read as empty.
package expression

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/sdk"
)

// Scope is what an expression sees when it is evaluated.
type Scope struct {
	Event    *sdk.Event
	Messages []*sdk.Message // when empty, the event's message alone
	Steps    map[string]any
	// State, Global and Settings, which is vars, are called only when an expression reads them.
	State, Global, Settings func() map[string]any
	Vars                    map[string]any // item, index, args, answer, error
	Tenant                  Tenant
	Now                     time.Time
	// Self is called only when an expression reads it. It may be nil.
	Self   func() Self
	Phones phones.Reader
}

// Tenant is what an instance's settings mean to expressions.
type Tenant struct {
	Secrets map[string]string
	Zone    *time.Location // nil when it has none
	Locale  string
	InFile  bool // the operator wrote its vars and secrets
}

func (t Tenant) zone() *time.Location { return cmp.Or(t.Zone, time.UTC) }

// Self is the instance's own number. It is empty before the number is paired.
type Self struct {
	ID    string `json:"id,omitempty"`
	Phone string `json:"phone,omitempty"`
	LID   string `json:"lid,omitempty"`
	Name  string `json:"name,omitempty"`
}

func (s *Scope) self() any {
	if s.Self == nil {
		return nil
	}
	return map[string]any(sdk.ObjectOf(s.Self()))
}

// variable returns the function that reads a name from a scope.
func variable(name string) func(*Scope) any {
	switch name {
	case "event":
		return func(s *Scope) any { return s.Event }
	case "instance", "chat", "sender", "message":
		return func(s *Scope) any { value, _ := member(s.Event, name); return value }
	case "messages":
		return (*Scope).messages
	case "self":
		return (*Scope).self
	case "data":
		return func(s *Scope) any {
			if s.Event == nil {
				return map[string]any(nil)
			}
			return map[string]any(s.Event.Data)
		}
	case "steps":
		return func(s *Scope) any { return s.Steps }
	case "state":
		return func(s *Scope) any { return load(s.State) }
	case "global":
		return func(s *Scope) any { return load(s.Global) }
	case "vars":
		return func(s *Scope) any { return load(s.Settings) }
	}
	return func(s *Scope) any { return s.Vars[name] }
}

func (s *Scope) messages() any {
	if len(s.Messages) == 0 && s.Event != nil && s.Event.Message != nil {
		return []any{s.Event.Message}
	}
	return view(reflect.ValueOf(s.Messages))
}

func load(read func() map[string]any) map[string]any {
	if read == nil {
		return nil
	}
	return read()
}

// Shape is what is known of a value when a file is loaded. A nil shape is any value.
type Shape struct {
	Type   sdk.Type
	Fields map[string]*Shape // of an object; nil when it may have any keys
	Elem   *Shape            // of a list, or of an object with any keys
	Enum   []string
}

// ShapeOf describes the values of a field.
func ShapeOf(field *sdk.Field) *Shape {
	if field == nil {
		return nil
	}
	switch field.Type {
	case sdk.TypeString, sdk.TypeDuration, sdk.TypeURL, sdk.TypeCode, sdk.TypeBody:
		return &Shape{Type: sdk.TypeString, Enum: field.Enum}
	case sdk.TypeInteger, sdk.TypeNumber, sdk.TypeBoolean, sdk.TypeList, sdk.TypeObject:
		if len(field.Fields) > 0 {
			return Object(field.Fields)
		}
		return &Shape{Type: field.Type, Elem: ShapeOf(field.Elem)}
	}
	return nil
}

// Object describes an object that has no other fields than these.
func Object(fields []sdk.Field) *Shape {
	shape := &Shape{Type: sdk.TypeObject, Fields: map[string]*Shape{}}
	for i := range fields {
		shape.Fields[fields[i].Name] = ShapeOf(&fields[i])
	}
	return shape
}

// Union describes a value that has one shape or the other.
func Union(a, b *Shape) *Shape {
	if a == nil || b == nil || a.Type != b.Type {
		return nil
	}
	union := &Shape{Type: a.Type, Elem: Union(a.Elem, b.Elem)}
	if a.Enum != nil && b.Enum != nil {
		union.Enum = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Enum, b.Enum))))
	}
	if a.Fields != nil && b.Fields != nil {
		union.Fields = maps.Clone(a.Fields)
		for name, field := range b.Fields {
			if other, inBoth := a.Fields[name]; inBoth {
				field = Union(other, field)
			}
			union.Fields[name] = field
		}
	}
	return union
}

func (s *Shape) kind() sdk.Type {
	if s == nil {
		return sdk.TypeAny
	}
	return s.Type
}

// Item describes the items of a list.
func (s *Shape) Item() *Shape {
	if s == nil {
		return nil
	}
	return s.Elem
}

// Context is what an expression may name at one place in a file.
type Context struct {
	Vars map[string]*Shape // nil outside flows, where there is only env
	Env  func(name string) (string, bool)
}

var eventShape, selfShape = Object(sdk.FieldsOf[sdk.Event]()), Object(sdk.FieldsOf[Self]())

// FlowVars returns the variables of a flow whose events carry data of this shape, in a file that declares these vars.
func FlowVars(data, steps *Shape, declared []string) map[string]*Shape {
	event := &Shape{Type: sdk.TypeObject, Fields: maps.Clone(eventShape.Fields)}
	event.Fields["data"] = data
	open := &Shape{Type: sdk.TypeObject}
	vars := map[string]*Shape{
		"event": event, "steps": steps, "state": open, "global": open, "self": selfShape,
		"messages": {Type: sdk.TypeList, Elem: event.Fields["message"]},
	}
	maps.Copy(vars, TenantVars(declared))
	for _, name := range []string{"instance", "chat", "sender", "message", "data"} {
		vars[name] = event.Fields[name]
	}
	return vars
}

// TenantVars returns the variables that an instance's settings give, in a file that declares these vars.
func TenantVars(declared []string) map[string]*Shape {
	vars := Object(nil)
	for _, name := range declared {
		vars.Fields[name] = nil
	}
	return map[string]*Shape{"vars": vars, "secrets": {Type: sdk.TypeObject}}
}

// With returns the context with one more variable.
func (c Context) With(name string, shape *Shape) Context {
	c.Vars = maps.Clone(c.Vars)
	c.Vars[name] = shape
	return c
}
