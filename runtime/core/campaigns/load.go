package campaigns

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// rowsPerTx is few enough that an answer to someone who writes does not notice.
const rowsPerTx = 4 * feedRows

// ErrNameTaken refuses a second campaign of a name.
var ErrNameTaken = errors.New("a campaign of this name has another file or message; give this one a new name")

func (s *Store) sum(spec Spec, file []byte) []byte {
	sum := sha256.New()
	sum.Write(s.DB.Encode(spec))
	sum.Write(file)
	return sum.Sum(nil)
}

func (s *Store) existing(p *plan) (shown Campaign, exists bool, err error) {
	s.DB.Update(func(*store.Tx) {
		switch c := s.byName[p.Name]; {
		case c == nil:
		case bytes.Equal(c.Sum, p.Sum):
			shown, exists = c.describe(), true
		default:
			err = ErrNameTaken
		}
	})
	return shown, exists, err
}

// Create stores a campaign and starts it, unless the same one exists. Nothing is sent until all of its rows are stored,
// so one that a kill cuts short can simply be posted again. Call it outside a Tx.
func (s *Store) Create(ctx context.Context, spec Spec, file []byte, app string) (shown Campaign, existed bool, err error) {
	s.loading.Lock()
	defer s.loading.Unlock()
	c := &campaign{plan: plan{Spec: spec, Sum: s.sum(spec, file), App: app}, progress: progress{Status: loading}}
	shown, existed, err = s.existing(&c.plan)
	if existed || err != nil {
		return shown, existed, err
	}
	if err := s.stage(ctx, &c.Content); err != nil {
		return shown, false, err
	}
	s.DB.Update(func(tx *store.Tx) {
		c.id = tx.Next()
		s.save(tx, c)
	})
	if err := s.load(ctx, c, file); err != nil {
		s.discard(c)
		return shown, false, err
	}
	s.DB.Update(func(tx *store.Tx) {
		for _, attachment := range outbox.Attachments(&c.Content) {
			if id, exists := s.Media.Find(attachment.ID); attachment.ID != "" && exists {
				s.Media.Hold(tx, id)
				c.Files = append(c.Files, id)
			}
		}
		c.Status, s.byID[c.id], s.byName[c.Name] = Running, c, c
		tx.PutJSON(plansTable, c.id.Key(), c.plan)
		s.begin(tx, c)
		shown = c.describe()
	})
	return shown, false, nil
}

// stage stores once the files that every row sends.
func (s *Store) stage(ctx context.Context, content *sdk.Content) error {
	for _, attachment := range outbox.Attachments(content) {
		if attachment.Base64 == "" {
			continue
		}
		if err := s.Outbox.Stage(ctx, &sdk.Outgoing{To: "status@broadcast", Content: sdk.Content{Media: attachment}}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) load(ctx context.Context, c *campaign, file []byte) error {
	var rows []store.Row
	pending := map[store.Seq][]int{} // lines, by when they are due
	flush := func(tx *store.Tx) {
		for _, r := range rows {
			tx.Put(rowsTable, r.Key, r.Value)
		}
		for due, all := range pending {
			for lines := range slices.Chunk(all, feedRows) {
				tx.PutJSON(pendingTable, c.id.Key()+due.Key()+store.Seq(lines[0]).Key(), lines)
			}
		}
		rows = rows[:0]
		clear(pending)
	}
	var firstLeftOut error
	r, err := s.read(ctx, &c.plan, file, func(j *judged) {
		c.Counts.count(&j.row, 1)
		rows = append(rows, store.Row{Key: c.rowKey(j.line), Value: s.DB.Encode(&j.row)})
		if due := store.SeqAt(j.due); j.Status != leftOut {
			pending[due] = append(pending[due], j.line)
		} else if firstLeftOut == nil {
			firstLeftOut = fmt.Errorf("every row is left out; line %d because %s", j.line, j.Error)
		}
		if len(rows) == rowsPerTx {
			s.DB.Update(flush)
		}
	})
	if err != nil {
		return err
	}
	if c.Counts.Queued == 0 {
		return wrong("file", firstLeftOut)
	}
	c.message = r.message
	s.DB.Update(flush)
	return s.DB.Err()
}

// discardAbandoned deletes the campaigns that were being stored when the instance last closed.
func (s *Store) discardAbandoned() {
	for _, c := range s.where(func(c *campaign) bool { return c.Status == loading }) {
		s.discard(c)
	}
}

// discard deletes a campaign that never started.
func (s *Store) discard(c *campaign) {
	for _, table := range []store.Table{pendingTable, rowsTable} {
		s.DB.Sweep(table, c.all(), func(tx *store.Tx, r store.Row) { tx.Delete(table, r.Key) })
	}
	s.DB.Update(func(tx *store.Tx) {
		tx.Delete(progressTable, c.id.Key())
		delete(s.byID, c.id)
	})
}
