package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"

	"github.com/zapflow/zapflow/sdk"
)

const (
	llmTimeout   = 2 * time.Minute
	defaultModel = "gpt-4o-mini"
)

type llmArgs struct {
	Prompt      string          `json:"prompt,omitempty" doc:"What to answer. Without it, the message."`
	System      string          `json:"system,omitempty" doc:"Standing instructions."`
	History     string          `json:"history,omitempty" doc:"How much of the chat to show, both sides and with transcripts: a count of messages, or a duration such as 2h. At most 500 messages."`
	Images      any             `json:"images,omitempty" doc:"true shows the images in the run's messages. A list shows these media ids or URLs."`
	Model       string          `json:"model,omitempty" doc:"openai.model when absent, or else gpt-4o-mini."`
	Schema      map[string]any  `json:"schema,omitempty" doc:"A JSON Schema that the answer must fit. The answer is then in json."`
	Tools       map[string]tool `json:"tools,omitempty" doc:"What the model may do, by name."`
	MaxTurns    int             `json:"max_turns,omitempty" default:"8" doc:"How many times the model is asked at most. The last time, it may use no tool."`
	Temperature *float64        `json:"temperature,omitempty" doc:"The model's own default when absent."`
}

type llmResult struct {
	Text string `json:"text" doc:"The answer."`
	JSON any    `json:"json,omitempty" doc:"The answer as a value, when there is a schema."`
}

// turn is one answer of the model, as it is recorded.
type turn struct {
	Text  string     `json:"text"`
	Calls []toolCall `json:"calls,omitempty"`
}

func llmStep(clients Clients) *sdk.Step {
	step := define[llmArgs, llmResult](sdk.Spec{
		Name: "llm", Shorthand: "prompt", Retried: true, Timed: true, Example: "llm: {system: You answer for a bakery., history: 20}",
		Doc: "Asks a language model. Each answer and each tool's steps are recorded, so a restart repeats neither.",
	}, func(host sdk.Host, args llmArgs) (any, error) {
		options, err := openAIOptions(host, clients)
		if err != nil {
			return nil, err
		}
		return args.converse(host, options)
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

func (args llmArgs) converse(host sdk.Host, options []option.RequestOption) (any, error) {
	opening, err := args.opening(host)
	if err != nil {
		return nil, err
	}
	params := args.params(host)
	var exchange []openai.ChatCompletionMessageParamUnion // the tool calls so far, and their results
	for asked := 1; ; asked++ {
		if asked >= args.MaxTurns && len(args.Tools) > 0 {
			params.ToolChoice.OfAuto = openai.String("none")
		}
		recorded, err := host.Network("completion", llmTimeout, func(ctx context.Context) (any, error) {
			messages, err := opening.messages(ctx, host)
			if err != nil {
				return nil, err
			}
			params.Messages = append(messages, exchange...) //nolint:gocritic // messages is made anew for each attempt
			return args.complete(ctx, options, params)
		})
		var answer turn
		if fields, _ := recorded.(map[string]any); err == nil {
			err = sdk.Object(fields).Decode(&answer)
		}
		switch {
		case err != nil:
			return nil, err
		case len(answer.Calls) == 0:
			return args.result(answer.Text)
		case asked >= args.MaxTurns:
			return nil, fmt.Errorf("the model still wanted tools after max_turns, which is %d", args.MaxTurns)
		}
		results, err := useTools(host, args.Tools, answer)
		if err != nil {
			return nil, err
		}
		exchange = append(exchange, results...)
	}
}

func (args llmArgs) params(host sdk.Host) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: cmp.Or(args.Model, host.OpenAI().Model, defaultModel), Tools: declareTools(args.Tools)}
	if args.Temperature != nil {
		params.Temperature = openai.Float(*args.Temperature)
	}
	if args.Schema != nil {
		// Not strict, which refuses schemas with optional fields. The answer is checked here instead.
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "answer", Schema: args.Schema},
		}
	}
	return params
}

func (args llmArgs) complete(ctx context.Context, options []option.RequestOption, params openai.ChatCompletionNewParams) (any, error) {
	service := openai.NewChatCompletionService(options...)
	completion, err := service.New(ctx, params)
	if err != nil {
		return nil, openAIError(err)
	}
	if len(completion.Choices) == 0 {
		return nil, errors.New("the model gave no answer")
	}
	choice := completion.Choices[0]
	switch {
	case choice.Message.Refusal != "":
		return nil, fmt.Errorf("the model refused: %s", choice.Message.Refusal)
	case choice.FinishReason == "length" || choice.FinishReason == "content_filter":
		return nil, fmt.Errorf("the model's answer was cut short: %s", choice.FinishReason)
	}
	answer := turn{Text: choice.Message.Content}
	for _, call := range choice.Message.ToolCalls {
		answer.Calls = append(answer.Calls, toolCall{call.ID, call.Function.Name, call.Function.Arguments})
	}
	if _, err := args.result(answer.Text); err != nil && len(answer.Calls) == 0 {
		return nil, sdk.Temporary(err, 0) // asked again, a model answers differently
	}
	return answer, nil
}

func (args llmArgs) result(text string) (any, error) {
	if args.Schema == nil {
		return llmResult{Text: text}, nil
	}
	value, err := parseAgainst(args.Schema, text)
	if err != nil {
		return nil, fmt.Errorf("the model's answer does not fit the schema: %w", err)
	}
	return llmResult{text, value}, nil
}
