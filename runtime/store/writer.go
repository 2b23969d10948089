package store

import (
	"errors"
	"fmt"
	"time"
)

const (
	// MaxKey is the longest key that every backend takes. Text from outside is bounded or hashed before it is a key.
	MaxKey = 2000

	foldAfter      = time.Second
	foldBytes      = 4 << 20
	defaultBacklog = 16 << 20
)

var errLost = errors.New("the lease on the instance was lost")

// Barrier tells when everything that was written before it is on disk.
type Barrier struct{ *commit }

type commit struct {
	done chan struct{}
	err  error
}

func newCommit() *commit { return &commit{done: make(chan struct{})} }

func (c *commit) finish(err error) {
	c.err = err
	close(c.done)
}

// Done closes when Wait would return.
func (b Barrier) Done() <-chan struct{} { return b.done }

// Wait returns nil once the writes are on disk, or the reason why they never will be.
func (b Barrier) Wait() error {
	<-b.done
	return b.err
}

// Barrier covers all that has been written so far. It may be taken inside a Tx, but not waited on there.
func (db *DB) Barrier() Barrier {
	select {
	case <-db.part.Lost(): // at once, so that a node that was frozen lets nothing out as it wakes
		db.Fail(errLost)
	default:
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if len(db.unlogged) > 0 || db.life.Err() != nil {
		return Barrier{db.open}
	}
	return Barrier{db.last}
}

// writeLoop commits whatever is waiting, with no delay, and folds when the log is long or old.
func (db *DB) writeLoop(recovered bool) {
	defer close(db.stopped)
	foldDue := time.NewTimer(foldAfter)
	defer foldDue.Stop()
	if !recovered {
		foldDue.Stop()
	}
	logged := 0
	for db.Err() == nil {
		select {
		case <-db.wake:
			if logged >= foldBytes {
				db.fold()
				logged = 0
				continue
			}
			if logged == 0 {
				foldDue.Reset(foldAfter)
			}
			logged += db.append()
		case <-foldDue.C:
			db.fold()
			logged = 0
		case <-db.closing:
			db.fold()
			db.Fail(ErrClosed)
		case <-db.part.Lost():
			db.Fail(errLost)
		case <-db.Failed():
		}
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.open.finish(db.Err())
}

// cut ends the open commit between two Txs, and lets take look at what it holds. It returns nil if the DB has failed.
func (db *DB) cut(take func()) *commit {
	db.owner.Lock()
	defer db.owner.Unlock()
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.Err() != nil {
		return nil
	}
	if len(db.unlogged) > 0 {
		db.unlogged = append(db.unlogged, db.recent.set(Op{metaTable, Row{seqKey, []byte(db.seq.Key())}}))
	}
	take()
	for _, c := range db.unlogged {
		c.unlogged = false
	}
	clear(db.unlogged)
	db.last, db.open, db.unlogged, db.backlog = db.open, newCommit(), db.unlogged[:0], 0
	return db.last
}

func (db *DB) append() (size int) {
	var record []byte
	cut := db.cut(func() {
		for _, c := range db.unlogged {
			size += len(c.Table) + len(c.Key) + len(c.Value) + 8
		}
		record = make([]byte, 0, size)
		for _, c := range db.unlogged {
			record = appendOp(record, c.Op)
		}
	})
	db.settle(cut, size > 0, func() error { return db.part.Append(record) })
	return size
}

func (db *DB) fold() {
	cut := db.cut(func() { db.folding, db.recent, db.unlogged = db.recent, layer{}, nil })
	if db.settle(cut, len(db.folding) > 0, func() error { return db.part.Fold(db.folding.ops()) }) {
		db.mu.Lock()
		defer db.mu.Unlock()
		db.folding = nil
	}
}

// settle stores a commit that was cut, and tells those who wait for it.
func (db *DB) settle(cut *commit, holdsWrites bool, save func() error) bool {
	if cut == nil {
		return false
	}
	var err error
	if holdsWrites {
		if err = save(); err != nil {
			err = fmt.Errorf("writing to the store: %w", err)
			db.Fail(err)
		}
	}
	cut.finish(err)
	return err == nil
}
