package sheet

import (
	"testing"
	"unicode/utf8"
)

func FuzzRowsAreTextInOrder(f *testing.F) {
	for _, seed := range []string{"a,b\npão,\"1,\n50\"\n", "\ufeffa;b;\r\n;;\r\n", "sep=|\ra|b", "\xff\xfea\x00\t\x00b\x00", "p\xe3o\t\"x", "\ufeffp\xe3o"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		last := Row{}
		for row, err := range Rows(data) {
			if err != nil {
				return
			}
			if len(row.Cells) == 0 || len(row.Raw) != len(row.Cells) || row.Sheet == last.Sheet && row.Number <= last.Number {
				t.Fatalf("%+v follows %+v", row, last)
			}
			for _, cell := range row.Cells {
				if !utf8.ValidString(cell) {
					t.Fatalf("a cell is %q", cell)
				}
			}
			last = row
		}
	})
}
