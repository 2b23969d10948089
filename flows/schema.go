package flows

import (
	"maps"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/sdk"
)

type schema = map[string]any

func ref(name string) schema { return schema{"$ref": "#/definitions/" + name} }

func anyOf(choices ...schema) schema { return schema{"anyOf": choices} }

func ofType(types ...string) schema { return schema{"type": types} }

// Schema returns a JSON Schema of flows.yaml with these built-in steps, for completion in editors. It accepts every file
// that Load accepts; only Load checks expressions and names.
func Schema(steps []*sdk.Step) []byte {
	named := func(entry schema) schema {
		return schema{"type": []string{"object", "null"}, "additionalProperties": entry}
	}
	flow := objectSchema(flowFields, false)
	properties := flow["properties"].(schema)
	eventType := anyOf(schema{"enum": nativeEvents}, schema{"type": "string", "pattern": `\*|^(custom|source)\.|\$\{\{`})
	override(properties, "on", anyOf(eventType, schema{"type": "array", "items": eventType}))
	override(properties, "schedule", shortOrLong[scheduleKeys]())
	override(properties, "handoff", anyOf(fieldSchema(durationField), schema{"enum": []any{"off", false}}))
	override(properties, "debounce", shortOrLong[debounceKeys]())
	source := objectSchema(sourceFields, false)
	override(source["properties"].(schema), "verify", anyOf(schema{"enum": presets}, settingsSchema[Proof](), ref("expression")))
	flowList := schema{"type": []string{"array", "null"}, "items": ref("flow")}
	data, _ := json.MarshalIndent(schema{ // maps of plain values always encode
		"$schema": "http://json-schema.org/draft-07/schema#",
		"title":   "zapflow flows.yaml",
		"type":    []string{"object", "array", "null"},
		"items":   ref("flow"),
		"properties": schema{
			"vars":      named(schema{}),
			"instances": named(settingsSchema[Instance]()),
			"webhooks":  named(shortOrLong[Webhook]()),
			"sources":   named(source),
			"apps":      named(settingsSchema[App]()),
			"plugins":   named(shortOrLong[Plugin]()),
			"openai":    settingsSchema[OpenAI](),
			"knowledge": named(ofType("string", "null")),
			"mcp":       named(settingsSchema[sdk.MCPServer]()),
			"keep":      settingsSchema[Keep](),
			"network":   settingsSchema[Network](),
			"include":   fieldSchema(listField),
			"flows":     flowList,
		},
		"patternProperties":    schema{"^x-": true},
		"additionalProperties": false,
		"definitions": schema{
			"flow":       flow,
			"step":       stepSchema(steps),
			"steps":      anyOf(schema{"type": "array", "items": ref("step")}, ref("step")),
			"expression": schema{"type": "string", "pattern": `\$\{\{`},
		},
	}, "", "  ")
	return append(data, '\n')
}

func override(properties schema, name string, with schema) {
	with["description"] = properties[name].(schema)["description"]
	properties[name] = with
}

func settingsSchema[T any]() schema { return objectSchema(sdk.FieldsOf[T](), false) }

func shortOrLong[T any]() schema {
	return anyOf(ofType("string", "number", "boolean"), settingsSchema[T]())
}

func stepSchema(steps []*sdk.Step) schema {
	long := objectSchema(commonFields, true) // any other key may be a plugin
	properties := long["properties"].(schema)
	override(properties, "retry", shortOrLong[retryKeys]())
	for _, step := range steps {
		forms := []schema{objectSchema(step.Args, step.AnyArgs), ref("expression")}
		for i := range step.Args {
			if step.Args[i].Name == step.Shorthand {
				forms = append(forms, schema{"allOf": []schema{fieldSchema(&step.Args[i])}, "not": ofType("object")})
			}
		}
		properties[step.Name] = schema{"description": step.Doc, "anyOf": forms}
	}
	names := namesOf(steps, func(step *sdk.Step) string { return step.Name })
	return anyOf(schema{"type": "string", "examples": names}, long)
}

func objectSchema(fields []sdk.Field, open bool) schema {
	properties, required := schema{}, []string{}
	for i, field := range fields {
		properties[field.Name] = fieldSchema(&fields[i])
		if field.Required && field.Default == nil {
			required = append(required, field.Name)
		}
	}
	return schema{"type": []string{"object", "null"}, "properties": properties, "required": required, "additionalProperties": open}
}

func fieldSchema(field *sdk.Field) schema {
	result := schema{}
	if field == nil {
		return result
	}
	maps.Copy(result, typeSchema(field))
	if field.Doc != "" {
		result["description"] = field.Doc
	}
	if field.Default != nil {
		result["default"] = field.Default
	}
	return result
}

func typeSchema(field *sdk.Field) schema {
	switch field.Type {
	case sdk.TypeAny, "":
		return nil
	case sdk.TypeSteps:
		return anyOf(ref("steps"))
	case sdk.TypeCondition:
		return ofType("string", "boolean")
	case sdk.TypeInteger, sdk.TypeNumber, sdk.TypeBoolean:
		return ofType(string(field.Type), "string", "null")
	case sdk.TypeList:
		return anyOf(schema{"type": "array", "items": fieldSchema(field.Elem)}, fieldSchema(field.Elem), ref("expression"))
	case sdk.TypeObject:
		object := objectSchema(field.Fields, false)
		if len(field.Fields) == 0 {
			object["additionalProperties"] = fieldSchema(field.Elem)
		}
		return anyOf(object, ref("expression"))
	}
	if len(field.Enum) > 0 {
		return anyOf(schema{"enum": field.Enum}, ref("expression"), ofType("null"))
	}
	return ofType("string", "number", "boolean", "null")
}
