package flows

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/sdk"
)

const (
	hidden = "[redacted]"
	// Shorter values, such as "1" or "pt", hide no secret and would blank out much ordinary text.
	shortestSecret = 4
)

// redactor hides secrets in the forms that they take in logs, URLs and JSON.
type redactor struct {
	forms    []string
	replacer *strings.Replacer
}

func (r *redactor) add(secrets ...string) {
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		if _, isBoolean := booleans[strings.ToLower(secret)]; isBoolean || len(secret) < shortestSecret || slices.Contains(r.forms, secret) {
			continue
		}
		query := url.QueryEscape(secret)
		forHTML, _ := json.Marshal(secret)
		inList := sdk.Text([]any{secret})
		r.forms = append(r.forms, secret, query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret),
			string(forHTML[1:len(forHTML)-1]), inList[2:len(inList)-2])
	}
}

// seal puts the longest first, so that a secret which starts with another is hidden whole.
func (r *redactor) seal() {
	slices.Sort(r.forms)
	slices.SortStableFunc(r.forms, func(a, b string) int { return len(b) - len(a) })
	r.forms = slices.Compact(r.forms)
	var pairs []string
	for _, form := range r.forms {
		pairs = append(pairs, form, hidden)
	}
	r.replacer = strings.NewReplacer(pairs...)
}

func (r *redactor) redact(text string) string {
	for _, form := range r.forms {
		if strings.Contains(text, form) {
			return r.replacer.Replace(text)
		}
	}
	return text
}
