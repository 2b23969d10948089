package builtin

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"

	"github.com/openai/openai-go/v3/option"
)

// inline is a file in a request. The library copies a text at each level of its JSON, which comes to twenty times a
// file's size. So it is given a mark, and the file takes that place on the way out.
type inline struct {
	mark string
	data []byte
}

// dataURL gives the address that stands for a file in the message.
func (m *llmMessage) dataURL(mimeType string, data []byte) string {
	mark := rand.Text()
	m.inlines = append(m.inlines, inline{mark, data})
	return "data:" + mimeType + ";base64," + mark
}

func withInlines(messages []llmMessage) option.RequestOption {
	var files []inline
	for _, message := range messages {
		files = append(files, message.inlines...)
	}
	return option.WithMiddleware(func(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		if len(files) == 0 {
			return next(request)
		}
		marked, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		body := fillIn(marked, files)
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		return next(request)
	})
}

func fillIn(marked []byte, files []inline) []byte {
	size := len(marked)
	for _, file := range files {
		size += base64.StdEncoding.EncodedLen(len(file.data))
	}
	body := append(make([]byte, 0, size), marked...)
	for _, file := range files {
		if before, after, found := bytes.Cut(body, []byte(file.mark)); found {
			after = bytes.Clone(after)
			body = append(base64.StdEncoding.AppendEncode(before, file.data), after...)
		}
	}
	return body
}
