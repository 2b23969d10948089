package document

import (
	"strings"
	"unicode/utf8"

	"github.com/zapflow/zapflow/sdk"
)

// In bytes. Five passages are about 1,500 tokens.
const longestPassage, longestHeading = 1200, 400

// Passages cuts the sections at the widest gaps that it can. Each passage begins with its headings.
func (d *Document) Passages(source string) (passages []sdk.Passage) {
	for _, section := range d.Sections {
		heading, rest := section.Heading, section.Text
		if len(heading) > longestHeading {
			heading, rest = "", heading+"\n"+rest
		}
		for more := true; more; more = rest != "" {
			end := Cut(rest, longestPassage)
			passages = append(passages, sdk.Passage{Text: strings.TrimSpace(heading + "\n" + rest[:end]), Source: source, Page: section.Page})
			rest = strings.TrimSpace(rest[end:])
		}
	}
	return passages
}

// Cut says where to end a text that may have so many bytes: after a paragraph, or else a line, a sentence or a word.
func Cut(text string, most int) int {
	if len(text) <= most {
		return len(text)
	}
	for _, gap := range []string{"\n\n", ".\n", "\n", ". ", " "} {
		if at := strings.LastIndex(text[:most], gap); at > most/3 {
			return at + len(gap)
		}
	}
	for most > 1 && !utf8.RuneStart(text[most]) {
		most--
	}
	return most
}
