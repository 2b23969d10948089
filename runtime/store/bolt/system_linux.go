package bolt

import (
	"os"

	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// firstMap spares a young store the moves of its map, each of which stops all reads. It takes addresses, not memory.
const firstMap = 256 << 20

func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", unix.Fdatasync(int(file.Fd())))
}

// Unmap lets go of the pages that reads have mapped, which would otherwise count as the process's memory for good.
func (f *File) Unmap() {
	_ = f.view(func(tx *bbolt.Tx) error { // which keeps bbolt from moving its map
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, f.db.Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED)
		return nil
	})
}
