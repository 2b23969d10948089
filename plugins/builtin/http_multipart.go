package builtin

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"slices"
	"strings"
	"unicode"

	"github.com/gabriel-vasile/mimetype"

	"github.com/zapflow/zapflow/sdk"
)

// formBody is a multipart body of a known length, which some servers need, whose files are read as it is sent.
type formBody struct {
	text        bytes.Buffer // what was written since the last file
	pieces      []*io.SectionReader
	files       []io.Closer
	contentType string
}

type formFile struct {
	Media    string `json:"media"`
	FileName string `json:"file_name"`
	MimeType string `json:"mime_type"`
}

// openForm returns a body that must be closed, also with an error.
func openForm(ctx context.Context, host sdk.Host, fields map[string]any) (*formBody, error) {
	body := &formBody{}
	writer := multipart.NewWriter(&body.text)
	body.contentType = writer.FormDataContentType()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		values, isList := fields[name].([]any)
		if !isList {
			values = []any{fields[name]}
		}
		for _, value := range values {
			if err := body.add(ctx, host, writer, escapeWhere(name, unicode.IsControl), value); err != nil {
				return body, fmt.Errorf("multipart.%s: %w", name, err)
			}
		}
	}
	err := writer.Close()
	body.endText()
	return body, err
}

func (b *formBody) add(ctx context.Context, host sdk.Host, writer *multipart.Writer, name string, value any) error {
	fields, _ := value.(map[string]any)
	if _, isFile := fields["media"]; !isFile && value != nil {
		return writer.WriteField(name, sdk.Text(value))
	}
	var wanted formFile
	if err := sdk.Object(fields).Decode(&wanted); err != nil || wanted.Media == "" {
		return err // so one step serves messages with a file and without
	}
	file, err := host.OpenMedia(ctx, wanted.Media)
	if err != nil {
		return err
	}
	b.files = append(b.files, file)
	mimeType, fileName := cmp.Or(wanted.MimeType, file.MimeType, "application/octet-stream"), cmp.Or(wanted.FileName, file.FileName)
	if known := mimetype.Lookup(mediaType(mimeType)); fileName == "" && known != nil {
		fileName = "file" + known.Extension()
	}
	_, err = writer.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition(name, escapeWhere(cmp.Or(fileName, "file"), unicode.IsControl))},
		"Content-Type":        {escapeWhere(mimeType, unicode.IsControl)},
	})
	b.endText()
	b.pieces = append(b.pieces, io.NewSectionReader(seekingReader{file}, 0, file.Size))
	return err
}

func mediaType(contentType string) string {
	name, _, _ := strings.Cut(contentType, ";")
	return name
}

func (b *formBody) endText() {
	b.pieces = append(b.pieces, io.NewSectionReader(bytes.NewReader(bytes.Clone(b.text.Bytes())), 0, int64(b.text.Len())))
	b.text.Reset()
}

// read gives the body from its start, again for each redirect.
func (b *formBody) read() (io.ReadCloser, error) {
	var readers []io.Reader
	for _, piece := range b.pieces {
		readers = append(readers, io.NewSectionReader(piece, 0, piece.Size()))
	}
	return io.NopCloser(io.MultiReader(readers...)), nil
}

func (b *formBody) attach(request *http.Request) {
	request.GetBody = b.read
	request.Body, _ = b.read()
	for _, piece := range b.pieces {
		request.ContentLength += piece.Size()
	}
	request.Header.Set("Content-Type", b.contentType)
}

func (b *formBody) close() {
	for _, file := range b.files {
		_ = file.Close() // it was only read
	}
}

// seekingReader is for one reader at a time.
type seekingReader struct{ io.ReadSeeker }

func (r seekingReader) ReadAt(data []byte, offset int64) (int, error) {
	if _, err := r.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	return io.ReadFull(r, data)
}
