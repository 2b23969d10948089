package worker

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"

	"github.com/zapflow/zapflow/sdk/abi"
)

const bufferSize = 32 << 10

// Line carries messages between zapflow and a worker, each after its length.
type Line struct {
	in    *bufio.Reader
	out   *bufio.Writer
	limit uint64
}

func newLine(in io.Reader, out io.Writer, limit uint64) *Line {
	return &Line{bufio.NewReaderSize(in, bufferSize), bufio.NewWriterSize(out, bufferSize), limit}
}

// Send reports no error: when the other side is gone, the next receive says so.
func (l *Line) Send(message []byte) {
	_, _ = l.out.Write(binary.AppendUvarint(l.out.AvailableBuffer(), uint64(len(message))))
	_, _ = l.out.Write(message)
	_ = l.out.Flush()
}

func (l *Line) receive() ([]byte, error) {
	size, err := binary.ReadUvarint(l.in)
	if err != nil {
		return nil, err
	}
	if size > l.limit {
		return nil, abi.ErrTooLarge
	}
	message := make([]byte, size)
	_, err = io.ReadFull(l.in, message)
	return message, err
}

// Receive is for the worker's side. It ends the process when zapflow is gone.
func (l *Line) Receive() []byte {
	message, err := l.receive()
	if err != nil {
		os.Exit(0)
	}
	return message
}
