package inspect

import (
	"bufio"
	"io"

	"github.com/at-wat/ebml-go"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4/pkg/media/oggwriter"
)

// largestRecording is how much WebM is read into memory: over half an hour of what a browser records.
const largestRecording = 32 << 20

// recording is what matters of a WebM file.
type recording struct {
	Segment struct {
		Tracks struct {
			TrackEntry []struct {
				CodecID string
				Audio   struct{ Channels uint64 }
			}
		}
		Cluster []struct {
			SimpleBlock []ebml.Block
			BlockGroup  []struct{ Block ebml.Block }
		}
	}
}

// opusPackets returns the sound of a WebM file that holds Opus and nothing else, as browsers record it. For any other
// file it returns nothing.
func (f *File) opusPackets() (packets [][]byte) {
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil || size > largestRecording || f.rewind() != nil {
		return nil
	}
	var file recording
	err = ebml.Unmarshal(bufio.NewReader(f), &file, ebml.WithIgnoreUnknown(true), ebml.WithMaxLeafElementSize(1<<20))
	if tracks := file.Segment.Tracks.TrackEntry; err != nil || len(tracks) != 1 || tracks[0].CodecID != "A_OPUS" || tracks[0].Audio.Channels > 2 {
		return nil
	}
	for _, cluster := range file.Segment.Cluster {
		for _, block := range cluster.SimpleBlock {
			packets = append(packets, block.Data...)
		}
		for _, group := range cluster.BlockGroup { // a muxer uses one for the last packet, to say where it ends
			packets = append(packets, group.Block.Data...)
		}
	}
	return packets
}

// oggOf puts Opus packets into Ogg as they are, which needs no codec. It declares one channel, as WhatsApp wants of a
// voice note; a decoder then mixes a stereo packet down.
func (f *File) oggOf(packets [][]byte) (io.ReadSeeker, error) {
	output, err := f.scratch.create()
	if err != nil {
		return nil, err
	}
	// The writer would close a file that it was given as such.
	writer, err := oggwriter.NewWriter(struct{ io.Writer }{output}, oggwriter.WithChannelCount(1), oggwriter.WithSeekableOutput(output))
	if err != nil {
		return nil, err
	}
	track, err := writer.NewTrack(0)
	if err != nil {
		return nil, err
	}
	for _, packet := range packets {
		if err := track.WriteRTP(&rtp.Packet{Payload: packet}); err != nil {
			return nil, unfit("the Opus sound in this WebM file is damaged: %v", err)
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	_, err = output.Seek(0, io.SeekStart)
	return output, err
}
