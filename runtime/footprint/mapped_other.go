//go:build !linux

package footprint

// MappedBytes is known only on Linux.
func MappedBytes() int { return 0 }

func unmapProgram() {}
