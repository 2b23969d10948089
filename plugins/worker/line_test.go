package worker

import (
	"bytes"
	"io"
	"testing"
)

func FuzzLine(f *testing.F) {
	const limit = 64
	f.Add([]byte("\x02{}\x00\x05ab"))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		noise := newLine(bytes.NewReader(data), io.Discard, limit)
		for message, err := noise.receive(); err == nil; message, err = noise.receive() {
			if len(message) > limit || !bytes.Contains(data, message) {
				t.Fatalf("received %q", message)
			}
		}
		var wire bytes.Buffer
		line := newLine(&wire, &wire, limit)
		line.Send(data)
		if back, err := line.receive(); (err == nil) != (len(data) <= limit) || err == nil && !bytes.Equal(back, data) {
			t.Fatalf("sent %q, and received %q (%v)", data, back, err)
		}
	})
}
