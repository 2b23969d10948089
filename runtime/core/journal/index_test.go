package journal

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/runtime/store/storetest"
)

func TestIndexIsAMapThroughGenerationsRestartsAndExpiry(t *testing.T) {
	defer func(size int) { generationSize = size }(generationSize)
	generationSize = 4
	const keys = 30
	most := 0
	rapid.Check(t, func(t *rapid.T) {
		backend, model := new(store.Memory), map[string]store.Seq{}
		open := func() *index { return &index{db: storetest.Open(t, backend, clock.System{}), table: seen} }
		x, written := open(), []store.Seq{0}
		write := func(put func(tx *store.Tx, hash string, value []byte), key int) {
			x.db.Update(func(tx *store.Tx) {
				hash, seq := hashed(fmt.Sprint(key)), tx.Next()
				put(tx, hash, []byte(seq.Key()))
				model[hash], written = seq, append(written, seq)
			})
		}
		for key := range rapid.IntRange(0, keys).Draw(t, "rows of format 1") {
			write(func(tx *store.Tx, hash string, value []byte) { tx.Put(seen, hash, value) }, key)
		}
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				for _, key := range rapid.SliceOfN(rapid.IntRange(0, keys), 1, 6).Draw(t, "keys") {
					write(x.put, key)
				}
			},
			"restart": func(*rapid.T) {
				_ = x.db.Barrier().Wait()
				storetest.Crash(x.db)
				x = open()
			},
			"expire": func(t *rapid.T) {
				limit := rapid.SampledFrom(written).Draw(t, "limit")
				x.expire(limit, func(value []byte) store.Seq { return store.SeqOf(string(value)) })
				for hash, seq := range model {
					if seq < limit {
						delete(model, hash)
					}
				}
				if kept := x.list(); len(kept) > 1 && store.SeqOf(kept[1].prefix) < limit {
					t.Fatal("an empty generation was kept")
				}
			},
			"": func(t *rapid.T) {
				most = max(most, len(x.list()))
				for key := range keys + 1 {
					if hash := hashed(fmt.Sprint(key)); store.SeqOf(string(x.get(hash))) != model[hash] {
						t.Fatalf("key %d has %x, want %x", key, x.get(hash), model[hash].Key())
					}
				}
			},
		})
	})
	if most < 3 {
		t.Errorf("there were never more than %d generations", most)
	}
}
