package locale

import (
	"github.com/go-playground/locales"
	"github.com/go-playground/locales/de"
	"github.com/go-playground/locales/en"
	"github.com/go-playground/locales/en_AU"
	"github.com/go-playground/locales/en_CA"
	"github.com/go-playground/locales/en_GB"
	"github.com/go-playground/locales/en_IN"
	"github.com/go-playground/locales/en_NG"
	"github.com/go-playground/locales/en_ZA"
	"github.com/go-playground/locales/es"
	"github.com/go-playground/locales/es_419"
	"github.com/go-playground/locales/es_AR"
	"github.com/go-playground/locales/es_CL"
	"github.com/go-playground/locales/es_CO"
	"github.com/go-playground/locales/es_MX"
	"github.com/go-playground/locales/es_PE"
	"github.com/go-playground/locales/es_US"
	"github.com/go-playground/locales/fr"
	"github.com/go-playground/locales/fr_CA"
	"github.com/go-playground/locales/id"
	"github.com/go-playground/locales/it"
	"github.com/go-playground/locales/nl"
	"github.com/go-playground/locales/pt"
	"github.com/go-playground/locales/pt_PT"
	"github.com/go-playground/locales/tr"
	"golang.org/x/text/language"
)

// calendars is the locales whose dates can be written. Any other of these languages gets the nearest.
var calendars = map[string]func() locales.Translator{
	"de": de.New, "en": en.New, "en-AU": en_AU.New, "en-CA": en_CA.New, "en-GB": en_GB.New, "en-IN": en_IN.New, "en-NG": en_NG.New,
	"en-ZA": en_ZA.New, "es": es.New, "es-419": es_419.New, "es-AR": es_AR.New, "es-CL": es_CL.New, "es-CO": es_CO.New, "es-MX": es_MX.New, "es-PE": es_PE.New, "es-US": es_US.New, "fr": fr.New, "fr-CA": fr_CA.New, "id": id.New, "it": it.New, "nl": nl.New,
	"pt": pt.New, "pt-PT": pt_PT.New, "tr": tr.New,
}

func (l Locale) calendar() (locales.Translator, bool) {
	for tag := l.tag; tag != language.Und; tag = tag.Parent() {
		if open := calendars[tag.String()]; open != nil {
			return open(), true
		}
	}
	return nil, false
}
