package locale_test

import (
	"strings"
	"testing"
	"time"

	"github.com/zapflow/zapflow/flows/locale"
)

// The right values are what Node.js gives for the same options.
func TestNumbers(t *testing.T) {
	money := func(code string) locale.NumberOptions { return locale.NumberOptions{Style: "currency", Currency: code} }
	for _, c := range []struct {
		name    string
		value   float64
		options locale.NumberOptions
		want    string
	}{
		{"pt-BR", 1234.5, money("BRL"), "R$ 1.234,50"},
		{"pt_br", -0.125, money(""), "-R$ 0,13"},
		{"pt-BR", 1.005, money("usd"), "US$ 1,01"},
		{"en-US", 1234.5, money(""), "$1,234.50"},
		{"es-ES", 12345.5, money("EUR"), "12.345,50 €"},
		{"es-CL", 1234.5, money(""), "$1.235"},
		{"pt-BR", 1234567.8916, locale.NumberOptions{}, "1.234.567,892"},
		{"pt-BR", -3, locale.NumberOptions{MinDecimals: new(2)}, "-3,00"},
		{"de", 1234.5, locale.NumberOptions{Grouping: new(false)}, "1234,5"},
		{"en-IN", 12345678, locale.NumberOptions{}, "1,23,45,678"},
		{"pt-BR", 0.125, locale.NumberOptions{Style: "percent"}, "13%"},
	} {
		place, _ := locale.Parse(c.name)
		got, err := place.Number(c.value, c.options)
		if got := strings.ReplaceAll(got, "\u00a0", " "); got != c.want || err != nil {
			t.Errorf("%v in %s is %q (%v), want %q", c.value, c.name, got, err, c.want)
		}
	}
}

func TestDates(t *testing.T) {
	moment := time.Date(2027, time.January, 4, 0, 7, 9, 0, time.UTC)
	type options = locale.DateOptions
	for _, c := range []struct {
		name    string
		options options
		want    string
	}{
		{"pt-BR", options{}.WithDate(), "04/01/2027"},
		{"en-US", options{}.WithDate(), "1/4/2027"},
		{"en-GB", options{}.WithDate(), "04/01/2027"},
		{"es-UY", options{}.WithDate(), "4/1/2027"},
		{"pt-BR", options{DateStyle: "full"}, "segunda-feira, 4 de janeiro de 2027"},
		{"es", options{DateStyle: "long"}, "4 de enero de 2027"},
		{"pt-BR", options{Weekday: "long", Day: "numeric", Month: "long"}, "segunda-feira, 4 de janeiro"},
		{"pt-BR", options{Month: "long", Year: "numeric"}, "janeiro de 2027"},
		{"en-US", options{Month: "long", Year: "numeric"}, "January 2027"},
		{"en-US", options{Month: "short", Day: "numeric", Year: "numeric"}, "Jan 4, 2027"},
		{"pt-BR", options{Weekday: "long"}, "segunda-feira"},
		{"pt-BR", options{Day: "2-digit", Month: "2-digit"}, "04/01"},
		{"pt-BR", options{TimeStyle: "medium"}.WithDate(), "04/01/2027, 00:07:09"},
		{"en-US", options{TimeStyle: "short"}, "12:07 AM"},
		{"pt-BR", options{Hour: "2-digit", Minute: "2-digit"}, "00:07"},
	} {
		place, _ := locale.Parse(c.name)
		if got, err := place.Date(moment, c.options); got != c.want || err != nil {
			t.Errorf("%+v in %s is %q (%v), want %q", c.options, c.name, got, err, c.want)
		}
	}
}

func TestACountryHasItsLocale(t *testing.T) {
	for country, want := range map[string]string{"BR": "pt-BR", "MX": "es-MX", "US": "en-US", "": ""} {
		if got := locale.OfCountry(country); got != want {
			t.Errorf("%q has %q, want %q", country, got, want)
		}
	}
}
