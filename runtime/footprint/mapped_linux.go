package footprint

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// MappedBytes is how much of the resident memory is pages of files.
func MappedBytes() int {
	var line [128]byte
	count, _ := statm().ReadAt(line[:], 0)
	var size, resident, shared int
	_, _ = fmt.Sscan(string(line[:count]), &size, &resident, &shared)
	return shared * os.Getpagesize()
}

var statm = sync.OnceValue(func() *os.File {
	file, _ := os.Open("/proc/self/statm") // without it, nothing seems mapped
	return file
})

// unmapProgram lets go of the pages of the binary, most of which only the start, or work that is over, has touched. Those that are needed
// come back from the system's cache.
func unmapProgram() {
	program, _ := os.Executable()
	maps, _ := os.ReadFile("/proc/self/smaps")
	var from, to uintptr
	readOnly := false
	for line := range strings.Lines(string(maps)) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &from, &to)
			readOnly = err == nil && program != "" && strings.HasSuffix(line, " "+program+"\n") && !strings.Contains(fields[1], "w")
		// A page that the loader or a debugger has changed is anonymous, and would not come back as it was.
		case readOnly && len(fields) == 3 && fields[0] == "Anonymous:" && fields[1] == "0" && from < to:
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_DONTNEED)
		}
	}
}
