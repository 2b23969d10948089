package expression

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/zapflow/zapflow/sdk"
)

var (
	hostEnded  = regexp.MustCompile(`^[^/?#]*//[^/?#]*[/?#]`)
	dotSegment = regexp.MustCompile(`(?i)^(\.|%2e){1,2}$`)
)

// urlParts treats "https://example.com/" + value like the template that it stands for, so that it is escaped too.
func urlParts(whole *program, context Context) []part {
	sources := operands(whole.source, "+")
	parts := make([]part, len(sources))
	isText := false
	for i, source := range sources {
		compiled, _ := compile(source, context, asValue)
		if compiled == nil {
			return []part{{program: whole}}
		}
		parts[i].program = compiled
		if !compiled.constant {
			continue
		}
		value, _ := compiled.run(nil)
		text, ok := value.(string)
		isText = isText || ok && i < 2
		if ok && strings.HasPrefix(source, `"`) {
			parts[i] = part{text: text}
		}
	}
	if !isText || len(parts) == 1 {
		return []part{{program: whole}}
	}
	return parts
}

// URL evaluates the template as an address. An expression at its start gives the address, or the front of it. What any
// later one gives is escaped, so that it stays within its path segment or query value.
func (t *Template) URL(scope *Scope) (sdk.URL, error) {
	address := sdk.URL{Trusted: true}
	var inPath []int // where expressions put text into the path
	for i, p := range t.parts {
		piece, err := p.evaluate(scope, len(address.Text))
		if err != nil {
			return sdk.URL{}, err
		}
		inQuery := strings.ContainsAny(address.Text, "?#")
		switch {
		case p.program == nil, p.program.constant && !inQuery:
		case hostEnded.MatchString(address.Text):
			piece = escape(piece)
			if !inQuery {
				inPath = append(inPath, len(address.Text))
			}
		case i == 0:
			address.Trusted = p.program.settled && scope.Tenant.InFile
		default:
			address.Trusted = address.Trusted && p.program.settled && scope.Tenant.InFile
			piece = strings.ReplaceAll(escape(piece), "%3A", ":")
		}
		address.Text += piece
	}
	for _, at := range inPath {
		segment := address.Text[strings.LastIndexByte(address.Text[:at], '/')+1:]
		if end := strings.IndexAny(segment, "/?#"); end >= 0 {
			segment = segment[:end]
		}
		if dotSegment.MatchString(segment) {
			return sdk.URL{}, errors.New(`an expression gave "." or ".." as a part of the URL's path`)
		}
	}
	address.Text = strings.TrimSpace(address.Text)
	return address, nil
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
