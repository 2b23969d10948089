package linked

import (
	"context"
	"errors"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
	"google.golang.org/protobuf/proto"

	"github.com/zapflow/zapflow/runtime/store"
)

// After pairing, the phone sends its history in chunks. Their messages fill the conversations. The chunks also hold names,
// LIDs, the secrets of polls, and the privacy tokens without which WhatsApp takes a known contact for a stranger.
// The phone announces each chunk once, so its notice is kept until the chunk is stored.
const (
	historyNotices store.Table = "wa.history" // seq -> historyNotice

	chunkLimit = 5 * time.Minute
	// noticeLife is how long a chunk that keeps failing is tried.
	noticeLife = 14 * 24 * time.Hour
)

type historyNotice struct {
	ID     string `json:"id"`     // of its message
	Notice []byte `json:"notice"` // a waE2E.HistorySyncNotification
}

func (c *connection) storeHistoryNotice(id string, notice *waE2E.HistorySyncNotification) bool {
	encoded, err := proto.Marshal(notice)
	if err != nil {
		return false
	}
	stored := c.update(func(tx *store.Tx) { tx.PutJSON(historyNotices, tx.Next().Key(), historyNotice{id, encoded}) })
	if !stored {
		return false
	}
	c.historyDue.wake()
	return c.client.SendProtocolMessageReceipt(c.ctx, id, types.ReceiptTypeHistorySync) == nil
}

// fetchHistory tries every chunk that is waiting, so one that fails holds up no other.
func (c *connection) fetchHistory() (failures error) {
	a := c.account
	for row := range a.db.Rows(historyNotices, store.Range{}) {
		var stored historyNotice
		if !a.db.Decode(row.Value, &stored) {
			return a.db.Err()
		}
		notice := new(waE2E.HistorySyncNotification)
		err := proto.Unmarshal(stored.Notice, notice)
		if err == nil {
			err = c.fetchChunk(notice)
		}
		switch {
		case err == nil:
		case isExpired(err) && notice.GetOriginalMessageID() == "":
			// The phone uploads it again, under a new notice.
			if err := c.client.SendHistorySyncServerErrorReceipt(c.ctx, stored.ID, notice.GetMediaKey()); err != nil {
				return err
			}
		case c.open() && a.db.Clock.Now().Sub(store.SeqOf(row.Key).Time()) > noticeLife:
			a.log.Warn("gave up on a part of the phone's history; some contacts may lack their names", "error", shortError(err))
		default:
			failures = errors.Join(failures, err)
			continue
		}
		forgotten := c.update(func(tx *store.Tx) { tx.Delete(historyNotices, row.Key) })
		if forgotten && err == nil {
			c.deleteChunk(notice)
		}
	}
	return failures
}

// fetchChunk downloads and stores a chunk. whatsmeow unpacks it in memory, so all the numbers of a process take turns.
func (c *connection) fetchChunk(notice *waE2E.HistorySyncNotification) error {
	return c.account.network.historyFetch.run(c.ctx, func() error {
		ctx, cancel := context.WithTimeout(c.ctx, chunkLimit)
		defer cancel()
		chunk, err := c.client.DownloadHistorySync(ctx, notice, true)
		c.learnPastTimers(chunk)
		if err != nil {
			return err
		}
		return c.learnPastMessages(chunk)
	})
}

// deleteChunk removes a chunk from WhatsApp's servers once it is on our disk. If that fails, it expires there.
func (c *connection) deleteChunk(notice *waE2E.HistorySyncNotification) {
	ctx, cancel := context.WithTimeout(c.ctx, dialLimit)
	defer cancel()
	if err := c.account.db.Barrier().Wait(); err == nil {
		_ = c.client.DeleteMedia(ctx, whatsmeow.MediaHistory, notice.GetDirectPath(), notice.GetFileEncSHA256(), notice.GetEncHandle())
	}
}
