package main

import (
	"errors"
	"time"

	"github.com/zapflow/zapflow/sdk"
)

const momentForms = `2h for that long ago, 2027-01-04, "2027-01-04 09:00" or 2027-01-04T09:00:00-03:00`

// moment is a flag that takes a time as people type it, and as the lists print it. With no zone, it is local.
type moment struct{ at time.Time }

func (m *moment) Set(text string) error {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			m.at = at
			return nil
		}
	}
	ago, err := sdk.ParseDuration(text)
	if err != nil {
		return errors.New("write " + momentForms)
	}
	m.at = time.Now().Add(-ago)
	return nil
}

func (m *moment) String() string {
	if m.at.IsZero() {
		return ""
	}
	return m.at.Format(time.RFC3339Nano)
}

func (*moment) Type() string { return "time" }
