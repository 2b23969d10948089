package outbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

const (
	// MaxBacklog is how many entries an instance's queue holds.
	MaxBacklog = 100_000
	// maxInline is how much base64 may be stored in the queue itself.
	maxInline = 8 << 20
	// keyLife is how long an idempotency key lasts at least.
	keyLife = 24 * time.Hour
)

// Why Enqueue refuses, besides a *FieldError.
var (
	ErrBacklogFull = fmt.Errorf("the send queue is full: it holds %d entries", MaxBacklog)
	ErrKeyReused   = errors.New("the idempotency key was already used for a different message")
)

type usedKey struct {
	ID      string    `json:"id"`
	Request []byte    `json:"request"` // its hash
	Time    time.Time `json:"time"`
}

// Stage moves the base64 of a message into the media library, so that the queue stays small. Call it outside a Tx.
func (b *Box) Stage(ctx context.Context, out *sdk.Outgoing) error {
	if _, err := b.Read(*out); err != nil {
		return err
	}
	for _, file := range Attachments(&out.Content) {
		if file.Base64 == "" {
			continue
		}
		sum := sha256.New()
		id, err := b.options.Media.Add(ctx, io.TeeReader(decoded(file.Base64), sum), media.Info{MimeType: file.MimeType, FileName: file.FileName})
		if err != nil {
			return err
		}
		b.db.Update(func(tx *store.Tx) { tx.Put(staged, id, sum.Sum(nil)) })
		file.ID, file.Base64 = id, ""
	}
	return nil
}

// decoded reads base64, alone or in a data URL, with or without its padding.
func decoded(text string) io.Reader {
	if strings.HasPrefix(text, "data:") {
		_, text, _ = strings.Cut(text, ",")
	}
	return base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(strings.TrimRight(text, "=\r\n ")))
}

// Enqueue stores a message or an action and returns the id that users know it by.
// A key that was used before, for the same request, gives the same id and queues nothing.
func (b *Box) Enqueue(tx *store.Tx, out sdk.Outgoing, idempotencyKey string) (messageID string, err error) {
	read, err := b.Read(out)
	if err != nil {
		return "", err
	}
	if idempotencyKey == "" {
		return b.accept(tx, out, read)
	}
	key, request := sha256.Sum256([]byte(idempotencyKey)), b.fingerprint(out)
	var used usedKey
	if tx.GetJSON(keys, string(key[:]), &used) {
		if !slices.Equal(used.Request, request) {
			return "", ErrKeyReused
		}
		return used.ID, nil
	}
	messageID, err = b.accept(tx, out, read)
	if err == nil {
		tx.PutJSON(keys, string(key[:]), usedKey{messageID, request, tx.Clock.Now()})
	}
	return messageID, err
}

func (b *Box) accept(tx *store.Tx, typed, read sdk.Outgoing) (string, error) {
	id, err := b.enqueue(tx, read)
	if err != nil {
		return "", err
	}
	for _, react := range b.onEnqueue {
		react(tx, id, typed, read)
	}
	return id, nil
}

// fingerprint tells requests apart. A staged file counts by its bytes, since each staging gives it a new id.
func (b *Box) fingerprint(out sdk.Outgoing) []byte {
	out.App, out.ByPerson = "", false // who asks is no part of the request
	encoded, _ := json.Marshal(out)   // Validate has refused the numbers that JSON cannot hold
	text := string(encoded)
	for _, file := range Attachments(&out.Content) {
		if file.ID == "" {
			continue
		}
		if sum := b.db.Get(staged, file.ID); sum != nil {
			text = strings.Replace(text, file.ID, string(sum), 1)
		}
	}
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

func (b *Box) enqueue(tx *store.Tx, out sdk.Outgoing) (string, error) {
	if b.queued.Load() >= MaxBacklog {
		return "", ErrBacklogFull
	}
	chat, err := phone.Chat(out.To)
	if err != nil {
		return "", err
	}
	if chat.LID != "" { // a typed phone is not recorded, since it may not be the registered form
		b.options.Chats.Resolve(tx, chat.LID, "")
	}
	j := &job{Outgoing: out, ID: b.provider.NewMessageID(), Chat: b.options.Chats.Find(chat.ID), WindowEnd: b.windowEnd(out.To, chat)}
	j.Menu = out.Content.Menu
	inline := 0
	for _, file := range Attachments(&j.Content) {
		j.Trust, inline = append(j.Trust, trust{file.URL.Trusted, file.URL.Pinned}), inline+len(file.Base64)
	}
	if inline > maxInline {
		return "", &FieldError{"media.base64", fmt.Sprintf("is longer than %d MB; give a url instead", maxInline>>20)}
	}
	j.Seq, j.Scheduled = tx.Next(), b.nextChance(j)
	b.eachStoredFile(j, func(id string) { b.options.Media.Hold(tx, id) })
	b.putJob(tx, j)
	if j.Action == "" {
		tx.PutJSON(statuses, j.ID, storedMessage{
			Seq: j.Seq, UID: journal.IDAt(j.Seq), Chat: j.Chat, Type: provider.TypeOf(j.Content), Status: sdk.StatusQueued,
			Origin: j.Origin, Batch: j.Content.Batch, Ancestry: j.Ancestry, Updated: j.Seq.Time(),
			Author: cmp.Or(j.Flow, j.App), ByPerson: j.ByPerson,
		})
	}
	if b.reasonToFail(j) != nil {
		b.reviewAt(tx, j, tx.Clock.Now())
	} else {
		b.planReview(tx, j)
	}
	b.add(j)
	b.dispatch(tx)
	return j.ID, nil
}

func (b *Box) eachStoredFile(j *job, visit func(mediaID string)) {
	for _, file := range Attachments(&j.Content) {
		if id, exists := b.storedFile(file); exists {
			visit(id)
		}
	}
}

func (b *Box) storedFile(file *sdk.Attachment) (mediaID string, exists bool) {
	if file.ID == "" {
		return "", false
	}
	return b.options.Media.Find(file.ID)
}
