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

func TestNoCellOfACSVFileRunsOrLosesDigits(t *testing.T) {
	var file bytes.Buffer
	err := sheet.WriteCSV(&file, ';', slices.Values([][]string{{"=1+1", " @a", "5511988887777", "01310", "0", "12", "a;b"}}))
	if want := "\ufeff'=1+1;' @a;'5511988887777;'01310;0;12;\"a;b\"\r\n"; err != nil || file.String() != want {
		t.Errorf("%q (%v)", &file, err)
	}
}
