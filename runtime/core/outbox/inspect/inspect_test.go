package inspect_test

import (
	"bytes"
	"context"
	"errors"
	"image/jpeg"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/zapflow/zapflow/runtime/core/outbox/inspect"
	"github.com/zapflow/zapflow/runtime/providers/provider"
)

const opus = "audio/ogg; codecs=opus"

func sample(t *testing.T, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func prepare(data []byte, claim inspect.Claim) (provider.Facts, []byte, error) {
	file, err := inspect.Prepare(context.Background(), bytes.NewReader(data), claim)
	if err != nil {
		return provider.Facts{}, nil, err
	}
	defer file.Close()
	sent, err := io.ReadAll(file)
	return file.Facts, sent, err
}

func withoutFFmpeg(t *testing.T) { t.Setenv("PATH", t.TempDir()) }

func TestFacts(t *testing.T) {
	withoutFFmpeg(t)
	// An Exif segment that says "turn a quarter", as a phone held upright writes.
	exif := []byte("\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00")
	xmp := []byte("\xff\xe1\x00\x1fhttp://ns.adobe.com/xap/1.0/\x00")
	huge := sample(t, "red.jpg")
	copy(huge[bytes.Index(huge, []byte("\xff\xc0"))+5:], "\x17\x70\x1f\x40") // 8000 by 6000
	if f, _, err := prepare(slices.Insert(huge, 2, exif...), inspect.Claim{Type: "image"}); f.Width != 6000 || f.Height != 8000 {
		t.Errorf("a picture too large to decode is %d by %d, %v", f.Width, f.Height, err)
	}
	type summary struct {
		mimeType               string
		width, height, seconds int
		animated, unchanged    bool
	}
	for i, c := range []struct {
		mediaType string
		data      []byte
		want      summary
	}{
		{"image", sample(t, "red.jpg"), summary{"image/jpeg", 200, 100, 0, false, true}},
		{"image", slices.Insert(sample(t, "red.jpg"), 2, exif...), summary{"image/jpeg", 100, 200, 0, false, true}},
		{"image", slices.Insert(sample(t, "red.jpg"), 2, slices.Concat(xmp, exif)...), summary{"image/jpeg", 100, 200, 0, false, true}},
		{"image", sample(t, "still.webp"), summary{"image/jpeg", 512, 512, 0, false, false}},
		{"sticker", sample(t, "moving.webp"), summary{"image/webp", 32, 32, 0, true, true}},
		{"video", sample(t, "turned.mp4"), summary{"video/mp4", 48, 64, 3, false, true}},
		{"audio", sample(t, "tone.m4a"), summary{"audio/mp4", 0, 0, 2, false, true}},
		{"voice", sample(t, "tone.webm"), summary{opus, 0, 0, 2, false, false}},
		{"audio", sample(t, "tone.ogg"), summary{opus, 0, 0, 2, false, true}},
	} {
		f, sent, err := prepare(c.data, inspect.Claim{Type: c.mediaType, MimeType: "text/plain"})
		if got := (summary{f.MimeType, f.Width, f.Height, f.Seconds, f.Animated, bytes.Equal(sent, c.data)}); err != nil || got != c.want {
			t.Errorf("case %d: got %+v, %v, want %+v", i, got, err, c.want)
		}
		if thumbnail, err := jpeg.DecodeConfig(bytes.NewReader(f.Thumbnail)); c.mediaType == "image" && (err != nil || max(thumbnail.Width, thumbnail.Height) != 72) {
			t.Errorf("case %d: the thumbnail is %+v, %v", i, thumbnail, err)
		}
	}
}

func TestDocumentType(t *testing.T) {
	for want, claim := range map[string]inspect.Claim{
		"text/calendar": {MimeType: "text/calendar; charset=utf-8"},
		"text/css":      {MimeType: "application/octet-stream", FileName: "a.css"},
		"text/plain":    {},
	} {
		claim.Type = "document"
		if facts, _, err := prepare([]byte("words"), claim); facts.MimeType != want {
			t.Errorf("%+v gave %q, %v, want %s", claim, facts.MimeType, err, want)
		}
	}
}

func TestUnfitFiles(t *testing.T) {
	withoutFFmpeg(t)
	for _, c := range []struct {
		mediaType, words string
		data             []byte
	}{
		{"voice", "Ogg/Opus", sample(t, "tone.mp3")},
		{"voice", "text/html", []byte("<html>Sign in</html>")},
		{"sticker", "WebP", sample(t, "red.png")},
		{"image", "damaged", sample(t, "red.png")[:100]},
		{"video", "cut short", sample(t, "clip.mp4")[:100]},
		{"document", "empty", nil},
	} {
		_, _, err := prepare(c.data, inspect.Claim{Type: c.mediaType})
		if unfit, _ := errors.AsType[inspect.Unfit](err); !strings.Contains(string(unfit), c.words) {
			t.Errorf("%s: got %v, want an Unfit with %q", c.mediaType, err, c.words)
		}
	}
}

func TestWithFFmpeg(t *testing.T) {
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		t.Skip("ffmpeg is not on the PATH")
	}
	mp3, clip, scratch := sample(t, "tone.mp3"), sample(t, "clip.mp4"), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	facts, sent, err := prepare(mp3, inspect.Claim{Type: "voice"})
	if err != nil || facts.MimeType != opus || facts.Seconds != 2 || !bytes.Contains(sent, []byte("OpusHead")) {
		t.Errorf("an MP3 as a voice note gave %+v, %v", facts, err)
	}
	facts, sent, err = prepare(clip, inspect.Claim{Type: "video"})
	if _, unreadable := jpeg.Decode(bytes.NewReader(facts.Thumbnail)); err != nil || unreadable != nil || !bytes.Equal(sent, clip) {
		t.Errorf("a video gave %v, and its thumbnail %v", err, unreadable)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}
}

func TestDamageIsUnfitOrHarmless(t *testing.T) {
	withoutFFmpeg(t)
	for name, mediaType := range map[string]string{"red.jpg": "image", "moving.webp": "sticker", "clip.mp4": "video", "tone.ogg": "voice", "tone.webm": "voice", "tone.mp3": "audio"} {
		whole := sample(t, name)
		rapid.Check(t, func(t *rapid.T) {
			data := slices.Clone(whole[:len(whole)-rapid.IntRange(0, len(whole)-1).Draw(t, "cut")])
			data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
			if _, _, err := prepare(data, inspect.Claim{Type: mediaType}); err != nil && !errors.As(err, new(inspect.Unfit)) {
				t.Fatalf("%s: %v", name, err)
			}
		})
	}
}

func TestVideosThatOnlySomePhonesPlay(t *testing.T) {
	if _, err := exec.LookPath("ffmpeg"); err != nil && os.Getenv("CI") == "" {
		t.Skip("ffmpeg is not on the PATH")
	}
	for name, codec := range map[string]string{"h264.mov": "copy", "hevc.mp4": "libx265"} {
		t.Run(name, func(t *testing.T) {
			file := t.TempDir() + "/" + name
			if out, err := exec.Command("ffmpeg", "-i", "testdata/turned.mp4", "-c:v", codec, file).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			recorded, _ := os.ReadFile(file)
			facts, sent, err := prepare(recorded, inspect.Claim{Type: "video"})
			if err != nil || string(sent[8:12]) != "isom" || !bytes.Contains(sent, []byte("avcC")) || facts.Width != 48 || facts.Height != 64 {
				t.Errorf("got %d by %d, %.12q, %v", facts.Width, facts.Height, sent, err)
			}
			withoutFFmpeg(t)
			if _, _, err := prepare(recorded, inspect.Claim{Type: "video"}); !errors.As(err, new(inspect.Unfit)) {
				t.Errorf("without ffmpeg: %v", err)
			}
		})
	}
}
