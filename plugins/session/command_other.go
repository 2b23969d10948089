//go:build !linux

package session

import "syscall"

// endWithParent has nothing to ask of this system. The process ends itself when its line to the parent breaks.
func endWithParent() *syscall.SysProcAttr { return nil }
