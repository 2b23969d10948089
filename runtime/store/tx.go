package store

import (
	"encoding/json"
	"fmt"
	"runtime/debug"
)

// Tx is the right to change an instance. There is one at a time, so it also guards whatever the instance's parts keep
// in memory, and a function that takes a Tx needs no lock of its own. Its writes are visible at once and share a commit.
// There is no rollback. Never wait for the network, or for a Barrier, while holding one.
type Tx struct{ *DB }

// Begin waits for the instance's Tx. Prefer Update, which also survives a panic.
func (db *DB) Begin() *Tx {
	db.owner.Lock()
	return &db.tx
}

// End gives the Tx up.
func (tx *Tx) End() {
	tx.mu.Lock()
	written, backlog := len(tx.unlogged) > 0, tx.backlog
	tx.mu.Unlock()
	tx.owner.Unlock()
	if written {
		select {
		case tx.wake <- struct{}{}:
		default:
		}
	}
	if backlog > tx.MaxBacklog {
		_ = tx.Barrier().Wait() // a slow disk slows the writers instead of filling the memory
	}
}

// Update runs change in a Tx. A panic in it fails the DB, since half of its writes must not be committed.
func (db *DB) Update(change func(tx *Tx)) {
	tx := db.Begin()
	defer tx.End()
	defer db.FailOnPanic()
	change(tx)
}

// FailOnPanic, when deferred, turns a panic into a failure of the DB.
func (db *DB) FailOnPanic() {
	if cause := recover(); cause != nil {
		db.Fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
	}
}

// Put writes a row. The value now belongs to the store.
func (tx *Tx) Put(table Table, key string, value []byte) {
	if value == nil {
		value = []byte{}
	}
	tx.write(Op{table, Row{key, value}})
}

// PutJSON writes a row as JSON.
func (tx *Tx) PutJSON(table Table, key string, value any) {
	data, err := json.Marshal(value)
	if err != nil {
		tx.Fail(fmt.Errorf("encoding a row of %s: %w", table, err))
	}
	tx.Put(table, key, data)
}

// Delete removes a row, if it exists.
func (tx *Tx) Delete(table Table, key string) { tx.write(Op{table, Row{Key: key}}) }

// DeleteRange removes the rows of a range, and returns how many there were.
func (tx *Tx) DeleteRange(table Table, span Range) (count int) {
	for row := range tx.Rows(table, span) {
		tx.Delete(table, row.Key)
		count++
	}
	return count
}

// Next returns a Seq that is greater than all before it, through restarts and clocks that jump back.
func (tx *Tx) Next() Seq {
	tx.seq = max(tx.seq+1, SeqAt(tx.Clock.Now()))
	return tx.seq
}

func (db *DB) write(op Op) {
	if len(op.Key) == 0 || len(op.Key) > MaxKey {
		// Refused here, because once in the log it would fail every fold.
		db.Fail(fmt.Errorf("a key of %d bytes in %s", len(op.Key), op.Table))
		return
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if c := db.recent.set(op); !c.unlogged {
		c.unlogged = true
		db.unlogged = append(db.unlogged, c)
	}
	db.backlog += len(op.Key) + len(op.Value)
}
