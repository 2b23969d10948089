package media

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/runtime/store/storetest"
)

type rig struct {
	*Library
	t       *testing.T
	backend store.Memory
	dir     string
}

func onVirtualTime(t *testing.T, test func(r *rig)) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) { test(&rig{t: t, dir: dir}) })
}

func (r *rig) start(fetch Fetcher) {
	db := storetest.Open(r.t, &r.backend, clock.System{})
	alarms := timers.New(db)
	r.Library = New(Options{DB: db, Blobs: NewDisk(r.dir), Prefix: "shop", Journal: journal.New(db, "shop", chats.New(db)), Timers: alarms})
	r.options.Journal.Subscribe(r.Observe)
	r.SetFetcher(fetch)
	alarms.Start()
	r.Start()
	r.t.Cleanup(alarms.Stop)
	r.t.Cleanup(r.Stop)
}

func (r *rig) expect(source string) (id string) {
	r.db.Update(func(tx *store.Tx) {
		id = r.NewID(tx)
		r.Expect(tx, id, Info{}, []byte(source), true)
	})
	synctest.Wait()
	return id
}

func (r *rig) read(id string) (string, error) {
	file, err := r.Open(r.t.Context(), id)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return string(data), err
}

func (r *rig) files() (count int) {
	_ = filepath.WalkDir(r.dir, func(_ string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			count++
		}
		return nil
	})
	return count
}

func echo(_ context.Context, source []byte, into provider.Spool) error {
	_, err := into.Write(source)
	return err
}

func TestDownloadsAreBoundedAndSurviveARestart(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		var running atomic.Int64
		r.start(func(ctx context.Context, source []byte, into provider.Spool) error {
			if string(source) == "wanted" {
				return echo(ctx, source, into)
			}
			running.Add(1)
			<-ctx.Done()
			return ctx.Err()
		})
		for range 20 {
			r.expect("slow")
		}
		if text, err := r.read(r.expect("wanted")); text != "wanted" || running.Load() != earlyAtOnce {
			t.Fatalf("read %q, %v, beside %d downloads", text, err, running.Load())
		}
		r.Stop()
		r.db.Close()
		r.start(echo)
		synctest.Wait()
		if r.files() != 21 {
			t.Fatalf("%d files", r.files())
		}
	})
}

func TestFailuresAreRetriedAndBeingOfflineIsWaitedOut(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		var tries atomic.Int64
		script := []error{ErrOffline, io.ErrUnexpectedEOF, io.ErrUnexpectedEOF, nil, ErrGone}
		r.start(func(ctx context.Context, source []byte, into provider.Spool) error {
			return errors.Join(echo(ctx, source, into), script[tries.Add(1)-1])
		})
		id := r.expect("file")
		time.Sleep(time.Hour)
		if tries.Load() != 1 || r.files() != 0 {
			t.Fatalf("%d tries while offline", tries.Load())
		}
		r.db.Update(r.Resume)
		time.Sleep(time.Minute)
		if text, err := r.read(id); text != "file" || tries.Load() != 4 {
			t.Fatalf("read %q, %v, after %d tries", text, err, tries.Load())
		}
		r.expect("gone")
		time.Sleep(time.Hour)
		if tries.Load() != 5 {
			t.Fatal("a file that is gone was tried again")
		}
	})
}

func TestADownloadThatStallsEndsAndIsLeftUntilItIsAskedFor(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		var tries atomic.Int64
		r.start(func(ctx context.Context, source []byte, into provider.Spool) error {
			if try := tries.Add(1); try > mostFailures+1 {
				return echo(ctx, source, into)
			}
			began := time.Now()
			<-ctx.Done()
			if took := time.Since(began); took != downloadLimit {
				t.Errorf("a download ended after %s", took)
			}
			return ctx.Err()
		})
		id := r.expect("file")
		time.Sleep(7 * 24 * time.Hour)
		if tries.Load() != mostFailures+1 || r.files() != 0 {
			t.Fatalf("%d tries, and %d files", tries.Load(), r.files())
		}
		if text, err := r.read(id); text != "file" {
			t.Fatalf("read %q, %v", text, err)
		}
	})
}

func TestSizeCapsHoldWhateverTheSenderClaimed(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.start(func(_ context.Context, source []byte, into provider.Spool) error {
			size := map[string]int64{"large": EarlySize, "endless": MaxSize}[string(source)]
			if _, err := into.Seek(size, io.SeekStart); err != nil {
				return err
			}
			_, err := into.Write([]byte{1})
			return err
		})
		large, endless := r.expect("large"), r.expect("endless")
		if _, err := r.read(endless); !errors.Is(err, ErrTooLarge) || r.files() != 0 {
			t.Fatal(err, r.files())
		}
		file, err := r.Open(r.t.Context(), large)
		if err != nil || file.Size != EarlySize+1 {
			t.Fatal(file, err)
		}
		file.Close()
		if _, err := io.ReadAll(&capped{Reader: strings.NewReader("abc"), left: 2}); !errors.Is(err, ErrTooLarge) {
			t.Fatal(err)
		}
	})
}

func TestExpiry(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.start(echo)
		ctx, loose, held := r.t.Context(), r.expect("loose"), r.expect("held")
		if _, err := r.Add(ctx, iotest.ErrReader(io.ErrUnexpectedEOF), Info{}); err == nil {
			t.Fatal("half a file was added")
		}
		r.db.Update(func(tx *store.Tx) { r.Hold(tx, held) })
		time.Sleep(time.Hour)
		r.Expire(time.Now())
		for _, id := range []string{loose, "", "../" + held, strings.Repeat("x", 5000)} {
			if _, err := r.read(id); !errors.Is(err, ErrNotFound) {
				t.Fatalf("%.30q: %v", id, err)
			}
		}
		r.db.Update(func(tx *store.Tx) { r.Release(tx, held) })
		r.Expire(time.Now().Add(-time.Minute))
		if text, err := r.read(held); text != "held" || r.files() != 1 {
			t.Fatal(text, err, r.files())
		}
		if err := r.RemoveAll(ctx); err != nil || r.files() != 0 {
			t.Fatal(err, r.files())
		}
	})
}

type inMemory struct{ *strings.Reader }

func (inMemory) Close() error { return nil }

func TestServe(t *testing.T) {
	for _, c := range []struct{ claimed, name, contentType, disposition string }{
		{"audio/ogg; codecs=opus", "", "audio/ogg; codecs=opus", "inline"},
		{"application/pdf", "a\"\r\nb.pdf", "application/pdf", "attachment; filename*=utf-8''a%22%0D%0Ab.pdf"},
		{"TEXT/HTML", "a.html", "application/octet-stream", "attachment; filename=a.html"},
		{"image/svg+xml", "", "application/octet-stream", "attachment"},
		{"image/png, text/html", "", "application/octet-stream", "attachment"},
		{"", "", "application/octet-stream", "attachment"},
	} {
		request, response := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Header.Set("Range", "bytes=1-6")
		Serve(response, request, &File{ReadSeekCloser: inMemory{strings.NewReader("<script>1</script>")}, MimeType: c.claimed, FileName: c.name})
		header := response.Header()
		if response.Code != http.StatusPartialContent || response.Body.String() != "script" ||
			header.Get("Content-Type") != c.contentType || header.Get("Content-Disposition") != c.disposition ||
			header.Get("X-Content-Type-Options") != "nosniff" || !strings.HasPrefix(header.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("%q: %d %q %v", c.claimed, response.Code, response.Body, header)
		}
	}
}

// failingBlobs stores a file, and then has something go wrong.
type failingBlobs struct {
	Blobs
	afterPut func() error
}

func (f failingBlobs) Put(ctx context.Context, key string, content io.Reader) (int64, error) {
	size, err := f.Blobs.Put(ctx, key, content)
	return size, errors.Join(err, f.afterPut())
}

func TestANodeThatLostTheInstanceLeavesItsFilesToTheNext(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.start(echo)
		r.options.Blobs = failingBlobs{r.options.Blobs, func() error {
			r.db.Update(func(tx *store.Tx) { tx.DeleteRange(records, store.Range{}) }) // as a read that fails finds nothing
			r.db.Fail(errors.New("the lease was lost"))
			return nil
		}}
		r.expect("which the next node has stored too")
		if r.files() != 1 {
			t.Fatal("the file was deleted")
		}
	})
}

func TestAFaultOfTheStorageIsToldFromOneOfTheSource(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.start(echo)
		r.options.Blobs = failingBlobs{r.options.Blobs, func() error { return errors.New("connection refused") }}
		_, ofStorage := r.Add(r.t.Context(), strings.NewReader("whole"), Info{})
		_, ofSource := r.Add(r.t.Context(), iotest.ErrReader(io.ErrUnexpectedEOF), Info{})
		if ofStorage.Error() != ErrStorage.Error() {
			t.Fatalf("an app may be shown %q", ofStorage)
		}
		if !errors.Is(ofStorage, ErrStorage) || errors.Is(ofSource, ErrStorage) || !errors.Is(ofSource, io.ErrUnexpectedEOF) {
			t.Fatalf("got %v, and %v", ofStorage, ofSource)
		}
	})
}
