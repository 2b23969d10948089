package search

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/runtime/store"
)

// Find walks the documents that have had a query's words, greatest first. It needs no Tx.
func (x *Index) Find(query Query) iter.Seq[string] {
	return func(yield func(string) bool) {
		if len(query) == 0 {
			return
		}
		var found []string
		for row := range x.db.Rows(x.tables.Pending, store.Range{}) {
			if document, text := store.CutKey(string(row.Value)); query.Matches(text) {
				found = append(found, document)
			}
		}
		// Batches overlap, so a document is given only when no batch that is left can have a greater one.
		giveAbove := func(bound string) (more bool) {
			slices.Sort(found)
			for found = slices.Compact(found); len(found) > 0 && found[len(found)-1] > bound; found = found[:len(found)-1] {
				if !yield(found[len(found)-1]) {
					return false
				}
			}
			return true
		}
		for batch, places := range x.matches(query) {
			greatest, _ := store.CutKey(batch)
			more := giveAbove(greatest)
			if !more {
				return
			}
			documents := strings.Split(string(x.db.Get(x.tables.Batches, batch)), "\x00")
			for _, place := range places {
				if at := int(place - firstRune); at < len(documents) { // else it has just expired
					document, _ := store.CutKey(documents[at])
					found = append(found, document)
				}
			}
		}
		giveAbove("")
	}
}

// matches walks the batches that have documents with all of a query's words, greatest first.
func (x *Index) matches(query Query) iter.Seq2[string, []rune] {
	return func(yield func(string, []rune) bool) {
		others := make([]map[string][]byte, len(query)) // by batch, read when they are first needed
		for batch, lines := range x.linesOf(query[0]) {
			places := placesOf(query[0], lines)
			for i := 1; i < len(query) && len(places) > 0; i++ {
				if others[i] == nil {
					others[i] = maps.Collect(x.linesOf(query[i]))
				}
				also := placesOf(query[i], others[i][batch])
				places = slices.DeleteFunc(places, func(place rune) bool {
					_, has := slices.BinarySearch(also, place)
					return !has
				})
			}
			if len(places) == 0 {
				continue
			}
			if !yield(batch, places) {
				return
			}
		}
	}
}

// linesOf walks each batch's row for the group of a term, greatest first.
func (x *Index) linesOf(term string) iter.Seq2[string, []byte] {
	group := groupOf(term)
	span := store.Prefix(group)
	span.Reverse = true
	return func(yield func(string, []byte) bool) {
		for row := range x.db.Rows(x.tables.Words, span) {
			if !yield(row.Key[len(group):], row.Value) {
				return
			}
		}
	}
}

// placesOf lists in order the documents of the lines whose word matches a term.
func placesOf(term string, lines []byte) (places []rune) {
	start := []byte("\n" + term)
	if isSingle(term) {
		start = append(start, ' ')
	}
	for at := bytes.Index(lines, start); at >= 0; at = bytes.Index(lines, start) {
		line, _, _ := bytes.Cut(lines[at+1:], []byte("\n"))
		_, listed, _ := bytes.Cut(line, []byte(" "))
		places, lines = append(places, bytes.Runes(listed)...), lines[at+1+len(line):]
	}
	slices.Sort(places)
	return slices.Compact(places)
}
