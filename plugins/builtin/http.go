package builtin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

const (
	httpTimeout  = 30 * time.Second
	maxRedirects = 10
)

type httpArgs struct {
	URL       sdk.URL           `json:"url" doc:"The address. What an expression puts in it is escaped. A host that comes from an expression may not be private."`
	Method    string            `json:"method,omitempty" doc:"GET when absent, or POST when there is a body."`
	Query     map[string]string `json:"query,omitempty" doc:"Added to the address."`
	Headers   map[string]string `json:"headers,omitempty" doc:"A line break or other control character in a value is percent-encoded."`
	JSON      any               `json:"json,omitempty" doc:"A body to send as JSON."`
	Form      map[string]string `json:"form,omitempty" doc:"A body to send as a form."`
	Multipart map[string]any    `json:"multipart,omitempty" doc:"A body to send as a form with files. Each value is a text, a file as {media: ID} with an optional file_name and mime_type, or a list of these. A file with no id is left out."`
	Body      string            `json:"body,omitempty" type:"body" doc:"A body to send as text. If it is written as JSON, what an expression puts between its quotes is escaped."`
	Accept    []string          `json:"accept,omitempty" doc:"Statuses from 400 up that are results and not failures, such as 404, 4xx or any."`
	Raw       bool              `json:"raw,omitempty" doc:"Give the body as text even when it is JSON."`
}

type httpResult struct {
	Status  int               `json:"status" doc:"The status code."`
	Headers map[string]string `json:"headers" doc:"With names in lower case."`
	Body    any               `json:"body" doc:"Parsed when it is JSON, else text. Empty when the answer is a file."`
	Media   *httpMedia        `json:"media,omitempty" doc:"The answer, when it is a file and not text. reply and send take its id as media.id."`
}

type httpMedia struct {
	ID       string `json:"id" doc:"The media id."`
	MimeType string `json:"mime_type" doc:"Such as application/pdf."`
	Size     int    `json:"size" doc:"Bytes."`
}

func httpStep(clients Clients) *sdk.Step {
	return flows.DefineStep[httpArgs, httpResult](sdk.Spec{
		Name: "http", Shorthand: "url", HostsOnly: true, Retried: true, Timed: true, Example: `http: "https://shop.example/orders?phone=${{ chat.phone }}"`,
		Doc: "Makes a request, at least once. No connection, a timeout (30s), 408, 429 and 5xx are tried again. Any status from 400 up fails the step, unless accept lists it.",
	}, func(host sdk.Host, args httpArgs) (any, error) {
		client := *clients(args.URL.Trusted)
		client.CheckRedirect = args.checkRedirect
		return host.Network("request", httpTimeout, func(ctx context.Context) (any, error) {
			request, err := args.request(ctx)
			if err != nil {
				return nil, err
			}
			if args.Multipart != nil {
				form, err := openForm(ctx, host, args.Multipart)
				defer form.close()
				if err != nil {
					return nil, err
				}
				form.attach(request)
			}
			response, err := client.Do(request)
			if err != nil {
				return nil, transportError(request, err)
			}
			defer response.Body.Close()
			return args.result(ctx, host, response)
		})
	})
}

func (args httpArgs) request(ctx context.Context) (*http.Request, error) {
	body, contentType, err := args.body()
	if err != nil {
		return nil, err
	}
	method := http.MethodGet
	if body != nil || args.Multipart != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(strings.ToUpper(args.Method), method), args.URL.Text, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if address := request.URL; address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		return nil, fmt.Errorf("%.80q is not an http or https address", args.URL.Text)
	}
	// As a browser does. Go escapes only the path.
	request.URL.RawQuery = escapeWhere(request.URL.RawQuery, func(r rune) bool { return r > unicode.MaxASCII || strings.ContainsRune(` "<>`, r) })
	if len(args.Query) > 0 {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+encodeForm(args.Query), "&")
	}
	request.Header.Set("User-Agent", "zapflow")
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	for name, value := range args.Headers {
		request.Header.Set(name, escapeWhere(value, unicode.IsControl))
	}
	return request, nil
}

func (args httpArgs) body() (body []byte, contentType string, err error) {
	given := 0
	if args.JSON != nil {
		body, err = json.Marshal(args.JSON)
		contentType, given = "application/json", given+1
	}
	if args.Form != nil {
		body, contentType, given = []byte(encodeForm(args.Form)), "application/x-www-form-urlencoded", given+1
	}
	if args.Body != "" {
		body, contentType, given = []byte(args.Body), "text/plain; charset=utf-8", given+1
	}
	if given > 1 || given > 0 && args.Multipart != nil {
		err = errors.New("give only one of json, form, multipart and body")
	}
	return body, contentType, err
}

func encodeForm(fields map[string]string) string {
	values := url.Values{}
	for name, value := range fields {
		values.Set(name, value)
	}
	return values.Encode()
}

func escapeWhere(value string, needs func(rune) bool) string {
	var escaped strings.Builder
	for _, r := range value {
		if needs(r) {
			escaped.WriteString(url.PathEscape(string(r)))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func (args httpArgs) checkRedirect(next *http.Request, before []*http.Request) error {
	if len(before) > maxRedirects {
		return fmt.Errorf("%w: more than %d redirects", sdk.ErrRefused, maxRedirects)
	}
	if next.URL.Host == before[0].URL.Host {
		return nil
	}
	if args.URL.Pinned {
		return fmt.Errorf("%w: a redirect to %s leaves the host that was granted", sdk.ErrRefused, next.URL.Host)
	}
	for name := range args.Headers {
		next.Header.Del(name) // any of them may be a key that is meant for the first host alone
	}
	next.Header.Del("Referer")
	return nil
}

// transportError names the host but not the rest of the address, which may hold a key or someone's text.
func transportError(request *http.Request, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	err = fmt.Errorf("%s %s: %w", request.Method, request.URL.Host, err)
	if errors.Is(err, sdk.ErrRefused) {
		return err
	}
	return sdk.Temporary(err, 0)
}

func (args httpArgs) statusError(response *http.Response) error {
	status, code := response.StatusCode, strconv.Itoa(response.StatusCode)
	accepts := func(accepted string) bool { return accepted == "any" || accepted == code || accepted == code[:1]+"xx" }
	if status < http.StatusBadRequest || slices.ContainsFunc(args.Accept, accepts) {
		return nil
	}
	err := fmt.Errorf("%s %s answered %s", response.Request.Method, response.Request.URL.Host, response.Status)
	return temporaryByStatus(err, response)
}

// temporaryByStatus marks the error of a response that may be different next time.
func temporaryByStatus(err error, response *http.Response) error {
	status := response.StatusCode
	if status < http.StatusInternalServerError && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests {
		return err
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return sdk.Temporary(err, time.Duration(seconds)*time.Second)
}
