//go:build !linux

package bolt

import "os"

func syncData(file *os.File) error { return file.Sync() }

// Unmap does something only on Linux.
func (f *File) Unmap() {}
