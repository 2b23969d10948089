package service

import (
	"maps"
	"time"
)

const (
	diskEvery = time.Second
	// With less free space than lowDisk nothing new is taken on, until there is enoughDisk again. The margin is for
	// what is already queued, and for the store's file, which grows 16 MB at a time.
	lowDisk    = 64 << 20
	enoughDisk = 96 << 20

	// Expiry runs this many times within the shortest keep, but at least hourly.
	expiriesPerKeep = 10
	expiryCheck     = time.Second
)

// checkDisk reports whether the disk has crossed a threshold.
func (s *Service) checkDisk() (changed bool) {
	free, err := s.FreeSpace()
	low := s.diskLow.Load()
	switch {
	case err != nil:
		return false
	case !low && free < lowDisk:
		s.Log.Error("the disk is nearly full, so zapflow leaves WhatsApp and takes nothing new until there is room", "free_mb", free>>20)
	case low && free >= enoughDisk:
		s.Log.Info("the disk has room again", "free_mb", free>>20)
	default:
		return false
	}
	s.diskLow.Store(!low)
	return true
}

func (s *Service) watchDisk() {
	s.every(diskEvery, func() {
		if !s.checkDisk() {
			return
		}
		s.mu.RLock()
		supervisors := maps.Clone(s.supervisors)
		s.mu.RUnlock()
		for _, each := range supervisors {
			go each.want(nil, nil)
		}
	})
}

func (s *Service) keepExpiring() {
	// Not at once, when a backlog may be waiting; but soon, for a process that never lives an hour.
	last, longest := time.Now(), time.Minute
	s.every(expiryCheck, func() {
		keep := s.Registry.Snapshot().Config.Keep
		shortest := min(keep.Events.Duration, keep.Runs.Duration, keep.Media.Duration)
		if time.Since(last) >= min(shortest/expiriesPerKeep, longest) {
			s.expire()
			last, longest = time.Now(), time.Hour
		}
	})
}

func (s *Service) expire() {
	old := s.Registry.HasOldDefinitions()
	for _, in := range s.Instances() {
		if s.life.Err() != nil {
			return
		}
		in.Expire(s.Registry.Snapshot().Config.Keep)
		if !old {
			continue
		}
		if needs := in.Needs(); in.DB.Err() == nil {
			if err := s.Registry.ReportNeeds(in.Declared().Partition, needs); err != nil {
				s.Log.Warn("could not note what an instance needs", "error", err)
			}
		}
	}
	if !old {
		return
	}
	s.reloading.Lock()
	defer s.reloading.Unlock()
	// Another node, whose files differ, takes this one's for an old version.
	err := s.Registry.KeepDefinition(s.configKey(), s.Registry.Snapshot().Config)
	var dropped []string
	if err == nil {
		dropped, err = s.Registry.DropDefinitions(time.Now())
	}
	if err != nil {
		s.Log.Warn("could not drop old versions of the flows", "error", err)
	}
	for _, hash := range dropped {
		s.definitions.byHash.Delete(hash)
	}
}
