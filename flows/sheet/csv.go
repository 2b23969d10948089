package sheet

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const sampleRows = 100

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// encodings is what a file without a byte order mark is in, by whether it is valid UTF-8.
	encodings = map[bool]encoding.Encoding{true: unicode.UTF8, false: charmap.Windows1252}
	// separatorLine is how Excel is told the separator.
	separatorLine = regexp.MustCompile(`^"?sep=([,;|\t])"?\n`)
)

// Text decodes a text file, and ends its lines with \n.
func Text(data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encodings[utf8.Valid(data)].NewDecoder()), data)
	decoded := lineEnds.Replace(string(text))
	if err != nil || strings.ContainsRune(decoded, 0) || !utf8.ValidString(decoded) { // after UTF-8's mark, bytes pass unchecked
		return "", errors.New("it is not text; save it as UTF-8")
	}
	return decoded, nil
}

func readCSV(data []byte, emit func(Row) bool) error {
	text, err := Text(data)
	if err != nil {
		return err
	}
	separator := separatorOf(text)
	if named := separatorLine.FindStringSubmatch(text); named != nil {
		text, separator = text[len(named[0])-1:], rune(named[1][0])
	}
	reader := newReader(text, separator)
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := reader.FieldPos(0)
		more := emit(Row{Number: line, Cells: cells, Raw: cells})
		if !more {
			return nil
		}
	}
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return reader
}

// separatorOf chooses the sign that gives the most rows one width. The comma is last, since prices and prose have it too.
func separatorOf(text string) rune {
	best, most := ',', 0
	for _, separator := range "\t;|," {
		reader, widths := newReader(text, separator), map[int]int{}
		for range sampleRows {
			cells, _ := reader.Read()
			widths[len(cells)]++
			if len(cells) > 1 && widths[len(cells)] > most {
				best, most = separator, widths[len(cells)]
			}
		}
	}
	return best
}
