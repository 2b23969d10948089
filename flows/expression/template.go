package expression

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/zapflow/zapflow/sdk"
)

const (
	open    = "${{"
	maxText = 16 << 20
)

var (
	// What other tools write for an expression. Left in a text, it would be sent as it stands.
	shellStyle     = regexp.MustCompile(`\$\{\s*([A-Za-z_][\w.]*)\s*(?::?[-?][^{}]*)?\}|^\$([A-Z][A-Z0-9_]{2,})$`)
	mustacheStyle  = regexp.MustCompile(`\{\{\s*[$.]?([A-Za-z_][^{}]*?)\s*\}\}`)
	quotedTemplate = regexp.MustCompile(`\$\{\{\s*\w+\.\w+[^{}]*\}\}`)
)

var errTextTooLong = fmt.Errorf("the text is longer than %d MB", maxText>>20)

// Template is a value with ${{ }} expressions in it. It is split once, as the file is loaded, so nothing that an
// expression gives is ever read as a template.
type Template struct {
	Source string
	parts  []part
}

// part is an expression, or without one, text.
type part struct {
	text    string
	program *program
}

// NewTemplate compiles a text. With isURL, it is for the URL method.
func NewTemplate(text string, context Context, isURL bool) (*Template, []Mistake) {
	t := &Template{Source: text}
	var all []Mistake
	offset := 0
	report := func(mistakes []Mistake) {
		for _, mistake := range mistakes {
			all = append(all, Mistake{offset + mistake.Offset, mistake.Message})
		}
	}
	for rest := text; rest != ""; {
		literal, after, found := strings.Cut(rest, open)
		report(lookAlikes(literal, context))
		// A block scalar ends in a newline, which must not turn a lone expression into text.
		if literal != "" && (found || len(t.parts) != 1 || literal != "\n") {
			t.parts = append(t.parts, part{text: literal})
		}
		offset += characters(literal)
		if !found {
			break
		}
		end := closing(after)
		if end < 0 {
			report([]Mistake{{0, "this ${{ is never closed; end it with }}, and put the value in quotes if it holds \" #\""}})
			break
		}
		offset += len(open)
		compiled, mistakes := compile(after[:end], context, asValue)
		report(mistakes)
		if compiled != nil && isURL {
			t.parts = append(t.parts, urlParts(compiled, context)...)
		} else {
			t.parts = append(t.parts, part{program: compiled})
		}
		offset, rest = offset+characters(after[:end+2]), after[end+2:]
	}
	if all != nil {
		return nil, all
	}
	return t, nil
}

func characters(text string) int { return utf8.RuneCountInString(text) }

// closing finds the }} that ends an expression, past those in its strings and its objects.
func closing(text string) int {
	var quote byte
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\' && quote != '`':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], "}}"):
			return i
		}
	}
	return strings.Index(text, "}}") // the parser then names the quote or bracket that is open
}

func lookAlikes(literal string, context Context) (mistakes []Mistake) {
	const mostReported = 20
	for _, pattern := range []*regexp.Regexp{shellStyle, mustacheStyle} {
		for _, at := range pattern.FindAllStringIndex(literal, mostReported) {
			written := literal[at[0]:at[1]]
			meant := strings.Join(pattern.FindStringSubmatch(written)[1:], "")
			if _, isVariable := context.Vars[meant]; pattern == shellStyle && !isVariable && !strings.Contains(meant, ".") {
				meant = "env." + meant
			}
			mistakes = append(mistakes, Mistake{characters(literal[:at[0]]), fmt.Sprintf(
				"%.60s is not an expression; write ${{ %.60s }}, or ${{ %.60q }} for the text itself", written, meant, written)})
		}
	}
	return mistakes
}

// Literal reports whether the template has no expression.
func (t *Template) Literal() bool {
	return len(t.parts) == 0 || len(t.parts) == 1 && t.parts[0].program == nil
}

// Constant reports whether the template reads nothing but env, so that it needs no scope.
func (t *Template) Constant() bool {
	for _, p := range t.parts {
		if p.program != nil && !p.program.constant {
			return false
		}
	}
	return true
}

// Shape is what is known of the template's value.
func (t *Template) Shape() *Shape {
	if len(t.parts) == 1 && t.parts[0].program != nil {
		return t.parts[0].program.shape
	}
	return &Shape{Type: sdk.TypeString}
}

// Value evaluates the template to plain form. An expression on its own keeps its type; anything else is text.
func (t *Template) Value(scope *Scope) (any, error) {
	if len(t.parts) == 1 && t.parts[0].program != nil {
		return t.parts[0].program.run(scope)
	}
	var text strings.Builder
	for _, p := range t.parts {
		piece, err := p.evaluate(scope, text.Len())
		if err != nil {
			return nil, err
		}
		text.WriteString(piece)
	}
	return text.String(), nil
}

func (p part) evaluate(scope *Scope, lengthSoFar int) (string, error) {
	if p.program == nil {
		return p.text, nil
	}
	value, err := p.program.run(scope)
	text := sdk.Text(value)
	if lengthSoFar+len(text) > maxText {
		return "", p.program.failure(errTextTooLong)
	}
	return text, err
}
