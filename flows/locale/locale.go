// Package locale writes numbers, money and dates as the people of a place do. Its options are those of JavaScript's
// Intl, so that expressions and scripts share it.
package locale

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/language"
)

// Default is the locale of an instance that names neither one nor a country.
const Default = "en-US"

// Locale is a language and where it is spoken.
type Locale struct{ tag language.Tag }

// Parse reads a name such as pt-BR or pt_br. An empty one is the default.
func Parse(name string) (Locale, error) {
	tag, err := language.Parse(strings.TrimSpace(cmp.Or(name, Default)))
	if err != nil {
		return Locale{}, fmt.Errorf("unknown locale %.40q; use a name such as pt-BR, es-MX or en-US", name)
	}
	return Locale{tag}, nil
}

// OfCountry names the usual locale of a country such as BR, and is empty for none.
func OfCountry(country string) string {
	region, err := language.ParseRegion(country)
	if err != nil {
		return ""
	}
	place, _ := language.Compose(region)
	spoken, _ := place.Base()
	return spoken.String() + "-" + region.String()
}

// MonthFirst reports whether 02/03 is in February in a country.
func MonthFirst(country string) bool {
	return slices.Contains([]string{"US", "PH", "PR", "GU", "AS", "VI", "MP", "FM", "MH", "PW"}, country)
}

func (l Locale) String() string { return l.tag.String() }
