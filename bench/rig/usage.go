// Package rig is what the benchmarks share: a load generator, a receiver that checks what arrives, and a process's use
// of the machine. The first two share the cores with what they measure, so they do as little as they can meanwhile.
package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Usage is what a process and its children have taken, as Linux's /proc tells it.
type Usage struct {
	CPU time.Duration
	// MB is the resident memory, mapped files included, and PeakMB the most that it has been.
	MB, PeakMB float64
	// OwnMB leaves the mapped files out: the system takes their pages back whenever it needs them.
	OwnMB float64
}

// tick is the unit of the times in /proc, on every architecture.
const tick = 10 * time.Millisecond

// UsageOf reads a process's usage now.
func UsageOf(pid int) (usage Usage) {
	folder := fmt.Sprint("/proc/", pid)
	stat := read(folder + "/stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < 15 {
		return usage
	}
	for _, field := range fields[11:15] { // user and system time, its own and that of the children that have ended
		usage.CPU += time.Duration(number(field)) * tick
	}
	status := read(folder + "/status")
	usage.MB, usage.PeakMB = megabytes(status, "VmRSS:"), megabytes(status, "VmHWM:")
	usage.OwnMB = megabytes(status, "RssAnon:")
	lists, _ := filepath.Glob(folder + "/task/*/children")
	for _, list := range lists {
		for _, id := range strings.Fields(read(list)) {
			child := UsageOf(number(id))
			usage = Usage{usage.CPU + child.CPU, usage.MB + child.MB, usage.PeakMB + child.PeakMB, usage.OwnMB + child.OwnMB}
		}
	}
	return usage
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func megabytes(status, name string) float64 {
	_, rest, _ := strings.Cut(status, name)
	kilobytes, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	return float64(number(kilobytes)) / 1024
}

// Percentile returns the value that this share of the values does not exceed.
func Percentile[T time.Duration | float64](values []T, share float64) T {
	return slices.Sorted(slices.Values(values))[min(int(share*float64(len(values))), len(values)-1)]
}

// Millis is a duration in milliseconds.
func Millis(d time.Duration) float64 { return d.Seconds() * 1000 }
