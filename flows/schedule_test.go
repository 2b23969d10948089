package flows_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestScheduleThroughDaylightSaving(t *testing.T) {
	for _, c := range []struct{ cron, zone, day, ticks string }{
		{"30 1 * * *", "America/New_York", "2027-11-07", "07 01:30, 08 01:30, 09 01:30"},
		{"30 2 * * *", "America/New_York", "2027-03-14", "14 03:30, 15 02:30, 16 02:30"},
		{"30 2 * * *", "Europe/Berlin", "2027-10-30", "30 02:30, 31 02:30, 01 02:30"},
		{"30 2 * * *", "Europe/Berlin", "2027-03-28", "28 03:30, 29 02:30, 30 02:30"},
		{"@daily", "America/Santiago", "2027-09-04", "04 00:00, 05 01:00, 06 00:00"},
		{"0 2,3 * * *", "America/New_York", "2027-03-14", "14 03:00, 15 02:00, 15 03:00"},
		{"30 * * * *", "Europe/Lisbon", "2027-10-31", "31 01:30, 31 01:30, 31 02:30"},
	} {
		schedule := mustParse(t, fmt.Sprintf("flows: [{name: a, schedule: %q, timezone: %s, steps: [{reply: hi}]}]", c.cron, c.zone)).Flows[0].Schedule
		at, _ := time.Parse(time.DateOnly, c.day)
		var ticks []string
		for range 3 {
			at = schedule.Next(at)
			ticks = append(ticks, at.Format("02 15:04"))
		}
		if got := strings.Join(ticks, ", "); got != c.ticks {
			t.Errorf("%s in %s fires at %s, want %s", c.cron, c.zone, got, c.ticks)
		}
	}
}
