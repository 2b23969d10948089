package service

import (
	"testing"
	"time"
)

func TestFileWrittenDuringTheLoadThatFirstNamesItCountsAsChanged(t *testing.T) {
	began := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	for written, changed := range map[time.Duration]bool{-time.Second: false, -time.Millisecond: true, time.Millisecond: true} {
		last, now := stamps{}, stamps{"lib.js": {"lib.js 23", began.Add(written)}}
		last.adopt(now, began)
		if now.differs(last) != changed {
			t.Errorf("written %v after the load began: changed is %t", written, !changed)
		}
	}
}
