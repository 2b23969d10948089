// Package openaitest is a loopback stand-in for OpenAI's transcription and chat completion routes. It refuses what the
// API's documentation says that the API refuses, with the same statuses and error bodies.
package openaitest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
)

// Key is the only API key that the server takes.
const Key = "sk-test-0123456789abcdef"

const largestRequest = 26214400

// Answer is how the server meets one request.
type Answer struct {
	Text  string
	Calls []Call
	// Fault, when set, is answered instead.
	Fault *Fault
	// Hold, when set, delays the answer until it is closed.
	Hold chan struct{}
}

// Call is a tool that the model wants used.
type Call struct{ Name, Arguments string }

// Fault is an error of the API.
type Fault struct {
	Status              int
	Type, Code, Message string
}

// The documented faults that are not the request's.
var (
	RateLimited = &Fault{http.StatusTooManyRequests, "requests", "rate_limit_exceeded", "Rate limit reached for requests"}
	OutOfQuota  = &Fault{http.StatusTooManyRequests, "insufficient_quota", "insufficient_quota", "You exceeded your current quota"}
	Overloaded  = &Fault{http.StatusServiceUnavailable, "server_error", "", "The engine is currently overloaded"}
)

func badRequest(format string, args ...any) *Fault {
	return &Fault{http.StatusBadRequest, "invalid_request_error", "", fmt.Sprintf(format, args...)}
}

// Server answers from a script.
type Server struct {
	*httptest.Server
	mu       sync.Mutex
	script   []Answer
	requests [][]byte
}

// New starts a server. Its URL with /v1 is the base_url.
func New() *Server {
	s := &Server{}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/audio/transcriptions", s.route(s.transcribe))
	mux.Handle("POST /v1/chat/completions", s.route(s.complete))
	s.Server = httptest.NewServer(mux)
	return s
}

// Script adds answers for the next requests.
func (s *Server) Script(answers ...Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, answers...)
}

// Requests returns the well-formed requests so far, each as JSON. A transcription's has its fields, name and file.
func (s *Server) Requests() [][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) next(r *http.Request, request []byte) Answer {
	s.mu.Lock()
	s.requests = append(s.requests, request)
	answer := Answer{Fault: badRequest("the test's script has run out")}
	if len(s.script) > 0 {
		answer, s.script = s.script[0], s.script[1:]
	}
	s.mu.Unlock()
	if answer.Hold != nil {
		select {
		case <-answer.Hold:
		case <-r.Context().Done():
		}
	}
	return answer
}

func (s *Server) route(handle func(*http.Request) (any, *Fault)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body any
		var fault *Fault
		switch {
		case r.Header.Get("Authorization") != "Bearer "+Key:
			fault = &Fault{http.StatusUnauthorized, "invalid_request_error", "invalid_api_key", "Incorrect API key provided: " + r.Header.Get("Authorization")}
		case r.ContentLength > largestRequest:
			fault = &Fault{http.StatusRequestEntityTooLarge, "server_error", "", "Maximum content size limit (26214400) exceeded"}
		default:
			body, fault = handle(r)
		}
		w.Header().Set("Content-Type", "application/json")
		if fault != nil {
			if fault == RateLimited {
				w.Header().Set("Retry-After", "1")
			}
			w.WriteHeader(fault.Status)
			body = map[string]any{"error": map[string]any{"type": fault.Type, "code": fault.Code, "message": fault.Message, "param": nil}}
		}
		_ = json.NewEncoder(w).Encode(body)
	}
}

func (s *Server) transcribe(r *http.Request) (any, *Fault) {
	file, header, err := r.FormFile("file")
	if err != nil {
		return nil, badRequest("file: %v", err)
	}
	defer file.Close()
	model, format, language := r.FormValue("model"), r.FormValue("response_format"), r.FormValue("language")
	switch {
	case !slices.Contains(strings.Fields(".flac .mp3 .mp4 .mpeg .mpga .m4a .ogg .wav .webm"), path.Ext(header.Filename)):
		return nil, badRequest("Invalid file format.")
	case model == "" || strings.HasPrefix(model, "gpt-4o") && format != "json":
		return nil, badRequest("response_format '%s' is not compatible with model '%s'.", format, model)
	case language != "" && len(language) != 2:
		return nil, badRequest("Invalid language '%s'. Language parameter must be specified in ISO-639-1 format.", language)
	}
	audio, _ := io.ReadAll(file)
	request, _ := json.Marshal(map[string]string{"model": model, "language": language, "name": header.Filename, "file": string(audio)})
	answer := s.next(r, request)
	if format != "verbose_json" {
		return map[string]any{"text": answer.Text}, answer.Fault
	}
	return map[string]any{"task": "transcribe", "language": "portuguese", "duration": 8.5, "text": answer.Text}, answer.Fault
}

func (s *Server) complete(r *http.Request) (any, *Fault) {
	body, _ := io.ReadAll(r.Body)
	if fault := checkCompletion(body); fault != nil {
		return nil, fault
	}
	answer := s.next(r, body)
	message, finish := map[string]any{"role": "assistant", "content": answer.Text, "refusal": nil}, "stop"
	var calls []any
	for i, call := range answer.Calls {
		calls = append(calls, map[string]any{
			"id": fmt.Sprint("call_", len(body), "_", i), "type": "function", "function": map[string]any{"name": call.Name, "arguments": call.Arguments},
		})
		message["tool_calls"], message["content"], finish = calls, nil, "tool_calls"
	}
	return map[string]any{
		"id": "chatcmpl-1", "object": "chat.completion", "choices": []any{map[string]any{"index": 0, "message": message, "finish_reason": finish}},
	}, answer.Fault
}

// checkCompletion holds a request to the rule that every tool call is followed by its result.
func checkCompletion(body []byte) *Fault {
	var request struct {
		Model    string
		Messages []struct {
			Role    string
			Content any
			Calls   []struct{ ID string } `json:"tool_calls"`
			Answers string                `json:"tool_call_id"`
		}
	}
	if err := json.Unmarshal(body, &request); err != nil || request.Model == "" || len(request.Messages) == 0 {
		return badRequest("model and messages are required")
	}
	open := map[string]bool{}
	for i, message := range request.Messages {
		if (message.Role == "tool") != (len(open) > 0) || message.Role == "tool" && !open[message.Answers] {
			return badRequest("messages[%d]: each tool call must be followed by a tool message with its id", i)
		}
		if message.Content == nil && len(message.Calls) == 0 {
			return badRequest("messages[%d].content is required", i)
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
