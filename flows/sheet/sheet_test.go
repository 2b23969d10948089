package sheet

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func read(data []byte) string {
	var lines []string
	for row, err := range Rows(data) {
		if err != nil {
			return err.Error()
		}
		lines = append(lines, strings.Join(row.Cells, "/"))
	}
	return strings.Join(lines, " ")
}

func TestATableReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, text := range map[string]string{
		"commas":     "a,b\npão,\"1,50\"\n",
		"semicolons": "\ufeffa;b;\r\n;;\r\npão;1,50;\r\n",
		"tabs":       "a\tb\rpão\t1,50",
		"windows":    "sep=;\r\na;b\r\np\xe3o;1,50\r\n",
		"spaces":     "a, b\npão, \"1,50\"\n\n",
		"utf-16":     "\xff\xfea\x00\t\x00b\x00\n\x00p\x00\xe3\x00o\x00\t\x001\x00,\x005\x000\x00",
	} {
		if got := read([]byte(text)); got != "a/b pão/1,50" {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestWhatExportsDoToACell(t *testing.T) {
	for text, want := range map[string]string{
		"a;b\n\n\"Zé\" Silva;1\nAna;2\n\"Bo;3\n\"Cy\";4\nTV 32\";\"5;6\"": `1:a/b 3:"Zé" Silva/1 4:Ana/2 5:"Bo/3 6:Cy/4 7:TV 32"/5;6`,
		`="01310";"=""0800""";'5511988887777;'t Hoekje`:                   "1:01310/0800/5511988887777/'t Hoekje",
		"#N/A;#N/D;#VALOR!;#¡REF!;#DIV/0!;Err:502;########;#1;#PROMO!":    "1:///////#1/#PROMO!",
	} {
		var got []string
		for row, err := range Rows([]byte(text)) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, fmt.Sprint(row.Number, ":", strings.Join(row.Cells, "/")))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: %q", text, got)
		}
	}
}

func TestExcelCellsAreAsShown(t *testing.T) {
	book := excelize.NewFile()
	style, _ := book.NewStyle(&excelize.Style{NumFmt: 2})
	_, _ = book.NewSheet("costs")
	_ = book.SetSheetRow("costs", "A1", &[]any{"secret"})
	_ = book.SetSheetVisible("costs", false)
	_ = book.SetSheetRow("Sheet1", "A3", &[]any{"pão", 1.5, 5511999990001})
	_ = book.SetCellStyle("Sheet1", "B3", "B3", style)
	_ = book.SetSheetRow("Sheet1", "A2", &[]any{"filtered out"})
	_ = book.SetSheetRow("Sheet1", "A4", &[]any{"filtered out too"})
	_, _ = book.SetRowVisible("Sheet1", 2, false), book.SetRowVisible("Sheet1", 4, false)
	file, _ := book.WriteToBuffer()
	var got string
	for row, err := range Rows(file.Bytes()) {
		got += fmt.Sprintln(row.Sheet, row.Number, row.Visible(), row.Raw, err)
	}
	if got != "Sheet1 2 [] [filtered out] <nil>\nSheet1 3 [pão 1.50 5511999990001] [pão 1.5 5511999990001] <nil>\nSheet1 4 [] [filtered out too] <nil>\n" {
		t.Error(got)
	}
}

func TestABadFileSaysWhy(t *testing.T) {
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	_, _ = archive.CreateRaw(&zip.FileHeader{Name: "xl/workbook.xml", UncompressedSize64: 1 << 40})
	_ = archive.Close()
	for want, data := range map[string]string{"unpacks": bomb.String(), "damaged": "PK\x03\x04 cut", "password": "\xd0\xcf\x11\xe0", "not text": "\x89PNG\x00"} {
		if got := read([]byte(data)); !strings.Contains(got, want) {
			t.Errorf("%s: %q", want, got)
		}
	}
}

// edited is a workbook's file, with a text in one of its parts replaced.
func edited(book *excelize.File, part, old, with string) []byte {
	file, _ := book.WriteToBuffer()
	from, _ := OpenZip(file.Bytes())
	var changed bytes.Buffer
	to := zip.NewWriter(&changed)
	for _, each := range from.File {
		content, _ := fs.ReadFile(from, each.Name)
		if each.Name == part {
			content = bytes.Replace(content, []byte(old), []byte(with), 1)
		}
		writer, _ := to.Create(each.Name)
		_, _ = writer.Write(content)
	}
	_ = to.Close()
	return changed.Bytes()
}

func TestAWorkbookWithBrokenXMLIsRefusedRatherThanCutShort(t *testing.T) {
	book := excelize.NewFile()
	_ = book.SetSheetCol("Sheet1", "A1", &[]any{"Ana", "Bo", 3})
	const tab, texts = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
	for _, edit := range [][3]string{
		{tab, `<row r="2">`, `<row r="2"><c t="inlineStr"><is><t>Silva & Filhos</t></is></c>`},
		{tab, `<row r="2">`, "<row r=\"2\"><c t=\"inlineStr\"><is><t>a\vb</t></is></c>"},
		{tab, `</row>`, `</rows>`},
		{tab, `<row r="3">`, `<!--`},
		{texts, "Bo", "B & o"},
	} {
		if got := read(edited(book, edit[0], edit[1], edit[2])); !strings.Contains(got, "damaged") || !strings.Contains(got, edit[0]) {
			t.Errorf("%q: %q", edit, got)
		}
	}
	if got := read(edited(book, tab, `encoding="UTF-8"`, `encoding="ISO-8859-1"`)); got != "Ana Bo 3" {
		t.Errorf("in another encoding: %q", got)
	}
}

func TestAHiddenColumnStaysHiddenInAnotherEncoding(t *testing.T) {
	book := excelize.NewFile()
	_ = book.SetSheetRow("Sheet1", "A1", &[]any{"price", "cost"})
	_ = book.SetColVisible("Sheet1", "B", false)
	for _, part := range []string{"xl/worksheets/sheet1.xml", "xl/_rels/workbook.xml.rels"} {
		var got string
		for row, err := range Rows(edited(book, part, `encoding="UTF-8"`, `encoding="ISO-8859-1"`)) {
			got += fmt.Sprint(row.Visible(), err)
		}
		if got != "[price] <nil>" {
			t.Errorf("%s: %q", part, got)
		}
	}
}
