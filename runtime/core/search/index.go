// Package search finds documents by their words, in any store.
//
// Adding one appends a row to a list. When that list is long enough, a goroutine turns it into a batch: one row of its
// documents, and one for each group of its words. So a document costs a fraction of a scattered write, and none while
// it is received. A search reads the list, and the rows of one group for each of its words.
package search

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/zapflow/zapflow/runtime/store"
)

const (
	// batchWeight is how many short documents make a batch. A long one counts for one more in every bytesPerWeight.
	batchWeight    = 2048
	bytesPerWeight = 256

	// A row of words is lines: a word, a space, and its documents. Each of those is one rune, its place in the batch
	// counted from firstRune.
	firstRune = '!'
)

// Tables is where an index is kept. A batch's key starts with its greatest document.
type Tables struct {
	Pending store.Table // seq -> document, text
	Batches store.Table // batch -> its documents, in order
	Words   store.Table // group, batch -> lines
}

// Index is a set of documents, each named by a text. One that is added again is found by its old words too.
type Index struct {
	db        *store.DB
	tables    Tables
	rewriting sync.Mutex // held, outside the Tx, by whatever writes batches
	working   sync.WaitGroup

	// Guarded by the Tx.
	started, building bool
	weight            int // of what is pending
}

// New returns an index. It builds no batch before Start.
func New(db *store.DB, tables Tables) *Index { return &Index{db: db, tables: tables} }

// Start takes up what is pending.
func (x *Index) Start() {
	x.db.Update(func(*store.Tx) {
		_, x.weight = x.nextBatch()
		x.started = true
		x.buildIfDue()
	})
}

// Stop waits for the batch that is being built.
func (x *Index) Stop() {
	x.db.Update(func(*store.Tx) { x.started = false })
	x.working.Wait()
}

// Add makes a document findable at once.
func (x *Index) Add(tx *store.Tx, document, text string) {
	if text == "" {
		return
	}
	value := []byte(store.Key(document) + text)
	tx.Add(x.tables.Pending, tx.Next().Key(), value)
	x.weight += weightOf(value)
	x.buildIfDue()
}

func weightOf(pending []byte) int { return 1 + len(pending)/bytesPerWeight }

func (x *Index) buildIfDue() {
	if x.started && !x.building && x.weight >= batchWeight {
		x.building, x.weight = true, 0
		x.working.Go(x.build)
	}
}

func (x *Index) nextBatch() (pending []store.Row, weight int) {
	for row := range x.db.Rows(x.tables.Pending, store.Range{}) {
		pending, weight = append(pending, row), weight+weightOf(row.Value)
		if weight >= batchWeight {
			break
		}
	}
	return pending, weight
}

// build makes batches for as long as there is a full one.
func (x *Index) build() {
	defer x.db.FailOnPanic()
	x.rewriting.Lock()
	defer x.rewriting.Unlock()
	for more := true; more; {
		pending, weight := x.nextBatch()
		if weight < batchWeight {
			x.db.Update(func(*store.Tx) { x.building, x.weight = false, weight })
			return
		}
		documents, groups := invert(pending)
		x.db.Update(func(tx *store.Tx) {
			// In this order, so that a search which takes no Tx finds each document in one place or the other.
			batch := store.Key(documents[len(documents)-1]) + tx.Next().Key()
			tx.Add(x.tables.Batches, batch, []byte(store.Key(documents...)))
			for group, lines := range groups {
				tx.Add(x.tables.Words, group+batch, lines)
			}
			for _, row := range pending {
				tx.Delete(x.tables.Pending, row.Key)
			}
			more = x.started && tx.Err() == nil
		})
	}
}

// invert lists the documents of a batch, and the lines of each group of its words.
func invert(pending []store.Row) (documents []string, groups map[string][]byte) {
	texts := map[string]string{}
	for _, row := range pending {
		document, text := store.CutKey(string(row.Value))
		texts[document] += " " + text
	}
	documents = slices.Sorted(maps.Keys(texts))
	byWord := map[string][]byte{}
	for place, document := range documents {
		for _, word := range Words(texts[document]) {
			if last, _ := utf8.DecodeLastRune(byWord[word]); last != firstRune+rune(place) {
				byWord[word] = utf8.AppendRune(byWord[word], firstRune+rune(place))
			}
		}
	}
	groups = map[string][]byte{}
	for word, places := range byWord {
		group := groupOf(word)
		groups[group] = appendLine(groups[group], []byte(word), places)
	}
	return documents, groups
}

func appendLine(lines, word, places []byte) []byte {
	return append(append(append(append(lines, '\n'), word...), ' '), places...)
}

// documentsIn reads a row of Batches.
func documentsIn(value []byte) (documents []string) {
	for rest := string(value); rest != ""; {
		var document string
		document, rest = store.CutKey(rest)
		documents = append(documents, document)
	}
	return documents
}

// Remove takes the chosen documents out, with every word that only they had. Call it outside a Tx.
func (x *Index) Remove(chosen func(document string) bool) { x.remove(store.Range{}, chosen) }

// Expire takes out the documents that sort before one. Those in a batch with later ones stay until these go too.
func (x *Index) Expire(before string) {
	x.remove(store.Range{To: store.Key(before)}, func(document string) bool { return document < before })
}

func (x *Index) remove(batches store.Range, chosen func(document string) bool) {
	x.rewriting.Lock()
	defer x.rewriting.Unlock()
	x.db.Sweep(x.tables.Pending, store.Range{}, func(tx *store.Tx, row store.Row) {
		if document, _ := store.CutKey(string(row.Value)); chosen(document) {
			tx.Delete(x.tables.Pending, row.Key)
		}
	})
	for batch := range x.db.Rows(x.tables.Batches, batches) {
		documents, changed := documentsIn(batch.Value), false
		for place, document := range documents {
			if document != "" && chosen(document) {
				documents[place], changed = "", true
			}
		}
		if changed {
			x.rewrite(batch.Key, documents)
		}
	}
}

// rewrite leaves a batch only the documents whose names are not blank.
func (x *Index) rewrite(batch string, documents []string) {
	empty := strings.Join(documents, "") == ""
	var groups [256][]byte
	for group := 0; !empty && group < len(groups); group++ {
		for line := range bytes.SplitSeq(x.db.Get(x.tables.Words, string([]byte{byte(group)})+batch), []byte("\n")) {
			word, places, _ := bytes.Cut(line, []byte(" "))
			places = bytes.Map(func(place rune) rune {
				if documents[place-firstRune] == "" {
					return -1
				}
				return place
			}, places)
			if len(places) > 0 {
				groups[group] = appendLine(groups[group], word, places)
			}
		}
	}
	x.db.Update(func(tx *store.Tx) {
		for group, lines := range groups {
			if key := string([]byte{byte(group)}) + batch; lines == nil {
				tx.Delete(x.tables.Words, key)
			} else {
				tx.Put(x.tables.Words, key, lines)
			}
		}
		if empty {
			tx.Delete(x.tables.Batches, batch)
		} else {
			tx.Put(x.tables.Batches, batch, []byte(store.Key(documents...)))
		}
	})
}
