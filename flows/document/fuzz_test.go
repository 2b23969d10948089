package document

import (
	"testing"
	"unicode/utf8"
)

// PDFs are left out: PDFium reads them, inside WASM.
func FuzzAnyFileGivesBoundedText(f *testing.F) {
	f.Add(uint8(0), "# Shop\n```\n# code\n```\nPrices\n---\nTen.")
	f.Add(uint8(1), "Promo\xe7\xe3o\r\n\r\nHoje.")
	f.Add(uint8(2), "sep=;\nPrices;\n\nitem;price\n\"pão\";1,50")
	f.Add(uint8(3), `<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>A</w:t></w:r></w:p><w:tbl><w:tr><w:tc><w:p><w:r><w:t>b</w:t></w:r></w:p></w:tc></w:tr></w:tbl>`)
	f.Add(uint8(4), xlsx([]any{"item", "price"}, []any{"pão", 1.5}))
	f.Fuzz(func(t *testing.T, kind uint8, data string) {
		name := []string{"a.md", "a.txt", "a.csv", "a.docx", "a.xlsx"}[kind%5]
		if name == "a.docx" {
			data = docx(data)
		}
		if IsPDF([]byte(data)) {
			t.Skip()
		}
		read, err := Read(t.Context(), name, []byte(data))
		if err != nil {
			return
		}
		for _, passage := range read.Passages(name) {
			if len(passage.Text) > 2*longestPassage || !utf8.ValidString(passage.Text) {
				t.Fatalf("a passage is %q", passage.Text)
			}
		}
	})
}
