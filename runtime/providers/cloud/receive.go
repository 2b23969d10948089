package cloud

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/runtime/providers/cloud/graph"
	"github.com/zapflow/zapflow/runtime/providers/cloud/webhook"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// perTx bounds how long a large post keeps the instance from its other work.
const perTx = 100

// Receive stores the changes of a post whose signature was checked, and returns once they are on disk.
func (n *Number) Receive(changes []webhook.Change) error {
	var own string
	n.db.Update(func(*store.Tx) { own = n.phone() })
	update := webhook.Read(changes, own)
	// Statuses come first, since they may bring Meta's id of a message that an answer in the same post quotes.
	err := cmp.Or(
		each(n, update.NewIDs, n.newID), each(n, update.Statuses, n.receipt), each(n, update.Events, n.event),
		each(n, update.Preferences, func(tx *store.Tx, p webhook.Preference) { n.choose(tx, p.Chat, p.Stop, p.Time) }),
	)
	return cmp.Or(err, n.db.Barrier().Wait())
}

func each[T any](n *Number, items []T, apply func(*store.Tx, T)) (err error) {
	for part := range slices.Chunk(items, perTx) {
		n.db.Update(func(tx *store.Tx) {
			if n.life.Err() != nil {
				err = provider.ErrOffline
				return
			}
			for _, item := range part {
				apply(tx, item)
			}
		})
	}
	return err
}

// newID keeps the chat of someone whose phone is hidden. With a phone, a new number is a new chat, as on a linked number.
func (n *Number) newID(tx *store.Tx, change webhook.NewID) {
	if registry := n.options.Chats; registry.Describe(registry.Find(change.Previous)).Phone == "" {
		registry.Respell(tx, change.Previous, change.Current)
	}
}

func (n *Number) receipt(tx *store.Tx, s webhook.Status) {
	receipt := provider.Receipt{IDs: []string{cmp.Or(s.ID, s.MetaID)}, Status: s.Status, At: s.Time, ProviderID: s.MetaID, Pricing: s.Pricing}
	if s.Error != nil {
		receipt.Failure = s.Error.Failure()
		if outcome := s.Error.Outcome(); outcome == graph.SlowNumber || outcome == graph.SlowChat {
			receipt.Failure.RetryAfter = calm
		}
	}
	if s.Chat != nil {
		n.meet(tx, s.Chat)
	}
	n.options.Inbound.Receipt(tx, receipt)
	n.pace.noteStatus(s.ID, s.Status)
	if s.Chat != nil && s.Error != nil {
		n.learnFrom(tx, s.Chat, s.Error, notAfterNow(tx, s.Time))
	}
	if s.Error != nil && s.Error.Outcome() == graph.SlowNumber {
		n.pace.slowNumber()
	}
}

// source names a file to download.
type source struct {
	MediaID string `json:"cloud_media"`
}

func (n *Number) event(tx *store.Tx, e webhook.Event) {
	if e.Chat != nil && e.Chat.Type == sdk.ChatDirect {
		key := n.meet(tx, e.Chat)
		if e.Sender != nil {
			n.hear(tx, key, e.Event)
		}
	}
	var files []provider.Download
	if e.MediaID != "" {
		files = append(files, provider.Download{Media: e.Message.Media, Source: tx.Encode(source{e.MediaID})})
	}
	if isNew := n.options.Inbound.Event(tx, e.Event, e.Once, files...); !isNew {
		return
	}
	if e.Type == sdk.TemplateUpdated {
		n.templates.changed.Store(true)
	}
	if e.Type == sdk.InstanceRestricted {
		var data sdk.RestrictedData
		_ = e.Data.Decode(&data) // it was made from one
		n.options.Inbound.Restricted(tx, data.Until)
	}
	if banned, says := e.Ban(); banned {
		n.interrupt(tx, &trouble{banned: true, detail: "Meta has disabled the account"})
	} else if says {
		n.Reconnect(tx)
	}
}

// Download implements provider.Provider.
func (n *Number) Download(ctx context.Context, stored []byte, into provider.Spool) error {
	var file source
	if json.Unmarshal(stored, &file) != nil || file.MediaID == "" {
		return provider.ErrGone // it came while the number was linked
	}
	if !n.connected() {
		return provider.ErrOffline
	}
	err := n.api.Download(ctx, file.MediaID, into)
	refusal, refused := errors.AsType[*graph.Error](err)
	switch {
	case refused && refusal.Code == graph.CodeInvalid: // Meta keeps a received file for seven days
		return provider.ErrGone
	case refused && refusal.Status == http.StatusUnauthorized:
		signal(n.hurry)
	}
	return err
}
