// Package backup writes the data directory of a running service as a gzipped tar file, and reads one back.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/zapflow/zapflow/runtime/store/bolt"
)

// What a backup holds, by its names in the data directory. The rest of the directory is made again when needed.
const (
	storeName = "zapflow.db"
	tokenName = "token"
	mediaName = "media"
)

const (
	stagedName = "backup.tmp"
	// spareRoom is left free beside the staged copy, so that a backup does not put the service off WhatsApp.
	spareRoom = 128 << 20
)

// Why a backup cannot be taken now.
var (
	ErrUnderWay = errors.New("another backup is under way")
	ErrNoRoom   = errors.New("there is no room for a backup")
)

// Store gives a consistent copy of itself while writes go on.
type Store interface {
	Snapshot(use func(size int64, content io.WriterTo) error) error
}

// Source is a data directory that is in use.
type Source struct {
	dir       string
	store     Store
	freeSpace func() (uint64, error)
	busy      sync.Mutex
}

// NewSource also removes the staged copy that a crash may have left.
func NewSource(dir string, store Store, freeSpace func() (uint64, error)) *Source {
	_ = os.Remove(filepath.Join(dir, stagedName))
	return &Source{dir: dir, store: store, freeSpace: freeSpace}
}

// Backup is one moment of a Source. It must be closed.
type Backup struct{ source *Source }

// Take copies the store aside at the speed of the disk. Its file cannot grow while it is being read, so that must not
// last as long as someone's download.
func (s *Source) Take() (*Backup, error) {
	locked := s.busy.TryLock()
	if !locked {
		return nil, ErrUnderWay
	}
	taken := &Backup{s}
	err := s.store.Snapshot(func(size int64, content io.WriterTo) error {
		if free, err := s.freeSpace(); err == nil && free < uint64(size)+spareRoom {
			return fmt.Errorf("%w: it needs %s free beside the data, and there is %s",
				ErrNoRoom, humanize.Bytes(uint64(size)+spareRoom), humanize.Bytes(free))
		}
		staged, err := os.OpenFile(filepath.Join(s.dir, stagedName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		_, err = content.WriteTo(staged)
		return errors.Join(err, staged.Close())
	})
	if err == nil {
		err = bolt.BlankFreePages(filepath.Join(s.dir, stagedName))
	}
	if err != nil {
		taken.Close()
		return nil, err
	}
	return taken, nil
}

// Close removes the staged copy.
func (b *Backup) Close() {
	_ = os.Remove(filepath.Join(b.source.dir, stagedName))
	b.source.busy.Unlock()
}

// Write writes the archive. A file is on disk before the store names it and never changes, so the files that are there
// now include all that the copy needs, except those that have expired since.
func (b *Backup) Write(w io.Writer) error {
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	archive, dir := tar.NewWriter(zipped), os.DirFS(b.source.dir)
	if err := add(archive, dir, stagedName, storeName); err != nil {
		return err
	}
	for _, root := range []string{tokenName, mediaName} {
		err := fs.WalkDir(dir, root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasSuffix(name, ".part") {
				err = add(archive, dir, name, name)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}

func add(archive *tar.Writer, dir fs.FS, name, as string) error {
	file, err := dir.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Name: as, Mode: 0o600, Size: info.Size(), ModTime: info.ModTime().Truncate(time.Second)})
	}
	if err == nil {
		_, err = io.Copy(archive, file)
	}
	return err
}
