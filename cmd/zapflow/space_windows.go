package main

import "golang.org/x/sys/windows"

func (d *dataDir) freeSpace() (free uint64, err error) {
	path, err := windows.UTF16PtrFromString(d.path)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(path, &free, nil, nil)
	}
	return free, err
}
