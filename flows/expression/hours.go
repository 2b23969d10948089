package expression

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a static binary in an empty container has no other source of zones
)

const minutesInDay = 24 * 60

// Hours are opening hours, such as "mon-fri 09:00-12:00, 13:00-18:00; sat 09:00-12:00".
type Hours []span

// span belongs to the day that it starts on. It ends on the next one when to is not after from.
type span struct {
	days     [7]bool
	from, to int
}

var (
	dayNames  = []string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"}
	dash      = regexp.MustCompile(`\s*[-–—]\s*`)
	timeRange = regexp.MustCompile(`^(\d\d?)(?::([0-5]\d))?-(\d\d?)(?::([0-5]\d))?$`)
	everyDay  = [7]bool{true, true, true, true, true, true, true}
)

// ParseHours reads opening hours.
func ParseHours(text string) (Hours, error) {
	bad := func(word string) error {
		return fmt.Errorf(`cannot read %.40q as days or hours; write them as in "mon-fri 09:00-18:00; sat,sun 22:00-02:00"`, word)
	}
	var all Hours
	for group := range strings.SplitSeq(dash.ReplaceAllString(strings.ToLower(text), "-"), ";") {
		var days [7]bool
		timed := false
		for _, word := range strings.Fields(strings.ReplaceAll(group, ",", " ")) {
			if from, to, isTime := parseTimes(word); isTime {
				if days == [7]bool{} {
					days = everyDay
				}
				all, timed = append(all, span{days, from, to}), true
				continue
			}
			if timed {
				days, timed = [7]bool{}, false
			}
			if !addDays(&days, word) {
				return nil, bad(word)
			}
		}
		if !timed && days != [7]bool{} {
			all = append(all, span{days, 0, minutesInDay})
		}
	}
	if all == nil {
		return nil, bad(text)
	}
	return all, nil
}

func parseTimes(word string) (from, to int, ok bool) {
	parts := timeRange.FindStringSubmatch(word)
	if parts == nil {
		return 0, 0, false
	}
	number := func(i int) int { n, _ := strconv.Atoi(parts[i]); return n }
	from, to = number(1)*60+number(2), number(3)*60+number(4)
	return from, to, from < minutesInDay && to <= minutesInDay
}

func addDays(days *[7]bool, word string) bool {
	index := func(name string) int {
		return slices.IndexFunc(dayNames, func(day string) bool { return len(name) >= 3 && strings.HasPrefix(day, name) })
	}
	firstName, lastName, isRange := strings.Cut(word, "-")
	first, last := index(firstName), index(lastName)
	if !isRange {
		last = first
	}
	if first < 0 || last < 0 {
		return false
	}
	for day := first; day != last; day = (day + 1) % 7 {
		days[day] = true
	}
	days[last] = true
	return true
}

// Next is the first moment from t on that is within the hours, in t's zone. No hours are always open.
func (h Hours) Next(t time.Time) time.Time {
	if len(h) == 0 || h.hold(t) {
		return t
	}
	// By the minute, so that an hour which daylight saving skips or repeats needs no rule of its own.
	t = t.Truncate(time.Minute)
	for !h.hold(t) {
		t = t.Add(time.Minute)
	}
	return t
}

func (h Hours) hold(t time.Time) bool {
	hour, minute, _ := t.Clock()
	now, today := hour*60+minute, t.Weekday()
	return slices.ContainsFunc(h, func(s span) bool {
		if s.from < s.to {
			return s.days[today] && now >= s.from && now < s.to
		}
		return s.days[today] && now >= s.from || s.days[(today+6)%7] && now < s.to
	})
}

// LoadZone finds a time zone by its IANA name.
func LoadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(strings.ReplaceAll(strings.TrimSpace(name), " ", "_"))
	if err != nil || strings.TrimSpace(name) == "" {
		return nil, fmt.Errorf("unknown time zone %.60q; use a name such as America/Sao_Paulo or UTC", name)
	}
	return zone, nil
}
