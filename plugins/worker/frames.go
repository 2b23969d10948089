package worker

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/zapflow/zapflow/sdk/abi"
)

// A frame is a message behind its length, whose lowest bit is a mark. From zapflow, a marked frame is a batch, made
// of two frames for each session.Trial. From a worker, it is a call: the run is not over. In a batch, each call is
// followed by the reply that was guessed.

const bufferSize = 32 << 10

type frameReader interface {
	io.Reader
	io.ByteReader
}

func appendFrame(frames, message []byte, marked bool) []byte {
	header := uint64(len(message)) << 1
	if marked {
		header |= 1
	}
	return append(binary.AppendUvarint(frames, header), message...)
}

func readFrame(in frameReader, limit uint64) (message []byte, marked bool, err error) {
	header, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, false, err
	}
	if header>>1 > limit {
		return nil, false, abi.ErrTooLarge
	}
	message = make([]byte, header>>1)
	_, err = io.ReadFull(in, message)
	return message, header&1 == 1, err
}

// pipes is either end of the line between zapflow and a worker. A write reports no error: when the other side is
// gone, the next read says so.
type pipes struct {
	in  *bufio.Reader
	out *bufio.Writer
}

func newPipes(in io.Reader, out io.Writer) pipes {
	return pipes{bufio.NewReaderSize(in, bufferSize), bufio.NewWriterSize(out, bufferSize)}
}

func (p pipes) write(message []byte, marked bool) {
	_, _ = p.out.Write(appendFrame(p.out.AvailableBuffer(), message, marked))
}

// read first sends what was written.
func (p pipes) read(limit uint64) (message []byte, marked bool, err error) {
	_ = p.out.Flush()
	return readFrame(p.in, limit)
}
