package bolt

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// logFile is where records are appended. That takes one write and one sync, where a commit of bbolt takes two syncs
// and a list of all free pages, and it need not wait for a fold.
//
// A frame is a checksum, the length of the rest, the record's number, the length of the partition's name, the name and
// the record. Each checksum continues the one before, and the first a random seed that the store file keeps. So the log
// ends at the first frame that is torn, left from an earlier round, or another store's.
type logFile struct {
	file      *os.File
	seed, sum uint32
	end, size int64
}

const (
	frameHeader = 4 + 4 + 8 + 2
	// logStep is how much the file grows at a time. A sync within its size writes no metadata, and is twice as fast.
	logStep = 1 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type frame struct {
	partition string
	number    uint64
	record    []byte
}

func openLogFile(path string, seed uint32) (*logFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil {
		err = syncFolder(filepath.Dir(path))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &logFile{file: file, seed: seed, end: info.Size(), size: info.Size()}, nil
}

// restart empties the log, once the store file has the new seed.
func (l *logFile) restart(seed uint32) { l.seed, l.sum, l.end = seed, seed, 0 }

func (l *logFile) append(frames []frame) error {
	size := 0
	for _, f := range frames {
		size += frameHeader + len(f.partition) + len(f.record)
	}
	written := size
	if end := l.end + int64(size); end > l.size {
		written += int(logStep - end%logStep)
	}
	data, sum := make([]byte, written), l.sum
	rest := data
	for _, f := range frames {
		length := frameHeader + len(f.partition) + len(f.record)
		binary.BigEndian.PutUint32(rest[4:], uint32(length-frameHeader))
		binary.BigEndian.PutUint64(rest[8:], f.number)
		binary.BigEndian.PutUint16(rest[16:], uint16(len(f.partition)))
		copy(rest[frameHeader+copy(rest[frameHeader:], f.partition):], f.record)
		sum = crc32.Update(sum, castagnoli, rest[4:length])
		binary.BigEndian.PutUint32(rest, sum)
		rest = rest[length:]
	}
	if _, err := l.file.WriteAt(data, l.end); err != nil {
		return err
	}
	if err := syncData(l.file); err != nil {
		return err
	}
	l.sum, l.end, l.size = sum, l.end+int64(size), max(l.size, l.end+int64(written))
	return nil
}

// read shows each frame to visit, which must copy a record that it keeps. It returns how far the frames reach.
func (l *logFile) read(visit func(frame) error) (end int64, err error) {
	reader := bufio.NewReaderSize(io.NewSectionReader(l.file, 0, l.end), 64<<10)
	var header [frameHeader]byte
	var body []byte
	for sum := l.seed; l.end-end >= frameHeader; end += frameHeader + int64(len(body)) {
		if _, err := io.ReadFull(reader, header[:]); err != nil {
			return end, err
		}
		length, nameLength := int64(binary.BigEndian.Uint32(header[4:])), int64(binary.BigEndian.Uint16(header[16:]))
		if length == 0 || length > l.end-end-frameHeader || nameLength > length {
			break
		}
		body = slices.Grow(body[:0], int(length))[:length]
		if _, err := io.ReadFull(reader, body); err != nil {
			return end, err
		}
		if sum = crc32.Update(crc32.Update(sum, castagnoli, header[4:]), castagnoli, body); sum != binary.BigEndian.Uint32(header[:]) {
			break
		}
		if err := visit(frame{string(body[:nameLength]), binary.BigEndian.Uint64(header[8:]), body[nameLength:]}); err != nil {
			return end, err
		}
	}
	return end, nil
}

// syncFolder makes the name of a new file last. Windows has no such call, and needs none.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
