package document

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	pdfTimeout  = 2 * time.Minute
	pdfMemory   = 256 << 20
	usualMemory = 64 << 20
	pdfsAtOnce  = 2
)

// readers is PDFium as WASM, with no files and bounded memory, so that no PDF can harm the service.
var readers = sync.OnceValues(func() (pdfium.Pool, error) {
	return webassembly.Init(webassembly.Config{
		Context:  experimental.WithMemoryAllocator(context.Background(), experimental.MemoryAllocatorFunc(newMemory)),
		MaxTotal: pdfsAtOnce, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithMemoryLimitPages(pdfMemory >> 16).WithCloseOnContextDone(true),
	})
})

// memory grows in two leaps. In the library's small steps, its old copies would come to several times the limit.
type memory struct{ data []byte }

func newMemory(_, _ uint64) experimental.LinearMemory { return new(memory) }

func (m *memory) Reallocate(size uint64) []byte {
	if size > uint64(cap(m.data)) {
		room := uint64(pdfMemory)
		if m.data == nil {
			room = size
		} else if size <= usualMemory {
			room = usualMemory
		}
		m.data = append(make([]byte, 0, room), m.data...)
	}
	m.data = m.data[:size]
	return m.data
}

func (*memory) Free() {}

// pdfMarks mends PDFium's line ends, and joins a word that a hyphen broke.
var pdfMarks = strings.NewReplacer("\r\n", "\n", "\ufffe", "", "\x02", "", "\x00", "")

func (d *Document) readPDF(ctx context.Context, data []byte) error {
	pool, err := readers()
	if err != nil {
		return err
	}
	reader, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, pdfTimeout, fmt.Errorf("it takes longer to read than the limit of %s", pdfTimeout))
	defer cancel()
	spare := context.AfterFunc(ctx, func() { _ = reader.Kill() }) // the call that it ends reports the failure
	err = d.readPages(reader, data)
	spared := spare()
	if !spared {
		return context.Cause(ctx)
	}
	_ = reader.Close() // it frees its place even when it fails
	switch {
	case err == nil, errors.Is(err, errTooLong):
		return err
	case errors.Is(err, pdferrors.ErrPassword):
		return errors.New("it has a password; save it without one")
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("it is damaged, or needs more memory than the limit of %d MB (%s)", pdfMemory>>20, cause)
}

func (d *Document) readPages(reader pdfium.Pdfium, data []byte) error {
	file, err := reader.OpenDocument(&requests.OpenDocument{File: &data})
	if err != nil {
		return err
	}
	pages, err := reader.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: file.Document})
	if err != nil {
		return err
	}
	for index := range pages.PageCount {
		text, err := pageText(reader, requests.Page{ByIndex: &requests.PageByIndex{Document: file.Document, Index: index}})
		if err == nil {
			err = d.add(Section{Text: pdfMarks.Replace(text), Page: index + 1})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pageText takes the text in one call. The library's GetPageText makes one for each character.
func pageText(reader pdfium.Pdfium, page requests.Page) (string, error) {
	loaded, err := reader.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return "", err
	}
	defer reader.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage}) //nolint:errcheck // closing the reader frees it too
	characters, err := reader.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil || characters.Count <= 0 {
		return "", err
	}
	read, err := reader.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: loaded.TextPage, Count: characters.Count})
	if err != nil {
		return "", err
	}
	return read.Text, nil
}
