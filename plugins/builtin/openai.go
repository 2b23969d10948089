package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

const openAIBaseURL = "https://api.openai.com/v1"

// Unusable says how to turn on the steps that a config uses and that cannot work yet.
func Unusable(config *flows.Config) error {
	for _, step := range []string{"transcribe", "llm"} {
		if err := checkOpenAI(config.OpenAI.APIKey, config.OpenAI.BaseURL); err != nil && config.Uses(step) {
			return fmt.Errorf("%s is off, because %w", step, err)
		}
	}
	return nil
}

// checkOpenAI lets a server of one's own go without a key.
func checkOpenAI(apiKey, baseURL string) error {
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
	return options, checkOpenAI(settings.APIKey, settings.BaseURL)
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
