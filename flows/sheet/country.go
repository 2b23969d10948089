package sheet

import (
	"fmt"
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

func (c Country) monthFirst() bool {
	return slices.Contains([]string{"US", "PH", "PR", "GU", "AS", "VI", "MP", "FM", "MH", "PW"}, c.code)
}

// shortDate is Excel's default date, which follows the reader's country and is not in the file.
func (c Country) shortDate() string {
	switch {
	case c.monthFirst():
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

var (
	writtenTime = regexp.MustCompile(`^(?:[a-z-]+\.?,? )??(\d{1,4}|[a-z]{3,})\.?(?:[-/.]| de | )(\d\d?|[a-z]{3,})\.?(?:[-/.]| de |,? )(\d{1,4})` +
		`(?:(?:,? | as | at | a las | - |t)(\d\d?)(?:[:h](\d\d)?(?::(\d\d))?h?)? ?(?:([ap])\.? ?m\.?)?)?$`)
	monthNames = []string{"jan ene", "feb fev", "mar", "apr abr", "may mai", "jun", "jul", "aug ago", "sep set", "oct out", "nov", "dec dez dic"}
)

// ParseTime reads a date, with or without a time of day, as people write it. The country says what 02/03 means.
func (c Country) ParseTime(text string, zone *time.Location) (time.Time, error) {
	if moment, err := expression.ParseTime(text, zone); err == nil {
		return moment, nil
	}
	parts := writtenTime.FindStringSubmatch(strings.Join(strings.Fields(expression.Fold(text)), " "))
	if parts == nil {
		return time.Time{}, fmt.Errorf("%.40q is not a date; write it with its year, as 2027-01-31 or 2027-01-31 14:30", text)
	}
	day, month, year, order := parts[1], parts[2], parts[3], "day/month/year"
	switch {
	case len(day) == 4 && number(day) > 0:
		day, year, order = year, day, "year/month/day"
	case number(month) == 0:
	case c.code == "" && number(day) != number(month) && number(day) > 0 && max(number(day), number(month)) <= 12:
		return time.Time{}, fmt.Errorf("%.40q could be read two ways; set the instance's country, or write it as 2027-01-31", text)
	case number(day) == 0, c.monthFirst(), c.code == "" && number(month) > 12:
		day, month, order = month, day, "month/day/year"
	}
	if len(year) == 2 {
		year = "20" + year
	}
	monthNumber := number(month)
	if len(month) >= 3 {
		monthNumber = 1 + slices.IndexFunc(monthNames, func(names string) bool { return strings.Contains(names, month[:3]) })
	}
	hour := number(parts[4])
	if half := parts[7]; half != "" && hour <= 12 {
		hour = hour%12 + 12*strings.Count(half, "p")
	}
	moment, err := expression.ParseTime(fmt.Sprintf("%s-%02d-%02dT%02d:%02d:%02d", year, monthNumber, number(day), hour, number(parts[5]), number(parts[6])), zone)
	if err != nil {
		return moment, fmt.Errorf("%.40q is not a date when read as %s", text, order)
	}
	return moment, nil
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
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
