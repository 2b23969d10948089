package openaitest

import (
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-json"
)

// speak is /audio/speech as compatible servers have it. OpenAI's audio models are not on it.
func (s *Server) speak(r *http.Request) (any, *Fault) {
	body, _ := io.ReadAll(r.Body)
	var request struct {
		Model, Input, Voice string
		Format              string `json:"response_format"`
	}
	switch err := json.Unmarshal(body, &request); {
	case err != nil || request.Voice == "" || request.Input == "" || utf8.RuneCountInString(request.Input) > 4096:
		return nil, badRequest("model, voice and an input of up to 4096 characters are required")
	case !strings.Contains(request.Model, "tts"):
		return nil, &Fault{Status: http.StatusNotFound, Type: "invalid_request_error", Message: "Invalid URL (POST /v1/audio/speech)"}
	}
	answer := s.next(r, body)
	if request.Format != "opus" {
		return []byte("ID3 the default is MP3"), answer.Fault
	}
	return answer.Audio, answer.Fault
}
