package search

import (
	"hash/crc32"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zapflow/zapflow/flows/expression"
)

// longestWord is how many bytes of a word count.
const longestWord = 48

type class int

const (
	separator class = iota
	letter
	digit
	single // a word by itself: an emoji, or a sign of a script that has no spaces
)

func classOf(r rune) class {
	switch {
	case unicode.IsDigit(r):
		return digit
	case r >= utf8.RuneSelf && unicode.In(r, unicode.So, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
		return single
	case unicode.IsLetter(r), unicode.Is(unicode.Mc, r), unicode.Is(unicode.Mn, r) && !unicode.Is(unicode.Variation_Selector, r):
		return letter
	}
	return separator
}

// Words splits a text into words in lower case and without accents.
func Words(text string) (words []string) {
	text = expression.Fold(text) + " "
	start, within := 0, separator
	for at, r := range text {
		next := classOf(r)
		if next == within && next != single {
			continue
		}
		if within != separator {
			words = append(words, text[start:min(at, start+longestWord)])
		}
		start, within = at, next
	}
	return words
}

// groupOf spreads words over 256 groups by their first two signs, so that a word is in the group of its beginnings.
func groupOf(word string) string {
	_, first := utf8.DecodeRuneInString(word)
	_, second := utf8.DecodeRuneInString(word[first:])
	return string([]byte{byte(crc32.ChecksumIEEE([]byte(word[:first+second])))})
}

// Query is words that a text must all have. Each may be the beginning of one, unless it is a single sign.
type Query []string

// Parse reads a query as someone typed it.
func Parse(typed string) Query { return slices.Compact(slices.Sorted(slices.Values(Words(typed)))) }

func isSingle(term string) bool { return utf8.RuneCountInString(term) == 1 }

// Matches reports whether a text has all the words. An empty query matches nothing.
func (q Query) Matches(text string) bool {
	words := Words(text)
	for _, term := range q {
		found := slices.ContainsFunc(words, func(word string) bool { return word == term || strings.HasPrefix(word, term) && !isSingle(term) })
		if !found {
			return false
		}
	}
	return len(q) > 0
}
