package sheet

import (
	"regexp"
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

// ParseTime reads a date as people of the country write it.
func (c Country) ParseTime(text string, zone *time.Location) (time.Time, error) {
	return expression.ParseWrittenTime(text, c.code, zone)
}

var (
	shownDate    = regexp.MustCompile(`\d[-/.](\d+|\pL+\.?)[-/.]\d|\pL{3}.* \d{4}\b`)
	yearlessDate = regexp.MustCompile(`^(\pL[\pL-]*\.?,? )?\d\d?(/\d\d?|([-/ ]| de )\pL{3,}\.?)( \d\d?[:h]\d\d.*)?$`)
)

// Date gives a date cell of an Excel file in ISO 8601, whatever order its format shows. Any other cell stays as it is.
func (r Row) Date(i int) string {
	const year1990 = 32874 // below it, 1/2 is a fraction
	shown := r.Cells[i]
	serial, err := strconv.ParseFloat(r.Raw[i], 64)
	if err != nil {
		return shown
	}
	moment, err := excelize.ExcelDateToTime(serial, r.from1904)
	moment = moment.Round(time.Second)
	if err == nil && (shownDate.MatchString(shown) && strings.Contains(shown, moment.Format("06")) || yearlessDate.MatchString(shown) && serial > year1990) {
		return moment.Format(time.DateTime)
	}
	return shown
}
