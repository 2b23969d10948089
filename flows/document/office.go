package document

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/flows/sheet"
)

const (
	deepestElement = 200
	// mostTitleRows is how many rows may stand above a table's header.
	mostTitleRows = 10
)

var (
	wordBody  = regexp.MustCompile(`^word/document\d*\.xml$`)
	linkField = regexp.MustCompile(`^\s*HYPERLINK "([^"]+)"`)
	// Word names a style in its own language, less the accented letters.
	headingStyle = regexp.MustCompile(`(?i)^(?:heading|t[ií]?tulo|titre|titolo|berschrift|kop)([1-9])$`)
)

func (d *Document) readOffice(data []byte) error {
	archive, err := sheet.OpenZip(data)
	if err != nil {
		return err
	}
	for _, part := range archive.File {
		if wordBody.MatchString(part.Name) {
			return d.readWord(part, sheet.Targets(archive, part.Name))
		} else if strings.HasPrefix(part.Name, "xl/") {
			return d.readTables(data)
		}
	}
	return errKind
}

func (d *Document) readWord(part *zip.File, targets map[string]string) error {
	content, err := part.Open()
	if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	defer content.Close()
	w, decoder := word{outline: outline{Document: d}, targets: targets}, xml.NewDecoder(content)
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return w.begin(0, "")
		} else if err != nil {
			return fmt.Errorf("it is damaged: %w", err)
		}
		if err := w.take(token); err != nil {
			return err
		}
	}
}

// word follows the elements of a Word document.
type word struct {
	outline
	open         []string
	paragraph    strings.Builder
	headingLevel int
	targets      map[string]string
	link         string // the address of the link that is open
	withdrawn    bool   // the run is hidden, or struck through
}

func (w *word) within(name string) bool { return slices.Contains(w.open, name) }

func (w *word) take(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		w.start(token)
	case xml.CharData:
		if w.within("t") {
			w.write(string(token))
		} else if field := linkField.FindSubmatch(token); field != nil && w.within("instrText") {
			w.link = string(field[1])
		}
	case xml.EndElement:
		w.open = w.open[:len(w.open)-1]
		return w.end(token.Name.Local)
	}
	if len(w.open) > deepestElement {
		return errors.New("it is damaged: its elements are nested too deeply")
	} else if w.paragraph.Len()+w.body.Len() > longestText {
		return errTooLong
	}
	return nil
}

func (w *word) write(text string) {
	// A text box is there twice, and so is text that was moved while changes were tracked.
	if !w.withdrawn && !w.within("Fallback") && !w.within("moveFrom") {
		w.paragraph.WriteString(text)
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, each := range element.Attr {
		if each.Name.Local == name {
			return each.Value
		}
	}
	return ""
}

func (w *word) start(element xml.StartElement) {
	w.open = append(w.open, element.Name.Local)
	if w.within("pPrChange") || w.within("rPrChange") { // the formats from before a tracked change
		return
	}
	value := attribute(element, "val")
	switch element.Name.Local {
	case "r":
		w.withdrawn = false
	case "vanish", "strike", "dstrike":
		w.withdrawn = w.withdrawn || !w.within("pPr") && !slices.Contains([]string{"0", "false", "off"}, value)
	case "tab", "ptab", "br", "cr":
		w.write(" ")
	case "noBreakHyphen":
		w.write("-")
	case "hyperlink":
		w.link = w.targets[attribute(element, "id")]
	case "fldSimple":
		if field := linkField.FindStringSubmatch(attribute(element, "instr")); field != nil {
			w.link = field[1]
		}
	case "fldChar":
		if attribute(element, "fldCharType") == "end" {
			w.endLink()
		}
	case "pStyle":
		if style := headingStyle.FindStringSubmatch(value); style != nil {
			w.headingLevel = int(style[1][0] - '0')
		}
	}
}

// endLink puts the address after its label, since a model cannot pass on "click here".
func (w *word) endLink() {
	address := strings.TrimPrefix(strings.TrimPrefix(w.link, "mailto:"), "tel:")
	isPublic := address != w.link || strings.HasPrefix(address, "http") // others are files on the writer's disk
	if isPublic && !strings.HasSuffix(w.paragraph.String(), address) {
		w.write(" (" + address + ")")
	}
	w.link = ""
}

func (w *word) end(name string) error {
	switch name {
	case "hyperlink", "fldSimple":
		w.endLink()
	case "tc":
		w.body.WriteString("| ")
	case "tr":
		w.body.WriteString("\n")
	case "p":
		text, level := strings.TrimSpace(w.paragraph.String()), w.headingLevel
		w.paragraph.Reset()
		w.headingLevel = 0
		switch {
		case text == "":
		case w.within("tc"):
			w.body.WriteString(text + " ")
		case level > 0:
			return w.begin(level, text)
		default:
			w.body.WriteString(text + "\n\n")
		}
	}
	return nil
}

// readTables makes a section of each tab. Its heading is the rows down to the first with several cells.
func (d *Document) readTables(data []byte) error {
	var tab, heading string
	var body strings.Builder
	headingRows := 0
	for row, err := range sheet.Rows(data) {
		if err == nil && row.Sheet != tab {
			err = d.add(Section{Heading: heading, Text: body.String()})
			tab, heading, headingRows = row.Sheet, row.Sheet+"\n", 0
			body.Reset()
		}
		if err != nil {
			return err
		}
		cells := row.Visible()
		if len(cells) == 0 {
			continue
		}
		line := strings.Join(strings.Fields(strings.Join(cells, " | ")), " ") + "\n"
		if headingRows == mostTitleRows {
			body.WriteString(line)
		} else {
			heading, headingRows = heading+line, headingRows+1
		}
		if slices.ContainsFunc(cells[:len(cells)-1], func(cell string) bool { return cell != "" }) {
			headingRows = mostTitleRows
		}
		if body.Len() > longestText {
			return errTooLong
		}
	}
	return d.add(Section{Heading: heading, Text: body.String()})
}
