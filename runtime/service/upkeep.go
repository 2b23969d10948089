package service

import "time"

const (
	// Expiry runs this many times within the shortest keep, but at least hourly.
	expiriesPerKeep = 10
	expiryCheck     = time.Second
	// While the disk is low, it runs this often.
	urgentExpiry = 5 * time.Second
)

func (s *Service) keepExpiring() {
	// Not at once, when a backlog may be waiting; but soon, for a process that never lives an hour.
	last, longest := time.Now(), time.Minute
	s.every(expiryCheck, func() {
		keep := s.Registry.Snapshot().Config.Keep
		shortest := min(keep.Events.Duration, keep.Messages.Duration, keep.Runs.Duration, keep.Media.Duration)
		since := time.Since(last)
		if since >= min(shortest/expiriesPerKeep, longest) || since >= urgentExpiry && s.diskLow.Load() {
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
		if needs := in.Needs(); in.Err() == nil {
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
