package store

import (
	"fmt"
	"iter"
	"slices"

	"github.com/goccy/go-json"
)

const (
	pageRows = 256

	cachedRows  = 8192
	cachedBytes = 256
)

// Get returns a row's value, or nil. It needs no Tx.
func (db *DB) Get(table Table, key string) []byte {
	db.mu.Lock()
	c := db.recent.get(table, key)
	if c == nil {
		c = db.folding.get(table, key)
	}
	if c != nil {
		defer db.mu.Unlock()
		return c.Value
	}
	value, cached := db.cache[rowID{table, key}]
	swaps := db.swaps
	db.mu.Unlock()
	if cached {
		return value
	}
	value, err := expanding{db.part}.Get(table, key)
	if err != nil {
		db.Fail(fmt.Errorf("reading %s: %w", table, err))
	} else if len(key)+len(value) <= cachedBytes {
		db.remember(rowID{table, key}, value, swaps)
	}
	return value
}

// remember caches a row of the tables, unless it may have been written since it was looked for.
func (db *DB) remember(row rowID, value []byte, swaps int) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.swaps != swaps || db.recent.get(row.table, row.key) != nil {
		return
	}
	if db.cache == nil || len(db.cache) == cachedRows {
		db.cache = map[rowID][]byte{}
	}
	db.cache[row] = value
}

// GetJSON reads a row that PutJSON wrote, and reports whether it exists.
func (db *DB) GetJSON(table Table, key string, target any) bool {
	value := db.Get(table, key)
	return value != nil && db.Decode(value, target)
}

// Decode reads a stored JSON value. One that is damaged fails the DB.
func (db *DB) Decode(value []byte, target any) bool {
	err := json.Unmarshal(value, target)
	if err != nil {
		db.Fail(fmt.Errorf("the store is damaged: reading a %T: %w", target, err))
	}
	return err == nil
}

// First returns the first row of a range.
func (db *DB) First(table Table, span Range) (Row, bool) {
	for row := range db.Rows(table, span.First(1)) {
		return row, true
	}
	return Row{}, false
}

// Rows walks a range a page at a time. It needs no Tx, and the loop's body may write.
func (db *DB) Rows(table Table, span Range) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		rest, left := span, span.Limit
		rest.Limit = pageRows
		if left > 0 {
			rest.Limit = min(left, pageRows)
		}
		for {
			rows, more := db.page(table, rest)
			for _, row := range rows {
				if row.Value == nil {
					continue
				}
				left--
				if !yield(row) || left == 0 {
					return
				}
			}
			if !more {
				return
			}
			rest = rest.Past(rows[len(rows)-1].Key)
		}
	}
}

// page reads the start of a range from the layers and the table, deletions included.
func (db *DB) page(table Table, span Range) (rows []Row, more bool) {
	db.mu.Lock()
	recent, folding := db.recent.scan(table, span), db.folding.scan(table, span)
	db.mu.Unlock()

	// Rows deleted since the last fold are still in the table. Reading past them in one go keeps the head of a
	// draining queue cheap to find.
	stored := span
	stored.Limit += deletions(recent) + deletions(folding)
	settled, err := expanding{db.part}.Scan(table, stored)
	if err != nil {
		db.Fail(fmt.Errorf("reading %s: %w", table, err))
		return nil, false
	}
	rows = overlay(recent, overlay(folding, settled, span.Reverse), span.Reverse)

	// A source that stopped at its limit says nothing of the keys past its last one.
	cut := func(source []Row, full bool) {
		if full {
			last := source[len(source)-1].Key
			if at := slices.IndexFunc(rows, func(r Row) bool { return r.Key == last }); at >= 0 {
				rows, more = rows[:at+1], true
			}
		}
	}
	cut(recent, len(recent)-deletions(recent) == span.Limit)
	cut(folding, len(folding)-deletions(folding) == span.Limit)
	cut(settled, len(settled) == stored.Limit)
	return rows, more
}

func deletions(rows []Row) (count int) {
	for _, row := range rows {
		if row.Value == nil {
			count++
		}
	}
	return count
}

// Sweep shows every row of a range to visit, a page to a Tx so that the instance keeps working. It is for expiry.
func (db *DB) Sweep(table Table, span Range, visit func(tx *Tx, row Row)) {
	for seen := pageRows; seen == pageRows && db.Err() == nil; {
		seen = 0
		db.Update(func(tx *Tx) {
			for row := range tx.Rows(table, span.First(pageRows)) {
				visit(tx, row)
				span, seen = span.Past(row.Key), seen+1
			}
		})
	}
}
