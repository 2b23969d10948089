package store

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/btree"
)

// layer holds the writes that are not folded into the tables yet.
type layer map[Table]*layerTable

type layerTable struct {
	rows   map[string]*change
	sorted *btree.Map[string, *change] // built by the first scan, since most tables are never scanned
	added  int32
}

type change struct {
	Op
	place    int32 // among its table's, as they came
	unlogged bool
	isNew    bool // nothing under the layer has its key
}

// successor is an empty layer with room for as many rows as this one has.
func (l layer) successor() layer {
	next := make(layer, len(l))
	for name, t := range l {
		if len(t.rows) > pageRows {
			next[name] = &layerTable{rows: make(map[string]*change, len(t.rows))}
		}
	}
	return next
}

func (l layer) get(table Table, key string) *change {
	if t := l[table]; t != nil {
		return t.rows[key]
	}
	return nil
}

func (l layer) set(op Op) *change {
	t := l[op.Table]
	if t == nil {
		t = &layerTable{rows: map[string]*change{}}
		l[op.Table] = t
	}
	c := t.rows[op.Key]
	if c == nil {
		c = &change{place: t.added}
		t.added++
		t.rows[op.Key] = c
		if t.sorted != nil {
			t.sorted.Set(op.Key, c)
		}
	}
	c.Op = op
	return c
}

// apply is set for a layer that stands for whole tables, and so need not remember what was deleted.
func (l layer) apply(op Op) {
	if op.Value != nil {
		l.set(op)
	} else if t := l[op.Table]; t != nil {
		delete(t.rows, op.Key)
		if t.sorted != nil {
			t.sorted.Delete(op.Key)
		}
	}
}

// scan returns the changes in a range, deletions included, up to the one that makes span.Limit live rows.
func (l layer) scan(table Table, span Range) (rows []Row) {
	t := l[table]
	if t == nil {
		return nil
	}
	if t.sorted == nil {
		t.sorted = new(btree.Map[string, *change])
		for key, c := range t.rows {
			t.sorted.Set(key, c)
		}
	}
	live := 0
	visit := func(key string, c *change) bool {
		if !span.Holds(key) {
			return span.Reverse && key == span.To
		}
		rows = append(rows, c.Row)
		if c.Value != nil {
			live++
		}
		return span.Limit == 0 || live < span.Limit
	}
	switch {
	case !span.Reverse:
		t.sorted.Ascend(span.From, visit)
	case span.To == "":
		t.sorted.Reverse(visit)
	default:
		t.sorted.Descend(span.To, visit)
	}
	return rows
}

// ops lists the layer by table and key.
func (l layer) ops() []Op {
	size := 0
	for _, t := range l {
		size += len(t.rows)
	}
	ops := make([]Op, 0, size)
	for _, table := range slices.Sorted(maps.Keys(l)) {
		// Most tables are written in the order of their keys, and sorting them from that order is one pass.
		changes := make([]*change, l[table].added)
		for _, c := range l[table].rows {
			changes[c.place] = c
		}
		changes = slices.DeleteFunc(changes, func(c *change) bool { return c == nil })
		slices.SortFunc(changes, func(a, b *change) int { return strings.Compare(a.Key, b.Key) })
		for _, c := range changes {
			ops = append(ops, c.Op)
		}
	}
	return ops
}

// overlay merges two lists that are sorted the same way. Where both have a key, newer wins.
func overlay(newer, older []Row, reverse bool) []Row {
	if len(newer) == 0 {
		return older
	}
	merged := make([]Row, 0, len(newer)+len(older))
	for len(newer) > 0 && len(older) > 0 {
		switch {
		case newer[0].Key == older[0].Key:
			older = older[1:]
		case (newer[0].Key < older[0].Key) != reverse:
			merged, newer = append(merged, newer[0]), newer[1:]
		default:
			merged, older = append(merged, older[0]), older[1:]
		}
	}
	return append(append(merged, newer...), older...)
}
