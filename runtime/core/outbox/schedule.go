package outbox

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// A job that waits for its time, or for its batch to be resumed, is deferred: it is in no lane, and so holds nothing up.

// deferralsPerTx keeps the closing time of a long queue from stalling the instance.
const deferralsPerTx = 256

func (b *Box) zone() *time.Location {
	if b.options.Zone == nil {
		return time.UTC
	}
	return cmp.Or(b.options.Zone(), time.UTC)
}

func (c *checker) schedule(m *sdk.Content) {
	if m.SendAt != "" {
		_, err := expression.ParseTime(m.SendAt, time.UTC)
		c.ok(err, "send_at")
	}
	c.short(m.Hours, "hours")
	if m.Hours != "" {
		_, err := expression.ParseHours(m.Hours)
		c.ok(err, "hours")
	}
}

// sendAt reads what Read has written. It is the zero time for a job that has none.
func (j *job) sendAt() (at time.Time) {
	if j.Content.SendAt != "" {
		at, _ = time.Parse(time.RFC3339, j.Content.SendAt)
	}
	return at
}

// nextChance is when a job's send_at and hours let it leave, or the zero time if they do now.
func (b *Box) nextChance(j *job) time.Time {
	if j.Tried || j.Content.SendAt == "" && j.Content.Hours == "" {
		return time.Time{}
	}
	now := b.db.Clock.Now()
	at := clock.Later(now, j.sendAt())
	if hours, err := expression.ParseHours(j.Content.Hours); err == nil {
		at = hours.Next(at.In(b.zone()))
	}
	if !at.After(now) {
		return time.Time{}
	}
	return at.UTC()
}

// planReview sets a job's timer for its time or its deadline, whichever is first.
func (b *Box) planReview(tx *store.Tx, j *job) {
	at := j.Scheduled
	if deadline := j.deadline(); deadline.After(tx.Clock.Now()) && (at.IsZero() || deadline.Before(at)) {
		at = deadline
	}
	if !at.IsZero() {
		b.reviewAt(tx, j, at)
	}
}

// deferFirst takes a lane's first job out of it if that may not leave now, and reports whether it did.
func (b *Box) deferFirst(tx *store.Tx, l *lane) bool {
	first := l.items[0]
	held := first.batch != "" && b.batchHeld(first.batch)
	if !held && !first.hours {
		return false
	}
	j := b.job(first.seq)
	if j == nil || j.Tried || j.Dropped != nil {
		return false
	}
	at := b.nextChance(j)
	if !held && at.IsZero() {
		return false
	}
	b.remove(j)
	if at.IsZero() {
		b.addDeferred(j, first.batch)
		return true
	}
	j.Scheduled = at
	b.putJob(tx, j)
	b.planReview(tx, j)
	b.add(j)
	return true
}

// addDeferred takes in a job that a batch holds, or with "" one that is scheduled.
func (b *Box) addDeferred(j *job, batch string) {
	b.count(j, 1)
	b.deferred[j.Seq] = batch
	b.deferredOf.add(b.options.Chats.Current(j.Chat), j.Seq)
}

// release puts a deferred job in its lane, or schedules it anew. Whether it is an answer is decided again.
func (b *Box) release(tx *store.Tx, j *job) {
	b.remove(j)
	j.Scheduled, j.Paced = b.nextChance(j), false
	j.WindowEnd = b.windowEnd(j.To, b.options.Chats.Describe(j.Chat))
	b.putJob(tx, j)
	b.add(j)
}

// HoldBatches keeps the messages of a batch from leaving while held says so, and until ReleaseBatch. held is asked in
// a Tx. Call HoldBatches before Start.
func (b *Box) HoldBatches(held func(batch string) bool) { b.batchHeld = held }

// held reports whether a job's batch keeps it from leaving.
func (b *Box) held(j *job) bool { return !j.Tried && b.batchHeld(j.Content.Batch) }

// ReleaseBatch lets the messages that were held go on. Call it outside a Tx.
func (b *Box) ReleaseBatch(label string) {
	var held map[store.Seq]string
	b.db.Update(func(*store.Tx) { held = maps.Clone(b.deferred) })
	maps.DeleteFunc(held, func(_ store.Seq, batch string) bool { return batch != label })
	for page := range slices.Chunk(slices.Sorted(maps.Keys(held)), deferralsPerTx) {
		b.db.Update(func(tx *store.Tx) {
			for _, seq := range page {
				if j := b.job(seq); j != nil && b.deferred[seq] == label {
					b.release(tx, j)
					b.planReview(tx, j)
				}
			}
			b.dispatch(tx)
		})
	}
}

// InLine is how many messages of a batch wait only for their turn.
func (b *Box) InLine(_ *store.Tx, batch string) int { return b.inLine[batch] }

// Forecast says when the last of some first contacts would leave, if they had the pace to themselves. due is when each
// may, in order. hours may be nil. Call it outside a Tx.
func (b *Box) Forecast(due []store.Seq, hours expression.Hours) time.Time {
	var pace pacer
	b.db.Update(func(*store.Tx) { pace = pacer{rates: b.pace.rates, spent: slices.Clone(b.pace.spent)} })
	at, zone := b.db.Clock.Now(), b.zone()
	for _, each := range due {
		at = hours.Next(clock.Later(clock.Later(at, each.Time()), pace.next()).In(zone))
		pace.spent = append(pace.spent, store.SeqAt(at))
	}
	return at.In(zone)
}
