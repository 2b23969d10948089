// Package bolt is the embedded backend of the store: every partition in one bbolt file, with one writer that commits
// whatever is waiting from all of them.
package bolt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/zapflow/zapflow/runtime/store"
)

// The file has a bucket of facts about itself, and one for the catalog and for each partition, with a bucket per table.
var (
	aboutBucket = []byte("zapflow")
	formatKey   = []byte("format")
)

func partitionBucket(name string) []byte { return []byte("partition/" + name) }

// File is an open store file.
type File struct {
	db      *bbolt.DB
	writes  chan write
	stopped chan struct{}

	mu   sync.Mutex
	held map[string]bool
}

type write struct {
	apply func(*bbolt.Tx) error
	done  chan error
}

// Open opens or creates the file. It fails with store.ErrHeld while another process has it.
func Open(path string) (_ *File, err error) {
	defer nameDamage(&err)
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout:      500 * time.Millisecond,
		FreelistType: bbolt.FreelistMapType,
		NoStatistics: true,
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, store.ErrHeld
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum), errors.Is(err, bolterrors.ErrVersionMismatch):
		return nil, damaged(err)
	case err != nil:
		return nil, err
	}
	if err := stampFormat(db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	f := &File{db: db, writes: make(chan write, 1024), stopped: make(chan struct{}), held: map[string]bool{}}
	go f.writeLoop()
	return f, nil
}

func stampFormat(db *bbolt.DB) error {
	var found string
	err := db.View(func(tx *bbolt.Tx) error {
		if about := tx.Bucket(aboutBucket); about != nil {
			found = string(about.Get(formatKey))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if found != "" {
		return store.CheckFormat(found)
	}
	return db.Update(func(tx *bbolt.Tx) error {
		about, err := tx.CreateBucketIfNotExists(aboutBucket)
		if err != nil {
			return err
		}
		return about.Put(formatKey, []byte(strconv.Itoa(store.Format)))
	})
}

func damaged(cause any) error {
	return fmt.Errorf("the store is damaged (%v); it was left as it is, restore it from a backup", cause)
}

// nameDamage, when deferred, reports the panic with which bbolt meets a broken page.
func nameDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(cause)
	}
}

// Open implements store.Backend.
func (f *File) Open(_ context.Context, name string) (store.Partition, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.held[name] {
		return nil, store.ErrHeld
	}
	f.held[name] = true
	return &partition{file: f, name: name, bucket: partitionBucket(name)}, nil
}

// Catalog implements store.Backend.
func (f *File) Catalog() store.Catalog { return &partition{file: f, bucket: []byte("catalog")} }

// Remove implements store.Backend.
func (f *File) Remove(_ context.Context, name string) error {
	return f.update(func(tx *bbolt.Tx) error { return dropBucket(tx.DeleteBucket(partitionBucket(name))) })
}

func dropBucket(err error) error {
	if errors.Is(err, bolterrors.ErrBucketNotFound) {
		return nil
	}
	return err
}

// Snapshot gives use a consistent copy of the file, while writes go on.
func (f *File) Snapshot(use func(size int64, content io.WriterTo) error) error {
	return f.view(func(tx *bbolt.Tx) error { return use(tx.Size(), tx) })
}

// Close implements store.Backend. Every partition must be closed first.
func (f *File) Close() error {
	close(f.writes)
	<-f.stopped
	return f.db.Close()
}

func (f *File) view(read func(*bbolt.Tx) error) (err error) {
	defer nameDamage(&err)
	return f.db.View(read)
}

func (f *File) update(apply func(*bbolt.Tx) error) error {
	done := make(chan error, 1)
	f.writes <- write{apply, done}
	return <-done
}

func (f *File) writeLoop() {
	defer close(f.stopped)
	for first := range f.writes {
		group := []write{first}
		for range len(f.writes) {
			group = append(group, <-f.writes)
		}
		err := f.commit(group)
		for _, w := range group {
			w.done <- err
		}
	}
}

func (f *File) commit(group []write) (err error) {
	defer nameDamage(&err)
	return f.db.Update(func(tx *bbolt.Tx) error {
		for _, w := range group {
			if err := w.apply(tx); err != nil {
				return err
			}
		}
		return nil
	})
}
