package campaigns

import (
	"context"
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Merge implements chats.Keeper.
func (s *Store) Merge(tx *store.Tx, from, into chats.Key) {
	if last := tx.Get(reachedTable, string(from)); last != nil {
		tx.Delete(reachedTable, string(from))
		tx.Put(reachedTable, string(into), last)
	}
}

// Expire implements chats.Keeper. A campaign's name and counts stay, so that its file is never sent again.
func (s *Store) Expire(before time.Time) {
	s.discardAbandoned() // one that has filled the disk keeps Start from being called
	over := func(c *campaign) bool {
		return !c.Expired && c.Counts.Queued+c.Runs == 0 && c.Updated.Before(before)
	}
	for _, c := range s.where(over) {
		s.DB.Sweep(rowsTable, c.all(), func(tx *store.Tx, stored store.Row) {
			var r row
			if tx.Decode(stored.Value, &r) && r.Message != "" {
				tx.Delete(messagesTable, r.Message)
			}
			tx.Delete(rowsTable, stored.Key)
		})
		s.DB.Update(func(tx *store.Tx) {
			for _, id := range c.Files {
				s.Media.Release(tx, id)
			}
			c.Expired = true
			tx.DeleteRange(pendingTable, c.all())
			tx.PutJSON(progressTable, c.id.Key(), c.progress)
		})
	}
	s.DB.Sweep(reachedTable, store.Range{}, func(tx *store.Tx, stored store.Row) {
		if _, counts := s.lastReached(tx, chats.Key(stored.Key)); !counts {
			tx.Delete(reachedTable, stored.Key)
		}
	})
}

// rowsOf visits a person's rows: those for their phone, and those with no phone that have it in some cell.
func (s *Store) rowsOf(person *chats.Erasure, visit func(key string, r *row)) {
	for stored := range s.DB.Rows(rowsTable, store.Range{}) {
		var r row
		if !s.DB.Decode(stored.Value, &r) {
			return
		}
		if person.NamedIn([]byte(r.Phone)) || r.Phone == "" && slices.ContainsFunc(r.Cells, func(cell string) bool { return s.names(person, cell) }) {
			visit(stored.Key, &r)
		}
	}
}

func (s *Store) names(person *chats.Erasure, cell string) bool {
	same, _ := s.Phones.Same(cell, "+"+s.Chats.Describe(person.Key).Phone)
	return same || person.NamedIn([]byte(cell))
}

// Erase implements chats.Eraser. A row keeps its line and its outcome, so that the counts still add up.
func (s *Store) Erase(_ context.Context, person *chats.Erasure) error {
	s.loading.Lock()
	defer s.loading.Unlock()
	s.rowsOf(person, func(key string, _ *row) {
		s.DB.Update(func(tx *store.Tx) {
			s.change(tx, key, func(_ *campaign, r *row) {
				if r.Message != "" {
					tx.Delete(messagesTable, r.Message)
				}
				if r.Status == sdk.StatusQueued {
					r.Status = Cancelled
				}
				r.Cells, r.Phone, r.Message, r.Error = nil, "", "", "the person was erased"
			})
			person.Counts.CampaignRows++
		})
	})
	s.DB.Update(func(tx *store.Tx) {
		tx.Delete(reachedTable, string(person.Key))
		for _, c := range s.byName {
			for _, id := range c.Files {
				person.NoteShared(id)
			}
		}
	})
	return s.DB.Err()
}

// Listed is a row of a campaign, in the export of its person.
type Listed struct {
	Campaign string         `json:"campaign"`
	Line     int            `json:"line"`
	Row      map[string]any `json:"row"`
	Outcome  string         `json:"outcome"`
	Reason   string         `json:"reason,omitempty"`
	SentAt   time.Time      `json:"sent_at,omitzero"`
}

// Of lists a person's rows. Call it outside a Tx.
func (s *Store) Of(person *chats.Erasure) []Listed {
	listed := []Listed{}
	s.rowsOf(person, func(key string, r *row) {
		s.DB.Update(func(*store.Tx) {
			if c := s.campaignOf(key); c != nil {
				listed = append(listed, Listed{c.Name, int(store.SeqOf(key)), c.fields(r.Cells), r.Status, r.Reason, r.SentAt})
			}
		})
	})
	return listed
}
