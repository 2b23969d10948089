package bolt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"

	"go.etcd.io/bbolt"

	"github.com/zapflow/zapflow/runtime/store"
)

// A partition's records are numbered, and the sequence of its bucket is the number of the last one that was folded.
// Nearly all are folded straight from memory. Those that are not yet when the log file is drained move into this bucket.
var logBucket = []byte("/log")

var seedKey = []byte("log seed")

// logLimit is the size at which the log file starts over.
const logLimit = 32 << 20

// LogPath is the file beside a store file that holds its newest commits. It exists while the store is open, and after
// a crash.
func LogPath(path string) string { return path + "-log" }

func recordKey(number uint64) []byte { return []byte(store.Seq(number).Key()) }

// openLog takes over what a crash left in the log file.
func (f *File) openLog() error {
	var seed [4]byte
	err := f.view(func(tx *bbolt.Tx) error {
		copy(seed[:], tx.Bucket(aboutBucket).Get(seedKey))
		return nil
	})
	if err != nil {
		return err
	}
	if f.log, err = openLogFile(LogPath(f.db.Path()), binary.BigEndian.Uint32(seed[:])); err != nil {
		return err
	}
	if err := f.drain(); err != nil {
		return errors.Join(err, f.log.file.Close())
	}
	return nil
}

// closeLog leaves the store as one file.
func (f *File) closeLog() error {
	if err := errors.Join(f.drain(), f.log.file.Close()); err != nil {
		return err
	}
	return os.Remove(f.log.file.Name())
}

func (f *File) appendAll(frames []frame) error {
	f.logMu.Lock()
	defer f.logMu.Unlock()
	if f.mustDrain || f.log.end >= logLimit {
		if err := f.drainLocked(); err != nil {
			return err
		}
	}
	for _, appended := range frames {
		f.logged[appended.partition] = true
	}
	return f.log.append(frames)
}

// drain moves the records that are not folded yet into the store file, and starts the log file over.
func (f *File) drain() error {
	f.logMu.Lock()
	defer f.logMu.Unlock()
	return f.drainLocked()
}

// drainFor drains if the log file may hold a record of a partition.
func (f *File) drainFor(partition string) error {
	f.logMu.Lock()
	defer f.logMu.Unlock()
	if !f.logged[partition] {
		return nil
	}
	return f.drainLocked()
}

func (f *File) drainLocked() error {
	seed := rand.Uint32()
	f.mustDrain = true // after a failure, nobody knows which seed is on disk
	err := f.update(func(tx *bbolt.Tx) error {
		end, err := f.log.read(func(logged frame) error { return keep(tx, logged) })
		if err != nil {
			return err
		}
		if len(f.logged) > 0 && end < f.log.end { // only a crash may leave it torn
			return damaged(fmt.Sprint("its log cannot be read past byte ", end))
		}
		return tx.Bucket(aboutBucket).Put(seedKey, binary.BigEndian.AppendUint32(nil, seed))
	})
	if err == nil {
		f.log.restart(seed)
		f.mustDrain = false
		clear(f.logged)
	}
	return err
}

func keep(tx *bbolt.Tx, logged frame) error {
	root, err := tx.CreateBucketIfNotExists(partitionBucket(logged.partition))
	if err != nil || logged.number <= root.Sequence() {
		return err
	}
	log, err := root.CreateBucketIfNotExists(logBucket)
	if err != nil {
		return err
	}
	return log.Put(recordKey(logged.number), bytes.Clone(logged.record))
}

// lastRecord is the number of a partition's newest record, once the log file holds none of them.
func lastRecord(root *bbolt.Bucket) uint64 {
	if root == nil {
		return 0
	}
	last := root.Sequence()
	if log := root.Bucket(logBucket); log != nil {
		key, _ := log.Cursor().Last()
		last = max(last, uint64(store.SeqOf(string(key))))
	}
	return last
}

// forget notes that the records up to a number are folded.
func forget(root *bbolt.Bucket, through uint64) error {
	if lastRecord(root) <= through {
		return errors.Join(root.SetSequence(through), dropBucket(root.DeleteBucket(logBucket)))
	}
	log := root.Bucket(logBucket)
	for number := root.Sequence() + 1; number <= through; number++ {
		if err := log.Delete(recordKey(number)); err != nil {
			return err
		}
	}
	return root.SetSequence(through)
}
