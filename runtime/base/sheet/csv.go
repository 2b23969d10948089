// Package sheet writes tables for spreadsheets.
package sheet

import (
	"encoding/csv"
	"io"
	"iter"
	"strings"
)

// WriteCSV writes rows that Excel opens as UTF-8, and in which no cell runs as a formula.
func WriteCSV(to io.Writer, separator rune, rows iter.Seq[[]string]) error {
	if _, err := io.WriteString(to, "\ufeff"); err != nil {
		return err
	}
	writer := csv.NewWriter(to)
	writer.Comma, writer.UseCRLF = separator, true
	var cells []string
	for row := range rows {
		cells = cells[:0]
		for _, cell := range row {
			cells = append(cells, asText(cell))
		}
		if err := writer.Write(cells); err != nil {
			return err
		}
	}
	writer.Flush()
	return writer.Error()
}

func asText(cell string) string {
	if first := strings.TrimLeft(cell, " "); first != "" && strings.ContainsAny(first[:1], "=+-@\t\r\n") {
		return "'" + cell
	}
	return cell
}
