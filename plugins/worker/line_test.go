package worker

import (
	"bytes"
	"slices"
	"testing"
)

func TestRunOfABatchIsHaltedAtItsFirstCall(t *testing.T) {
	var in, out bytes.Buffer
	trial := func(invocation string) []byte {
		return appendFrame(appendFrame(nil, []byte(invocation), false), nil, false)
	}
	in.Write(appendFrame(nil, append(trial("calls"), trial("computes")...), true))
	in.Write(appendFrame(appendFrame(nil, []byte("calls"), false), []byte(" alone"), false))
	line := &Line{pipes: newPipes(&in, &out)}
	for range 3 {
		last := line.Next()
		if string(last) == "calls" {
			last = append(last, line.Call([]byte("a request"))...)
		}
		line.Finish(last)
	}
	want := slices.Concat(
		appendFrame(nil, nil, false), appendFrame(nil, []byte("computes"), false),
		appendFrame(nil, []byte("a request"), true), appendFrame(nil, []byte("calls alone"), false),
	)
	if !bytes.Equal(out.Bytes(), want) {
		t.Errorf("the worker said %q, want %q", out.Bytes(), want)
	}
}
