package inspect

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os/exec"
	"strings"
	"time"

	"github.com/tcolgate/mp3"
)

const opusType = "audio/ogg; codecs=opus"

// seconds rounds a duration, but never one that has a length down to nothing.
func seconds(length float64) int {
	if length <= 0 || length > math.MaxInt32 {
		return 0
	}
	return max(int(math.Round(length)), 1)
}

// audio leaves alone what phones play, and converts the rest. A voice note plays only as Ogg/Opus.
func (f *File) audio(ctx context.Context, voice bool) error {
	isOpus, err := f.readOpus()
	if isOpus || err != nil {
		return err
	}
	if !voice {
		switch f.MimeType {
		case "audio/mpeg":
			f.readMP3()
			return nil
		case "audio/mp4", "audio/x-m4a":
			f.MimeType = "audio/mp4"
			return f.readMP4()
		case "audio/aac", "audio/amr":
			return nil
		}
	}
	if f.MimeType == "video/webm" { // as all WebM is detected
		if packets := f.opusPackets(); len(packets) > 0 {
			ogg, err := f.oggOf(packets)
			if err != nil {
				return err
			}
			return f.useOpus(ogg)
		}
	}
	wanted := "audio must be Ogg/Opus, MP3, M4A, AAC or AMR"
	if voice {
		wanted = "a voice note must be Ogg/Opus"
	}
	if !strings.HasPrefix(f.MimeType, "audio/") && !strings.HasPrefix(f.MimeType, "video/") {
		return unfit("%s, and this is %s", wanted, f.MimeType)
	}
	converted, err := f.ffmpeg(ctx, "-vn", "-map_metadata", "-1", "-ac", "1", "-ar", "48000", "-c:a", "libopus", "-b:a", "48k", "-f", "ogg")
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return unfit("%s, and this is %s; with ffmpeg on the PATH it would be converted", wanted, f.MimeType)
	case err != nil:
		return unfit("%s, and ffmpeg could not convert this %s: %v", wanted, f.MimeType, err)
	}
	return f.useOpus(converted)
}

func (f *File) useOpus(converted io.ReadSeeker) error {
	f.ReadSeeker, f.Converted = converted, true
	_, err := f.readOpus()
	return err
}

// readOpus walks the pages of an Ogg/Opus file (RFC 3533 and 7845), the last of which says how many samples there are.
// It leaves any other file at its start.
func (f *File) readOpus() (isOpus bool, err error) {
	const sampleRate, headerSize, positionAt, segmentsAt, codecAt = 48000, 27, 6, 26, 28
	pages := bufio.NewReader(f)
	start, _ := pages.Peek(codecAt + len("OpusHead"))
	if !bytes.HasPrefix(start, []byte("OggS")) || !bytes.HasSuffix(start, []byte("OpusHead")) {
		return false, f.rewind()
	}
	var header [headerSize]byte
	var lengths [255]byte
	var samples int64
	for {
		if _, err := io.ReadFull(pages, header[:]); err != nil || !bytes.HasPrefix(header[:], []byte("OggS")) {
			break
		}
		samples = max(samples, int64(binary.LittleEndian.Uint64(header[positionAt:])))
		count, _ := io.ReadFull(pages, lengths[:header[segmentsAt]])
		for _, length := range lengths[:count] {
			_, _ = pages.Discard(int(length)) // the next header finds the end
		}
	}
	if samples == 0 {
		return true, unfit("the Ogg/Opus file holds no sound")
	}
	f.MimeType, f.Seconds = opusType, seconds(float64(samples)/sampleRate)
	return true, nil
}

func (f *File) readMP3() {
	var frame mp3.Frame
	var skipped int
	var length time.Duration
	for decoder := mp3.NewDecoder(bufio.NewReader(f)); decoder.Decode(&frame, &skipped) == nil; {
		length += frame.Duration()
	}
	f.Seconds = seconds(length.Seconds())
}
