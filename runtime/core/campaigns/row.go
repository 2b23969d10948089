package campaigns

import (
	"time"

	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// The outcomes of a row, besides the statuses of its message and Cancelled.
const (
	leftOut = "left_out"
	skipped = "skipped" // its flow sent the person nothing
)

// Why a row is left out, besides an opt-out and a closed window.
const (
	badPhone  = "bad_phone"
	repeat    = "repeat"
	emptyCell = "empty_cell"
	hidden    = "hidden"
	flowIf    = "flow_if"
	badDate   = "bad_date"
	invalid   = provider.InvalidMessage
)

// row is a row of the file, and what came of it.
type row struct {
	Cells    []string  `json:"cells,omitempty"`
	Phone    string    `json:"phone,omitempty"`
	Status   string    `json:"status"`
	Reason   string    `json:"reason,omitempty"`
	Error    string    `json:"error,omitempty"`
	Message  string    `json:"message,omitempty"` // its id
	SentAt   time.Time `json:"sent_at,omitzero"`
	Replied  bool      `json:"replied,omitempty"`
	OptedOut bool      `json:"opted_out,omitempty"` // after the message
}

// Counts is a campaign's funnel. Each of sent, delivered and read includes those that went further.
type Counts struct {
	Total     int `json:"total" doc:"The rows of the file."`
	LeftOut   int `json:"left_out" doc:"Those that were never queued."`
	Queued    int `json:"queued" doc:"Those that wait."`
	Sent      int `json:"sent" doc:"With those that were delivered or read."`
	Delivered int `json:"delivered" doc:"With those that were read."`
	Read      int `json:"read"`
	Replied   int `json:"replied" doc:"Those whose person wrote within a week."`
	Failed    int `json:"failed"`
	OptedOut  int `json:"opted_out" doc:"Those whose person had opted out, or did so within a week."`
	Cancelled int `json:"cancelled"`
	Skipped   int `json:"skipped" doc:"Those whose flow sent the person nothing."`
}

// Add counts in another instance's.
func (c *Counts) Add(o Counts) {
	*c = Counts{
		c.Total + o.Total, c.LeftOut + o.LeftOut, c.Queued + o.Queued, c.Sent + o.Sent, c.Delivered + o.Delivered, c.Read + o.Read,
		c.Replied + o.Replied, c.Failed + o.Failed, c.OptedOut + o.OptedOut, c.Cancelled + o.Cancelled, c.Skipped + o.Skipped,
	}
}

// count adds a row, or with -1 takes it out.
func (c *Counts) count(r *row, n int) {
	c.Total += n
	switch r.Status {
	case leftOut:
		c.LeftOut += n
	case sdk.StatusQueued:
		c.Queued += n
	case sdk.StatusRead:
		c.Read += n
		fallthrough
	case sdk.StatusDelivered:
		c.Delivered += n
		fallthrough
	case sdk.StatusSent:
		c.Sent += n
	case sdk.StatusFailed:
		c.Failed += n
	case Cancelled:
		c.Cancelled += n
	case skipped:
		c.Skipped += n
	}
	if r.Replied {
		c.Replied += n
	}
	if r.optedOut() {
		c.OptedOut += n
	}
}

// fail ends a row whose message did not arrive. One that was called off has not failed.
func (r *row) fail(reason, message string) {
	switch reason {
	case provider.Cancelled:
		r.Status = Cancelled
	case provider.OptedOut:
		r.Status, r.Reason = provider.OptedOut, reason
	default:
		r.Status, r.Reason, r.Error = sdk.StatusFailed, reason, message
	}
}

func (c *campaign) rowKey(line int) string { return c.id.Key() + store.Seq(line).Key() }

func (c *campaign) all() store.Range { return store.Prefix(c.id.Key()) }

func (s *Store) campaignOf(rowKey string) *campaign {
	return s.byID[store.SeqOf(rowKey[:min(len(rowKey), store.SeqSize)])]
}

// change updates a row and its campaign's counts, if the row is still kept.
func (s *Store) change(tx *store.Tx, key string, change func(*campaign, *row)) {
	var r row
	c := s.campaignOf(key)
	if c == nil || !tx.GetJSON(rowsTable, key, &r) {
		return
	}
	c.Counts.count(&r, -1)
	change(c, &r)
	c.Counts.count(&r, 1)
	tx.PutJSON(rowsTable, key, &r)
	s.save(tx, c)
}

func (r *row) optedOut() bool { return r.OptedOut || r.Reason == provider.OptedOut }
