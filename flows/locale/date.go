package locale

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/go-playground/locales"
)

// DateOptions says how to write a time: in a style, or by its parts.
type DateOptions struct {
	DateStyle string `json:"dateStyle,omitempty" enum:"short,medium,long,full"`
	TimeStyle string `json:"timeStyle,omitempty" enum:"short,medium"`
	Weekday   string `json:"weekday,omitempty" enum:"short,long"`
	Year      string `json:"year,omitempty" enum:"numeric,2-digit"`
	Month     string `json:"month,omitempty" enum:"numeric,2-digit,short,long"`
	Day       string `json:"day,omitempty" enum:"numeric,2-digit"`
	Hour      string `json:"hour,omitempty" enum:"numeric,2-digit"`
	Minute    string `json:"minute,omitempty" enum:"numeric,2-digit"`
	Second    string `json:"second,omitempty" enum:"numeric,2-digit"`
	Hour12    *bool  `json:"hour12,omitempty"`
}

// HasDate reports whether the options ask for any part of a date.
func (o DateOptions) HasDate() bool { return o.DateStyle+o.Weekday+o.Year+o.Month+o.Day != "" }

// HasTime reports whether they ask for the time of day.
func (o DateOptions) HasTime() bool { return o.TimeStyle+o.Hour+o.Minute+o.Second != "" }

// WithDate adds the whole date, in digits.
func (o DateOptions) WithDate() DateOptions {
	o.Year, o.Month, o.Day = "numeric", "numeric", "numeric"
	return o
}

// Date writes a time as it is on the clock of its zone.
func (l Locale) Date(t time.Time, options DateOptions) (string, error) {
	calendar, known := l.calendar()
	if !known {
		return "", fmt.Errorf("dates cannot be written in %s; the languages are de, en, es, fr, id, it, nl, pt and tr", l)
	}
	var parts []string
	switch {
	case options.DateStyle != "":
		parts = append(parts, map[string]func(time.Time) string{
			"short": calendar.FmtDateShort, "medium": calendar.FmtDateMedium, "long": calendar.FmtDateLong, "full": calendar.FmtDateFull,
		}[options.DateStyle](t))
	case options.HasDate():
		parts = append(parts, options.dateParts(calendar, t))
	}
	if options.HasTime() {
		parts = append(parts, options.timeParts(calendar, t))
	}
	return strings.Join(parts, ", "), nil
}

// sample has no two fields alike, so that a locale's way of writing it shows where each goes.
var sample = time.Date(2033, time.April, 5, 19, 0, 0, 0, time.UTC)

// dateParts writes the wanted fields in the locale's order, each after the words or the mark that precede it there.
func (o DateOptions) dateParts(calendar locales.Translator, t time.Time) string {
	weekday, month := calendar.WeekdayWide(sample.Weekday()), calendar.MonthWide(sample.Month())
	model := calendar.FmtDateFull(sample)
	if o.Month != "short" && o.Month != "long" {
		model = weekday + ", " + calendar.FmtDateShort(sample)
	}
	monthNames := map[string]string{"short": calendar.MonthAbbreviated(t.Month()), "long": calendar.MonthWide(t.Month())}
	fields := map[string]string{
		weekday: map[string]string{"short": calendar.WeekdayAbbreviated(t.Weekday()), "long": calendar.WeekdayWide(t.Weekday())}[o.Weekday],
		"33":    map[string]string{"numeric": t.Format("2006"), "2-digit": t.Format("06")}[o.Year],
		month:   monthNames[o.Month],
		"4":     digits(int(t.Month()), o.Month, strings.Contains(model, "04")),
		"5":     digits(t.Day(), o.Day, strings.Contains(model, "05")),
	}
	pattern := regexp.MustCompile(`(.*?)(?:(` + regexp.QuoteMeta(weekday) + `|` + regexp.QuoteMeta(month) + `)|(?:20|0)?(33|4|5))`)
	var text, glue string
	for _, match := range pattern.FindAllStringSubmatch(model, -1) {
		glue = cmp.Or(glue, match[1])
		field := fields[match[2]+match[3]]
		if field == "" {
			continue
		}
		if text != "" {
			text += glue
		}
		text, glue = text+field, ""
	}
	return text
}

func digits(value int, form string, padded bool) string {
	switch {
	case form == "":
		return ""
	case form == "2-digit" || padded:
		return fmt.Sprintf("%02d", value)
	}
	return fmt.Sprint(value)
}

func (o DateOptions) timeParts(calendar locales.Translator, t time.Time) string {
	seconds := o.Second != "" || o.TimeStyle == "medium"
	twelve := !strings.Contains(calendar.FmtTimeShort(sample), "19")
	hour, after := t.Hour(), ""
	if o.Hour12 != nil {
		twelve = *o.Hour12
	}
	if twelve {
		hour, after = (hour+11)%12+1, t.Format(" PM")
	}
	text := digits(hour, cmp.Or(o.Hour, "numeric"), !twelve)
	if o.Minute != "" || o.TimeStyle != "" || seconds {
		text += t.Format(":04")
	}
	if seconds {
		text += t.Format(":05")
	}
	return text + after
}
