package marks

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMarkdownBecomesWhatsAppsMarks(t *testing.T) {
	for markdown, want := range map[string]string{
		"## Preços\n**Bolo**: ~~R$ 40~~ R$ 30 [cardápio](https://sol.example/m?a=1&b=2)": "*Preços*\n*Bolo*: ~R$ 40~ R$ 30 cardápio (https://sol.example/m?a=1&b=2)",
		"*one* __two__ ***three*** `**four**`":                                           "_one_ *two* _*three*_ `**four**`",
		"# A **bold** title":                                                             "*A bold title*",
		"**two\nlines**":                                                                 "*two*\n*lines*",
		"* a\n  + b\n* [x] c\n\nafter":                                                   "- a\n  - b\n- ☑ c\n\nafter",
		"```go\nx := **p\n```":                                                           "```x := **p```",
		"| Item | R$ |\n|---|--:|\n| **Pão** | 2<br>3 |":                                 "*Item* | *R$*\n*Pão* | 2\n3",
		"[https://a.example](https://a.example) ![](https://a.example/b.png) <c@d.example>": "https://a.example https://a.example/b.png c@d.example",
		"~~~ Olá!":                   "```Olá!```",
		"```Your code is\n1234\n```": "```Your code is\n1234```",
		`5 \* 3 &amp; more`:          "5 * 3 & more",
		"a\n\n---\n\nb":              "a\n\n──────\n\nb",
	} {
		if got := FromMarkdown(markdown); got != want {
			t.Errorf("%q gave %q, want %q", markdown, got, want)
		}
	}
}

func TestTextThatIsNotMarkdownStaysAsItIs(t *testing.T) {
	for _, text := range []string{
		"", "Olá!\nTudo bem?\n\nAté 😀", "2*3*4 = 24, 2 * 3, a*b*c and 2**3**2", "CPF ***.456.789-**", "snake_case_name, a_b@c.example",
		"https://a.example/__init__/x_y_?q=1&copy=2", "Choose:\n1. bread\n3. cake\n\n0. back", "1) a\n2) b", "42.", "- a\n\n- b", "> said\n> twice\n\nyes",
		"a < b > c, <name> and AT&T", "~5 min, or ~10", "#1 seller", `{"a": [1, 2]}`, "[1]: https://a.example", "<!-- a\nb -->", "_already_ ~marked~",
	} {
		if got := FromMarkdown(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestNoWordIsLostToMarks(t *testing.T) {
	pieces := []string{"word", "word", " ", "\n", "\n\n", "*", "**", "_", "~~", "`", "# ", "- ", "1. ", "> ", "[", "]", "    ", "\\", "<", ">"}
	rapid.Check(t, func(t *rapid.T) {
		markdown := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		if strings.Contains(markdown, "```") || strings.Contains(markdown, "~~~") { // whose first line names a language
			return
		}
		if got := FromMarkdown(markdown); strings.Count(got, "word") != strings.Count(markdown, "word") {
			t.Fatalf("%q became %q", markdown, got)
		}
	})
}
