package store

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
)

const (
	// MaxKey is the longest key that every backend takes. Text from outside is bounded or hashed before it is a key.
	MaxKey = 2000

	foldAfter      = time.Second
	foldBytes      = 4 << 20
	mostLogged     = 2 * foldBytes // beyond this, commits wait for the fold under way
	defaultBacklog = 16 << 20

	// A commit of floodTxs is followed by the next only after the time of floodSyncs like it, or floodSpacing.
	floodTxs     = 8
	floodSyncs   = 8
	floodSpacing = 2 * time.Millisecond
)

var errLost = errors.New("the lease on the instance was lost")

var recordBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Barrier tells when everything that was written before it is on disk.
type Barrier struct{ *commit }

type commit struct {
	done chan struct{}
	err  error
	txs  int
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

// writeLoop commits whatever is waiting, and folds when the log is long or old.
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
			db.gather()
			if logged == 0 {
				foldDue.Reset(foldAfter)
			}
			logged += db.append(nil)
			if logged >= mostLogged || logged >= foldBytes && !db.isFolding() {
				db.fold(true)
				logged = 0
			}
		case <-foldDue.C:
			if db.isFolding() {
				foldDue.Reset(foldAfter)
				continue
			}
			db.fold(false)
			logged = 0
		case done := <-db.flushes:
			db.fold(false)
			db.folds.Wait()
			logged = 0
			close(done)
		case <-db.closing:
			db.fold(false)
			db.folds.Wait()
			db.Fail(ErrClosed)
		case <-db.part.Lost():
			db.Fail(errLost)
		case <-db.Failed():
		}
	}
	db.mu.Lock()
	db.open.finish(db.Err())
	db.mu.Unlock()
	db.folds.Wait()
}

// gather lets more writes into the open commit. A sync costs as much processor time as several events, so in a flood
// the writer rests between commits, unless somebody hurries it.
func (db *DB) gather() {
	if left := time.Until(db.restUntil); left > 0 {
		select {
		case <-time.After(left):
		case <-db.hurry:
		}
	}
	runtime.Gosched() // whoever can run now writes too; with nobody else at work it costs nothing
}

// Hurry ends the writer's rest, for a request that the next one waits for.
func (db *DB) Hurry() { signal(db.hurry) }

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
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
	db.open.txs, db.txs = db.txs, 0
	db.last, db.open, db.unlogged, db.backlog = db.open, newCommit(), db.unlogged[:0], 0
	return db.last
}

// append commits what is waiting. atCut, if not nil, runs between the Txs that it holds and those that it does not.
func (db *DB) append(atCut func()) (size int) {
	record := recordBuffers.Get().(*[]byte)
	defer recordBuffers.Put(record)
	cut := db.cut(func() {
		*record = (*record)[:0]
		for _, c := range db.unlogged {
			*record = appendOp(*record, c.Op)
		}
		size = len(*record)
		if atCut != nil {
			atCut()
		}
	})
	if cut == nil {
		return 0
	}
	var err error
	began := time.Now()
	if size > 0 {
		err = db.saved(db.part.Append(*record))
	}
	if cut.txs >= floodTxs {
		db.restUntil = began.Add(min(floodSyncs*time.Since(began), floodSpacing))
	}
	cut.finish(err)
	return size
}

// fold moves the recent layer into the tables, beside the commits that follow if the partition allows it.
// An instance that is not busy also lets go of its memory, and compresses, which would take a tenth of a flood's time.
func (db *DB) fold(busy bool) {
	db.folds.Wait()
	var folding layer
	db.append(func() {
		if len(db.recent) == 0 {
			return
		}
		folding, db.folding = db.recent, db.recent
		db.swaps++
		if busy {
			db.recent = folding.successor()
		} else {
			db.recent, db.cache = layer{}, nil
		}
	})
	if folding == nil || db.Err() != nil {
		return
	}
	apply := db.part.Fold
	if part, overlaps := db.part.(Overlapping); overlaps {
		apply = part.BeginFold()
	} else {
		defer db.folds.Wait()
	}
	db.folds.Go(func() {
		ops := folding.ops()
		if !busy {
			compressRows(ops)
		}
		unsaved := db.saved(apply(ops))
		if unsaved == nil {
			db.mu.Lock()
			defer db.mu.Unlock()
			db.folding = nil
		}
	})
}

func (db *DB) isFolding() bool {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.folding != nil
}

// saved fails the DB if a write to the partition did.
func (db *DB) saved(err error) error {
	if err != nil {
		err = fmt.Errorf("writing to the store: %w", err)
		db.Fail(err)
	}
	return err
}
