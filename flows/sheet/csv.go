package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	sampleRows = 100
	// A cell takes some fifty times its separator in memory, so one endless line must not be split.
	longestLine = 1 << 20
)

var (
	// encodings is what a file without a byte order mark is in, by whether it is valid UTF-8.
	encodings = map[bool]encoding.Encoding{true: unicode.UTF8, false: charmap.Windows1252}
	quoted    = regexp.MustCompile(`^\s*"(.*)"\s*$`)
	// separatorLine is how Excel is told the separator.
	separatorLine = regexp.MustCompile(`^"?sep=([,;|\t])"?\n`)
)

// Text decodes a text file, and ends its lines with \n.
func Text(data []byte) (string, error) {
	var text strings.Builder
	text.Grow(len(data))
	_, err := io.Copy(&text, transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(encodings[utf8.Valid(data)].NewDecoder())))
	decoded := strings.ReplaceAll(strings.ReplaceAll(text.String(), "\r\n", "\n"), "\r", "\n")
	if err != nil || strings.ContainsRune(decoded, 0) || !utf8.ValidString(decoded) { // after UTF-8's mark, bytes pass unchecked
		return "", errors.New("it is not text; save it as UTF-8")
	}
	return decoded, nil
}

func checkLines(text string) error {
	number := 0
	for line := range strings.SplitSeq(text, "\n") {
		number++
		if len(line) > longestLine {
			return fmt.Errorf("its line %d is longer than the limit of %d MB", number, longestLine>>20)
		}
	}
	return nil
}

func readCSV(text string, emit func(Row) bool) error {
	if err := checkLines(text); err != nil {
		return err
	}
	separator := separatorOf(text)
	if named := separatorLine.FindStringSubmatch(text); named != nil {
		text, separator = text[len(named[0])-1:], rune(named[1][0])
	}
	reader, linesAbove := newReader(text, separator), 0
	for {
		start := reader.InputOffset()
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var line int
		if stray, isStray := errors.AsType[*csv.ParseError](err); isStray {
			// A stray quote spoils only its own line. The library would take the rows below it into one cell.
			linesAbove += stray.StartLine
			text = text[start:]
			var alone string
			alone, text, _ = strings.Cut(strings.TrimLeft(text, "\n"), "\n")
			cells, line, reader = looseCells(alone, separator, stray.Err), linesAbove, newReader(text, separator)
		} else {
			line, _ = reader.FieldPos(0)
			line += linesAbove
		}
		for i, cell := range cells {
			cells[i] = unguarded(cell)
		}
		more := emit(Row{Number: line, Cells: cells, Raw: cells})
		if !more {
			return nil
		}
	}
}

// looseCells reads a line whose quotes break the rules, such as one that begins with "Zé" da Silva.
func looseCells(line string, separator rune, mistake error) []string {
	if errors.Is(mistake, csv.ErrBareQuote) {
		reader := newReader(line, separator)
		reader.LazyQuotes = true
		cells, _ := reader.Read()
		return cells
	}
	cells := strings.Split(line, string(separator))
	for i, cell := range cells {
		if inner := quoted.FindStringSubmatch(cell); inner != nil {
			cells[i] = strings.ReplaceAll(inner[1], `""`, `"`)
		}
	}
	return cells
}

// unguarded takes off what exports, ours too, put around a cell so that Excel keeps it as text.
func unguarded(cell string) string {
	if inner, marked := strings.CutPrefix(cell, "'"); marked && needsMark(inner) {
		return inner
	}
	if formula, isFormula := strings.CutPrefix(cell, "="); isFormula {
		if inner := quoted.FindStringSubmatch(formula); inner != nil {
			return inner[1]
		}
	}
	return cell
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// separatorOf chooses the sign that gives the most rows one width. The comma is last, since prices and prose have it too.
func separatorOf(text string) rune {
	best, most := ',', 0
	for _, separator := range "\t;|," {
		reader, widths := newReader(text, separator), map[int]int{}
		reader.LazyQuotes = true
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
