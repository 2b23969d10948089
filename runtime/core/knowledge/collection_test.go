package knowledge

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zapflow/zapflow/sdk"
)

// vanishing is a folder whose file is away just while it is read, as during a copy that keeps times.
type vanishing struct {
	folder
	away bool
}

func (v *vanishing) read(name string) ([]sdk.Passage, error) {
	if v.away {
		name += ".away"
	}
	return v.folder.read(name)
}

func TestAFileThatCouldNotBeOpenedIsReadOnceItCan(t *testing.T) {
	files := &vanishing{folder: folder{Path: t.TempDir()}}
	if err := os.WriteFile(filepath.Join(files.Path, "hours.txt"), []byte("We open at nine."), 0o600); err != nil {
		t.Fatal(err)
	}
	c := &collection{source: files}
	for want, away := range []bool{true, false} {
		files.away = away
		if x, err := c.refresh(slog.New(slog.DiscardHandler)); err != nil || len(x.passages) != want {
			t.Fatalf("away %t: %+v, %v", away, x, err)
		}
	}
}

// shelf is a source whose files have as many passages as their size.
type shelf struct {
	files []File
	reads int
}

func (s *shelf) list() ([]File, error) { return slices.Clone(s.files), nil }

func (s *shelf) read(name string) ([]sdk.Passage, error) {
	s.reads++
	return make([]sdk.Passage, s.files[slices.IndexFunc(s.files, func(f File) bool { return f.Name == name })].Size), nil
}

func TestFilesPastTheLimitOfPassagesAreReadAgainOnlyWhenTheyFit(t *testing.T) {
	a, b := File{Name: "a", Size: mostPassages - 1}, File{Name: "b", Size: 2}
	from := &shelf{}
	c := &collection{source: from}
	var known []File
	for i, step := range []struct {
		files       []File
		reads, last int
	}{{[]File{b}, 1, 2}, {[]File{a, b}, 2, 0}, {[]File{a, b}, 2, 0}, {[]File{b}, 3, 2}} {
		from.files = step.files
		known, _ = c.files(known, slog.New(slog.DiscardHandler))
		if last := known[len(known)-1]; from.reads != step.reads || last.Passages != step.last || (last.Problem == "") != (step.last > 0) {
			t.Errorf("step %d: %d reads, and b is %+v", i, from.reads, last)
		}
	}
}
