package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/zapflow/zapflow/sdk"
)

const openAIBaseURL = "https://api.openai.com/v1"

// CheckOpenAI says how to turn transcribe and llm on, if they are off. A server of one's own may need no key.
func CheckOpenAI(apiKey, baseURL string) error {
	if apiKey == "" && cmp.Or(strings.TrimSuffix(baseURL, "/"), openAIBaseURL) == openAIBaseURL {
		return errors.New("there is no OpenAI key: put OPENAI_API_KEY in a .env beside the config, or set openai.base_url to a compatible server")
	}
	return nil
}

// openAIOptions leaves retries to the engine, which keeps them in the trace and on its clock.
func openAIOptions(host sdk.Host, clients Clients) ([]option.RequestOption, error) {
	settings := host.OpenAI()
	options := []option.RequestOption{
		option.WithBaseURL(cmp.Or(settings.BaseURL, openAIBaseURL)), option.WithHTTPClient(clients(true)), option.WithMaxRetries(0),
	}
	if settings.APIKey != "" {
		options = append(options, option.WithAPIKey(settings.APIKey))
	}
	return options, CheckOpenAI(settings.APIKey, settings.BaseURL)
}

// openAIError says what the server said, and whether another attempt may help.
func openAIError(err error) error {
	refusal, answered := errors.AsType[*openai.Error](err)
	if !answered {
		return sdk.Temporary(fmt.Errorf("OpenAI: %w", err), 0)
	}
	if refusal.StatusCode == http.StatusUnauthorized {
		return errors.New("OpenAI answered 401: the API key was refused") // its own message quotes part of the key
	}
	err = fmt.Errorf("OpenAI answered %d: %s", refusal.StatusCode, cmp.Or(refusal.Message, http.StatusText(refusal.StatusCode)))
	if refusal.Code == "insufficient_quota" {
		return err // a 429 that only paying ends
	}
	return temporaryByStatus(err, refusal.Response)
}
