package flows

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/flows/yamltree"
	"github.com/zapflow/zapflow/sdk"
)

var (
	mcpSpec = sdk.Spec{Args: sdk.FieldsOf[sdk.MCPServer]()}
	readMCP = readerOf[sdk.MCPServer]()
)

// mcpServer compiles the settings of a server, which may use each instance's vars and secrets.
func (l *loader) mcpServer(name, node *yamltree.Node) {
	l.config.mcp[name.Text], l.config.names["mcp"] = nil, append(l.config.names["mcp"], name.Text)
	isMap := l.expect(node, yamltree.Map, "url or command, and allow")
	if !isMap {
		return
	}
	if node.Get("url").Absent() == node.Get("command").Absent() {
		l.problems.Add(name.Pos, "give the server a url or a command, and not both")
	}
	before := len(l.problems)
	c := valueCompiler{loader: l, context: l.static, noun: "key"}
	c.context.Vars = expression.TenantVars(keysOf(l.config.Vars))
	l.config.mcp[name.Text] = c.object(node, mcpSpec.Args, false, nil)
	var command, allowed List
	if len(l.problems) == before { // these two are the operator's alone
		l.setting(node.Get("command"), listField, &command)
		l.setting(node.Get("allow"), listField, &allowed)
	}
	if len(l.problems) == before && len(allowed) == 0 {
		l.problems.Add(placeOf(node, "allow", 0), `the list is empty; name the tools that may be used, or "*" for all`)
	}
}

// MCPServer gives the settings of a server, for the instance of a scope.
func (c *Config) MCPServer(name string, scope *Scope) (server sdk.MCPServer, _ error) {
	compiled := c.mcp[name]
	if compiled == nil {
		return server, errors.New(suggest.Unknown("MCP server", name, keysOf(c.mcp)))
	}
	given, err := compiled.evaluate(scope)
	var keys sdk.Object
	if err == nil {
		keys, err = mcpSpec.Bind(given)
	}
	if err == nil {
		server, err = readMCP(keys)
	}
	if err == nil && len(server.Command) == 0 {
		err = checkURL(server.URL.Text, "http", "https")
	}
	if err != nil {
		return server, fmt.Errorf("the MCP server %s: %w", name, err)
	}
	server.Folder = c.folder
	return server, nil
}

// checkNames reports an argument that names something which its section of the file does not have.
func (c valueCompiler) checkNames(def *sdk.Step, node *yamltree.Node, literal sdk.Object) {
	for _, field := range def.Args {
		if field.Names == "" || c.incomplete {
			continue
		}
		for i, name := range append(literal.Strings(field.Name), literal.String(field.Name)) {
			if known := c.config.names[field.Names]; name != "" && !slices.Contains(known, name) {
				c.problems.Add(placeOf(node, field.Name, i), "%.70q is not under %s, at the top of the file; %s", name, field.Names, suggest.Hint(name, known))
			}
		}
	}
}
