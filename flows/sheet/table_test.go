package sheet_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/flows/sheet"
)

func rowsIn(t *testing.T, country string, file []byte) (rows []sheet.Row) {
	t.Helper()
	for row, err := range sheet.In(country).Rows(file) {
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestTheHeaderAndThePhonesAreFound(t *testing.T) {
	isPhone := func(typed string) bool {
		digits, err := phones.In("BR", "").Digits(typed)
		return err == nil && phones.Valid(digits)
	}
	for file, want := range map[string]string{
		"Lista de telefones\n\nNome,TELEFONE\nAna,11988887777":                    "nome *telefone 1",
		"Loja;11 3333-4444\nNome;Valor;Fone\nAna;1;sem telefone\nBo;2;1133334444": "nome valor *fone 2",
		"Tel. fixo,WhatsApp\n1133334444,11988887777":                              "tel._fixo *whatsapp 1",
		"WhatsApp,Celular\nsim,11988887777":                                       "whatsapp *celular 1",
		"CPF,Número,Cliente\n11988887777,12,11977776666":                          "cpf numero *cliente 1",
		"Data de  Emissão,a,a,,phone\n2027-01-31,,,,+14155550123":                 "data_de_emissao a a_2 column_4 *phone 1",
		"phone,valor\n11988887777,1,50":                                           "*phone valor 1",
		"phone,valor,\n11988887777,1,note":                                        "*phone valor column_3 1",
		"11988887777\n11977776666":                                                "*column_1 2",
		"Ana,11988887777\nBo,\nCy,11977776666":                                    "column_1 *column_2 3",
		"a,b\n11988887777,11977776666":                                            "it is not clear which column has the phones; name one of a, b",
	} {
		rows := rowsIn(t, "BR", []byte(file))
		table, err := sheet.FindTable(rows, "", isPhone)
		got := fmt.Sprint(err)
		if err == nil {
			table.Columns[table.Phone].Key, got = "*"+table.Columns[table.Phone].Key, ""
			for _, column := range table.Columns {
				got += column.Key + " "
			}
			got += fmt.Sprint(len(rows) - table.First)
		}
		if got != want {
			t.Errorf("%q: %s, not %s", file, got, want)
		}
	}
}

func TestDatesFollowTheCountry(t *testing.T) {
	for written, want := range map[string]string{
		"BR 02/03/2027": "2027-03-02 00:00", "US 02/03/2027": "2027-02-03 00:00", " 25/03/2027": "2027-03-25 00:00", " 3/25/27": "2027-03-25 00:00",
		"DE 2.3.27 9:05": "2027-03-02 09:05", "BR 2/3/2027 às 14h": "2027-03-02 14:00", "US 2/3/2027 12:30 AM": "2027-02-03 00:30",
		"US 2-Mar-27": "2027-03-02 00:00", "BR Mar 2, 2027 2:30 PM": "2027-03-02 14:30", "US 2027/3/2 9:00": "2027-03-02 09:00",
		"BR terça-feira, 2 de março de 2027": "2027-03-02 00:00", "US Tuesday, March 2, 2027": "2027-03-02 00:00",
		" 02/03/2027": "two ways", "BR 03/25/2027": "day/month/year", "BR 30/02/2027": "not a date", "BR 02/03": "with its year",
	} {
		country, text, _ := strings.Cut(written, " ")
		moment, err := sheet.In(country).ParseTime(text, time.UTC)
		got := moment.Format(time.DateTime)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: %s, not %s", written, got, want)
		}
	}
}

func TestAWorkbookReadsAsItsCountrySawIt(t *testing.T) {
	book, day := excelize.NewFile(), time.Date(2027, time.March, 2, 0, 0, 0, 0, time.UTC)
	for i, cell := range []struct {
		value  any
		format int
	}{{day, 14}, {1234.5, 4}, {89.9, 0}, {"1.500", 0}, {5511988887777, 11}, {5511990000000, 11}, {day.Add(14 * time.Hour), 22}, {"2.5", 0}, {1.125, 0}} {
		name := string(rune('A'+i)) + "1"
		style, err := book.NewStyle(&excelize.Style{NumFmt: cell.format})
		if err := errors.Join(err, book.SetCellValue("Sheet1", name, cell.value), book.SetCellStyle("Sheet1", name, name, style)); err != nil {
			t.Fatal(err)
		}
	}
	file, _ := book.WriteToBuffer()
	for country, want := range map[string]string{
		"BR": "02/03/2027 1.234,50 89,9 1.500 2.5 1,125", "US": "3/2/2027 1,234.50 89.9 1.500 2.5 1.125", "DE": "02.03.2027 1.234,50 89,9 1.500 2.5 1,125",
	} {
		row := rowsIn(t, country, file.Bytes())[0]
		whole, _ := row.Phone(4)
		_, rounded := row.Phone(5)
		if got := strings.Join(slices.Concat(row.Cells[:4], row.Cells[7:]), " "); got != want || row.Date(6) != "2027-03-02 14:00:00" || whole != "5511988887777" || !errors.Is(rounded, sheet.ErrRounded) {
			t.Errorf("%s: %q, %s, %s, %v", country, row.Cells, row.Date(6), whole, rounded)
		}
	}
}

// cellIn is a workbook's one cell. Its format is a code, or the number of one that Excel has built in.
func cellIn(t *testing.T, country string, book *excelize.File, value, format any) sheet.Row {
	t.Helper()
	var style excelize.Style
	if code, isCode := format.(string); isCode {
		style.CustomNumFmt = &code
	}
	style.NumFmt, _ = format.(int)
	id, err := book.NewStyle(&style)
	if err := errors.Join(err, book.SetCellValue("Sheet1", "A1", value), book.SetCellStyle("Sheet1", "A1", "A1", id)); err != nil {
		t.Fatal(err)
	}
	file, _ := book.WriteToBuffer()
	return rowsIn(t, country, file.Bytes())[0]
}

func TestFormatsReadAsExcelShowsThem(t *testing.T) {
	const tuesday, systemDate = 46448.5, `[$-F800]dddd\,\ mmmm\ dd\,\ yyyy`
	for _, c := range []struct {
		country       string
		value, format any
		want          string
	}{
		{"BR", tuesday, systemDate, "terça-feira, 2 de março de 2027"}, {"MX", tuesday, systemDate, "martes, 2 de marzo de 2027"},
		{"US", tuesday, systemDate, "Tuesday, March 02, 2027"}, {"BR", tuesday + 0.1, `[$-F400]h:mm:ss\ AM/PM`, "14:24:00"},
		{"BR", tuesday, "mmmm/yyyy", "março/2027"}, {"BR", tuesday + 31, 17, "abr-27"}, {"BR", tuesday, "[$-409]mmmm", "March"},
		{"BR", 1.005, `"R$"\ #,##0.00`, "R$ 1,01"}, {"US", 1024.185, 4, "1,024.19"}, {"US", 1.00499, 2, "1.00"}, {"BR", 0.01005, 10, "1,01%"},
	} {
		if got := cellIn(t, c.country, excelize.NewFile(), c.value, c.format).Cells[0]; got != c.want {
			t.Errorf("%v: %s", c, got)
		}
	}
}

func TestADateCellIsItsDayWhateverItShows(t *testing.T) {
	for _, from1904 := range []bool{false, true} {
		for _, format := range []any{14, 15, 16, "dd/mm", `d" de "mmmm`, "ddd dd/mm hh:mm"} {
			book := excelize.NewFile()
			_ = book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904})
			if got := cellIn(t, "BR", book, time.Date(2027, time.March, 23, 0, 0, 0, 0, time.UTC), format).Date(0); got != "2027-03-23 00:00:00" {
				t.Errorf("%v, from 1904 %v: %s", format, from1904, got)
			}
		}
	}
}

func TestAPhoneThatBecameAnAmountGainsNoZero(t *testing.T) {
	rows := append(rowsIn(t, "BR", []byte("1133334444.0;a\n1133334444,00;b")), cellIn(t, "US", excelize.NewFile(), 1133334444, 2))
	for _, row := range rows {
		if got, err := row.Phone(0); got != "1133334444" {
			t.Errorf("%s: %s (%v)", row.Cells[0], got, err)
		}
	}
}

func TestNoCellOfACSVFileRunsOrLosesDigits(t *testing.T) {
	var file bytes.Buffer
	err := sheet.WriteCSV(&file, ';', slices.Values([][]string{{"=1+1", " @a", "5511988887777", "01310", "0", "12", "a;b", "＝1", "a,=1+1", "-12,50", "-1+1"}}))
	if want := "\ufeff'=1+1;' @a;'5511988887777;'01310;0;12;\"a;b\";'＝1;a,'=1+1;-12,50;'-1+1\r\n"; err != nil || file.String() != want {
		t.Errorf("%q (%v)", &file, err)
	}
}
