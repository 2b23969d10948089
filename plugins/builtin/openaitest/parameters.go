package openaitest

// checkParameters refuses the valid schemas that OpenAI does not take for a function.
func checkParameters(schema map[string]any) *Fault {
	if schema == nil {
		return nil
	}
	for _, key := range []string{"oneOf", "anyOf", "allOf", "enum", "not"} {
		if schema[key] != nil {
			return badParameter("tools", "Invalid schema for function: it has "+key+" at the top level.")
		}
	}
	properties, given := schema["properties"].(map[string]any)
	if schema["type"] != "object" || !given {
		return badParameter("tools", "Invalid schema for function: object schema missing properties.")
	}
	for _, property := range properties {
		if fields, _ := property.(map[string]any); fields["type"] == "array" && fields["items"] == nil {
			return badParameter("tools", "Invalid schema for function: array schema missing items.")
		}
	}
	return nil
}
