package builtin

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/goccy/go-json"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/zapflow/zapflow/sdk"
)

type tool struct {
	Description string         `json:"description,omitempty" doc:"When the model should use it."`
	Parameters  map[string]any `json:"parameters,omitempty" doc:"A JSON Schema of its arguments. Its steps never see arguments that do not fit."`
	Steps       sdk.Block      `json:"steps" sees:"args" doc:"What it does. They see args, and the model gets the result of the last."`

	server, name string // of one that an MCP server has
}

func (t tool) exists() bool { return t.Steps != nil || t.server != "" }

type toolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	// Extra is what a compatible server attached and wants back, such as Gemini's thought signature. Each value is JSON.
	Extra map[string]string `json:"extra,omitempty"`
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func checkTool(name string, parameters map[string]any) error {
	if !toolName.MatchString(name) {
		return fmt.Errorf("the tool %q needs a name of up to 64 letters, digits, dashes and underscores", name)
	}
	if _, err := compileSchema(parameters); err != nil {
		return fmt.Errorf("the parameters of %s: %w", name, err)
	}
	return nil
}

func (args llmArgs) toolNames() []string { return slices.Sorted(maps.Keys(args.Tools)) }

// useTools runs the calls of a turn, and returns their results as the model is shown them.
func useTools(host sdk.Host, tools map[string]tool, answer turn) (results []string, err error) {
	for _, call := range answer.Calls {
		result, err := useTool(host, tools, call)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// useTool tells the model of its own mistakes, so that it can mend them. A step that fails is the flow's failure.
func useTool(host sdk.Host, tools map[string]tool, call toolCall) (string, error) {
	called, exists := tools[call.Name]
	if !exists {
		return "error: there is no such tool", nil
	}
	schema := called.Parameters
	if called.server != "" {
		schema = map[string]any{"type": "object"} // the server checks its own, whatever draft that is written in
	}
	args, mistake := parseAgainst(schema, cmp.Or(call.Arguments, "{}"))
	if mistake != nil {
		return "error: the arguments do not fit: " + mistake.Error(), nil
	}
	return host.UseTool(call.Name+" "+sdk.Text(args), func() (string, error) {
		if called.server != "" {
			return called.callServer(host, args)
		}
		return called.run(host, args)
	})
}

func (t tool) callServer(host sdk.Host, args any) (string, error) {
	result, err := host.Call("mcp", sdk.Object{"server": t.server, "tool": t.name, "arguments": args})
	fields, _ := result.(map[string]any)
	if fields["refused"] == true {
		return "error: " + sdk.Text(fields["text"]), nil
	}
	return cmp.Or(sdk.Text(fields["text"]), "done"), err
}

func (t tool) run(host sdk.Host, args any) (string, error) {
	result, err := host.Run(t.Steps, sdk.Object{"args": args})
	if response, _ := result.(map[string]any); response["status"] != nil && response["headers"] != nil {
		result = map[string]any{"status": response["status"], "body": response["body"]} // cookies are not the model's to repeat
	}
	return cmp.Or(sdk.Text(result), "done"), err
}

func compileSchema(fields map[string]any) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if fields != nil {
		if err := sdk.Object(fields).Decode(&schema); err != nil {
			return nil, err
		}
	}
	return schema.Resolve(nil)
}

// parseAgainst reads JSON that a model wrote.
func parseAgainst(fields map[string]any, text string) (any, error) {
	schema, err := compileSchema(fields)
	if err != nil {
		return nil, err
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, err
	}
	if err := schema.Validate(value); err != nil {
		return nil, err
	}
	return sdk.ParseJSON([]byte(text))
}
