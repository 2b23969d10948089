package sdk

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"unicode/utf8"
)

// ParseJSON reads one JSON value into plain form.
func ParseJSON(data []byte) (any, error) {
	if !json.Valid(data) {
		if err := json.NewDecoder(bytes.NewReader(data)).Decode(new(json.RawMessage)); err != nil {
			return nil, err
		}
		return nil, errors.New("unexpected text after the JSON value")
	}
	w := walker{rest: data}
	value := w.value()
	if w.err != nil {
		return nil, w.err
	}
	return value, nil
}

// walker takes values off JSON that is known to be valid. Every event's data, state and result comes through here, and
// encoding/json would build each twice to keep whole numbers exact.
type walker struct {
	rest []byte
	err  error
}

// next passes what separates values, and returns the byte after it.
func (w *walker) next() byte {
	for ; ; w.rest = w.rest[1:] {
		if c := w.rest[0]; c > ' ' && c != ',' && c != ':' {
			return c
		}
	}
}

func (w *walker) take(count int) (taken []byte) {
	taken, w.rest = w.rest[:count], w.rest[count:]
	return taken
}

func (w *walker) value() any {
	switch w.next() {
	case '{':
		fields := map[string]any{}
		for w.take(1); w.next() != '}'; {
			key := w.text()
			fields[key] = w.value()
		}
		w.take(1)
		return fields
	case '[':
		items := []any{}
		for w.take(1); w.next() != ']'; {
			items = append(items, w.value())
		}
		w.take(1)
		return items
	case '"':
		return w.text()
	case 't':
		w.take(len("true"))
		return true
	case 'f':
		w.take(len("false"))
		return false
	case 'n':
		w.take(len("null"))
		return nil
	}
	return w.number()
}

func (w *walker) text() string {
	end, escaped := 1, false
	for ; w.rest[end] != '"'; end++ {
		if w.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := w.take(end + 1)
	if !escaped && utf8.Valid(quoted) {
		return string(quoted[1:end])
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // it is valid
	return text
}

func (w *walker) number() any {
	end := bytes.IndexAny(w.rest, ",]} \t\r\n")
	if end < 0 {
		end = len(w.rest)
	}
	digits := string(w.take(end))
	if whole, err := strconv.Atoi(digits); err == nil {
		return whole
	}
	number, err := Plain(json.Number(digits))
	if err != nil {
		w.err = err
	}
	return number
}
