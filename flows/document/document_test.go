package document

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"
)

func passages(ctx context.Context, name, data string) string {
	read, err := Read(ctx, name, []byte(data))
	if err != nil {
		return err.Error()
	}
	var texts []string
	for _, passage := range read.Passages(name) {
		texts = append(texts, fmt.Sprint(passage.Page, " ", passage.Text))
	}
	return strings.Join(texts, "¶")
}

func docx(body string) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	part, _ := archive.Create("word/document.xml")
	fmt.Fprintf(part, `<w:document xmlns:w="w"><w:body>%s</w:body></w:document>`, body)
	part, _ = archive.Create("word/_rels/document.xml.rels")
	fmt.Fprint(part, `<Relationships><Relationship Id="rId4" Target="https://shop.example/book" TargetMode="External"/></Relationships>`)
	_ = archive.Close()
	return file.String()
}

func xlsx(rows ...[]any) string {
	book := excelize.NewFile()
	for i, row := range rows {
		_ = book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row)
	}
	file, _ := book.WriteToBuffer()
	return file.String()
}

// pdf has a page for each content. It has no table of its objects, which readers rebuild.
func pdf(contents ...string) string {
	var pages, objects string
	for i, content := range contents {
		var packed bytes.Buffer
		packer := zlib.NewWriter(&packed)
		fmt.Fprintf(packer, "BT /F 12 Tf 20 700 Td %s ET", content)
		_ = packer.Close()
		pages += fmt.Sprint(3+2*i, " 0 R ")
		objects += fmt.Sprintf("%d 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents %d 0 R"+
			"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>>> endobj\n"+
			"%[2]d 0 obj <</Length %d/Filter/FlateDecode>> stream\n%s\nendstream endobj\n", 3+2*i, 4+2*i, packed.Len(), packed.String())
	}
	return fmt.Sprintf("%%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Count %d/Kids[%s]>> endobj\n%strailer <</Root 1 0 R>>\n%%%%EOF",
		len(contents), pages, objects)
}

func TestEachKindGivesItsPassages(t *testing.T) {
	for name, c := range map[string][2]string{
		"a.md": {"Hi\r\n\r\n# Shop\r\n## Hours\r\nNine.\r\n```\r\n# code\r\n```\r\n\r\nPrices\r\n---\r\nTen.\r\n# Alone",
			"0 Hi¶0 Shop\nHours\nNine.\n```\n# code\n```¶0 Shop\nPrices\nTen.¶0 Alone"},
		"a.TXT":  {"Promo\xe7\xe3o, as a %PDF- file", "0 Promoção, as a %PDF- file"},
		"a.csv":  {"Prices;\n\nitem;price\npão;1,50", "0 Prices\nitem | price\npão | 1,50"},
		"a.xlsx": {xlsx([]any{"item", "price"}, []any{"pão", 1.5}), "0 Sheet1\nitem | price\npão | 1.5"},
		"a.docx": {docx(`<w:p><w:pPr><w:pStyle w:val="Ttulo1"/></w:pPr><w:r><w:t>Preços</w:t></w:r></w:p>
			<w:p><w:r><w:t>En</w:t></w:r><w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:r><w:t>trega</w:t><w:tab/><w:t>grátis</w:t></w:r></w:p>
			<w:tbl><w:tr><w:tc><w:p><w:r><w:t>pão</w:t></w:r></w:p></w:tc><w:tc><w:p><w:r><w:t>2</w:t></w:r></w:p></w:tc></w:tr></w:tbl>`),
			"0 Preços\nEntrega grátis\n\npão | 2 |"},
		"withdrawn.docx": {docx(`<w:p><w:pPr><w:rPr><w:vanish/></w:rPr><w:pPrChange><w:pPr><w:pStyle w:val="Heading1"/></w:pPr></w:pPrChange></w:pPr>
			<w:r><w:rPr><w:strike w:val="0"/></w:rPr><w:t>Cake: </w:t></w:r><w:r><w:rPr><w:strike/></w:rPr><w:t>40</w:t></w:r><w:r><w:t>30</w:t></w:r>
			<w:r><w:rPr><w:vanish/></w:rPr><w:t>costs us 12</w:t></w:r></w:p><w:p><w:r><w:t>Daily.</w:t></w:r></w:p>`), "0 Cake: 30\n\nDaily."},
		"links.docx": {docx(`<w:p><w:hyperlink r:id="rId4"><w:r><w:t>Book</w:t></w:r></w:hyperlink><w:r><w:t> or </w:t></w:r>
			<w:r><w:fldChar w:fldCharType="begin"/><w:instrText> HYPERLINK "mailto:a@shop.example" </w:instrText><w:fldChar w:fldCharType="separate"/></w:r>
			<w:r><w:t>write</w:t></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r></w:p>`), "0 Book (https://shop.example/book) or write (a@shop.example)"},
		"a.pdf": {pdf(`[(P\343o)-400(fresco)] TJ 0 -14 Td (todo dia) Tj`, "", "(Fim) Tj"), "1 Pão fresco\ntodo dia¶3 Fim"},
	} {
		if got := passages(t.Context(), name, c[0]); got != c[1] {
			t.Errorf("%s: got %q, want %q", name, got, c[1])
		}
	}
}

func TestAHiddenColumnIsNotForTheModel(t *testing.T) {
	book, _ := excelize.OpenReader(strings.NewReader(xlsx([]any{"item", "cost", "margin", "price"}, []any{"cake", 12, 18, 30}, []any{nil, 5})))
	_ = book.SetColVisible("Sheet1", "B:C", false)
	file, _ := book.WriteToBuffer()
	if got := passages(t.Context(), "a.xlsx", file.String()); got != "0 Sheet1\nitem | price\ncake | 30" {
		t.Errorf("%q", got)
	}
}

func TestAFileThatCannotBeReadSaysWhy(t *testing.T) {
	for name, c := range map[string][2]string{
		"scan.pdf":    {pdf(""), "OCR"},
		"cut.pdf":     {"%PDF-1.7 cut", "damaged"},
		"page.pdf":    {"<html>", "not the .pdf"},
		"old.doc":     {"\xd0\xcf\x11\xe0", "old Office"},
		"photo.png":   {"\x89PNG", "not Markdown"},
		"nested.docx": {docx(strings.Repeat("<w:p>", 1000)), "too deeply"},
		"long.docx":   {docx(strings.Repeat("<w:p><w:t>"+strings.Repeat("a", 1<<20)+"</w:t></w:p>", 9)), "limit of 8 MB"},
	} {
		if got := passages(t.Context(), name, c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("%s: %.200q", name, got)
		}
	}
}

func TestAPDFThatTakesLongIsCutOffAndFreesItsPlace(t *testing.T) {
	if _, err := readers(); err != nil {
		t.Fatal(err)
	}
	slow := []byte(pdf(strings.Repeat("(a) Tj ", 2_000_000)))
	for range pdfsAtOnce + 1 {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		if _, err := Read(ctx, "slow.pdf", slow); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		cancel()
	}
	if got := passages(t.Context(), "a.pdf", pdf("(Fim) Tj")); got != "1 Fim" {
		t.Error(got)
	}
}

func TestPassagesAreBoundedAndLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"pão", " ", "\n", "\n\n", ". ", strings.Repeat("é", 700)}), 1, 60).Draw(t, "text"), "")
		var all string
		for _, passage := range (&Document{Sections: []Section{{Text: text}}}).Passages("a") {
			if len(passage.Text) > longestPassage || !utf8.ValidString(passage.Text) {
				t.Fatalf("a passage is %q", passage.Text)
			}
			all += passage.Text
		}
		if strings.Join(strings.Fields(all), "") != strings.Join(strings.Fields(text), "") {
			t.Fatal("text was lost")
		}
	})
}

func TestAPDFsMemoryLeavesFewCopiesAsItGrows(t *testing.T) {
	m, copies := newMemory(0, 0), map[*byte]bool{}
	m.Reallocate(1 << 16)[7] = 1
	for size := uint64(1 << 20); size <= pdfMemory; size += 1 << 20 {
		data := m.Reallocate(size)
		copies[&data[0]] = true
		if uint64(len(data)) != size || data[7] != 1 || len(copies) > 2 {
			t.Fatalf("at %d bytes it has %d, after %d copies", size, len(data), len(copies))
		}
	}
}
