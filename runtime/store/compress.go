package store

import (
	"bytes"
	_ "embed"
	"fmt"

	"github.com/klauspost/compress/s2"
)

// commonText is what events and traces have in common, since a row is too short to repeat itself. Stored rows refer
// to it, so it must never change.
//
//go:embed dictionary.txt
var commonText []byte

// S2 leaves most words legible, but not a phone, whose first digits are in the dictionary. Search rows through a DB.
var dictionary = s2.MakeDict(commonText, nil)

// compressedMark begins a compressed value, and no other value of a Compressed table, nor any record of the log.
const compressedMark = 0

var compressedTables = map[Table]bool{}

// Compressed declares a table whose rows are compressed as they are folded, except in a flood. None of its values
// may begin with a zero byte.
func Compressed(table Table) Table {
	compressedTables[table] = true
	return table
}

func compress(value []byte) []byte {
	return append([]byte{compressedMark}, dictionary.Encode(nil, value)...)
}

func compressRows(ops []Op) {
	for i, op := range ops {
		if len(op.Value) > 0 && compressedTables[op.Table] {
			ops[i].Value = compress(op.Value)
		}
	}
}

// expand also takes a value that was stored as it is.
func expand(value []byte) ([]byte, error) {
	packed, marked := bytes.CutPrefix(value, []byte{compressedMark})
	if !marked {
		return value, nil
	}
	expanded, err := dictionary.Decode(nil, packed)
	if err != nil {
		return nil, fmt.Errorf("the store is damaged: %w", err)
	}
	return expanded, nil
}

func expandRow(table Table, value []byte) ([]byte, error) {
	if !compressedTables[table] {
		return value, nil
	}
	return expand(value)
}

// expanding reads tables as they were written.
type expanding struct{ Tables }

func (e expanding) Get(table Table, key string) ([]byte, error) {
	value, err := e.Tables.Get(table, key)
	if err != nil {
		return nil, err
	}
	return expandRow(table, value)
}

func (e expanding) Scan(table Table, span Range) ([]Row, error) {
	rows, err := e.Tables.Scan(table, span)
	for i := 0; i < len(rows) && err == nil && compressedTables[table]; i++ {
		rows[i].Value, err = expand(rows[i].Value)
	}
	return rows, err
}
