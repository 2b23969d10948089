package sheet

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"

	"github.com/xuri/excelize/v2"
)

const largestUnpacked = 256 << 20

// OpenZip opens an Office file, and refuses one that would unpack to too much. Reading a part stops at its stated size.
func OpenZip(data []byte) (*zip.Reader, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	left := uint64(largestUnpacked)
	for _, part := range archive.File {
		if part.UncompressedSize64 > left {
			return nil, fmt.Errorf("it unpacks to more than the limit of %d MB", largestUnpacked>>20)
		}
		left -= part.UncompressedSize64
	}
	return archive, nil
}

// UnpackedSize is what a file says that it unzips to. It is 0 for one that is no zip.
func UnpackedSize(data []byte) (size float64) {
	if !IsZip(data) {
		return 0
	}
	if archive, _ := zip.NewReader(bytes.NewReader(data), int64(len(data))); archive != nil {
		for _, part := range archive.File {
			size += float64(part.UncompressedSize64) // whole numbers could overflow
		}
	}
	return size
}

// guarded turns the library's panic on a damaged file into an error.
func guarded(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("it is damaged, or no Excel workbook (%w); save it as .xlsx or .csv", err)
		}
	}()
	return call()
}

func (c Country) readExcel(data []byte, emit func(Row) bool) error {
	archive, err := OpenZip(data)
	if err != nil {
		return err
	}
	var texts map[string]bool
	var book *excelize.File
	var tabs []string
	err = guarded(func() (err error) {
		texts, err = scanParts(archive)
		if err != nil {
			return err
		}
		book, err = excelize.OpenReader(bytes.NewReader(data), c.options())
		if err != nil {
			return err
		}
		for _, name := range book.GetSheetList() {
			if visible, _ := book.GetSheetVisible(name); visible {
				tabs = append(tabs, name)
			}
		}
		if book.SheetCount == 0 {
			return excelize.ErrWorkbookFileFormat
		}
		return c.translateDates(book)
	})
	if book != nil {
		defer book.Close()
	}
	more := true
	for i := 0; i < len(tabs) && more && err == nil; i++ {
		blank := Row{Sheet: tabs[i], head: readHead(archive, book, tabs[i])}
		if properties := book.WorkBook.WorkbookPr; properties != nil {
			blank.from1904 = properties.Date1904
		}
		more, err = c.readTab(book, blank, texts, emit)
	}
	return err
}

// readTab gives the rows of the tab that blank names.
func (c Country) readTab(book *excelize.File, blank Row, texts map[string]bool, emit func(Row) bool) (more bool, _ error) {
	var shown, raw *excelize.Rows
	err := guarded(func() error {
		var first, second error
		shown, first = book.Rows(blank.Sheet)
		raw, second = book.Rows(blank.Sheet)
		return cmp.Or(first, second)
	})
	if err != nil {
		return false, err
	}
	defer shown.Close()
	defer raw.Close()
	for number := 1; number <= excelize.TotalRows; number++ {
		row, found := blank, false
		row.Number = number
		err := guarded(func() error {
			found = shown.Next()
			raw.Next()
			if !found {
				return shown.Error()
			}
			row.Hidden = shown.GetRowOpts().Hidden || number == blank.head.hiddenFirstRow
			var first, second error
			row.Cells, first = shown.Columns()
			row.Raw, second = raw.Columns(excelize.Options{RawCellValue: true})
			return cmp.Or(first, second)
		})
		if err != nil || !found {
			return true, err
		}
		for i := range min(len(row.Cells), len(row.Raw)) {
			row.Cells[i] = c.amount(row.Cells[i], row.Raw[i], texts)
		}
		more = emit(row)
		if !more {
			return false, nil
		}
	}
	return true, nil
}
