package knowledge

import (
	"slices"
	"testing"

	"github.com/zapflow/zapflow/sdk"
)

func TestKeywordsFindAPassageAsPeopleType(t *testing.T) {
	var file File
	for _, text := range []string{
		"A promoção do pão vale até sexta.", "Entregamos no centro.", "Las devoluciones son gratuitas.", "We are shipping on Mondays.", "SKU AB-1234 | 9,90",
	} {
		file.passages = append(file.passages, sdk.Passage{Source: "a.md", Text: text})
	}
	x, err := newIndex([]File{file})
	if err != nil {
		t.Fatal(err)
	}
	for query, want := range map[string][]int{
		"tem PROMOCOES?": {0}, "pães": {0}, "vocês fazem entrega?": {1}, "¿cómo es la devolución?": {2}, "do you ship?": {3}, "ab1234": {4},
		`"centro" NOT (x* OR :`: {1}, "oi": nil, "?? 👍": nil, "": nil,
	} {
		if got, err := x.byKeywords(query, 5); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q found %v, %v", query, got, err)
		}
	}
}
