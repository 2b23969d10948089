package sdk

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	day         = 24 * time.Hour
	longestDays = 36500
)

// Duration is a length of time that reads and writes as text, such as "90s", "1h30m" or "30d".
type Duration struct{ time.Duration }

// ParseDuration reads Go's durations, with days in front. It refuses negative ones.
func ParseDuration(text string) (time.Duration, error) {
	bad := fmt.Errorf("%q is not a duration; write a number with its unit, such as 30s, 10m, 2h or 7d", text)
	rest := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	var days float64
	if count, after, found := strings.Cut(rest, "d"); found {
		var err error
		days, err = strconv.ParseFloat(count, 64)
		if err != nil || !(days >= 0) {
			return 0, bad
		}
		rest = "0s" + after
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 {
		return 0, bad
	}
	if days > longestDays || d > longestDays*day {
		return 0, fmt.Errorf("%q is not a duration of up to %d days", text, longestDays)
	}
	return d + time.Duration(days*float64(day)), nil
}

// MarshalText writes the form that ParseDuration reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText is ParseDuration.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = ParseDuration(string(text))
	return err
}
