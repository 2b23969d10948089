package builtin

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/openai/openai-go/v3/shared"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/marks"
	"github.com/zapflow/zapflow/sdk"
)

const (
	llmTimeout   = 2 * time.Minute
	defaultModel = shared.ChatModelGPT5_4Mini
)

type llmArgs struct {
	Prompt      string          `json:"prompt,omitempty" doc:"What to answer. Without it, the message, or each message of a debounce, with what it quotes and holds."`
	System      string          `json:"system,omitempty" doc:"Standing instructions."`
	History     string          `json:"history,omitempty" doc:"How much of the chat to show, both sides and with transcripts: a count of messages, or a duration such as 2h. At most 500 messages."`
	Images      any             `json:"images,omitempty" url:"maybe" doc:"true shows the images in the run's messages. A list shows these media ids or URLs."`
	Files       bool            `json:"files,omitempty" doc:"Show the last five documents that the person sent, in the run's messages and its history. A PDF goes as a file."`
	Knowledge   []string        `json:"knowledge,omitempty" names:"knowledge" doc:"Names under knowledge. The model gets the five passages of each that best fit the question."`
	Model       string          `json:"model,omitempty" doc:"openai.model when absent, or else gpt-5.4-mini."`
	Schema      map[string]any  `json:"schema,omitempty" doc:"A JSON Schema that the answer must fit. The answer is then in json."`
	Tools       map[string]tool `json:"tools,omitempty" doc:"What the model may do, by name."`
	MCP         []string        `json:"mcp,omitempty" names:"mcp" doc:"Servers under mcp, whose allowed tools the model may use too."`
	MaxTurns    int             `json:"max_turns,omitempty" default:"8" doc:"How many times the model is asked at most. The last time, it may use no tool."`
	Temperature *float64        `json:"temperature,omitempty" doc:"The model's own default when absent. It is left out for a model that refuses it."`
	Reasoning   string          `json:"reasoning,omitempty" enum:"none,minimal,low,medium,high,xhigh,max" doc:"How much the model thinks before it answers. Its own default when absent. Not every model has every level."`
}

type llmResult struct {
	Text  string `json:"text" doc:"The answer, with its Markdown turned into WhatsApp's marks. With a schema, it is as the model wrote it."`
	Raw   string `json:"raw" doc:"The answer as the model wrote it."`
	JSON  any    `json:"json,omitempty" doc:"The answer as a value, when there is a schema."`
	Model string `json:"model" doc:"The model that gave it, which is the fallback's when the first was down."`
	Usage tokens `json:"usage" doc:"The tokens of all its turns."`
}

type tokens struct {
	Input  int `json:"input_tokens" doc:"What the model read."`
	Output int `json:"output_tokens" doc:"What it wrote, its reasoning included."`
}

// turn is one answer of the model, as it is recorded.
type turn struct {
	Text     string     `json:"text"`
	Calls    []toolCall `json:"calls,omitempty"`
	Model    string     `json:"model,omitempty"`
	Usage    tokens     `json:"usage,omitzero"`
	Fallback bool       `json:"fallback,omitempty"` // the second server gave it
	// What the server wants back with the results of the calls, as JSON: its own fields of a chat message, or a response's output.
	Extra map[string]string `json:"extra,omitempty"`
	Items []string          `json:"items,omitempty"`
}

// toolRound is a turn that called tools, and the result of each call.
type toolRound struct {
	turn
	results []string
}

func llmStep(clients Clients, servers *mcpClient) *sdk.Step {
	step := flows.DefineStep[llmArgs, llmResult](sdk.Spec{
		Name: "llm", Shorthand: "prompt", Retried: true, Timed: true, Thinks: true, Example: "llm: {system: You answer for a bakery., history: 20}",
		Doc: "Asks a language model. Each answer and each tool's steps are recorded, so a restart repeats neither.",
	}, func(host sdk.Host, args llmArgs) (any, error) {
		if err := args.addMCPTools(host, servers); err != nil {
			return nil, err
		}
		return args.converse(host, clients)
	})
	step.Check = func(literal sdk.Object) error {
		_, _, err := parseHistory(sdk.Text(literal["history"]), time.Time{})
		for name, declared := range literal.Object("tools") {
			fields, _ := declared.(map[string]any)
			err = cmp.Or(err, checkTool(name, sdk.Object(fields).Object("parameters")))
		}
		if _, badSchema := compileSchema(literal.Object("schema")); badSchema != nil {
			return fmt.Errorf("schema: %w", badSchema)
		}
		return err
	}
	return step
}

func (args llmArgs) converse(host sdk.Host, clients Clients) (any, error) {
	opening, err := args.opening(host)
	if err == nil {
		err = opening.addKnowledge(host, args.Knowledge)
	}
	if err != nil {
		return nil, err
	}
	models := models{host, clients, host.OpenAI()}
	args.Model = cmp.Or(args.Model, models.first.Model, defaultModel)
	var rounds []toolRound
	var used tokens
	for asked := 1; ; asked++ {
		answer, err := network[turn](host, "completion", llmTimeout, func(ctx context.Context) (any, error) {
			messages, err := opening.messages(ctx, host)
			if err != nil {
				return nil, err
			}
			return models.ask(ctx, llmRequest{args, messages, rounds, asked >= args.MaxTurns && len(args.Tools) > 0})
		})
		used = tokens{used.Input + answer.Usage.Input, used.Output + answer.Usage.Output}
		switch {
		case err != nil:
			return nil, err
		case len(answer.Calls) == 0:
			result, err := args.result(answer.Text)
			result.Model, result.Usage = cmp.Or(answer.Model, args.Model), used
			return result, err
		case asked >= args.MaxTurns:
			return nil, fmt.Errorf("the model still wanted tools after max_turns, which is %d", args.MaxTurns)
		}
		results, err := useTools(host, args.Tools, answer)
		if err != nil {
			return nil, err
		}
		rounds = append(rounds, toolRound{answer, results})
	}
}

func (args llmArgs) result(text string) (llmResult, error) {
	if args.Schema == nil {
		return llmResult{Text: marks.FromMarkdown(text), Raw: text}, nil
	}
	value, err := parseAgainst(args.Schema, text)
	if err != nil {
		return llmResult{}, fmt.Errorf("the model's answer does not fit the schema: %w", err)
	}
	return llmResult{Text: text, Raw: text, JSON: value}, nil
}
