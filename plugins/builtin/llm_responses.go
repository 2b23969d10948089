package builtin

import (
	"cmp"
	"context"
	"errors"

	"github.com/goccy/go-json"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
)

// askResponses asks through the Responses API, the only one on which OpenAI's newer models both reason and use tools.
func askResponses(ctx context.Context, q llmRequest, options []option.RequestOption) (turn, error) {
	service := responses.NewResponseService(options...)
	response, err := service.New(ctx, responsesParams(q))
	if err != nil {
		return turn{}, err
	}
	answer, err := readResponse(response)
	answer.Usage = tokens{int(response.Usage.InputTokens), int(response.Usage.OutputTokens)}
	return answer, err
}

func readResponse(response *responses.Response) (turn, error) {
	switch {
	case response.Status == responses.ResponseStatusIncomplete:
		return turn{}, noAnswer("it was cut short: " + response.IncompleteDetails.Reason)
	case response.Error.Code == responses.ResponseErrorCodeServerError || response.Error.Code == responses.ResponseErrorCodeRateLimitExceeded:
		return turn{}, errors.New(response.Error.Message) // which is tried again
	case response.Error.Message != "" || len(response.Output) == 0:
		return turn{}, noAnswer(cmp.Or(response.Error.Message, "it sent no output"))
	}
	var answer turn
	var commentary string // what the model says while it works
	for _, item := range response.Output {
		answer.Items = append(answer.Items, item.RawJSON())
		switch item.Type {
		case "function_call":
			call := item.AsFunctionCall()
			answer.Calls = append(answer.Calls, toolCall{ID: call.CallID, Name: call.Name, Arguments: call.Arguments})
		case "message":
			message := item.AsMessage()
			for _, part := range message.Content {
				switch {
				case part.Refusal != "":
					return turn{}, noAnswer("it refused: " + part.Refusal)
				case message.Phase == responses.ResponseOutputMessagePhaseCommentary:
					commentary += part.Text
				default:
					answer.Text += part.Text
				}
			}
		}
	}
	answer.Text = cmp.Or(answer.Text, commentary)
	if len(answer.Calls) == 0 {
		answer.Items = nil
	}
	return answer, nil
}

func responsesParams(q llmRequest) responses.ResponseNewParams {
	// OpenAI would otherwise keep people's messages. Without that, its reasoning has to travel with the request.
	params := responses.ResponseNewParams{Model: q.Model, Store: openai.Bool(false)}
	if len(q.Tools) > 0 {
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	params.Reasoning.Effort = shared.ReasoningEffort(q.Reasoning)
	if q.Temperature != nil {
		params.Temperature = openai.Float(*q.Temperature)
	}
	// Strict is the default here, and would refuse or require a schema's optional fields.
	if q.Schema != nil {
		params.Text.Format.OfJSONSchema = &responses.ResponseFormatTextJSONSchemaConfigParam{Name: "answer", Schema: q.Schema, Strict: openai.Bool(false)}
	}
	for _, name := range q.toolNames() {
		function := &responses.FunctionToolParam{
			Name: name, Description: openai.String(q.Tools[name].Description), Parameters: q.Tools[name].offered(), Strict: openai.Bool(false),
		}
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: function})
	}
	if q.forbidTools {
		params.ToolChoice.OfToolChoiceMode = openai.Opt(responses.ToolChoiceOptionsNone)
	}
	for _, message := range q.messages {
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, responsesMessage(message))
	}
	for _, round := range q.rounds {
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, responsesRound(round)...)
	}
	return params
}

func responsesMessage(message llmMessage) responses.ResponseInputItemUnionParam {
	role := responses.EasyInputMessageRole(message.role)
	if len(message.images)+len(message.pdfs) == 0 {
		return responses.ResponseInputItemParamOfMessage(message.text, role)
	}
	var parts responses.ResponseInputMessageContentListParam
	if message.text != "" {
		parts = append(parts, responses.ResponseInputContentParamOfInputText(message.text))
	}
	for _, url := range message.images {
		image := &responses.ResponseInputImageParam{ImageURL: openai.String(url), Detail: responses.ResponseInputImageDetailAuto}
		parts = append(parts, responses.ResponseInputContentUnionParam{OfInputImage: image})
	}
	for _, file := range message.pdfs {
		given := &responses.ResponseInputFileParam{Filename: openai.String(file.name), FileData: openai.String(file.url)}
		parts = append(parts, responses.ResponseInputContentUnionParam{OfInputFile: given})
	}
	return responses.ResponseInputItemParamOfMessage(parts, role)
}

func responsesRound(round toolRound) (items []responses.ResponseInputItemUnionParam) {
	for _, item := range round.Items {
		items = append(items, param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(item)))
	}
	if len(round.Items) == 0 { // the turn came through Chat Completions, or from another model
		for _, call := range round.Calls {
			items = append(items, responses.ResponseInputItemParamOfFunctionCall(call.Arguments, call.ID, call.Name))
		}
	}
	for i, call := range round.Calls {
		result := responses.ResponseInputItemParamOfFunctionCallOutput(round.results[i])
		result.OfFunctionCallOutput.CallID = openai.String(call.ID)
		items = append(items, result)
	}
	return items
}
