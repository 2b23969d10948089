package builtin

import "testing"

func TestLanguageCode(t *testing.T) {
	for name, want := range map[string]string{
		"portuguese": "pt", "English": "en", "spanish": "es", "hebrew": "he", "indonesian": "id", "chinese": "zh", "romanian": "ro",
		"serbian": "sr", "haitian creole": "ht", "tagalog": "tl", "bengali": "bn", "pt": "pt", "pt-BR": "pt", "pt_BR": "pt", "": "",
	} {
		if got := languageCode(name); got != want {
			t.Errorf("%q is %q, want %q", name, got, want)
		}
	}
}
