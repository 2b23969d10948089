package search

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/runtime/store/storetest"
)

func TestAQueryMatchesAsPeopleType(t *testing.T) {
	const text = "JOÃO pediu 2 pães-de-queijo, pedido nº A1234 👍️ 你好世界"
	for typed, want := range map[string]bool{
		"joao": true, "Joa\u0303o": true, "queijo PAES": true, "ped": true, "1234": true, "a1234": true, "👍": true, "世界": true, "2": true,
		"j": false, "joao bolo": false, "eijo": false, "%": false, "": false,
	} {
		if Parse(typed).Matches(text) != want {
			t.Errorf("%q matches: %v", typed, !want)
		}
	}
}

func TestTheIndexFindsWhatReadingEveryTextWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	db := storetest.Open(t, new(store.Memory), clock.System{})
	x := New(db, Tables{"pending", "batches", "words"})
	vocabulary := []string{"pão", "Paulo", "pizza", "piz", "é", "café", "cafeteria", "ok", "42", "421"}
	texts := map[string]string{}
	db.Update(func(tx *store.Tx) {
		for n, place := range random.Perm(3*batchWeight + 100) {
			document := store.Seq(place + n*10).Key() // roughly in order, so that batches overlap
			if texts[document] == "" {
				texts[document] = fmt.Sprint(vocabulary[random.IntN(10)], " ", vocabulary[random.IntN(10)], " n", n, " ", map[bool]string{true: "secret"}[n%7 == 0])
				x.Add(tx, document, texts[document])
			}
		}
	})
	check := func() {
		t.Helper()
		for _, typed := range append(vocabulary, "pa", "cafe piz", "e ok 42", "secret", "n 600", "absent") {
			var want []string
			for _, document := range slices.Backward(slices.Sorted(maps.Keys(texts))) {
				if Parse(typed).Matches(texts[document]) {
					want = append(want, document)
				}
			}
			if got := slices.Collect(x.Find(Parse(typed))); !slices.Equal(got, want) {
				t.Fatalf("%q finds %d, want %d", typed, len(got), len(want))
			}
		}
	}
	x.Start()
	check() // while batches are being built
	x.working.Wait()
	if _, left := x.nextBatch(); left >= batchWeight {
		t.Fatal("no batch was built")
	}
	check()

	maps.DeleteFunc(texts, func(_, text string) bool { return Parse("secret").Matches(text) })
	x.Remove(func(document string) bool { return texts[document] == "" })
	check()
	for row := range db.Rows("words", store.Range{}) {
		if bytes.Contains(row.Value, []byte("secret")) {
			t.Fatal("a word outlives its documents")
		}
	}
	x.Expire(store.Seq(1 << 40).Key())
	for _, table := range []store.Table{"pending", "batches", "words"} {
		if _, left := db.First(table, store.Range{}); left {
			t.Errorf("%s keeps rows that expired", table)
		}
	}
}
