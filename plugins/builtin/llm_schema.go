package builtin

import (
	"maps"
	"slices"
)

// offered is a tool's parameters as OpenAI takes them. It refuses a whole request for one schema that is valid but has
// no properties, a choice at its top, or an array without items. The arguments are still checked against the original.
func (t tool) offered() map[string]any {
	top := withItems(nonNil(t.Parameters)).(map[string]any)
	properties := map[string]any{}
	for _, choice := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := top[choice].([]any)
		for _, branch := range branches {
			addProperties(properties, branch)
		}
	}
	own, _ := top["properties"].(map[string]any)
	maps.Copy(properties, own)
	for _, key := range []string{"allOf", "anyOf", "oneOf", "enum", "const", "not"} {
		delete(top, key)
	}
	top["type"], top["properties"] = "object", properties
	return top
}

// addProperties lets a property that two branches have be either's.
func addProperties(to map[string]any, branch any) {
	fields, _ := branch.(map[string]any)
	properties, _ := fields["properties"].(map[string]any)
	for name, schema := range properties {
		if earlier, taken := to[name]; taken {
			schema = map[string]any{"anyOf": []any{earlier, schema}}
		}
		to[name] = schema
	}
}

// withItems copies a schema, and gives each array that lacks them items of any kind.
func withItems(schema any) any {
	switch schema := schema.(type) {
	case []any:
		list := make([]any, len(schema))
		for i, each := range schema {
			list[i] = withItems(each)
		}
		return list
	case map[string]any:
		fields := map[string]any{}
		if types, _ := schema["type"].([]any); schema["type"] == "array" || slices.Contains(types, "array") {
			fields["items"] = map[string]any{}
		}
		for key, each := range schema {
			fields[key] = withItems(each)
		}
		return fields
	}
	return schema
}
