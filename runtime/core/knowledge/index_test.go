package knowledge

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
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
	x, err := newIndex([]File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for query, want := range map[string][]int{
		"tem PROMOCOES?": {0}, "pães": {0}, "vocês fazem entrega?": {1}, "¿cómo es la devolución?": {2}, "do you ship?": {3}, "ab1234": {4},
		`"centro" NOT (x* OR :`: {1}, "oi": nil, "?? 👍": nil, "": nil,
	} {
		if _, got, err := x.words.search(query, 5); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q found %v, %v", query, got, err)
		}
	}
}

func TestAnIndexThatWasChangedInPlaceRanksAsANewOne(t *testing.T) {
	random, words := rand.New(rand.NewPCG(1, 1)), strings.Fields("bread cake milk price sunday delivery")
	text := func() (some string) {
		for range 1 + random.IntN(5) {
			some += words[random.IntN(len(words))] + " "
		}
		return some
	}
	var files []File
	var changed *index
	inPlace := 0
	for step := range 60 {
		file := File{Name: fmt.Sprint(random.IntN(15), ".md"), Size: int64(step)}
		for range random.IntN(6) {
			file.passages = append(file.passages, sdk.Passage{Source: file.Name, Text: text()})
		}
		files = slices.DeleteFunc(slices.Clone(files), func(other File) bool { return other.Name == file.Name })
		if step%4 != 3 {
			files = slices.Insert(files, random.IntN(len(files)+1), file)
		}
		next, err := newIndex(files, changed)
		fresh, freshErr := newIndex(files, nil)
		if err != nil || freshErr != nil {
			t.Fatal(err, freshErr)
		}
		if changed != nil && next.words == changed.words {
			inPlace++
		}
		changed = next
		query := text()
		of, got, err := changed.words.search(query, 7)
		if _, want, _ := fresh.words.search(query, 7); err != nil || of != changed || !slices.Equal(got, want) {
			t.Fatalf("step %d: %q found %v, %v, want %v", step, query, got, err, want)
		}
	}
	if inPlace < 50 {
		t.Errorf("only %d changes were made in place", inPlace)
	}
}
