package api

import (
	"bytes"
	"errors"

	"github.com/danielgtaylor/huma/v2"
	"github.com/goccy/go-json"
)

// maxCommas bounds a body's values before they are read, since huma keeps an error for each one that is wrong.
const maxCommas = 1_000_000

// bodyFormats is JSON alone. huma reads each body twice, once for its schema, so the quicker library matters.
func bodyFormats() map[string]huma.Format {
	format := huma.DefaultJSONFormat
	format.Unmarshal = func(data []byte, target any) error {
		if bytes.Count(data, []byte(",")) > maxCommas {
			return errors.New("the body has more than 1,000,000 commas, which is the limit")
		}
		return json.Unmarshal(withoutBOM(data), target)
	}
	return map[string]huma.Format{"application/json": format, "json": format}
}

// withoutBOM lets a body come from a file that an editor on Windows saved.
func withoutBOM(body []byte) []byte { return bytes.TrimPrefix(body, []byte("\uFEFF")) }
