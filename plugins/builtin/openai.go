package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3/option"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

const openAIBaseURL = "https://api.openai.com/v1"

// Unusable says how to turn on the steps that a config uses and that cannot work yet.
func Unusable(config *flows.Config) error {
	for _, instance := range config.Instances {
		if instance.OpenAI != nil {
			return nil // then a key at the top is not needed, and the steps of an instance that has none say so
		}
	}
	for _, step := range []string{"transcribe", "llm", "speak"} {
		if err := checkOpenAI(config.OpenAI.APIKey, config.OpenAI.BaseURL); err != nil && config.Uses(step) {
			return fmt.Errorf("%s is off, because %w", step, err)
		}
	}
	return nil
}

func isOpenAI(baseURL string) bool {
	return baseURL == "" || strings.TrimSuffix(baseURL, "/") == openAIBaseURL
}

// checkOpenAI lets a server of one's own go without a key.
func checkOpenAI(apiKey, baseURL string) error {
	if apiKey == "" && isOpenAI(baseURL) {
		return errors.New("there is no OpenAI key: put OPENAI_API_KEY in a .env beside the config, give the instance its own openai.api_key, or set openai.base_url to a compatible server")
	}
	return nil
}

// openAIOptions leaves retries to the engine, which keeps them in the trace and on its clock.
func openAIOptions(settings sdk.OpenAI, clients Clients) ([]option.RequestOption, error) {
	options := []option.RequestOption{
		option.WithBaseURL(cmp.Or(settings.BaseURL, openAIBaseURL)), option.WithHTTPClient(clients(!settings.PublicOnly)), option.WithMaxRetries(0),
		option.WithMiddleware(readAPIErrors, limitAnswer),
	}
	if settings.APIKey != "" {
		options = append(options, option.WithAPIKey(settings.APIKey))
	}
	return options, checkOpenAI(settings.APIKey, settings.BaseURL)
}

func limitAnswer(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(request)
	if err == nil {
		response.Body = limited(response.Body, largestFile, noAnswer(errFileTooLarge.Error()))
	}
	return response, err
}
