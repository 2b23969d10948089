package openaitest

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

type responsesRequest struct {
	Model       string
	Store       *bool
	Include     []string
	Temperature *float64
	Reasoning   struct{ Effort string }
	Input       []inputItem
	Tools       []struct {
		Name       string
		Parameters map[string]any
	}
	Text struct {
		Format struct {
			Type   string
			Strict *bool
			Schema map[string]any
		}
	}
}

type inputItem struct {
	Type, ID, Role string
	CallID         string `json:"call_id"`
	Encrypted      string `json:"encrypted_content"`
	Content        json.RawMessage
}

func (s *Server) respond(r *http.Request) (any, *Fault) {
	body, _ := io.ReadAll(r.Body)
	var request responsesRequest
	if err := json.Unmarshal(body, &request); err != nil || request.Model == "" || len(request.Input) == 0 {
		return nil, badRequest("model and input are required")
	}
	if fault := request.check(); fault != nil {
		return nil, fault
	}
	answer := s.next(r, body)
	var output []any
	suffix := fmt.Sprint(len(body))
	if reasons(request.Model, request.Reasoning.Effort) {
		output = append(output, map[string]any{"type": "reasoning", "id": "rs_" + suffix, "summary": []any{}, "encrypted_content": "sealed"})
		suffix = "after_rs_" + suffix
	}
	say := func(phase, text string) {
		output = append(output, map[string]any{
			"type": "message", "id": "msg_" + phase, "role": "assistant", "status": "completed", "phase": phase,
			"content": []any{map[string]any{"type": "output_text", "text": text, "annotations": []any{}}},
		})
	}
	say("commentary", "Let me see.")
	if len(answer.Calls) == 0 {
		say("final_answer", answer.Text)
	}
	for i, call := range answer.Calls {
		output = append(output, map[string]any{
			"type": "function_call", "id": fmt.Sprint("fc_", i, "_", suffix), "call_id": fmt.Sprint("call_", len(body), "_", i),
			"status": "completed", "name": call.Name, "arguments": call.Arguments,
		})
	}
	response := map[string]any{"id": "resp_1", "object": "response", "status": "completed", "error": nil, "output": output}
	response["usage"] = map[string]any{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	if answer.CutShort {
		response["status"], response["incomplete_details"] = "incomplete", map[string]any{"reason": "max_output_tokens"}
	}
	return response, answer.Fault
}

func (request responsesRequest) check() *Fault {
	format := request.Text.Format
	switch {
	case request.Temperature != nil && *request.Temperature > 2:
		return badParameter("temperature", "Invalid 'temperature': decimal above maximum value.")
	case request.Temperature != nil && reasons(request.Model, request.Reasoning.Effort):
		return badParameter("temperature", "Unsupported parameter: 'temperature' is not supported with this model.")
	case strings.HasPrefix(request.Model, "gpt-4") && slices.Contains(request.Include, "reasoning.encrypted_content"):
		return badParameter("include", "Encrypted content is not supported with this model.")
	case format.Type == "json_schema" && (format.Strict == nil || *format.Strict) && format.Schema["additionalProperties"] != false:
		return badParameter("text.format.schema", "'additionalProperties' is required to be supplied and to be false.")
	}
	for _, tool := range request.Tools {
		if tool.Name == "" || tool.Parameters == nil {
			return badParameter("tools", "A function needs a name and parameters.")
		}
		if fault := checkParameters(tool.Parameters); fault != nil {
			return fault
		}
	}
	return request.checkInput()
}

// checkInput wants each call back with the reasoning that led to it, and with its result.
func (request responsesRequest) checkInput() *Fault {
	open, reasoning := map[string]bool{}, map[string]bool{}
	for _, item := range request.Input {
		switch item.Type {
		case "reasoning":
			if item.Encrypted == "" && request.Store != nil && !*request.Store {
				return &Fault{Status: http.StatusNotFound, Type: "invalid_request_error", Message: "Items are not persisted when store is false."}
			}
			reasoning[item.ID] = true
		case "function_call":
			if _, cause, reasoned := strings.Cut(item.ID, "_after_"); reasoned && !reasoning[cause] {
				return badRequest("Item '%s' was provided without its required 'reasoning' item.", item.ID)
			}
			open[item.CallID] = true
		case "function_call_output":
			if !open[item.CallID] {
				return badRequest("No tool call found for function call output with call_id %s.", item.CallID)
			}
			delete(open, item.CallID)
		default:
			if item.Role == "" || item.Content == nil {
				return badRequest("A message needs a role and content.")
			}
			if fault := checkFiles(item.Content); fault != nil {
				return fault
			}
		}
	}
	if len(open) > 0 {
		return badRequest("No tool output found for a function call.")
	}
	return nil
}
