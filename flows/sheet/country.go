package sheet

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/flows/locale"
)

// Country is how the spreadsheets of a country write dates and numbers. The zero Country is none in particular.
type Country struct {
	code           string
	group, decimal string
}

// In returns the ways of a country such as BR, or with "" of none.
func In(code string) Country {
	if code == "" {
		return Country{}
	}
	marks := []rune(message.NewPrinter(language.Make(locale.OfCountry(code)+"-u-nu-latn")).Sprintf("%.1f", 1234567.5))
	return Country{code, string(marks[len(marks)-6]), string(marks[len(marks)-2])}
}

// Separator is what Excel expects between the cells of a CSV file there.
func (c Country) Separator() rune {
	if c.decimal == "," {
		return ';'
	}
	return ','
}

// shortDate is Excel's default date, which follows the reader's country and is not in the file.
func (c Country) shortDate() string {
	switch {
	case locale.MonthFirst(c.code):
		return "m/d/yyyy"
	case slices.Contains([]string{"", "CA", "CN", "HU", "JP", "KR", "LT", "SE", "TW", "ZA"}, c.code):
		return "yyyy-mm-dd"
	case slices.Contains([]string{"AT", "CH", "CZ", "DE", "FI", "NO", "PL", "RO", "RU", "TR", "UA"}, c.code):
		return `dd\.mm\.yyyy`
	}
	return "dd/mm/yyyy"
}

var shownAmount = regexp.MustCompile(`^(\D*?)(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+\.\d+)(\D*)$`)

// amount writes a number of an Excel file with the country's marks, since the file has those of no country.
func (c Country) amount(shown, raw string, texts func() map[string]bool) string {
	if c.decimal != "," || !strings.ContainsAny(shown, ".,") {
		return shown
	}
	value, err := strconv.ParseFloat(raw, 64)
	parts := shownAmount.FindStringSubmatch(shown)
	if err != nil || parts == nil || shown == raw && texts()[raw] {
		return shown
	}
	written, _ := strconv.ParseFloat(strings.ReplaceAll(parts[2], ",", ""), 64)
	if math.Abs(written-math.Abs(value)) >= 1 && !strings.Contains(parts[3], "%") { // such as a date
		return shown
	}
	return parts[1] + strings.NewReplacer(",", c.group, ".", c.decimal).Replace(parts[2]) + parts[3]
}

// ParseTime reads a date as people of the country write it.
func (c Country) ParseTime(text string, zone *time.Location) (time.Time, error) {
	return expression.ParseWrittenTime(text, c.code, zone)
}

var shownDate = regexp.MustCompile(`\d[-/.](\d+|\pL+)[-/.]\d|\pL{3}.* \d{4}\b`)

// Date gives a date cell of an Excel file in ISO 8601, whatever order its format shows. Any other cell stays as it is.
func (r Row) Date(i int) string {
	serial, err := strconv.ParseFloat(r.Raw[i], 64)
	if err != nil || !shownDate.MatchString(r.Cells[i]) {
		return r.Cells[i]
	}
	for _, from1904 := range []bool{false, true} {
		if moment, err := excelize.ExcelDateToTime(serial, from1904); err == nil && strings.Contains(r.Cells[i], moment.Format("06")) {
			return moment.Round(time.Second).Format(time.DateTime)
		}
	}
	return r.Cells[i]
}
