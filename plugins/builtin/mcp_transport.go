package builtin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/zapflow/zapflow/sdk"
)

// mcpTransport adds a server's headers, and tells which requests the server did not act on, since the library does not.
type mcpTransport struct {
	http.RoundTripper
	headers map[string]string
}

func (t mcpTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range t.headers {
		request.Header.Set(name, escapeWhere(value, unicode.IsControl))
	}
	response, err := t.RoundTripper.RoundTrip(request)
	if request.Method != http.MethodPost { // a GET resumes the answer to a call that has begun
		return response, err
	}
	if failure, _ := errors.AsType[*net.OpError](err); failure != nil && failure.Op == "dial" && !errors.Is(err, sdk.ErrRefused) {
		return nil, sdk.Temporary(err, 0)
	} else if err != nil {
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		response.Body.Close()
		return nil, temporaryByStatus(fmt.Errorf("it answered %s", response.Status), response)
	case http.StatusBadRequest, http.StatusNotFound:
		return unlessForgotten(request, response)
	}
	if !strings.Contains(response.Header.Get("Content-Type"), "text/event-stream") { // whose events the library bounds
		response.Body = limited(response.Body, maxText, errAnswerTooLarge)
	}
	return response, nil
}

// forgotten is how servers that answer 400, and not the protocol's 404, speak of a session from before their restart.
var forgotten = regexp.MustCompile(`(?i)session[ _-]?(id|not found|expired)|(invalid|unknown|no valid) session|server not initialized`)

// unlessForgotten is needed for a 404 too: with an error in its body, the library would keep the session for ever.
func unlessForgotten(request *http.Request, response *http.Response) (*http.Response, error) {
	body, _ := io.ReadAll(io.LimitReader(response.Body, largestErrorBody)) // the status says enough without it
	response.Body.Close()
	if request.Header.Get("Mcp-Session-Id") != "" && (response.StatusCode == http.StatusNotFound || forgotten.Match(body)) {
		return nil, mcp.ErrSessionMissing
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
