package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

const (
	mcpTimeout = time.Minute
	// longestToolResult bounds what a model is shown, and billed for on each later turn.
	longestToolResult = 100_000
)

type mcpArgs struct {
	Server    string         `json:"server" names:"mcp" doc:"One of the servers under mcp."`
	Tool      string         `json:"tool" doc:"A tool that its allow lists."`
	Arguments map[string]any `json:"arguments,omitempty" doc:"The tool's arguments."`
}

type mcpResult struct {
	Text    string `json:"text" doc:"What the tool said."`
	JSON    any    `json:"json,omitempty" doc:"Its structured result, if it has one."`
	Refused bool   `json:"refused,omitempty" doc:"The tool itself said no, which also fails the step."`
}

func mcpStep(servers *mcpClient) *sdk.Step {
	return flows.DefineStep[mcpArgs, mcpResult](sdk.Spec{
		Name: "mcp", Retried: true, Timed: true, Example: "mcp: {server: calendar, tool: free_slots, arguments: {day: tomorrow}}",
		Doc: "Calls a tool of an MCP server, as `llm` does for its model. Only a call that did not reach the server is tried again.",
	}, func(host sdk.Host, args mcpArgs) (any, error) {
		server, err := host.MCPServer(args.Server)
		if err != nil {
			return nil, err
		}
		if !flows.MatchesAny(server.Allow, args.Tool) {
			return nil, fmt.Errorf("the tool %.70q is not in the allow of the server %s", args.Tool, args.Server)
		}
		key := sessionKey(host, server)
		return host.Network("call", mcpTimeout, func(ctx context.Context) (any, error) {
			var answer *mcp.CallToolResult
			err := servers.use(ctx, key, server, func(session *mcpSession) (err error) {
				answer, err = session.CallTool(ctx, &mcp.CallToolParams{Name: args.Tool, Arguments: nonNil(args.Arguments)})
				if err != nil && ctx.Err() != nil {
					return sdk.ErrMayBeDone
				}
				return err
			})
			if refusal, answered := errors.AsType[*jsonrpc.Error](err); answered && refusal.Code == jsonrpc.CodeInvalidParams {
				return mcpResult{Text: refusal.Message, Refused: true}, errors.New(refusal.Message)
			} else if err != nil {
				return nil, fmt.Errorf("the MCP server %s: %w", args.Server, err)
			}
			return resultOfTool(answer)
		})
	})
}

func nonNil(fields map[string]any) map[string]any {
	if fields == nil {
		return map[string]any{}
	}
	return fields
}

func resultOfTool(answer *mcp.CallToolResult) (mcpResult, error) {
	var parts []string
	for _, content := range answer.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, content.Text)
		case *mcp.EmbeddedResource:
			parts = append(parts, cmp.Or(content.Resource, &mcp.ResourceContents{}).Text)
		case *mcp.ResourceLink:
			parts = append(parts, content.URI)
		default:
			parts = append(parts, "[an image or a sound, which is not shown]")
		}
	}
	result := mcpResult{Text: cmp.Or(strings.Join(parts, "\n"), sdk.Text(answer.StructuredContent)), JSON: answer.StructuredContent, Refused: answer.IsError}
	if len(result.Text) > longestToolResult {
		result.Text = strings.ToValidUTF8(result.Text[:longestToolResult], "") + "\n[the rest is cut off]"
	}
	if answer.IsError {
		return result, errors.New(cmp.Or(result.Text, "the tool failed"))
	}
	return result, nil
}

// listedTools is the allowed tools of a server, as a run records them.
type listedTools struct {
	Tools []listedTool `json:"tools"`
}

type listedTool struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitempty"`
	Parameters  map[string]any `json:"parameters,omitempty"`
}

// MCP allows dots in a tool's name, and twice the length that models take.
var notInToolNames = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// addMCPTools puts the tools of the step's servers beside its own. One whose name is taken gets its server's in front.
func (args *llmArgs) addMCPTools(host sdk.Host, servers *mcpClient) error {
	if len(args.MCP) == 0 {
		return nil
	}
	tools := map[string]tool{}
	maps.Copy(tools, args.Tools)
	for _, name := range args.MCP {
		server, err := host.MCPServer(name)
		if err != nil {
			return err
		}
		key := sessionKey(host, server)
		listed, err := network[listedTools](host, sdk.ListTools, mcpTimeout, func(ctx context.Context) (any, error) {
			listed, err := servers.list(ctx, key, server)
			if err != nil && !errors.Is(err, sdk.ErrRefused) {
				err = sdk.Temporary(err, 0)
			}
			return listed, err
		})
		if err != nil {
			return fmt.Errorf("the MCP server %s: %w", name, err)
		}
		for _, each := range listed.Tools {
			shown := fmt.Sprintf("%.64s", notInToolNames.ReplaceAllString(each.Name, "_"))
			for n := 1; tools[shown].exists(); n++ {
				shown = fmt.Sprintf("%.20s%d_%.40s", name, n, notInToolNames.ReplaceAllString(each.Name, "_"))
			}
			tools[shown] = tool{Description: each.Description, Parameters: each.Parameters, server: name, name: each.Name}
		}
	}
	args.Tools = tools
	return nil
}
