package outbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/zapflow/zapflow/runtime/base/links"
	"github.com/zapflow/zapflow/runtime/core/outbox/inspect"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	previewLimit    = 10 * time.Second
	maxPreviewPage  = 1 << 20
	maxPreviewImage = 5 << 20
	maxPreviewText  = 300 // characters
)

// batchPreview spares a page one visit for each recipient of a batch.
type batchPreview struct {
	mu      sync.Mutex
	batch   string
	at      time.Time
	preview *provider.Preview
}

// preview visits a job's first link if it asks for that, and only once: a visit can use a link up.
func (b *Box) preview(ctx context.Context, a *attempt, j *job) error {
	if !j.Content.Preview || j.Preview != nil || b.options.NoFetch {
		return nil
	}
	found := links.Find(j.Content.Text)
	if len(found) == 0 {
		return nil
	}
	if err := b.db.Barrier().Wait(); err != nil {
		return err
	}
	shared := &b.batchPreview
	shared.mu.Lock()
	preview := shared.preview
	usable := preview != nil && preview.Link == found[0] && shared.batch == j.Content.Batch && b.db.Clock.Now().Sub(shared.at) < uploadLife
	shared.mu.Unlock()
	if !usable {
		preview = &provider.Preview{Link: found[0]}
		if err := b.fetchPreview(ctx, preview); err != nil {
			b.options.Log.Info("a link gets no preview", "id", j.ID, "error", err)
		}
	}
	if !usable && j.Content.Batch != "" {
		shared.mu.Lock()
		shared.batch, shared.at, shared.preview = j.Content.Batch, b.db.Clock.Now(), preview
		shared.mu.Unlock()
	}
	_, err := b.check(a, func(_ *store.Tx, j *job) bool {
		j.Preview = preview
		return true
	})
	return err
}

func (b *Box) fetchPreview(ctx context.Context, preview *provider.Preview) error {
	ctx, cancel := context.WithTimeout(ctx, previewLimit)
	defer cancel()
	page, response, err := b.getStart(ctx, links.URL(preview.Link), maxPreviewPage)
	if err != nil {
		return err
	}
	contentType := response.Header.Get("Content-Type")
	if !strings.Contains(contentType, "html") {
		return errors.New("it does not lead to a web page")
	}
	text, err := charset.NewReader(bytes.NewReader(page), contentType)
	if err != nil {
		return err
	}
	tags := pageTags(text)
	preview.Title, preview.Description = cmp.Or(tags["og:title"], tags["title"]), cmp.Or(tags["og:description"], tags["description"])
	preview.Title, preview.Description = shortened(preview.Title), shortened(preview.Description)
	address, err := response.Request.URL.Parse(tags["og:image"])
	if err != nil || tags["og:image"] == "" {
		return nil
	}
	picture, _, err := b.getStart(ctx, address.String(), maxPreviewImage)
	if err != nil {
		return nil // a preview does without its picture
	}
	if ready, err := inspect.Prepare(ctx, bytes.NewReader(picture), inspect.Claim{Type: "image"}); err == nil {
		preview.Thumbnail = ready.Thumbnail
		ready.Close()
	}
	return nil
}

// getStart reads up to limit bytes from an address that nobody vouches for.
func (b *Box) getStart(ctx context.Context, address string, limit int64) ([]byte, *http.Response, error) {
	response, err := b.get(ctx, sdk.URL{Text: address})
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, nil, fmt.Errorf("its server answered %d", response.StatusCode)
	}
	start, err := io.ReadAll(io.LimitReader(response.Body, limit))
	return start, response, err
}

// pageTags returns a page's title, and the first content of each meta tag by its name.
func pageTags(page io.Reader) map[string]string {
	tags, tokens := map[string]string{}, html.NewTokenizer(page)
	for tokens.Next() != html.ErrorToken {
		switch token := tokens.Token(); {
		case token.Type == html.StartTagToken && token.Data == "title":
			tokens.Next()
			tags["title"] = cmp.Or(tags["title"], string(tokens.Text()))
		case token.Data == "meta":
			attributes := map[string]string{}
			for _, attribute := range token.Attr {
				attributes[attribute.Key] = attribute.Val
			}
			name := strings.ToLower(cmp.Or(attributes["property"], attributes["name"]))
			tags[name] = cmp.Or(tags[name], attributes["content"])
		}
	}
	return tags
}

func shortened(text string) string {
	return fmt.Sprintf("%.*s", maxPreviewText, strings.Join(strings.Fields(text), " "))
}
