package mcp

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/goccy/go-json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/sdk"
)

// route is an operation whose parameters and body are one flat object of arguments.
type route struct {
	*huma.Operation
	parameters map[string]*huma.Param // by argument
}

func routeTools(options Options) (tools []tool) {
	for _, item := range options.Description.Paths {
		for _, operation := range []*huma.Operation{item.Get, item.Post, item.Patch, item.Delete} {
			if operation != nil && operation.Extensions["x-tool"] != nil {
				tools = append(tools, routeTool(options, operation))
			}
		}
	}
	return tools
}

func routeTool(options Options, operation *huma.Operation) tool {
	schemas := options.Description.Components.Schemas
	input := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{}, AdditionalProperties: false}
	if operation.RequestBody != nil {
		body := inlined(schemas, operation.RequestBody.Content["application/json"].Schema, nil)
		maps.Copy(input.Properties, body.Properties)
		input.Required = slices.Clone(body.Required)
	}
	r := route{operation, map[string]*huma.Param{}}
	for _, parameter := range operation.Parameters {
		name := strings.ToLower(strings.ReplaceAll(parameter.Name, "-", "_"))
		r.parameters[name], input.Properties[name] = parameter, inlined(schemas, parameter.Schema, nil)
		if parameter.Required {
			input.Required = append(input.Required, name)
		}
	}
	or, _ := operation.Extensions["x-or-permission"].([]operations.Permission)
	return tool{
		Tool: &mcp.Tool{
			Name: operation.Extensions["x-tool"].(string), Description: operation.Summary, InputSchema: withProperties(input),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: operation.Method == http.MethodGet},
		},
		needs: operation.Extensions["x-permission"].(operations.Permission), or: or,
		call: func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			address, header, body, err := r.request(call.Params.Arguments)
			if err != nil {
				return result(nil, err), nil
			}
			return result(as(options.API, call).do(ctx, operation.Method, address, header, body)), nil
		},
	}
}

// withProperties writes out that a tool has no arguments, since OpenAI otherwise refuses the agent's whole request.
func withProperties(input *huma.Schema) *huma.Schema {
	if len(input.Properties) == 0 {
		input.Extensions = map[string]any{"properties": struct{}{}}
	}
	return input
}

// inlined copies a schema with its references filled in, which many agents cannot follow. Inside itself, a type is any object.
func inlined(schemas huma.Registry, schema *huma.Schema, within []string) *huma.Schema {
	if schema == nil {
		return nil
	}
	if slices.Contains(within, schema.Ref) {
		return &huma.Schema{Type: huma.TypeObject, Description: schema.Description}
	}
	whole := *schema
	if schema.Ref != "" {
		whole, within = *schemas.SchemaFromRef(schema.Ref), append(slices.Clip(within), schema.Ref)
		whole.Description = schema.Description
	}
	// Gemini refuses a list of types, and a keyword that JSON Schema does not have.
	whole.Description = strings.TrimSpace(whole.Description + " " + whole.PatternDescription)
	whole.Nullable, whole.PatternDescription = false, ""
	whole.Items, whole.Properties = inlined(schemas, whole.Items, within), maps.Clone(whole.Properties)
	for name, property := range whole.Properties {
		whole.Properties[name] = inlined(schemas, property, within)
	}
	if values, isSchema := whole.AdditionalProperties.(*huma.Schema); isSchema {
		whole.AdditionalProperties = inlined(schemas, values, within)
	}
	return &whole
}

// request places each argument. One that the route does not know is passed on too, so that the API names it.
func (r route) request(arguments []byte) (address string, header http.Header, body any, err error) {
	var given sdk.Object
	if err := readArguments(arguments, &given); err != nil {
		return "", nil, nil, err
	}
	address, header = r.Path, http.Header{}
	query, fields := url.Values{}, sdk.Object{}
	for name, value := range given {
		switch parameter := r.parameters[name]; {
		case value == nil:
		case parameter == nil && r.RequestBody != nil:
			fields[name] = value
		case parameter == nil || parameter.In == "query":
			query.Set(name, parameterText(value))
		case parameter.In == "header":
			header.Set(parameter.Name, sdk.Text(value))
		case strings.Trim(sdk.Text(value), "./") != "": // which would lead to another route
			address = strings.Replace(address, "{"+name+"}", url.PathEscape(sdk.Text(value)), 1)
		}
	}
	if _, missing, unfilled := strings.Cut(address, "{"); unfilled {
		name, _, _ := strings.Cut(missing, "}")
		return "", nil, nil, fmt.Errorf("the argument %s is missing", name)
	}
	if r.RequestBody != nil {
		body = fields
	}
	return address + "?" + query.Encode(), header, body, nil
}

func parameterText(value any) string {
	items, isList := value.([]any)
	if !isList {
		return sdk.Text(value)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = sdk.Text(item)
	}
	return strings.Join(texts, ",")
}

func readArguments(arguments []byte, into any) error {
	if len(arguments) == 0 {
		return nil
	}
	if err := json.Unmarshal(arguments, into); err != nil {
		return fmt.Errorf("the arguments cannot be read: %w", err)
	}
	return nil
}

// result gives a failure as a result too, since only then does the model see it and get to correct its call.
func result(answer []byte, err error) *mcp.CallToolResult {
	if err != nil {
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: err.Error()}}}
	}
	if len(answer) == 0 {
		answer = []byte("{}")
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(answer)}}, StructuredContent: json.RawMessage(answer)}
}
