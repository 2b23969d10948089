package session

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAProcessThatPrintsWithoutEndIsCutInTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines []string
		output := &Output{Line: func(text string) { lines = append(lines, text) }}
		fmt.Fprint(output, strings.Repeat(strings.Repeat("x", 3*maxLine)+"\n", 3*linesPerSecond))
		time.Sleep(2 * time.Second)
		fmt.Fprintln(output, "later")
		if len(lines) != linesPerSecond+2 || len(lines[0]) != maxLine || lines[len(lines)-1] != "later" {
			t.Errorf("%d lines, the first of %d bytes", len(lines), len(lines[0]))
		}
	})
}
