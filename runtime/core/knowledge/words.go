package knowledge

import (
	"slices"
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/spanish"

	"github.com/zapflow/zapflow/runtime/core/search"
)

const mostQueryWords = 64

// A price list has too few words to tell its language by. So a passage is indexed in all three, and the query chooses.
type language struct {
	mark   string // begins its terms
	stem   func(*snowballstem.Env) bool
	common []string // words that say nothing of a subject
}

var languages = []language{
	{"p", stemPortuguese, strings.Fields(`a ao aos as ate com como da das de do dos e ela elas ele em era essa esse esta este eu foi foram ha isso
		ja mais mas me meu minha na nao nas no nos o oi ola onde os ou para pela pelo por pra qual quais quando que quem sao se ser seu sua tem um uma
		vc vcs voce voces`)},
	{"s", stemSpanish, strings.Fields(`a al como con cual cuales cuando de del donde el ella ellos en era es esa ese esta este fue fueron ha han hay hola
		la las le lo los mas me mi no o para pero por que quien se ser si son su sus tiene tienen tu un una usted ustedes y ya yo`)},
	{"e", english.Stem, strings.Fields(`a an and are as at be by can did do does for from had has have he hello hi how i in is it its me my not of on or
		s she that the their there they this to was we were what when where which who why will with you your`)},
}

// stemPortuguese gives a plural such as "promocoes" its singular first, which the stemmer can do only with the accents.
func stemPortuguese(env *snowballstem.Env) bool {
	if word := env.Current(); strings.HasSuffix(word, "oes") || strings.HasSuffix(word, "aes") {
		env.SetCurrent(word[:len(word)-3] + "ao")
	}
	return portuguese.Stem(env)
}

// stemSpanish gives "devolucion" the accent by which the stemmer knows its ending.
func stemSpanish(env *snowballstem.Env) bool {
	if start, found := strings.CutSuffix(env.Current(), "cion"); found {
		env.SetCurrent(start + "ción")
	}
	return spanish.Stem(env)
}

func wordsOf(text string) []string {
	return slices.DeleteFunc(search.Words(text), func(word string) bool {
		return !strings.ContainsFunc(word, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	})
}

func (l language) isCommon(word string) bool { return slices.Contains(l.common, word) }

func (l language) term(word string) string {
	env := snowballstem.NewEnv(word)
	l.stem(env)
	return l.mark + env.Current()
}

// vocabulary remembers each word's terms.
type vocabulary map[string]string

func (v vocabulary) terms(text string) string {
	var all strings.Builder
	for _, word := range wordsOf(text) {
		terms, known := v[word]
		if !known {
			for _, l := range languages {
				if !l.isCommon(word) {
					terms += l.term(word) + " "
				}
			}
			v[word] = terms
		}
		all.WriteString(terms)
	}
	return all.String()
}

// queryTerms reads a query in the languages that have the most of its common words.
func queryTerms(query string) (terms []string) {
	words, fewest := wordsOf(query), len(query)
	for _, l := range languages {
		telling := slices.DeleteFunc(slices.Clone(words), l.isCommon)
		if len(telling) < fewest {
			fewest, terms = len(telling), nil
		}
		if len(telling) == fewest {
			for _, word := range telling[max(0, len(telling)-mostQueryWords):] {
				terms = append(terms, l.term(word))
			}
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}
