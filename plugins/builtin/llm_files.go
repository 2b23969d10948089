package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/flows/document"
	"github.com/zapflow/zapflow/sdk"
)

const (
	largestFile   = 20 << 20
	mostDocuments = 5
	// largestDocuments keeps a request, with its base64, under OpenAI's 50 MB.
	largestDocuments = 32 << 20
	// longestDocument is how much of a document's text the model is shown, on every turn while it is in the history.
	longestDocument = 60_000
)

var errFileTooLarge = fmt.Errorf("it is larger than the limit of %d MB", largestFile>>20)

// pdf is a document that the model is given as a file.
type pdf struct {
	name, url string
	data      []byte
}

func documentsIn(messages ...*sdk.Message) (documents []*sdk.Media) {
	for _, message := range messages {
		if message.Type == sdk.MessageDocument && message.Media != nil && !message.FromMe {
			documents = append(documents, message.Media)
		}
	}
	return documents
}

func readMedia(ctx context.Context, host sdk.Host, id string) (data []byte, mimeType string, err error) {
	file, err := host.OpenMedia(ctx, id)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	if file.Size > largestFile {
		return nil, "", errFileTooLarge
	}
	data, err = io.ReadAll(file)
	return data, file.MimeType, err
}

// imageURL leaves a URL for the server to fetch, and puts a file of ours in the request.
func (m *llmMessage) imageURL(ctx context.Context, host sdk.Host, image string) (string, error) {
	if strings.Contains(image, ":") {
		return image, nil
	}
	data, mimeType, err := readMedia(ctx, host, image)
	return m.dataURL(mimeType, data), err
}

// readDocuments reads in the latest documents. The model is told of one that cannot be read, so that it can say so.
func readDocuments(ctx context.Context, host sdk.Host, messages []llmMessage) error {
	count, size := 0, 0
	for i := range slices.Backward(messages) {
		for _, media := range slices.Backward(messages[i].documents) {
			if count == mostDocuments {
				return nil
			}
			data, _, err := readMedia(ctx, host, media.ID)
			count++
			if _, temporary := errors.AsType[*sdk.TemporaryError](err); temporary || ctx.Err() != nil {
				return fmt.Errorf("a document: %w", cmp.Or(err, ctx.Err()))
			}
			if size+len(data) > largestDocuments {
				data, err = nil, fmt.Errorf("the documents together are larger than the limit of %d MB", largestDocuments>>20)
			}
			size += len(data)
			messages[i].attach(ctx, cmp.Or(media.FileName, "document"), data, err)
		}
	}
	return nil
}

func (m *llmMessage) attach(ctx context.Context, name string, data []byte, unread error) {
	switch {
	case unread != nil:
		m.attachProblem(name, unread)
	case document.IsPDF(data):
		// OpenAI goes by the name's ending, in lower case.
		name = strings.TrimSuffix(strings.TrimSuffix(name, ".PDF"), ".pdf") + ".pdf"
		m.pdfs = slices.Insert(slices.Clip(m.pdfs), 0, pdf{name, m.dataURL("application/pdf", data), data})
	default:
		m.attachText(ctx, name, data)
	}
}

func (m *llmMessage) attachProblem(name string, unread error) {
	m.text += "\n[the file " + name + " could not be read: " + unread.Error() + "]"
}

func (m *llmMessage) attachText(ctx context.Context, name string, data []byte) {
	read, err := document.Read(ctx, name, data)
	if err != nil {
		m.attachProblem(name, err)
		return
	}
	text, ending := read.Text(), "[end of the file]"
	if len(text) > longestDocument {
		text, ending = text[:document.Cut(text, longestDocument)], "[the rest of the file is left out]"
	}
	m.text += "\n[the file " + name + " says:]\n" + text + "\n" + ending
}

func (m llmMessage) hasPDFs() bool { return len(m.pdfs) > 0 }

// withoutPDFs puts the text of each in its place.
func withoutPDFs(ctx context.Context, messages []llmMessage) []llmMessage {
	messages = slices.Clone(messages)
	for i, message := range messages {
		for _, file := range message.pdfs {
			messages[i].attachText(ctx, file.name, file.data)
		}
		messages[i].pdfs = nil
	}
	return messages
}
