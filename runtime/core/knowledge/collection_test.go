package knowledge

import (
	"log/slog"
	"os"
	"path/filepath"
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
