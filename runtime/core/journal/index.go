package journal

import (
	"fmt"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/zapflow/zapflow/runtime/store"
)

const generationsTable store.Table = "events.generations" // table, prefix -> Bloom filter of its keys, if it has one

// A filter is wrong about one key in a thousand.
const filterBitsPerKey, filterHashes = 15, 10

// generationSize is a variable for tests.
var generationSize = 1 << 15

// index is a table whose keys are hashes. In one large table each new row would rewrite a page of its own, so rows
// go into the newest generation, which is a prefix of their keys, and a filter rules out each earlier one.
type index struct {
	db    *store.DB
	table store.Table

	mu          sync.Mutex
	generations []generation // oldest first, and nil until read; replaced, never changed
	written     int          // to the newest; 0 until counted. The Tx guards it.
}

type generation struct {
	prefix string // the Seq at which it began; empty for the first
	keys   *bloom.BloomFilter
}

func (x *index) rowOf(g generation) string { return store.Key(string(x.table)) + g.prefix }

func (x *index) list() []generation {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.generations != nil {
		return x.generations
	}
	for row := range x.db.Rows(generationsTable, store.Prefix(x.rowOf(generation{}))) {
		var g generation
		_, g.prefix = store.CutKey(row.Key)
		if len(row.Value) > 0 {
			g.keys = new(bloom.BloomFilter)
			if err := g.keys.UnmarshalBinary(row.Value); err != nil {
				x.db.Fail(fmt.Errorf("the store is damaged: reading a filter of %s: %w", x.table, err))
				g.keys = nil
			}
		}
		x.generations = append(x.generations, g)
	}
	if x.generations == nil {
		x.generations = []generation{{}}
	}
	return x.generations
}

func (x *index) replace(generations []generation) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.generations = generations
}

// get returns the value that was put last, or nil.
func (x *index) get(hash string) []byte {
	var places []uint64
	for _, g := range slices.Backward(x.list()) {
		if g.keys != nil && places == nil {
			places = bloom.Locations([]byte(hash), filterHashes)
		}
		if g.keys == nil || g.keys.TestLocations(places) {
			if value := x.db.Get(x.table, g.prefix+hash); value != nil {
				return value
			}
		}
	}
	return nil
}

func (x *index) put(tx *store.Tx, hash string, value []byte) {
	generations := x.list()
	newest := generations[len(generations)-1]
	if x.written == 0 {
		hashes, _ := x.hashesIn(newest)
		x.written = len(hashes)
	}
	tx.Put(x.table, newest.prefix+hash, value)
	x.written++
	if x.written < generationSize {
		return
	}
	var filter []byte
	if hashes, all := x.hashesIn(newest); all {
		newest.keys = bloom.New(uint(len(hashes)*filterBitsPerKey), filterHashes)
		for _, hash := range hashes {
			newest.keys.AddString(hash)
		}
		filter, _ = newest.keys.MarshalBinary() // it writes to memory
	}
	next := generation{prefix: tx.Next().Key()}
	tx.Put(generationsTable, x.rowOf(newest), filter)
	tx.Put(generationsTable, x.rowOf(next), nil)
	x.replace(slices.Concat(generations[:len(generations)-1], []generation{newest, next}))
	x.written = 0
}

// hashesIn is for the newest generation. In data of format 1 that may be too large to read while the Tx is held.
func (x *index) hashesIn(g generation) (hashes []string, all bool) {
	span := store.Prefix(g.prefix).First(2 * generationSize)
	span.KeysOnly = true
	for row := range x.db.Rows(x.table, span) {
		hashes = append(hashes, row.Key[len(g.prefix):])
	}
	return hashes, len(hashes) < span.Limit
}

// expire deletes the rows whose Seq, which is no later than their writing, is before a limit.
func (x *index) expire(limit store.Seq, seqOf func(value []byte) store.Seq) {
	x.db.Sweep(x.table, store.Range{}, func(tx *store.Tx, row store.Row) {
		if seqOf(row.Value) < limit {
			tx.Delete(x.table, row.Key)
		}
	})
	x.db.Update(func(tx *store.Tx) {
		generations := x.list()
		for len(generations) > 1 && store.SeqOf(generations[1].prefix) < limit {
			tx.Delete(generationsTable, x.rowOf(generations[0]))
			generations = generations[1:]
		}
		x.replace(generations)
	})
}
