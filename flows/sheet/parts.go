package sheet

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
	"golang.org/x/net/html/charset"
)

// newDecoder reads a part in the encoding that it declares, as the library does.
func newDecoder(content io.Reader) *xml.Decoder {
	decoder := xml.NewDecoder(content)
	decoder.CharsetReader = charset.NewReaderLabel
	return decoder
}

// Targets gives, by their ids, the parts and addresses that a part of an Office file refers to.
func Targets(archive *zip.Reader, part string) map[string]string {
	content, err := archive.Open(path.Join(path.Dir(part), "_rels", path.Base(part)+".rels"))
	if err != nil {
		return nil
	}
	defer content.Close()
	var all struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:",attr"`
		}
	}
	_ = newDecoder(content).Decode(&all) // those before any damage still serve
	targets := map[string]string{}
	for _, each := range all.Relationship {
		targets[each.ID] = each.Target
	}
	return targets
}

// columns is a run of a tab's columns, counted from 1.
type columns struct {
	First  int  `xml:"min,attr"`
	Last   int  `xml:"max,attr"`
	Hidden bool `xml:"hidden,attr"`
}

// head is what the start of a tab says, and the library does not.
type head struct {
	hiddenColumns  []columns // which it tells only with the whole tab in memory
	hiddenFirstRow int       // which it misses when that is not row 1
}

func readHead(archive *zip.Reader, book *excelize.File, tab string) (found head) {
	var part string
	for _, each := range book.WorkBook.Sheets.Sheet {
		if each.Name == tab {
			part = Targets(archive, "xl/workbook.xml")[each.ID]
		}
	}
	part, isAbsolute := strings.CutPrefix(part, "/")
	if !isAbsolute {
		part = path.Join("xl", part)
	}
	content, err := archive.Open(part)
	if err != nil {
		return found // the library reports the damage
	}
	defer content.Close()
	decoder := newDecoder(content)
	for len(found.hiddenColumns) < excelize.MaxColumns {
		token, err := decoder.Token()
		if err != nil {
			break
		}
		switch start, _ := token.(xml.StartElement); start.Name.Local {
		case "col":
			var run columns
			if err := decoder.DecodeElement(&run, &start); err == nil && run.Hidden {
				found.hiddenColumns = append(found.hiddenColumns, run)
			}
		case "row":
			var first struct {
				Number int  `xml:"r,attr"`
				Hidden bool `xml:"hidden,attr"`
			}
			if err := decoder.DecodeElement(&first, &start); err == nil && first.Hidden {
				found.hiddenFirstRow = first.Number
			}
			return found
		}
	}
	return found
}

var decimal = regexp.MustCompile(`^[-+]?\d+\.\d+$`)

// scanParts refuses broken XML, where the library would end a tab without a word. It also finds the texts that look
// like numbers, such as 2.5, since the library tells a cell's type only with its whole tab in memory.
func scanParts(archive *zip.Reader) (decimalTexts map[string]bool, _ error) {
	decimalTexts = map[string]bool{}
	for _, part := range archive.File {
		if !strings.HasPrefix(part.Name, "xl") || path.Ext(part.Name) != ".xml" {
			continue
		}
		if err := scanPart(part, decimalTexts); err != nil {
			return nil, fmt.Errorf("%.100q: %w", part.Name, err)
		}
	}
	return decimalTexts, nil
}

func scanPart(part *zip.File, decimalTexts map[string]bool) error {
	content, err := part.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	decoder, inText, formulaText := newDecoder(content), false, false
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if text, isText := token.(xml.CharData); isText && inText && decimal.Match(text) {
			decimalTexts[string(text)] = true
		}
		start, _ := token.(xml.StartElement)
		if start.Name.Local == "c" {
			formulaText = slices.Contains(start.Attr, xml.Attr{Name: xml.Name{Local: "t"}, Value: "str"})
		}
		inText = start.Name.Local == "t" || start.Name.Local == "v" && formulaText
	}
}
