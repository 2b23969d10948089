package builtin

import (
	"errors"
	"io"
	"net/http"
)

// limited bounds an answer that a library would read whole.
func limited(body io.ReadCloser, most int64, refusal error) io.ReadCloser {
	return limitedBody{http.MaxBytesReader(nil, body, most), refusal}
}

type limitedBody struct {
	io.ReadCloser
	refusal error
}

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = b.refusal
	}
	return n, err
}
