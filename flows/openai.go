package flows

import (
	"cmp"
	"errors"
	"strings"

	"github.com/zapflow/zapflow/sdk"
)

// OpenAI says how the steps that use a model reach an OpenAI-compatible server.
type OpenAI struct {
	ModelServer
	TranscribeModel string       `json:"transcribe_model,omitempty" doc:"The model of a transcribe step that names none. The default is gpt-transcribe."`
	SpeechModel     string       `json:"speech_model,omitempty" doc:"The model of a speak step that names none. The default is gpt-audio-1.5, and tts-1 on another server."`
	EmbeddingModel  string       `json:"embedding_model,omitempty" doc:"With one, such as text-embedding-3-small, knowledge is searched by meaning too."`
	CentsPerMinute  *float64     `json:"cents_per_minute,omitempty" doc:"The price of transcription, for cost_cents. The default is 0.45 for gpt-transcribe, and 0.6 for other models."`
	DailyTokens     int          `json:"daily_tokens,omitempty" doc:"How many tokens an instance may use in a day. The default is no limit."`
	Fallback        *ModelServer `json:"fallback,omitempty" doc:"A second model or server, which llm asks when the first is down."`
}

// ModelServer is a language model and where it is.
type ModelServer struct {
	APIKey  string `json:"api_key,omitempty" doc:"At the top of the file, the default is the variable OPENAI_API_KEY."`
	BaseURL string `json:"base_url,omitempty" doc:"At the top of the file, the default is the variable OPENAI_BASE_URL, or else OpenAI's own."`
	API     string `json:"api,omitempty" enum:"responses,chat" doc:"Which API llm uses. The default is responses for OpenAI itself, and chat (Chat Completions) for any other base_url."`
	Model   string `json:"model,omitempty" doc:"The model of an llm step that names none."`
}

// Normalize checks the settings.
func (o *OpenAI) Normalize() error {
	var all fieldErrors
	o.normalize(&all, "")
	return errors.Join(all...)
}

func (o *OpenAI) normalize(all *fieldErrors, under string) {
	o.ModelServer.normalize(all, under)
	if o.CentsPerMinute != nil && *o.CentsPerMinute < 0 {
		all.add(under+"cents_per_minute", 0, errors.New("a price cannot be negative"))
	}
	if o.DailyTokens < 0 {
		all.add(under+"daily_tokens", 0, errors.New("a limit cannot be negative"))
	}
	if o.Fallback != nil {
		o.Fallback.normalize(all, under+"fallback.")
		if *o.Fallback == (ModelServer{}) {
			all.add(under+"fallback", 0, errors.New("give a model, a base_url or an api_key"))
		}
	}
}

func (s *ModelServer) normalize(all *fieldErrors, under string) {
	s.APIKey, s.BaseURL = strings.TrimSpace(s.APIKey), strings.TrimSpace(s.BaseURL)
	if s.BaseURL != "" {
		all.add(under+"base_url", 0, checkURL(s.BaseURL, "http", "https"))
	}
}

func (o *OpenAI) credentials() []string {
	fallback := cmp.Or(o.Fallback, &ModelServer{})
	return []string{o.APIKey, passwordIn(o.BaseURL), fallback.APIKey, passwordIn(fallback.BaseURL)}
}

// over lays these settings over others. A key goes only to the server that it was given for.
func (s ModelServer) over(base sdk.OpenAI, inFile bool) sdk.OpenAI {
	if s.BaseURL != "" {
		base.BaseURL, base.APIKey, base.API, base.PublicOnly = s.BaseURL, "", "", !inFile
	}
	base.APIKey, base.API, base.Model = cmp.Or(s.APIKey, base.APIKey), cmp.Or(s.API, base.API), cmp.Or(s.Model, base.Model)
	return base
}

// with gives what an instance that has these settings of its own, or none, works with.
func (o *OpenAI) with(own *OpenAI, inFile bool) sdk.OpenAI {
	own = cmp.Or(own, &OpenAI{})
	models := own.over(o.over(sdk.OpenAI{}, true), inFile)
	models.TranscribeModel, models.SpeechModel = cmp.Or(own.TranscribeModel, o.TranscribeModel), cmp.Or(own.SpeechModel, o.SpeechModel)
	models.EmbeddingModel, models.CentsPerMinute = cmp.Or(own.EmbeddingModel, o.EmbeddingModel), cmp.Or(own.CentsPerMinute, o.CentsPerMinute)
	models.DailyTokens = cmp.Or(own.DailyTokens, o.DailyTokens)
	first := models
	first.Model = "" // a fallback that names none has the step's
	switch {
	case own.Fallback != nil:
		models.Fallback = new(own.Fallback.over(first, inFile))
	case o.Fallback != nil && own.BaseURL == "": // else its chats would go to a server that the instance did not choose
		models.Fallback = new(o.Fallback.over(first, true))
	}
	return models
}
