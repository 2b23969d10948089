package knowledge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/zapflow/zapflow/sdk"
)

const (
	// The files are looked at when they are needed, and at most this often.
	checkEvery = 500 * time.Millisecond
	// A lookup waits this long for changed files to be read, and then uses what it had.
	patience = 2 * time.Second
	// What no lookup has used for this long leaves memory.
	idleAfter = 30 * time.Minute

	mostFiles    = 5000
	mostPassages = 50_000
)

var (
	errTooManyFiles    = fmt.Errorf("a knowledge has at most %d files", mostFiles)
	errTooManyPassages = fmt.Errorf("a knowledge has at most %d passages", mostPassages)
)

// File is one file of a knowledge.
type File struct {
	Name     string    `json:"name"`
	Size     int64     `json:"size" doc:"In bytes."`
	Changed  time.Time `json:"changed_at"`
	Passages int       `json:"passages" doc:"How many it was cut into."`
	Problem  string    `json:"problem,omitempty" doc:"Why it could not be read."`

	passages []sdk.Passage
	mode     fs.FileMode
	tooMany  int  // its passages, when there was no room for them
	passing  bool // its problem is not in its content, and so may end while the file stays the same
}

func (f File) sameAs(other File) bool {
	return f.Name == other.Name && f.Size == other.Size && f.Changed.Equal(other.Changed) && f.mode == other.mode
}

func (f File) readsAs(other File) bool { return f.sameAs(other) && f.Problem == other.Problem }

// accessError says that the system did not give a file's content.
type accessError struct{ error }

// source is where files are: a folder, or an instance's store.
type source interface {
	list() ([]File, error)
	read(name string) ([]sdk.Passage, error)
}

// readAll reads the files that are not among those known.
func readAll(from source, files, known []File) {
	before, total := map[string]File{}, 0
	for _, file := range known {
		before[file.Name] = file
	}
	for i := range files {
		file := &files[i]
		old := before[file.Name]
		fitsNow := old.tooMany > 0 && total+old.tooMany <= mostPassages
		if old.sameAs(*file) && !old.passing && !fitsNow {
			*file = old
		} else if file.Problem == "" {
			passages, err := from.read(file.Name)
			file.passages, file.Passages = passages, len(passages)
			if err != nil {
				_, file.passing = errors.AsType[accessError](err)
				file.Problem = err.Error()
			}
		}
		if total+file.Passages > mostPassages {
			file.tooMany, file.passages, file.Passages, file.Problem = file.Passages, nil, 0, errTooManyPassages.Error()
		}
		total += file.Passages
	}
}

// collection keeps the index of a source up to date while it is used.
type collection struct {
	source  source
	reading singleflight.Group
	turn    sync.Mutex // one refresh at a time, whatever its version
	latest  expiring[index]
	version atomic.Int64 // counts the changes that it was told of
	checked atomic.Pointer[check]

	mu   sync.Mutex
	kept []File // those that stay in memory when it is idle: PDFs, which are slow to read, and those with a problem
}

// check is when the files were last looked at.
type check struct {
	at      time.Time
	version int64
}

// files reads what has changed since the index was made, or else since the last call.
func (c *collection) files(indexed []File, log *slog.Logger) ([]File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	files, err := c.source.list()
	if err != nil {
		return nil, err
	}
	readAll(c.source, files, slices.Concat(indexed, c.kept))
	_, isFolder := c.source.(folder)
	var kept []File
	for _, file := range files {
		if file.Problem != "" && !slices.ContainsFunc(c.kept, file.sameAs) {
			log.Warn("a file under knowledge could not be read", "file", file.Name, "why", file.Problem)
		}
		if file.Problem != "" || isFolder && file.Passages > 0 && file.passages[0].Page > 0 {
			kept = append(kept, file)
		}
	}
	c.kept = kept
	return files, nil
}

// changed has the next lookup wait for the files as they are now, so that none uses what was deleted.
func (c *collection) changed() { c.version.Add(1) }

func (c *collection) index(ctx context.Context, log *slog.Logger) (*index, error) {
	version, checked := c.version.Load(), c.checked.Load()
	old := c.latest.get()
	var impatient <-chan time.Time
	if old != nil && checked != nil && checked.version == version {
		if time.Since(checked.at) < checkEvery {
			return old, nil
		}
		impatient = time.After(patience)
	}
	select {
	case result := <-c.reading.DoChan(strconv.FormatInt(version, 10), func() (any, error) { return c.refresh(log) }):
		return result.Val.(*index), result.Err
	case <-impatient:
		c.checked.CompareAndSwap(checked, &check{time.Now(), version})
		return old, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *collection) refresh(log *slog.Logger) (*index, error) {
	c.turn.Lock()
	defer c.turn.Unlock()
	began, x := check{time.Now(), c.version.Load()}, c.latest.get()
	var indexed []File
	if x != nil {
		indexed = x.files
	}
	files, err := c.files(indexed, log)
	if err != nil {
		return nil, err
	}
	if x == nil || !slices.EqualFunc(files, indexed, File.readsAs) {
		x, err = newIndex(files, x)
		if err != nil {
			return nil, err
		}
		c.latest.set(x)
	}
	c.checked.Store(&began)
	return x, nil
}

// expiring holds a value until it has been idle for long.
type expiring[T any] struct {
	mu    sync.Mutex
	value *T
	timer *time.Timer
}

func (e *expiring[T]) get() *T {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.value != nil {
		e.timer.Reset(idleAfter)
	}
	return e.value
}

func (e *expiring[T]) set(value *T) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.timer != nil {
		e.timer.Stop()
	}
	e.value = value
	if value != nil {
		e.timer = time.AfterFunc(idleAfter, func() { e.set(nil) })
	}
}
