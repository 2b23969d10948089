package worker

import (
	"bytes"
	"testing"
)

func FuzzFrames(f *testing.F) {
	const limit = 64
	f.Add([]byte("\x02{}\x00\x05ab"))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		noise := bytes.NewReader(data)
		for message, _, err := readFrame(noise, limit); err == nil; message, _, err = readFrame(noise, limit) {
			if len(message) > limit || !bytes.Contains(data, message) {
				t.Fatalf("received %q", message)
			}
		}
		var wire bytes.Buffer
		line, odd := newPipes(&wire, &wire), len(data)%2 == 1
		line.write(data, odd)
		if back, marked, err := line.read(limit); (err == nil) != (len(data) <= limit) || err == nil && (!bytes.Equal(back, data) || marked != odd) {
			t.Fatalf("sent %q, and received %q (%v)", data, back, err)
		}
	})
}
