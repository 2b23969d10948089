package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/goccy/go-json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/zapflow/zapflow/flows/testfile"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/sdk"
)

// Dev is what a coding agent needs to build a bot under zapflow dev.
type Dev struct {
	Config string // the flows file
	// Command runs a zapflow command, and gives what it printed. That is the error's text when it failed.
	Command func(ctx context.Context, args ...string) (string, error)
	// Reload has the files that are on disk run from now on, or says why they cannot.
	Reload func() error
}

type testArguments struct {
	Path string `json:"path,omitempty" doc:"A *.test.yaml file or a folder, from the folder of flows.yaml. The default is all tests."`
}

type contactMessage struct {
	Text     string `json:"text" doc:"What the contact writes."`
	From     string `json:"from,omitempty" doc:"The contact's phone. The default is 5511988887777."`
	Name     string `json:"name,omitempty" doc:"The contact's name. The default is Maria."`
	Instance string `json:"instance,omitempty" doc:"The number that is written to. The default is the first."`
	Wait     int    `json:"wait,omitempty" doc:"How many seconds to wait for a reply at most. The default is 5."`
}

type conversation struct {
	Replies []*sdk.Message `json:"replies"`
	operations.EventTrace
}

func (d *Dev) tools(api http.Handler) []tool {
	if d == nil {
		return nil
	}
	printed := func(output string, err error) (any, error) { return map[string]string{"output": output}, err }
	return []tool{
		devTool(api, "check", "Name every mistake in flows.yaml and the files that it uses.",
			func(ctx context.Context, _ client, _ struct{}) (any, error) {
				return printed(d.Command(ctx, "check", "--", d.Config))
			}),
		devTool(api, "test", "Run the *.test.yaml conversations, on virtual time.",
			func(ctx context.Context, _ client, in testArguments) (any, error) {
				if !filepath.IsLocal(cmp.Or(in.Path, ".")) {
					return nil, errors.New("path must be inside the folder of flows.yaml, and start from there")
				}
				return printed(d.Command(ctx, "test", "--", filepath.Join(filepath.Dir(d.Config), in.Path)))
			}),
		devTool(api, "write_as_contact", "Write to the bot as a simulated contact, with the flows as they are on disk now. Gives its replies, its runs, and why other flows did not run.", d.write),
	}
}

func devTool[In any](api http.Handler, name, description string, do func(context.Context, client, In) (any, error)) tool {
	schema := huma.SchemaFromType(huma.NewMapRegistry("#/", huma.DefaultSchemaNamer), reflect.TypeFor[In]())
	return tool{
		Tool: &mcp.Tool{Name: name, Description: description, InputSchema: withProperties(schema)}, needs: operations.OnlyAdmin,
		call: func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			var in In
			if err := readArguments(call.Params.Arguments, &in); err != nil {
				return result(nil, err), nil
			}
			answer, err := do(ctx, as(api, call), in)
			if err != nil {
				return result(nil, err), nil
			}
			return result(json.Marshal(answer)), nil
		},
	}
}

func (d *Dev) write(ctx context.Context, c client, in contactMessage) (any, error) {
	if in.Text == "" {
		return nil, errors.New("the argument text is missing")
	}
	if err := d.Reload(); err != nil {
		return nil, err
	}
	number, err := pairedInstance(ctx, c, in.Instance)
	if err != nil {
		return nil, err
	}
	contact, err := get[struct{ Phone string }](ctx, c, "/v1/contacts/"+url.PathEscape(cmp.Or(in.From, testfile.DefaultPhone))+"?instance="+number.Name)
	if err != nil {
		return nil, err
	}
	history := "/v1/events?" + url.Values{
		"instance": {number.Name}, "chat": {contact.Phone}, "type": {sdk.MessageReceived, sdk.MessageSent}, "since": {time.Now().Format(time.RFC3339Nano)},
	}.Encode()
	written := map[string]string{"account": number.Phone, "from": contact.Phone, "name": cmp.Or(in.Name, "Maria"), "text": in.Text}
	if _, err := c.do(ctx, http.MethodPost, "/v1/simulator/messages", nil, written); err != nil {
		return nil, err
	}
	var seen conversation
	err = poll(ctx, time.Duration(min(cmp.Or(in.Wait, 5), 50))*time.Second, func() (done bool, err error) {
		standing, err := get[operations.Summary](ctx, c, "/v1/instances/"+number.Name)
		if err != nil {
			return false, err
		}
		before := len(seen.Replies)
		seen, err = readConversation(ctx, c, history)
		return before > 0 && before == len(seen.Replies) && standing.Queued == 0 && standing.Backlog == 0, err
	})
	return seen, err
}

// pairedInstance waits a little, since an instance that has just been declared is still pairing.
func pairedInstance(ctx context.Context, c client, name string) (found operations.Summary, err error) {
	err = poll(ctx, 10*time.Second, func() (bool, error) {
		all, err := get[operations.Page[operations.Summary]](ctx, c, "/v1/instances?limit=1000")
		at := slices.IndexFunc(all.Items, func(each operations.Summary) bool { return each.Name == cmp.Or(name, each.Name) })
		if at < 0 {
			return false, cmp.Or(err, fmt.Errorf("there is no instance %q under instances in flows.yaml", name))
		}
		found = all.Items[at]
		return found.Status == provider.StatusConnected, nil
	})
	if err == nil && found.Status != provider.StatusConnected {
		err = fmt.Errorf("the instance %s is %s", found.Name, found.Status)
	}
	return found, err
}

func readConversation(ctx context.Context, c client, history string) (conversation, error) {
	seen := conversation{Replies: []*sdk.Message{}}
	messages, err := get[operations.Page[*sdk.Event]](ctx, c, history)
	for _, event := range slices.Backward(messages.Items) {
		if event.Type == sdk.MessageSent {
			seen.Replies = append(seen.Replies, event.Message)
		} else if seen.Event == nil {
			seen.EventTrace, err = get[operations.EventTrace](ctx, c, "/v1/events/"+url.PathEscape(event.ID))
		}
	}
	return seen, err
}

// poll asks until the answer is yes or the time is up, which is no error.
func poll(ctx context.Context, limit time.Duration, ask func() (done bool, err error)) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(100 * time.Millisecond) {
		done, err := ask()
		if done || err != nil || ctx.Err() != nil || time.Now().After(deadline) {
			return cmp.Or(err, ctx.Err())
		}
	}
}
