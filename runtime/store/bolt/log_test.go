package bolt

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/zapflow/zapflow/runtime/store"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// copyOf is what a crash at this moment would leave.
func copyOf(path, dir string) string {
	to := filepath.Join(must(os.MkdirTemp(dir, "")), "zapflow.db")
	check(os.WriteFile(to, must(os.ReadFile(path)), 0o600))
	check(os.WriteFile(LogPath(to), must(os.ReadFile(LogPath(path))), 0o600))
	return to
}

func logOf(path, name string) (records []string) {
	file := must(Open(path))
	defer file.Close()
	for _, record := range must(must(file.Open(context.Background(), name)).Log()) {
		records = append(records, string(record))
	}
	return records
}

func TestLogHoldsWhatIsNotFoldedThroughCrashes(test *testing.T) {
	dir := test.TempDir()
	rapid.Check(test, func(t *rapid.T) {
		path := filepath.Join(must(os.MkdirTemp(dir, "")), "zapflow.db")
		file := must(Open(path))
		defer func() { file.Close(); os.RemoveAll(filepath.Dir(path)) }()
		type side struct {
			part    *partition
			want    []string
			fold    func([]store.Op) error
			folding int
		}
		sides := map[string]*side{"a": {}, "b": {}}
		reopen := func(name string) {
			s := sides[name]
			s.part, s.fold = must(file.Open(context.Background(), name)).(*partition), nil
			var got []string
			for _, record := range must(s.part.Log()) {
				got = append(got, string(record))
			}
			if !slices.Equal(got, s.want) {
				t.Fatalf("%s has %q, want %q", name, got, s.want)
			}
		}
		reopen("a")
		reopen("b")
		for i := range rapid.IntRange(1, 16).Draw(t, "steps") {
			name := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "partition")
			s := sides[name]
			switch step := rapid.SampledFrom([]string{"append", "append", "append", "fold", "fold", "drain", "remove", "crash"}).Draw(t, "step"); {
			case step == "append":
				s.want = append(s.want, fmt.Sprint("record ", i))
				check(s.part.Append([]byte(s.want[len(s.want)-1])))
			case step == "fold" && s.fold == nil:
				s.fold, s.folding = s.part.BeginFold(), len(s.want)
			case step == "fold":
				check(s.fold(nil))
				s.fold, s.want = nil, s.want[s.folding:]
			case step == "drain":
				check(file.drainFor(name))
			case step == "remove":
				check(s.part.Close())
				check(file.Remove(context.Background(), name))
				s.want = nil
				reopen(name)
			default:
				left := copyOf(path, dir)
				check(file.Close())
				check(os.RemoveAll(filepath.Dir(path)))
				path, file = left, must(Open(left))
				reopen("a")
				reopen("b")
			}
		}
	})
}

// twoRecords returns an open store with two records in its log, and the log file's content.
func twoRecords(t *testing.T) (path string, log []byte) {
	file, path := open(t)
	t.Cleanup(func() { file.Close() })
	part := must(file.Open(t.Context(), "a"))
	check(part.Append([]byte("first")))
	check(part.Append([]byte("second")))
	return path, must(os.ReadFile(LogPath(path)))
}

func TestTornLastFrameIsDropped(t *testing.T) {
	path, log := twoRecords(t)
	end := bytes.Index(log, []byte("second")) + len("second")
	for torn := bytes.Index(log, []byte("first")) + len("first"); torn < end; torn++ {
		for _, left := range [][]byte{log[:torn], slices.Concat(log[:torn], make([]byte, 100))} {
			crashed := copyOf(path, t.TempDir())
			check(os.WriteFile(LogPath(crashed), left, 0o600))
			if got := logOf(crashed, "a"); !slices.Equal(got, []string{"first"}) {
				t.Errorf("torn at %d: got %q", torn, got)
			}
		}
	}
}

func TestDamageBeforeTheLastFrameIsNamedAndLeftAlone(t *testing.T) {
	path, log := twoRecords(t)
	for at := markSize; at < bytes.Index(log, []byte("first"))+len("first"); at++ {
		crashed, broken := copyOf(path, t.TempDir()), bytes.Clone(log[:200])
		broken[at] ^= 0x10
		check(os.WriteFile(LogPath(crashed), broken, 0o600))
		if _, err := Open(crashed); err == nil || !strings.Contains(err.Error(), "damaged (zapflow.db-log is broken") {
			t.Fatalf("byte %d: got %v", at, err)
		}
		if !bytes.Equal(must(os.ReadFile(LogPath(crashed))), broken) || !bytes.Equal(must(os.ReadFile(crashed)), must(os.ReadFile(path))) {
			t.Fatalf("byte %d: a file was changed", at)
		}
	}
}

func TestCrashedStoreNeedsItsOwnLog(t *testing.T) {
	path, _ := twoRecords(t)
	_, foreign := twoRecords(t)
	crashed := copyOf(path, t.TempDir())
	for _, spoil := range []func() error{
		func() error { return os.Remove(LogPath(crashed)) },
		func() error { return os.WriteFile(LogPath(crashed), foreign, 0o600) },
	} {
		check(spoil())
		if _, err := Open(crashed); err == nil || !strings.Contains(err.Error(), "missing or from another copy") {
			t.Fatalf("got %v", err)
		}
	}
	check(os.WriteFile(LogPath(crashed), []byte("lost\n"), 0o600))
	if got := logOf(crashed, "a"); got != nil {
		t.Errorf("after giving the log up, got %q", got)
	}

	crashed = copyOf(path, t.TempDir())
	check(os.Remove(crashed))
	if got := logOf(crashed, "a"); got != nil {
		t.Errorf("a new store took %q from an old log", got)
	}
}

func TestLogGoesOnAfterAFailedWrite(t *testing.T) {
	file, path := open(t)
	defer file.Close()
	a, b := must(file.Open(t.Context(), "a")), must(file.Open(t.Context(), "b"))
	check(a.Append([]byte("before")))
	writable, readOnly := file.log.file, must(os.Open(LogPath(path)))
	defer readOnly.Close()
	file.log.file = readOnly
	for range 2 { // the second fails as it starts a new round
		if b.Append([]byte("refused")) == nil {
			t.Fatal("the write did not fail")
		}
	}
	file.log.file = writable
	check(a.Append([]byte("after")))
	crashed := copyOf(path, t.TempDir())
	if got, other := logOf(crashed, "a"), logOf(crashed, "b"); !slices.Equal(got, []string{"before", "after"}) || other != nil {
		t.Errorf("got %q and %q", got, other)
	}
}

func TestSnapshotAndClosedStoreNeedNoLogFile(t *testing.T) {
	file, path := open(t)
	part, backup := must(file.Open(t.Context(), "a")), new(bytes.Buffer)
	check(part.Append([]byte("first")))
	check(file.Snapshot(func(_ int64, content io.WriterTo) error { _, err := content.WriteTo(backup); return err }))
	check(part.Append([]byte("second")))
	check(file.Close())
	if _, err := os.Stat(LogPath(path)); err == nil {
		t.Error("the log file is still there")
	}
	if got := logOf(path, "a"); !slices.Equal(got, []string{"first", "second"}) {
		t.Errorf("the closed store has %q", got)
	}
	check(os.WriteFile(path, backup.Bytes(), 0o600))
	if got := logOf(path, "a"); !slices.Equal(got, []string{"first"}) {
		t.Errorf("the snapshot has %q", got)
	}
}

func TestLogFileStaysWithinItsLimit(t *testing.T) {
	file, path := open(t)
	defer file.Close()
	part := must(file.Open(t.Context(), "a"))
	for range logLimit/logStep + 4 {
		check(part.Fold(nil))
		check(part.Append(make([]byte, logStep)))
	}
	if size := must(os.Stat(LogPath(path))).Size(); size > logLimit+2*logStep {
		t.Errorf("it has %d bytes", size)
	}
	if got := logOf(copyOf(path, t.TempDir()), "a"); len(got) != 1 {
		t.Errorf("%d records are left, want 1", len(got))
	}
}
