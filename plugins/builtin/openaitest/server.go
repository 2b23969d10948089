// Package openaitest is a loopback stand-in for OpenAI's transcription, speech, Chat Completions and Responses routes. It refuses
// what OpenAI's documentation and its users' reports say that it refuses. For a model named gemini-*, it acts as Gemini's
// compatible server does.
package openaitest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/goccy/go-json"
)

// Key is how every API key that the server takes begins.
const Key = "sk-test-0123456789abcdef"

const largestRequest = 26214400

// What each answer of a language model says that it used.
const InputTokens, OutputTokens = 100, 20

// Answer is how the server meets one request.
type Answer struct {
	Text  string
	Calls []Call
	Audio []byte // Ogg/Opus, for a request to speak
	// CutShort ends the answer at the limit of tokens.
	CutShort bool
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
	Param               string
	// Body, when set, is sent in place of OpenAI's own shape.
	Body any
}

// The documented faults that are not the request's.
var (
	RateLimited = &Fault{Status: http.StatusTooManyRequests, Type: "requests", Code: "rate_limit_exceeded", Message: "Rate limit reached for requests"}
	OutOfQuota  = &Fault{Status: http.StatusTooManyRequests, Type: "insufficient_quota", Message: "You exceeded your current quota"}
	Overloaded  = &Fault{Status: http.StatusServiceUnavailable, Type: "server_error", Message: "The engine is currently overloaded"}
)

func badRequest(format string, args ...any) *Fault {
	return badParameter("", fmt.Sprintf(format, args...))
}

func badParameter(param, message string) *Fault {
	return &Fault{Status: http.StatusBadRequest, Type: "invalid_request_error", Param: param, Message: message}
}

// reasons reports whether a model thinks first. The newest do unless they are told not to.
func reasons(model, effort string) bool {
	return effort != "none" && (effort != "" || strings.HasPrefix(model, "gpt-5.6") || strings.HasPrefix(model, "gpt-6"))
}

// Server answers from a script.
type Server struct {
	*httptest.Server
	mu       sync.Mutex
	script   []Answer
	requests [][]byte
	keys     []string
	embedded []string
}

// New starts a server. Its URL with /v1 is the base_url.
func New() *Server {
	s := &Server{}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/audio/transcriptions", s.route(s.transcribe))
	mux.Handle("POST /v1/audio/speech", s.route(s.speak))
	mux.Handle("POST /v1/chat/completions", s.route(s.complete))
	mux.Handle("POST /v1/responses", s.route(s.respond))
	mux.Handle("POST /v1/embeddings", s.route(s.embed))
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

// Keys returns the API key of each of those.
func (s *Server) Keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.keys)
}

func (s *Server) next(r *http.Request, request []byte) Answer {
	s.mu.Lock()
	s.keys = append(s.keys, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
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
		case !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer "+Key):
			fault = &Fault{Status: http.StatusUnauthorized, Code: "invalid_api_key", Message: "Incorrect API key provided: " + r.Header.Get("Authorization")}
		case r.ContentLength > largestRequest:
			fault = &Fault{Status: http.StatusRequestEntityTooLarge, Type: "server_error", Message: "Maximum content size limit (26214400) exceeded"}
		default:
			body, fault = handle(r)
		}
		if audio, isAudio := body.([]byte); isAudio && fault == nil {
			w.Header().Set("Content-Type", "audio/opus")
			_, _ = w.Write(audio)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if fault != nil {
			if fault == RateLimited {
				w.Header().Set("Retry-After", "1")
			}
			w.WriteHeader(fault.Status)
			body = map[string]any{"error": map[string]any{"type": fault.Type, "code": fault.Code, "message": fault.Message, "param": fault.Param}}
			if fault.Body != nil {
				body = fault.Body
			}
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
	if model == "gpt-transcribe" {
		language = r.FormValue("languages[]")
	}
	audio, _ := io.ReadAll(file)
	switch {
	case bytes.HasPrefix(audio, []byte("#!AMR")) || bytes.HasPrefix(audio, []byte{0xff, 0xf1}): // AMR and raw AAC, under any name
		return nil, badRequest("Audio file might be corrupted or unsupported")
	case !slices.Contains(strings.Fields(".flac .mp3 .mp4 .mpeg .mpga .m4a .ogg .wav .webm"), path.Ext(header.Filename)):
		return nil, badRequest("Invalid file format.")
	case model == "" || strings.HasPrefix(model, "gpt-") && format != "json":
		return nil, badRequest("response_format '%s' is not compatible with model '%s'.", format, model)
	case language != "" && len(language) != 2:
		return nil, badRequest("Invalid language '%s'. Language parameter must be specified in ISO-639-1 format.", language)
	}
	request, _ := json.Marshal(map[string]string{"model": model, "language": language, "name": header.Filename, "file": string(audio)})
	answer := s.next(r, request)
	if model == "gpt-transcribe" {
		usage := map[string]any{"type": "duration", "seconds": 9}
		return map[string]any{"text": answer.Text, "languages": []any{map[string]any{"code": "pt"}}, "usage": usage}, answer.Fault
	}
	if format != "verbose_json" {
		return map[string]any{"text": answer.Text}, answer.Fault
	}
	return map[string]any{"task": "transcribe", "language": "portuguese", "duration": 8.5, "text": answer.Text}, answer.Fault
}
