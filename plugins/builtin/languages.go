package builtin

import (
	"strings"
	"sync"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"
)

// languageCode turns "portuguese", which is how Whisper answers, or "pt-BR" into "pt".
func languageCode(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if code, known := codesByName()[name]; known {
		return code
	}
	code, _, _ := strings.Cut(strings.ReplaceAll(name, "_", "-"), "-")
	return code
}

var codesByName = sync.OnceValue(func() map[string]string {
	// Whisper's names that are not CLDR's.
	codes := map[string]string{
		"bengali": "bn", "myanmar": "my", "nynorsk": "nn", "norwegian": "no", "tagalog": "tl", "maori": "mi", "cantonese": "zh",
	}
	for first := 'a'; first <= 'z'; first++ {
		for second := 'a'; second <= 'z'; second++ {
			code := string([]rune{first, second})
			if tag, err := language.Parse(code); err == nil && tag.String() == code {
				if name := strings.ToLower(display.English.Languages().Name(tag)); name != "" && codes[name] == "" {
					codes[name] = code
				}
			}
		}
	}
	return codes
})
