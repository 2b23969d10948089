package campaigns

import (
	"errors"

	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Why a campaign pauses itself.
const (
	restricted  = "restricted"
	banned      = "banned"
	loggedOut   = "logged_out"
	failures    = "failures"
	flowMissing = "flow_missing"
)

// ErrCancelled says that a cancel is final.
var ErrCancelled = errors.New("the campaign was cancelled; post the rows that are left under a new name")

// Set pauses, resumes or cancels the campaign of a name, if there is one that has not ended. It returns how many
// messages and rows that cancelled. Call it outside a Tx.
func (s *Store) Set(name, status string) (cancelled int) {
	s.control.Lock()
	defer s.control.Unlock()
	var changed *campaign
	s.DB.Update(func(tx *store.Tx) {
		c := s.byName[name]
		if c == nil || c.Status == status || c.Status == Cancelled {
			return
		}
		// A flow may have left messages for later, which are still to be held or cancelled.
		if c.status() == Done && c.Flow == "" && status != Running {
			return
		}
		c.Status, c.Reason, c.Recent, c.Unsettled = status, "", 0, status != Paused
		s.begin(tx, c)
		if c.Unsettled {
			changed = c
		}
	})
	if changed == nil {
		return 0
	}
	return s.settle(changed)
}

// settle takes a resume or a cancel to every message, run and row of a campaign.
func (s *Store) settle(c *campaign) (count int) {
	var cancelled bool
	s.DB.Update(func(*store.Tx) { cancelled = c.Status == Cancelled })
	s.DB.Sweep(runsTable, store.Range{}, func(tx *store.Tx, r store.Row) {
		switch run := (record.Ref{Seq: store.SeqOf(r.Key), Flow: c.Flow}); {
		case s.campaignOf(string(r.Value)) != c:
		case cancelled:
			_ = s.Engine.Cancel(tx, run.ID(s.Engine.Instance)) // one that is not waiting stops at its next step
		default:
			s.Engine.Resume(tx, run)
		}
	})
	if cancelled {
		count = s.Outbox.CancelBatch(c.Name) + s.cancelPending(c)
	} else {
		s.Outbox.ReleaseBatch(c.Name)
	}
	s.DB.Update(func(tx *store.Tx) {
		c.Unsettled = false
		s.save(tx, c)
	})
	return count
}

// cancelPending takes a Tx for each few rows, so that the instance keeps working.
func (s *Store) cancelPending(c *campaign) (count int) {
	for pending := range s.DB.Rows(pendingTable, c.all()) {
		s.DB.Update(func(tx *store.Tx) {
			for _, key := range c.take(tx, pending) {
				s.change(tx, key, func(_ *campaign, r *row) {
					if r.Status == sdk.StatusQueued {
						r.Status = Cancelled
						count++
					}
				})
			}
		})
	}
	return count
}

// begin stores a campaign's new status. One that is to run pauses at once on a number that can send nothing.
func (s *Store) begin(tx *store.Tx, c *campaign) {
	switch standing := s.Outbox.Stats(); {
	case standing.LoggedOut:
		s.pauseItself(tx, c, loggedOut)
	case standing.Paused:
		s.pauseItself(tx, c, banned)
	}
	s.save(tx, c)
	s.feedAt(tx, c, tx.Clock.Now())
}

func (s *Store) pauseAll(tx *store.Tx, why string) {
	for _, c := range s.byName {
		s.pauseItself(tx, c, why)
	}
}

func (s *Store) pauseItself(tx *store.Tx, c *campaign, why string) {
	if c.status() == Running {
		c.Status, c.Reason = Paused, why
		s.save(tx, c)
		s.Log.Warn("a campaign has paused itself", "campaign", c.Name, "reason", why)
	}
}

// HoldsBatch reports whether the messages of a batch must stay in the outbox. Call it in a Tx.
func (s *Store) HoldsBatch(batch string) bool {
	c := s.byName[batch]
	return c != nil && (c.Status == Paused || c.Status == Cancelled && c.Unsettled)
}

// Holds implements engine.Campaigns.
func (s *Store) Holds(run record.Ref) (paused, cancelled bool) {
	_, c := s.rowOfRun(run)
	return c != nil && c.Status == Paused, c != nil && c.Status == Cancelled
}
