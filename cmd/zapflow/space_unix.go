//go:build unix

package main

import "golang.org/x/sys/unix"

func (d *dataDir) freeSpace() (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(d.path, &stat)
	return stat.Bavail * uint64(stat.Bsize), err
}
