// Package redact hides secrets in whatever is shown or logged. A secret is found by its value, when the configuration
// has told of it, or by the name that it stands under.
package redact

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/sdk"
)

const (
	// Mark stands in the place of a secret.
	Mark = "[redacted]"
	// Shorter values, such as "1" or "pt", hide no secret and would blank out much ordinary text.
	shortestSecret  = 4
	shortestEncoded = 6
)

var switches = []string{"true", "false"}

// Secrets hides known values, in the forms that they take in logs, URLs, JSON and base64. Its zero value knows none.
// Hide may be called from any goroutine once nothing more is added.
type Secrets struct {
	forms []string // the longest first, so that a secret which starts with another is hidden whole
}

// Add makes values known.
func (s *Secrets) Add(values ...string) {
	for _, value := range values {
		value = strings.TrimSpace(value)
		if len(value) < shortestSecret || slices.Contains(switches, strings.ToLower(value)) {
			continue
		}
		for _, form := range formsOf(value) {
			if at, known := slices.BinarySearchFunc(s.forms, form, longestFirst); !known {
				s.forms = slices.Insert(s.forms, at, form)
			}
		}
	}
}

func longestFirst(a, b string) int {
	if len(a) != len(b) {
		return len(b) - len(a)
	}
	return strings.Compare(a, b)
}

func formsOf(secret string) []string {
	query := url.QueryEscape(secret)
	forHTML, _ := json.Marshal(secret)
	inList := sdk.Text([]any{secret})
	forms := []string{
		secret, query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret),
		string(forHTML[1 : len(forHTML)-1]), inList[2 : len(inList)-2],
	}
	// Inside a longer text a secret starts at one of three places in base64's groups of three bytes. Each form has the
	// characters that depend on the secret alone.
	for before := range 3 {
		for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			encoded := alphabet.EncodeToString(append(make([]byte, before), secret...))
			if own := encoded[(before*8+5)/6 : (before+len(secret))*8/6]; len(own) >= shortestEncoded {
				forms = append(forms, own, url.QueryEscape(own))
			}
		}
	}
	return forms
}

// Hide replaces the known values in a text.
func (s *Secrets) Hide(text string) string {
	var pairs []string
	for _, form := range s.forms {
		if strings.Contains(text, form) {
			pairs = append(pairs, form, Mark)
		}
	}
	if pairs == nil {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// maxLearned bounds the cost of Hide for a run that is given a new token at every step.
const maxLearned = 1000

// Learn adds the texts that stand under secret names in a value in plain form, such as the access_token of an answer.
func (s *Secrets) Learn(value any) {
	switch v := value.(type) {
	case map[string]any:
		for name, field := range v {
			if text, isText := field.(string); isText && len(s.forms) < maxLearned && IsSecretName(name) {
				s.Add(text)
			} else {
				s.Learn(field)
			}
		}
	case []any:
		for _, item := range v {
			s.Learn(item)
		}
	}
}
