package campaigns

import (
	"cmp"
	"errors"
	"iter"
	"strconv"
	"time"

	"github.com/zapflow/zapflow/runtime/store"
)

// ErrExpired says that only a campaign's counts are left.
var ErrExpired = errors.New("the rows of this campaign are no longer kept")

// Report gives a header, and then the rows of a campaign's file, each with its outcome. Call it outside a Tx.
func (s *Store) Report(name string) (iter.Seq[[]string], error) {
	found := s.where(func(c *campaign) bool { return c.Name == name && c.Status != loading && !c.Expired })
	if len(found) == 0 {
		return nil, ErrExpired
	}
	c, zone := found[0], s.zone()
	yes := map[bool]string{true: "yes"}
	return func(yield func([]string) bool) {
		var header []string
		for _, column := range c.Columns {
			header = append(header, cmp.Or(column.Name, column.Key))
		}
		more := yield(append(header, "line", "outcome", "reason", "error", "sent_at", "replied", "opted_out"))
		for stored := range s.DB.Rows(rowsTable, c.all()) {
			var r row
			if !more || !s.DB.Decode(stored.Value, &r) {
				return
			}
			cells, sentAt := make([]string, len(c.Columns)), ""
			copy(cells, r.Cells)
			if !r.SentAt.IsZero() {
				sentAt = r.SentAt.In(zone).Format(time.DateTime)
			}
			line := strconv.Itoa(int(store.SeqOf(stored.Key)))
			more = yield(append(cells, line, r.Status, r.Reason, r.Error, sentAt, yes[r.Replied], yes[r.optedOut()]))
		}
	}, nil
}
