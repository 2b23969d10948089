package service

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The files are polled, not subscribed to: that sees the same whether an editor renames over one, Kubernetes swaps a
// link above it, or it is on a mount that sends no notices.
const watchEvery = 200 * time.Millisecond

// fileClockLag is how far the times of files may be behind the clock, since systems take them from a coarser one.
const fileClockLag = 20 * time.Millisecond

func (s *Service) configKey() string {
	if path, err := filepath.Abs(s.ConfigPath); err == nil {
		return path
	}
	return s.ConfigPath
}

// stamps is what each watched file looked like.
type stamps map[string]stamp

type stamp struct {
	files    string    // each one's target, size and time
	modified time.Time // the latest of those times
}

func (s *Service) stamp() stamps {
	paths := []string{s.ConfigPath, filepath.Join(filepath.Dir(s.ConfigPath), ".env")}
	if snapshot := s.Registry.Snapshot(); snapshot != nil {
		paths = append(paths, snapshot.Config.Watch...)
	}
	if refusal := s.Refusal(); refusal != nil {
		paths = append(paths, refusal.files...)
	}
	found := stamps{}
	for _, pattern := range paths {
		matches, _ := filepath.Glob(pattern)
		var files strings.Builder
		var modified time.Time
		for _, path := range slices.Compact(append([]string{pattern}, matches...)) {
			if info, err := os.Stat(path); err == nil {
				target, _ := filepath.EvalSymlinks(path)
				fmt.Fprintln(&files, target, info.Size(), info.ModTime().UnixNano())
				modified = slices.MaxFunc([]time.Time{modified, info.ModTime()}, time.Time.Compare)
			}
		}
		found[pattern] = stamp{files.String(), modified}
	}
	return found
}

// differs ignores the files that only one side watches: a load that changes the list has just read them.
func (st stamps) differs(before stamps) bool {
	for path, found := range st {
		if earlier, watched := before[path]; watched && earlier.files != found.files {
			return true
		}
	}
	return false
}

// adopt adds the files that a load has brought into the list. One that was written once the load had begun may have come
// too late for it, so it is left to count as changed.
func (st stamps) adopt(now stamps, began time.Time) {
	for path, found := range now {
		if _, watched := st[path]; watched {
			continue
		}
		if found.modified.After(began.Add(-fileClockLag)) {
			found = stamp{}
		}
		st[path] = found
	}
}

// watchFiles reloads once a change has stood still for a moment, so that a file is not read halfway through a save.
func (s *Service) watchFiles(last stamps) {
	changed := false
	s.every(watchEvery, func() {
		now := s.stamp()
		moving := now.differs(last)
		last = now
		if changed && !moving {
			began := time.Now()
			s.Reload()
			last.adopt(s.stamp(), began)
		}
		changed = moving
	})
}

// every calls do at an interval, until the service stops.
func (s *Service) every(interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		do()
		select {
		case <-s.life.Done():
			return
		case <-ticker.C:
		}
	}
}
