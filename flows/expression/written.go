package expression

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/zapflow/zapflow/flows/locale"
)

var (
	writtenTime = regexp.MustCompile(`^(?:[a-z-]+\.?,? )??(\d{1,4}|[a-z]{3,})\.?(?:[-/.]| de | )(\d\d?|[a-z]{3,})\.?(?:[-/.]| de |,? )(\d{1,4})` +
		`(?:(?:,? | as | at | a las | - |t)(\d\d?)(?:[:h](\d\d)?(?::(\d\d))?h?)? ?(?:([ap])\.? ?m\.?)?)?$`)
	monthNames = []string{"jan ene", "feb fev", "mar", "apr abr", "may mai", "jun", "jul", "aug ago", "sep set", "oct out", "nov", "dec dez dic"}
)

// ParseWrittenTime reads a date, with or without a time of day, as people write it. The country says what 02/03 means.
func ParseWrittenTime(text, country string, zone *time.Location) (time.Time, error) {
	if moment, err := ParseTime(text, zone); err == nil {
		return moment, nil
	}
	parts := partsOfTime(text)
	if parts == nil {
		return time.Time{}, fmt.Errorf("%.40q is not a date; write it with its year, as 2027-01-31 or 2027-01-31 14:30", text)
	}
	day, month, year, order := parts[1], parts[2], parts[3], "day/month/year"
	switch {
	case len(day) == 4 && whole(day) > 0:
		day, year, order = year, day, "year/month/day"
	case whole(month) == 0:
	case country == "" && whole(day) != whole(month) && whole(day) > 0 && max(whole(day), whole(month)) <= 12:
		return time.Time{}, fmt.Errorf("%.40q could be read two ways; set the instance's country, or write it as 2027-01-31", text)
	case whole(day) == 0, locale.MonthFirst(country), country == "" && whole(month) > 12:
		day, month, order = month, day, "month/day/year"
	}
	if len(year) == 2 {
		year = "20" + year
	}
	monthNumber := whole(month)
	if len(month) >= 3 {
		monthNumber = 1 + slices.IndexFunc(monthNames, func(names string) bool { return strings.Contains(names, month[:3]) })
	}
	hour := whole(parts[4])
	if half := parts[7]; half != "" && hour <= 12 {
		hour = hour%12 + 12*strings.Count(half, "p")
	}
	moment, err := ParseTime(fmt.Sprintf("%s-%02d-%02dT%02d:%02d:%02d", year, monthNumber, whole(day), hour, whole(parts[5]), whole(parts[6])), zone)
	if err != nil {
		return moment, fmt.Errorf("%.40q is not a date when read as %s", text, order)
	}
	return moment, nil
}

func whole(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func partsOfTime(text string) []string {
	return writtenTime.FindStringSubmatch(strings.Join(strings.Fields(Fold(text)), " "))
}

var (
	// The groups are the sign, the whole part with its marks, and the decimals.
	withPoint = regexp.MustCompile(`^(-?)(?:[A-Z]{0,3}\p{Sc})?\pZ?(\d+|[1-9]\d{0,2}(?:[,\pZ]\d{3})+)(?:\.(\d+))?$`)
	withComma = regexp.MustCompile(`^(-?)(?:[A-Z]{0,3}\p{Sc})?\pZ?(\d+|[1-9]\d{0,2}(?:[.\pZ]\d{3})+)(?:,(\d+))?$`)
)

// parseWrittenAmount reads a number as programs or people write it, such as R$ 1.234,50.
func parseWrittenAmount(text, country string) (float64, error) {
	text = strings.TrimSpace(text)
	point, comma := withPoint.FindStringSubmatch(text), withComma.FindStringSubmatch(text)
	plain, parts := text, point
	switch {
	case point == nil:
		parts = comma
	case comma != nil && strings.Contains(text, ","), comma != nil && strings.Contains(text, ".") && hasDecimalComma(country):
		return 0, fmt.Errorf("%.40q could be read two ways; write it with two decimals, or with no mark for thousands", text)
	}
	if parts != nil {
		plain = parts[1] + strings.Join(strings.FieldsFunc(parts[2], func(r rune) bool { return !unicode.IsDigit(r) }), "") + "." + parts[3]
	}
	amount, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a number", text)
	}
	return amount, nil
}

func hasDecimalComma(country string) bool {
	place, _ := locale.Parse(locale.OfCountry(country)) // with none, it is the default
	half, _ := place.Number(0.5, locale.NumberOptions{})
	return strings.Contains(half, ",")
}
