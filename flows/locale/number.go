package locale

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bojanz/currency"
	"golang.org/x/text/message"
	"golang.org/x/text/number"
)

const mostDecimals = 20

// NumberOptions says how to write a number.
type NumberOptions struct {
	Style       string `json:"style,omitempty" enum:"decimal,currency,percent"`
	Currency    string `json:"currency,omitempty"` // that of the locale's country when empty
	MinDecimals *int   `json:"minimumFractionDigits,omitempty"`
	MaxDecimals *int   `json:"maximumFractionDigits,omitempty"`
	Grouping    *bool  `json:"useGrouping,omitempty"`
}

// Number writes a number, rounding a half away from zero.
func (l Locale) Number(value float64, options NumberOptions) (string, error) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return "", fmt.Errorf("%v is not a number that can be written", value)
	}
	code, least, most := "", 0, 3
	switch options.Style {
	case "currency":
		code = strings.ToUpper(options.Currency)
		if region, _ := l.tag.Region(); code == "" {
			code, _ = currency.ForCountryCode(region.String())
		}
		digits, known := currency.GetDigits(code)
		if !known {
			return "", fmt.Errorf("unknown currency %.20q; use a code such as BRL or USD", code)
		}
		least, most = int(digits), int(digits)
	case "percent":
		most = 0
	}
	if options.MinDecimals != nil {
		least, most = *options.MinDecimals, max(most, *options.MinDecimals)
	}
	if options.MaxDecimals != nil {
		least, most = min(least, *options.MaxDecimals), *options.MaxDecimals
	}
	if least < 0 || most > mostDecimals {
		return "", fmt.Errorf("a number has from 0 to %d decimals", mostDecimals)
	}
	ungrouped := options.Grouping != nil && !*options.Grouping
	if options.Style == "percent" {
		scale := math.Pow10(most + 2)
		how := []number.Option{number.MinFractionDigits(least), number.MaxFractionDigits(most)}
		if ungrouped {
			how = append(how, number.NoSeparator())
		}
		return message.NewPrinter(l.tag).Sprint(number.Percent(math.Round(value*scale)/scale, how...)), nil
	}
	writer := currency.NewFormatter(currency.NewLocale(l.String()))
	writer.MinDigits, writer.MaxDigits, writer.NoGrouping = uint8(least), uint8(most), ungrouped
	if options.Style != "currency" {
		code, writer.CurrencyDisplay = "USD", currency.DisplayNone
	}
	amount, err := currency.NewAmount(strconv.FormatFloat(value, 'f', -1, 64), code)
	return writer.Format(amount), err
}
