package bolt

import (
	"go.etcd.io/bbolt"

	"github.com/zapflow/zapflow/runtime/footprint"
)

// The pages that bbolt has read stay mapped, and count as the process's memory for good. Letting go of them costs
// little, since the system keeps them cached.
const (
	mostMapped   = 44 << 20 // with those of the program
	rowsPerCheck = 16       // the system may map a megabyte around each
)

// Unmap lets go of all mapped pages.
func (f *File) Unmap() {
	_ = f.view(func(tx *bbolt.Tx) error {
		unmap(tx)
		return nil
	})
}

// touched is called for each row that is looked for, to keep the mapped pages few.
func (f *File) touched(tx *bbolt.Tx) {
	if f.touches.Add(1)%rowsPerCheck == 0 && footprint.MappedBytes() > mostMapped {
		unmap(tx)
	}
}
