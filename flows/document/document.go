// Package document reads the text of Markdown, text, PDF, Word, CSV and Excel files, and cuts it into passages.
package document

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/flows/sheet"
)

const (
	// LargestFile is the most bytes that a file may have.
	LargestFile = 32 << 20
	longestText = 8 << 20
)

var (
	// ErrTooLarge is the error for a file of more than LargestFile.
	ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MB", LargestFile>>20)
	errTooLong  = fmt.Errorf("its text is longer than the limit of %d MB", longestText>>20)
	errKind     = errors.New("it is not Markdown, text, PDF, Word (.docx), CSV or Excel (.xlsx)")
)

// Section is a page, a table, or what stands under a heading.
type Section struct {
	Heading string // with the headings above it; of a table, its first row
	Text    string
	Page    int
}

// Document is the text of a file.
type Document struct {
	Sections []Section
	length   int
}

func (d *Document) add(section Section) error {
	section.Heading, section.Text = strings.TrimSpace(section.Heading), strings.TrimSpace(section.Text)
	if section.Heading != "" || section.Text != "" {
		d.Sections, d.length = append(d.Sections, section), d.length+len(section.Heading)+len(section.Text)
	}
	if d.length > longestText {
		return errTooLong
	}
	return nil
}

// IsPDF looks as far into a file as readers do.
func IsPDF(data []byte) bool {
	return bytes.Contains(data[:min(len(data), 1024)], []byte("%PDF-"))
}

// Read tells a PDF or an Office file by its content, and the others by their name. Its error says what is wrong with "it".
func Read(ctx context.Context, name string, data []byte) (*Document, error) {
	d, ending := new(Document), strings.ToLower(path.Ext(name))
	var err error
	switch {
	case len(data) > LargestFile:
		err = ErrTooLarge
	case sheet.IsOldOffice(data):
		err = sheet.ErrOldOffice
	case sheet.IsZip(data):
		err = d.readOffice(data)
	case ending == ".csv", ending == ".tsv":
		err = d.readTables(data)
	case ending == ".md", ending == ".markdown":
		err = d.readMarkdown(data)
	case ending != ".txt" && IsPDF(data):
		err = d.readPDF(ctx, data)
	case ending == ".txt", ending == "":
		err = d.readText(data)
	case slices.Contains([]string{".pdf", ".docx", ".xlsx"}, ending):
		err = fmt.Errorf("it is damaged, or not the %s file that its name says", ending)
	default:
		err = errKind
	}
	if err == nil && len(d.Sections) == 0 {
		err = errors.New("it has no text; a scan needs text recognition (OCR) first")
	}
	return d, err
}

func (d *Document) readText(data []byte) error {
	text, err := sheet.Text(data)
	if err != nil {
		return err
	}
	return d.add(Section{Text: text})
}

// Text is the whole document.
func (d *Document) Text() string {
	parts := make([]string, len(d.Sections))
	for i, section := range d.Sections {
		parts[i] = strings.TrimSpace(section.Heading + "\n" + section.Text)
	}
	return strings.Join(parts, "\n\n")
}
