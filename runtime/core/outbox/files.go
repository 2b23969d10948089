package outbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/core/outbox/inspect"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// prepareFiles fetches, inspects and uploads the attachments that a job leaves with, in their order.
func (b *Box) prepareFiles(ctx context.Context, j *job, content *sdk.Content, chat *sdk.Chat) (files []provider.File, err error) {
	if file, found := b.reused(j, chat); found {
		return []provider.File{file}, nil
	}
	for _, attachment := range Attachments(content) {
		source := uploadKey{Attachment: *attachment, channel: chat.Type == sdk.ChatNewsletter}
		if attachment.ID == "" {
			source.scope = cmp.Or(j.Content.Batch, j.ID) // a URL may serve something else next time
		}
		file, err := b.prepareOnce(ctx, source)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// prepareOnce has the attempts that need the same file at the same time wait for one of them.
func (b *Box) prepareOnce(ctx context.Context, source uploadKey) (provider.File, error) {
	done := make(chan struct{})
	for {
		other, busy := b.uploads.underWay.LoadOrStore(source, done)
		if !busy {
			break
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return provider.File{}, ctx.Err()
		}
	}
	defer close(done)
	defer b.uploads.underWay.Delete(source)
	if file, cached := b.uploads.get(source, b.db.Clock.Now()); cached {
		return file, nil
	}
	file, err := b.prepareFile(ctx, &source.Attachment, source.channel)
	if err == nil {
		b.uploads.put(source, file, b.db.Clock.Now())
	}
	return file, err
}

func (b *Box) prepareFile(ctx context.Context, attachment *sdk.Attachment, channel bool) (provider.File, error) {
	if b.options.NoFetch && attachment.Base64 == "" {
		return provider.File{Facts: provider.Facts{MimeType: attachment.MimeType, FileName: attachment.FileName}, MediaID: attachment.ID}, nil
	}
	if err := b.db.Barrier().Wait(); err != nil {
		return provider.File{}, err
	}
	stored, err := b.open(ctx, attachment)
	if err != nil {
		return provider.File{}, err
	}
	defer stored.Close()
	claim := inspect.Claim{Type: attachment.Type, MimeType: attachment.MimeType, FileName: attachment.FileName}
	if attachment.URL.Text != "" {
		claim.ServedType, claim.ServedName = stored.MimeType, stored.FileName
	} else {
		claim.MimeType, claim.FileName = cmp.Or(claim.MimeType, stored.MimeType), cmp.Or(claim.FileName, stored.FileName)
	}
	ready, err := inspect.Prepare(ctx, stored, claim)
	if unfit, isUnfit := errors.AsType[inspect.Unfit](err); isUnfit {
		return provider.File{}, provider.Fail(provider.MediaInvalid, "%s", unfit)
	} else if err != nil {
		return provider.File{}, retryable(provider.MediaDownloadFailed, "the file could not be read", err)
	}
	defer ready.Close()
	file := provider.File{Facts: ready.Facts, MediaID: stored.ID}
	if err := b.keepAsSent(ctx, &file, stored, ready); err != nil {
		return provider.File{}, err
	}
	file.Size = b.options.Media.Size(file.MediaID)
	file.Uploaded, err = b.provider.Upload(ctx, provider.Upload{Facts: file.Facts, Content: ready, Size: file.Size, Type: attachment.Type, Channel: channel})
	return file, retryable(provider.MediaUploadFailed, "WhatsApp did not take the file", err)
}

// keepAsSent makes the media id in message.sent serve what the recipient got, under its true type.
func (b *Box) keepAsSent(ctx context.Context, file *provider.File, stored *media.File, ready *inspect.File) (err error) {
	if ready.Converted {
		file.MediaID, err = b.options.Media.Add(ctx, ready, media.Info{MimeType: file.MimeType})
		if err == nil {
			_, err = ready.Seek(0, io.SeekStart)
		}
		return err
	}
	if info := (media.Info{MimeType: file.MimeType, FileName: cmp.Or(stored.FileName, file.FileName)}); info.MimeType != stored.MimeType {
		b.db.Update(func(tx *store.Tx) { b.options.Media.SetInfo(tx, stored.ID, info) })
	}
	return nil
}

// open brings an attachment into the media library, wherever it is.
func (b *Box) open(ctx context.Context, attachment *sdk.Attachment) (file *media.File, err error) {
	id := attachment.ID
	switch {
	case attachment.URL.Text != "":
		id, err = b.download(ctx, attachment)
	case attachment.Base64 != "":
		id, err = b.options.Media.Add(ctx, decoded(attachment.Base64), media.Info{})
	}
	if err == nil {
		file, err = b.options.Media.Open(ctx, id)
	}
	switch {
	case errors.Is(err, media.ErrOffline):
		return nil, provider.ErrOffline
	case errors.Is(err, media.ErrTooLarge):
		return nil, provider.Fail(provider.MediaInvalid, "%v", err)
	case errors.Is(err, media.ErrNotFound), errors.Is(err, media.ErrGone):
		return nil, provider.Fail(provider.MediaDownloadFailed, "media %s: %v", id, err)
	}
	return file, retryable(provider.MediaDownloadFailed, "the file could not be downloaded", err)
}

const (
	cachedUploads = 32
	uploadLife    = 30 * time.Minute
)

// uploadCache spares a retry, and each further recipient of a batch, the download and the upload.
type uploadCache struct {
	mu       sync.Mutex
	files    map[uploadKey]cachedUpload
	underWay sync.Map // uploadKey -> a channel that closes when it is prepared
}

type uploadKey struct {
	sdk.Attachment
	scope   string
	channel bool
}

type cachedUpload struct {
	file provider.File
	at   time.Time
}

func (c *uploadCache) get(key uploadKey, now time.Time) (provider.File, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, found := c.files[key]
	return cached.file, found && now.Sub(cached.at) < uploadLife
}

func (c *uploadCache) put(key uploadKey, file provider.File, now time.Time) {
	if key.Base64 != "" {
		return // the key would hold the whole file
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.files, func(_ uploadKey, cached cachedUpload) bool { return now.Sub(cached.at) >= uploadLife })
	if c.files == nil || len(c.files) >= cachedUploads {
		c.files = map[uploadKey]cachedUpload{}
	}
	c.files[key] = cachedUpload{file, now}
}
