package session

import "syscall"

// endWithParent also gives the process a group of its own, so that Ctrl-C reaches it only through an orderly stop.
func endWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
