package openaitest

import (
	"net/http"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

// meanings is the stand-in's dimensions, each with the words that mean it.
var meanings = [][]string{{"dog", "puppy"}, {"car", "parking"}, {"bread", "loaf"}}

// embed needs no script. Each text uses one token.
func (s *Server) embed(r *http.Request) (any, *Fault) {
	var request struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	if err != nil || request.Model == "" || len(request.Input) == 0 || len(request.Input) > 2048 || slices.Contains(request.Input, "") {
		return nil, badParameter("input", "'$.input' is invalid")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.embedded = append(s.embedded, request.Input...)
	var data []any
	for i, text := range slices.Backward(request.Input) { // only index says which is which
		vector := []float64{0.1}
		for _, words := range meanings {
			vector = append(vector, float64(strings.Count(text, words[0])+strings.Count(text, words[1])))
		}
		data = append(data, map[string]any{"object": "embedding", "index": i, "embedding": vector})
	}
	return map[string]any{"object": "list", "model": request.Model, "data": data, "usage": map[string]int{"prompt_tokens": len(data), "total_tokens": len(data)}}, nil
}

// Embedded returns every text that was embedded so far.
func (s *Server) Embedded() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.embedded)
}
