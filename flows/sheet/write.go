package sheet

import (
	"encoding/csv"
	"io"
	"iter"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
)

// WriteCSV writes rows that Excel opens as UTF-8, and in which no cell runs as a formula or loses digits.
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

var (
	// innerFormula would begin a cell for an Excel that expects another separator than the file's.
	innerFormula = regexp.MustCompile(`([,;\t\r\n]"*)(=|[-+@][^,;\n]*[(|!])`)
	negative     = regexp.MustCompile(`^-\d[\d.,]{0,10}$`)
)

func asText(cell string) string {
	if strings.ContainsAny(cell, ",;\t\r\n") {
		cell = innerFormula.ReplaceAllString(cell, "$1'$2")
	}
	if needsMark(cell) {
		return "'" + cell
	}
	return cell
}

func needsMark(cell string) bool {
	const longestShown = 11 // digits; Excel rounds a longer number, and drops a leading zero
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(cell, " "))
	isNumber := len(cell) > 1 && strings.Trim(cell, "0123456789") == ""
	return strings.ContainsRune("=+-@＝＋－＠\t\r\n", first) && !negative.MatchString(cell) || isNumber && (len(cell) > longestShown || cell[0] == '0')
}

// WriteExcel writes rows as a workbook in which every cell is text. The first row stays in view.
func WriteExcel(to io.Writer, rows iter.Seq[[]string]) error {
	const columnWidth, textFormat = 20, 49
	book := excelize.NewFile()
	defer book.Close()
	writer, err := book.NewStreamWriter(book.GetSheetName(0))
	if err != nil {
		return err
	}
	text, err := book.NewStyle(&excelize.Style{NumFmt: textFormat})
	if err != nil {
		return err
	}
	line := 0
	for row := range rows {
		line++
		if line == 1 {
			_ = writer.SetColWidth(1, len(row), columnWidth) // only looks
			_ = writer.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"})
		}
		cells := make([]any, len(row))
		for i, cell := range row {
			cells[i] = excelize.Cell{StyleID: text, Value: cell}
		}
		corner, _ := excelize.CoordinatesToCellName(1, line) // SetRow refuses a line past the last
		if err := writer.SetRow(corner, cells); err != nil {
			return err
		}
	}
	if err := writer.Flush(); err != nil {
		return err
	}
	return book.Write(to)
}
