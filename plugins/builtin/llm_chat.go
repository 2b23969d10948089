package builtin

import (
	"cmp"
	"context"
	"errors"
	"regexp"

	"github.com/goccy/go-json"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/respjson"
	"github.com/openai/openai-go/v3/shared"
)

// askChat asks through Chat Completions, which compatible servers have.
func askChat(ctx context.Context, q llmRequest, options []option.RequestOption) (turn, error) {
	message, used, err := complete(ctx, chatParams(q), options)
	answer := turn{Text: message.Content, Usage: used}
	for _, call := range message.ToolCalls {
		answer.Calls = append(answer.Calls, toolCall{call.ID, call.Function.Name, call.Function.Arguments, rawFields(call.AsFunction().JSON.ExtraFields)})
		answer.Extra = rawFields(message.JSON.ExtraFields)
	}
	return answer, err
}

// outage matches the code of an error that may pass.
var outage = regexp.MustCompile(`^(408|429|5\d\d|server_error|rate_limit_exceeded)$`)

func complete(ctx context.Context, params openai.ChatCompletionNewParams, options []option.RequestOption) (none openai.ChatCompletionMessage, used tokens, _ error) {
	service := openai.NewChatCompletionService(options...)
	completion, err := service.New(ctx, params)
	if err != nil {
		return none, used, err
	}
	// Gemini counts its reasoning only in the total.
	usage := completion.Usage
	used = tokens{int(usage.PromptTokens), int(max(usage.CompletionTokens, usage.TotalTokens-usage.PromptTokens))}
	if len(completion.Choices) == 0 { // some gateways send their errors with a 200
		failure := readAPIError([]byte(completion.RawJSON()))
		if outage.MatchString(failure.code) {
			return none, used, errors.New(failure.message) // which is tried again
		}
		return none, used, noAnswer(cmp.Or(failure.message, "it sent no choices"))
	}
	choice := completion.Choices[0]
	switch {
	case choice.Message.Refusal != "":
		return none, used, noAnswer("it refused: " + choice.Message.Refusal)
	case choice.FinishReason == "error" || choice.FinishReason == "insufficient_system_resource": // OpenRouter's and DeepSeek's
		return none, used, errors.New("it broke off its answer: " + choice.FinishReason)
	case choice.FinishReason == "length" || choice.FinishReason == "content_filter":
		return none, used, noAnswer("it was cut short: " + choice.FinishReason)
	}
	return choice.Message, used, nil
}

func chatParams(q llmRequest) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: q.Model, ReasoningEffort: shared.ReasoningEffort(q.Reasoning)}
	if q.Temperature != nil {
		params.Temperature = openai.Float(*q.Temperature)
	}
	if q.Schema != nil {
		// Not strict, which refuses schemas with optional fields. The step checks the answer instead.
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "answer", Schema: q.Schema},
		}
	}
	for _, name := range q.toolNames() {
		function := shared.FunctionDefinitionParam{Name: name, Description: openai.String(q.Tools[name].Description)}
		if q.Tools[name].Parameters != nil {
			function.Parameters = q.Tools[name].offered()
		}
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(function))
	}
	if q.forbidTools {
		params.ToolChoice.OfAuto = openai.String("none")
	}
	for _, message := range q.messages {
		params.Messages = append(params.Messages, chatMessage(message))
	}
	for _, round := range q.rounds {
		params.Messages = append(params.Messages, chatCalls(round.turn))
		for i, call := range round.Calls {
			params.Messages = append(params.Messages, openai.ToolMessage(round.results[i], call.ID))
		}
	}
	return params
}

func chatMessage(message llmMessage) openai.ChatCompletionMessageParamUnion {
	switch {
	case message.role == roleSystem:
		return openai.SystemMessage(message.text)
	case message.role == roleAssistant:
		return openai.AssistantMessage(message.text)
	case len(message.images)+len(message.pdfs) == 0:
		return openai.UserMessage(message.text)
	}
	var parts []openai.ChatCompletionContentPartUnionParam
	if message.text != "" {
		parts = append(parts, openai.TextContentPart(message.text))
	}
	for _, url := range message.images {
		parts = append(parts, openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: url}))
	}
	for _, file := range message.pdfs {
		parts = append(parts, openai.FileContentPart(openai.ChatCompletionContentPartFileFileParam{
			Filename: openai.String(file.name), FileData: openai.String(file.url),
		}))
	}
	return openai.UserMessage(parts)
}

func chatCalls(answer turn) openai.ChatCompletionMessageParamUnion {
	message := &openai.ChatCompletionAssistantMessageParam{}
	message.SetExtraFields(extraFields(answer.Extra))
	if answer.Text != "" {
		message.Content.OfString = openai.String(answer.Text)
	}
	for _, call := range answer.Calls {
		function := &openai.ChatCompletionMessageFunctionToolCallParam{
			ID: call.ID, Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: call.Arguments},
		}
		function.SetExtraFields(extraFields(call.Extra))
		message.ToolCalls = append(message.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: function})
	}
	return openai.ChatCompletionMessageParamUnion{OfAssistant: message}
}

// rawFields keeps the fields that a server added to OpenAI's, each as JSON.
func rawFields(fields map[string]respjson.Field) map[string]string {
	raw := map[string]string{}
	for name, field := range fields {
		if field.Raw() != respjson.Null && field.Raw() != respjson.Omitted {
			raw[name] = field.Raw()
		}
	}
	return raw
}

func extraFields(raw map[string]string) map[string]any {
	fields := map[string]any{}
	for name, value := range raw {
		fields[name] = json.RawMessage(value)
	}
	return fields
}
