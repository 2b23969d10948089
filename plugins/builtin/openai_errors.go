package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/openai/openai-go/v3/option"

	"github.com/zapflow/zapflow/sdk"
)

const largestErrorBody = 64 << 10

// apiError is a status from 400 up.
type apiError struct {
	response                   *http.Response
	message, kind, code, param string
}

func (e *apiError) Error() string {
	status := e.response.StatusCode
	if status == http.StatusUnauthorized {
		return "OpenAI answered 401: the API key was refused" // its own message quotes part of the key
	}
	return fmt.Sprintf("OpenAI answered %d: %.1000s", status, cmp.Or(e.message, http.StatusText(status)))
}

// noAnswer is why a request that succeeded has nothing to use.
type noAnswer string

func (e noAnswer) Error() string { return "the model gave no answer: " + string(e) }

// readAPIErrors takes the place of the library's reading, which knows only OpenAI's own shape.
func readAPIErrors(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(request)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, largestErrorBody)) // the status says enough without it
	failure := readAPIError(body)
	if failure.message == "" && !strings.Contains(response.Header.Get("Content-Type"), "html") {
		failure.message = strings.ToValidUTF8(strings.TrimSpace(string(body)), "")
	}
	failure.response = response
	return nil, &failure
}

func readAPIError(body []byte) apiError {
	value, _ := sdk.ParseJSON(body)
	return apiErrorIn(value)
}

// apiErrorIn finds an error that is an object, a string (Ollama, xAI) or inside an array (Gemini).
func apiErrorIn(value any) (found apiError) {
	switch value := value.(type) {
	case string:
		found.message = value
	case []any:
		if len(value) > 0 {
			return apiErrorIn(value[0])
		}
	case map[string]any:
		found = apiErrorIn(value["error"])
		found.message = cmp.Or(sdk.Text(value["message"]), found.message, sdk.Text(value["detail"]))
		found.kind, found.code = cmp.Or(found.kind, sdk.Text(value["type"])), cmp.Or(found.code, sdk.Text(value["code"]))
		found.param = cmp.Or(found.param, sdk.Text(value["param"]))
	}
	return found
}

var unsupported = regexp.MustCompile(`(?i)unsupported|not support|deprecated`)

// refusesParameter reports whether the model does not take a parameter at all, as opposed to a value that is out of range.
func refusesParameter(err error, name string) bool {
	failure, answered := errors.AsType[*apiError](err)
	return answered && failure.response.StatusCode == http.StatusBadRequest && unsupported.MatchString(failure.code+" "+failure.message) &&
		(failure.param == name || failure.param == "" && strings.Contains(failure.message, name))
}

// openAIError says what the server said, and whether another attempt may help.
func openAIError(err error) error {
	if _, final := errors.AsType[noAnswer](err); final || errors.Is(err, sdk.ErrRefused) {
		return err
	}
	failure, answered := errors.AsType[*apiError](err)
	switch {
	case !answered:
		return sdk.Temporary(fmt.Errorf("OpenAI: %w", err), 0)
	case failure.kind == "insufficient_quota" || failure.code == "insufficient_quota":
		return failure // a 429 that only paying ends
	}
	return temporaryByStatus(failure, failure.response)
}
