package bolt

import (
	"os"

	"golang.org/x/sys/unix"
)

func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", unix.Fdatasync(int(file.Fd())))
}
