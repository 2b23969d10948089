package openaitest

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

const thoughtSignature = "c2lnbmVk"

type chatRequest struct {
	Model       string
	Effort      string `json:"reasoning_effort"`
	Temperature *float64
	Tools       []struct {
		Function struct{ Parameters map[string]any }
	}
	Modalities []string
	Audio      struct{ Format, Voice string }
	Messages   []struct {
		Role    string
		Content json.RawMessage
		Calls   []struct {
			ID    string
			Extra struct {
				Google struct {
					Signature string `json:"thought_signature"`
				}
			} `json:"extra_content"`
		} `json:"tool_calls"`
		Answers string `json:"tool_call_id"`
	}
}

func (request chatRequest) isGemini() bool { return strings.HasPrefix(request.Model, "gemini-") }

func (s *Server) complete(r *http.Request) (any, *Fault) {
	body, _ := io.ReadAll(r.Body)
	var request chatRequest
	if err := json.Unmarshal(body, &request); err != nil || request.Model == "" || len(request.Messages) == 0 {
		return nil, badRequest("model and messages are required")
	}
	if fault := request.check(); fault != nil {
		return nil, fault
	}
	answer := s.next(r, body)
	message, finish := map[string]any{"role": "assistant", "content": answer.Text, "refusal": nil}, "stop"
	var calls []any
	for i, call := range answer.Calls {
		fields := map[string]any{
			"id": fmt.Sprint("call_", len(body), "_", i), "type": "function", "function": map[string]any{"name": call.Name, "arguments": call.Arguments},
		}
		if request.isGemini() && i == 0 {
			fields["extra_content"] = map[string]any{"google": map[string]any{"thought_signature": thoughtSignature}}
		}
		calls = append(calls, fields)
		message["tool_calls"], message["content"], finish = calls, nil, "tool_calls"
	}
	if request.Audio.Format == "opus" {
		message["content"], message["audio"] = nil, map[string]any{"id": "audio_1", "data": answer.Audio, "transcript": answer.Text}
	}
	if answer.CutShort {
		finish = "length"
	}
	return map[string]any{
		"id": "chatcmpl-1", "object": "chat.completion", "choices": []any{map[string]any{"index": 0, "message": message, "finish_reason": finish}},
		"usage": map[string]any{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens},
	}, answer.Fault
}

func (request chatRequest) check() *Fault {
	if !request.isGemini() && reasons(request.Model, request.Effort) {
		if len(request.Tools) > 0 {
			return badParameter("reasoning_effort", "Function tools with reasoning_effort are not supported in /v1/chat/completions.")
		}
		if request.Temperature != nil && *request.Temperature != 1 {
			return badParameter("temperature", "Unsupported value: 'temperature' does not support this value with this model.")
		}
	}
	if speaks := slices.Contains(request.Modalities, "audio") && request.Audio.Voice != ""; speaks != strings.HasPrefix(request.Model, "gpt-audio") {
		return badParameter("model", "This model requires that either input content or output modality contain audio.")
	}
	for _, tool := range request.Tools {
		if fault := checkParameters(tool.Function.Parameters); fault != nil {
			return fault
		}
	}
	open := map[string]bool{}
	for i, message := range request.Messages {
		if fault := checkFiles(message.Content); fault != nil {
			return fault
		}
		if (message.Role == "tool") != (len(open) > 0) || message.Role == "tool" && !open[message.Answers] {
			return badRequest("messages[%d]: each tool call must be followed by a tool message with its id", i)
		}
		if message.Content == nil && len(message.Calls) == 0 {
			return badRequest("messages[%d].content is required", i)
		}
		if request.isGemini() && len(message.Calls) > 0 && message.Calls[0].Extra.Google.Signature != thoughtSignature {
			problem := map[string]any{"code": 400, "status": "INVALID_ARGUMENT", "message": "Function call is missing a thought_signature."}
			return &Fault{Status: http.StatusBadRequest, Body: []any{map[string]any{"error": problem}}}
		}
		delete(open, message.Answers)
		for _, call := range message.Calls {
			open[call.ID] = true
		}
	}
	if len(open) > 0 {
		return badRequest("a tool call has no result")
	}
	return nil
}
