//go:build !linux

package footprint

func mappedBytes() int { return 0 }

func unmapProgram() {}
