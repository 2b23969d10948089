package sheet

import (
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/zapflow/zapflow/flows/locale"
)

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

// calendar is how Excel writes dates in a language. The zero calendar is English, as the library has it.
type calendar struct {
	tag      string // which makes a format name its months and days in the language
	longDate string
}

var calendars = map[string]calendar{
	"pt": {"[$-416]", `dddd\, d "de" mmmm "de" yyyy`}, "es": {"[$-C0A]", `dddd\, d "de" mmmm "de" yyyy`}, "de": {"[$-407]", `dddd\, d\. mmmm yyyy`},
	"fr": {"[$-40C]", "dddd d mmmm yyyy"}, "it": {"[$-410]", "dddd d mmmm yyyy"}, "nl": {"[$-413]", "dddd d mmmm yyyy"},
	"id": {"[$-421]", `dddd\, d mmmm yyyy`}, "tr": {"[$-41F]", "d mmmm yyyy dddd"},
}

func (c Country) calendar() calendar {
	spoken, _, _ := strings.Cut(locale.OfCountry(c.code), "-")
	return calendars[spoken]
}

// options has the formats that Excel takes from the reader's computer.
func (c Country) options() excelize.Options {
	options := excelize.Options{ShortDatePattern: c.shortDate()}
	if own := c.calendar(); own.tag != "" {
		options.LongDatePattern, options.LongTimePattern = own.tag+own.longDate, "hh:mm:ss"
	}
	return options
}

var namesMonthOrDay = regexp.MustCompile(`(?i)mmm|ddd`)

// translateDates has the formats that name no language use the country's, as Excel does.
func (c Country) translateDates(book *excelize.File) error {
	tag, styles := c.calendar().tag, book.Styles
	if tag == "" || styles == nil || styles.CellXfs == nil {
		return nil
	}
	// A file has only the numbers of these formats, so each becomes one of its own.
	for id, code := range map[int]string{15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy"} {
		var own *int
		for i, style := range styles.CellXfs.Xf {
			if style.NumFmtID == nil || *style.NumFmtID != id {
				continue
			}
			if own == nil {
				added, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
				if err != nil {
					return err
				}
				own = styles.CellXfs.Xf[added].NumFmtID
			}
			styles.CellXfs.Xf[i].NumFmtID = own
		}
	}
	if styles.NumFmts == nil {
		return nil
	}
	for _, format := range styles.NumFmts.NumFmt {
		if namesMonthOrDay.MatchString(format.FormatCode) && !strings.Contains(format.FormatCode, "[$-") {
			format.FormatCode = tag + format.FormatCode
		}
	}
	return nil
}

var shownAmount = regexp.MustCompile(`^(\D*?)(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+\.\d+)(\D*)$`)

// amount writes a number of an Excel file with the country's marks, since the file has those of no country.
func (c Country) amount(shown, raw string, texts map[string]bool) string {
	if !strings.ContainsAny(shown, ".,") || c.decimal != "," && shown == raw {
		return shown
	}
	value, err := strconv.ParseFloat(raw, 64)
	parts := shownAmount.FindStringSubmatch(shown)
	if err != nil || parts == nil || shown == raw && texts[raw] {
		return shown
	}
	digits, value := parts[2], math.Abs(value)
	if strings.Contains(parts[3], "%") {
		value *= 100
	}
	written, _ := strconv.ParseFloat(strings.ReplaceAll(digits, ",", ""), 64)
	if math.Abs(written-value) >= 1 { // such as a date
		return shown
	}
	digits = roundedAsExcel(digits, written, value)
	if c.decimal == "," {
		digits = strings.NewReplacer(",", c.group, ".", c.decimal).Replace(digits)
	}
	return parts[1] + digits + parts[3]
}

// roundedAsExcel mends a half that the library rounded down. In binary 1.005 is a little less, but Excel goes by 15 decimal digits.
func roundedAsExcel(digits string, written, value float64) string {
	_, fraction, _ := strings.Cut(digits, ".")
	places := len(fraction)
	if lost := (value - written) * math.Pow10(places); !(math.Abs(lost-0.5) < 0.01) {
		return digits
	}
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(value, 'e', 14, 64))
	if !strings.Contains(digits, ",") {
		return exact.FloatString(places)
	}
	rounded, _ := strconv.ParseFloat(exact.FloatString(places), 64)
	return message.NewPrinter(language.English).Sprintf("%."+strconv.Itoa(places)+"f", rounded)
}
