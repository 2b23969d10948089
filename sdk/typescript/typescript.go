// Package typescript writes the type declarations of scripts from the event model and the steps' specs.
package typescript

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zapflow/zapflow/sdk"
)

// FileName is what the declarations are saved as, beside a script.
const FileName = "zapflow.d.ts"

//go:embed globals.d.ts.txt
var globals string

// Declarations describes Event, Zap with a method for each step that a plugin can call, and the web globals.
func Declarations(steps []*sdk.Step) string {
	var out strings.Builder
	out.WriteString("// What a zapflow script can use. `zapflow types` writes this file.\n")
	for _, named := range namedTypes {
		fmt.Fprintf(&out, "\ninterface %s %s\n", named.name, object(named.fields, ""))
	}
	out.WriteString("\ninterface Zap {\n  /** This chat's state. */\n  readonly state: Store\n" +
		"  /** The instance's state. It needs the grant set_global. */\n  readonly global: Store\n" +
		"  /** The run's message, or all of them after a debounce. */\n  readonly messages: Message[]\n")
	for _, step := range steps {
		if step.Callable() {
			fmt.Fprintf(&out, "%s  %s(%s): Promise<%s>\n", comment(step.Doc, "  "), step.Name, parameter(&step.Spec), result(&step.Spec))
		}
	}
	return out.String() + "}\n\n" + globals
}

type namedType struct {
	name   string
	fields []sdk.Field
}

var namedTypes = []namedType{
	{"Event", sdk.FieldsOf[sdk.Event]()}, {"Chat", sdk.FieldsOf[sdk.Chat]()}, {"Sender", sdk.FieldsOf[sdk.Sender]()},
	{"Message", sdk.FieldsOf[sdk.Message]()}, {"Attachment", sdk.FieldsOf[sdk.Attachment]()}, {"Content", sdk.FieldsOf[sdk.Content]()},
}

func parameter(spec *sdk.Spec) string {
	if spec.AnyArgs {
		return "args: Record<string, unknown>"
	}
	if len(spec.Args) == 0 {
		return ""
	}
	name, forms := "args?", typeOf(sdk.Field{Type: sdk.TypeObject, Fields: spec.Args}, "  ")
	for _, field := range spec.Args {
		if field.Required && field.Default == nil {
			name = "args"
		}
		if field.Name == spec.Shorthand {
			forms = typeOf(field, "  ") + " | " + forms
		}
	}
	return name + ": " + forms
}

func result(spec *sdk.Spec) string {
	switch {
	case spec.AnyResult:
		return "any"
	case len(spec.Result) == 0:
		return "void"
	}
	return object(spec.Result, "  ")
}

func object(fields []sdk.Field, indent string) string {
	text := "{\n"
	for _, field := range fields {
		if field.Type == sdk.TypeSteps || field.Type == sdk.TypeCondition || slices.ContainsFunc(members(field), isSteps) {
			continue // only a flow can give these
		}
		name := field.Name
		if !field.Required || field.Default != nil {
			name += "?"
		}
		text += fmt.Sprintf("%s%s  %s: %s\n", comment(field.Doc, indent+"  "), indent, name, typeOf(field, indent+"  "))
	}
	return text + indent + "}"
}

func isSteps(field sdk.Field) bool { return field.Type == sdk.TypeSteps }

func members(field sdk.Field) []sdk.Field {
	if field.Elem != nil {
		return field.Elem.Fields
	}
	return field.Fields
}

func typeOf(field sdk.Field, indent string) string {
	switch field.Type {
	case sdk.TypeAny:
		return "any"
	case sdk.TypeInteger, sdk.TypeNumber:
		return "number"
	case sdk.TypeBoolean:
		return "boolean"
	case sdk.TypeList:
		return "Array<" + typeOf(*field.Elem, indent) + ">"
	case sdk.TypeObject:
		if field.Elem != nil {
			return "Record<string, " + typeOf(*field.Elem, indent) + ">"
		}
		for _, named := range namedTypes {
			if slices.EqualFunc(named.fields, field.Fields, func(a, b sdk.Field) bool { return a.Name == b.Name }) {
				return named.name
			}
		}
		return object(field.Fields, indent)
	}
	if len(field.Enum) == 0 {
		return "string"
	}
	quoted := make([]string, len(field.Enum))
	for i, value := range field.Enum {
		quoted[i] = strconv.Quote(value)
	}
	return strings.Join(quoted, " | ")
}

func comment(doc, indent string) string {
	if doc == "" {
		return ""
	}
	return indent + "/** " + strings.ReplaceAll(doc, "*/", "* /") + " */\n"
}
