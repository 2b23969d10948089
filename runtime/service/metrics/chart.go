package metrics

import (
	"time"
	"weak"

	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/service/instance"
)

const chartMinutes = 60

// Minute is what happened in one minute.
type Minute struct {
	Time     time.Time `json:"time" doc:"When it began."`
	Events   int       `json:"events" doc:"Events that were stored."`
	Failures int       `json:"failures" doc:"Runs and webhook attempts that failed."`
	Backlog  int       `json:"backlog" doc:"The most events, messages and webhooks that were seen waiting."`
}

// totals only grow, except that attempts starts anew when an instance is opened again.
type totals struct{ events, failedRuns, failedAttempts int }

// chart is the last hour, as a ring.
type chart struct {
	minutes [chartMinutes]Minute
	counted totals
}

func (c *chart) slot(minute time.Time) *Minute { return &c.minutes[minute.Unix()/60%chartMinutes] }

// record returns the minute, and whether it has changed.
func (c *chart) record(at time.Time, now totals, backlog int) (_ Minute, changed bool) {
	minute := at.UTC().Truncate(time.Minute)
	slot := c.slot(minute)
	if !slot.Time.Equal(minute) {
		*slot = Minute{Time: minute}
	}
	before := *slot
	slot.Events += now.events - c.counted.events
	slot.Failures += now.failedRuns - c.counted.failedRuns + max(now.failedAttempts-c.counted.failedAttempts, 0)
	slot.Backlog, c.counted = max(slot.Backlog, backlog), now
	return *slot, *slot != before
}

func (c *chart) restore(stored []Minute) {
	c.counted.failedAttempts = 0
	for _, minute := range stored {
		*c.slot(minute.Time) = minute
	}
}

// Hour is sixty minutes, oldest first.
type Hour []Minute

// Add counts in those of some minutes that fall in the hour.
func (h Hour) Add(minutes []Minute) {
	for _, minute := range minutes {
		if at := minute.Time.Sub(h[0].Time) / time.Minute; at >= 0 && at < chartMinutes {
			sum := &h[at]
			sum.Events, sum.Failures, sum.Backlog = sum.Events+minute.Events, sum.Failures+minute.Failures, sum.Backlog+minute.Backlog
		}
	}
}

func hourUntil(at time.Time) Hour {
	hour := make(Hour, chartMinutes)
	for i := range hour {
		hour[i].Time = at.UTC().Truncate(time.Minute).Add(time.Duration(i+1-chartMinutes) * time.Minute)
	}
	return hour
}

// sample brings an instance's chart up to date, stores what changed, and returns its minutes.
func (m *Meter) sample(in *instance.Instance, at time.Time) [chartMinutes]Minute {
	if in.Declared().Deleted {
		return [chartMinutes]Minute{} // its name may already be another's
	}
	t := m.lockOf(in)
	t.mu.Unlock()
	t.sampling.Lock()
	defer t.sampling.Unlock()
	if opening := weak.Make(in); opening != t.opening { // after a restart, or a stay on another node
		stored := instance.Minutes[Minute](in)
		t.mu.Lock()
		t.opening = opening
		t.chart.restore(stored)
		t.mu.Unlock()
	}
	stats, webhooks := in.Stats(), in.DeliveryStats()
	backlog := stats.Backlog + stats.Queued + webhooks.Pending
	now := totals{failedAttempts: webhooks.Rejected + webhooks.Unavailable}
	t.mu.Lock()
	for _, count := range t.events {
		now.events += count
	}
	for ended, count := range t.runs {
		if ended.status == trace.Failed {
			now.failedRuns += count
		}
	}
	minute, changed := t.chart.record(at, now, backlog)
	minutes := t.chart.minutes
	t.mu.Unlock()
	if changed {
		in.KeepMinute(minute.Time, minute)
	}
	in.KeepDelivered()
	return minutes
}

// LastHour sums the charts of some instances.
func (m *Meter) LastHour(instances []*instance.Instance) Hour {
	now := time.Now()
	hour := hourUntil(now)
	for _, in := range instances {
		minutes := m.sample(in, now)
		hour.Add(minutes[:])
	}
	return hour
}
