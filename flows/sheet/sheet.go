// Package sheet reads CSV, TSV and Excel files as people save them, and writes them so that Excel opens them rightly.
package sheet

import (
	"bytes"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// Row is a row that has something in it.
type Row struct {
	Sheet  string   // the name of its tab; empty in a CSV file
	Number int      // its row, or in a CSV file its line, from 1
	Cells  []string // as the person saw them, trimmed, and without the empty ones at the end
	// Raw is the same cells of an Excel file before their format, so that a phone which shows as 5.512E+12 has its digits.
	// In a CSV file it is Cells.
	Raw []string
	// Hidden says that Excel did not show it, as under a filter.
	Hidden bool

	width    int // with the empty cells at the end
	head     head
	from1904 bool // its dates count from then, as in files of older Macs
}

// Visible is Cells without those that Excel did not show.
func (r Row) Visible() []string {
	if r.Hidden {
		return nil
	}
	cells := slices.Clone(r.Cells)
	for _, run := range slices.Backward(r.head.hiddenColumns) {
		first, last := max(run.First-1, 0), min(run.Last, len(cells))
		if first < last {
			cells = slices.Delete(cells, first, last)
		}
	}
	return trimmed(cells)
}

// ErrOldOffice is the error for the container that both of these have.
var ErrOldOffice = errors.New("it has a password or is in an old Office format; save it as .xlsx or .docx with no password")

// IsOldOffice reports whether a file is one of Office 97-2003, or a newer one with a password.
func IsOldOffice(data []byte) bool { return bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) }

// IsZip reports whether a file is packed as those of Office are.
func IsZip(data []byte) bool { return bytes.HasPrefix(data, []byte("PK\x03\x04")) }

// Rows gives the rows of a file, whose kind it tells from the content. Hidden tabs are left out. An error ends them.
func Rows(data []byte) iter.Seq2[Row, error] { return Country{}.Rows(data) }

// Rows gives the rows of a file as someone in the country sees them.
func (c Country) Rows(data []byte) iter.Seq2[Row, error] {
	read := c.readerOf(data)
	return func(yield func(Row, error) bool) {
		stopped := false
		emit := func(row Row) bool {
			row.width, row.Cells = len(row.Cells), trimmed(row.Cells)
			row.Raw = append(trimmed(row.Raw), make([]string, len(row.Cells))...)[:len(row.Cells)]
			stopped = len(row.Cells) > 0 && !yield(row, nil)
			return !stopped
		}
		if err := read(emit); err != nil && !stopped {
			yield(Row{}, err)
		}
	}
}

// readerOf decodes a text file at once, so that its bytes need not stay in memory beside its text.
func (c Country) readerOf(data []byte) func(emit func(Row) bool) error {
	switch {
	case IsOldOffice(data):
		return func(func(Row) bool) error { return ErrOldOffice }
	case IsZip(data):
		return func(emit func(Row) bool) error { return c.readExcel(data, emit) }
	}
	text, err := Text(data)
	if err != nil {
		return func(func(Row) bool) error { return err }
	}
	return func(emit func(Row) bool) error { return readCSV(text, emit) }
}

// failedFormula is what Excel, LibreOffice and Google Sheets show in place of a value, in the commonest languages.
var failedFormula = regexp.MustCompile(`^(#(N/[AD]|NV|N/B)|#[¡¿]?(DIV/0|REF|BEZUG|VALUE|VALORE?|VALEUR|WERT|N[AO]ME|NOM|NOMBRE|N[UÚ]M|ZAHL|NULL|NULO|ERROR?|SPILL|CALC)[!?]|#{5,}|Erro?:\d{3})$`)

// trimmed also empties a cell whose formula failed, so that nobody is told that they owe #N/A.
func trimmed(cells []string) []string {
	cells = slices.Clone(cells)
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
		if (strings.HasPrefix(cells[i], "#") || strings.HasPrefix(cells[i], "Err")) && failedFormula.MatchString(cells[i]) {
			cells[i] = ""
		}
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
