package bolt

import (
	"bytes"

	"go.etcd.io/bbolt"

	"github.com/zapflow/zapflow/runtime/store"
)

// Partitions lists those that hold anything.
func (f *File) Partitions() (names []string, err error) {
	err = f.view(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(bucket []byte, _ *bbolt.Bucket) error {
			if name, isPartition := bytes.CutPrefix(bucket, partitionBucket("")); isPartition {
				names = append(names, string(name))
			}
			return nil
		})
	})
	return names, err
}

// Contents is tables that can be listed.
type Contents interface {
	store.Tables
	Names() ([]store.Table, error)
}

// Inspect reads the tables of a partition without taking it, or with no name those of the catalog.
func (f *File) Inspect(name string) Contents {
	if name == "" {
		return f.Catalog().(*partition)
	}
	return &partition{file: f, bucket: partitionBucket(name)}
}

func (p *partition) Names() (names []store.Table, err error) {
	err = p.file.view(func(tx *bbolt.Tx) error {
		root := tx.Bucket(p.bucket)
		if root == nil {
			return nil
		}
		return root.ForEachBucket(func(name []byte) error {
			if !bytes.Equal(name, logBucket) {
				names = append(names, store.Table(name))
			}
			return nil
		})
	})
	return names, err
}
