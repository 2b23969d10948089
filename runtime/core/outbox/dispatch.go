package outbox

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/zapflow/zapflow/internal/backoff"
	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// slots is how many attempts of a class may be under way.
func (b *Box) slots(c class) int {
	limits := b.provider.Capabilities().Concurrency
	return [classes]int{0: limits.Texts, withFiles: limits.Files, inBatch: limits.BatchTexts, inBatch | withFiles: limits.BatchFiles}[c&^paced]
}

const (
	// maxAttempts is how often a refusal or a failed transfer is tried, 1 s and then 2 s apart.
	maxAttempts = 3
	// maxUnconfirmedAttempts is higher, since a message that may have left should not be called failed.
	maxUnconfirmedAttempts = 10
	longestRetryDelay      = 30 * time.Second
	storageRetryDelay      = 10 * time.Second
	// receiptWait is how long a chat waits for a receipt to settle a message that cannot safely be sent again.
	receiptWait = time.Minute
)

// attempt is one try at a job, while it is under way.
type attempt struct {
	seq        store.Seq
	id         string // of the message, once its job was read
	chat       chats.Key
	slot       class
	paced      bool
	connection int
	cancel     context.CancelFunc
	overtaken  bool       // by a receipt that has queued its job again
	wasTried   bool       // before this attempt
	sent       *sdk.Event // to raise when it is accepted
	accepted   provider.Sent
	clockAhead *time.Duration // if WhatsApp's answer had its time
}

// dispatch starts every attempt that may start now.
func (b *Box) dispatch(tx *store.Tx) {
	deferrals := 0
	for b.started && b.online && !b.restrictions.Paused && tx.Err() == nil {
		l := b.nextLane(tx.Clock.Now())
		if l == nil {
			return
		}
		if deferrals == deferralsPerTx {
			b.wakeAt(tx.Clock.Now())
			return
		}
		deferred := b.deferFirst(tx, l)
		if deferred {
			deferrals++
			continue
		}
		a := &attempt{seq: l.items[0].seq, chat: l.key, slot: l.class &^ paced, paced: l.class&paced != 0, connection: b.connections}
		if a.paced {
			b.pace.spend(tx)
			l.items[0].unpaced = true
		}
		var ctx context.Context
		ctx, a.cancel = context.WithCancel(b.ctx)
		b.attempts[a.seq] = a
		b.busy[a.slot]++
		l.underWay++
		b.place(l)
		b.working.Go(func() {
			defer b.db.FailOnPanic()
			defer a.cancel()
			err := b.try(ctx, a)
			b.db.Update(func(tx *store.Tx) { b.endAttempt(tx, a, err) })
		})
	}
}

// nextLane picks answers before first contacts, and both before batches. Within a class, lanes take turns.
func (b *Box) nextLane(now time.Time) *lane {
	due := clock.Later(b.pace.next(), b.restrictions.HeldUntil)
	var best *lane
	for c := range class(classes) {
		first := b.waiting[c].Front()
		if first == nil || best != nil && best.class&^withFiles != c&^withFiles {
			continue
		}
		if c&paced != 0 && now.Before(due) {
			b.wakeAt(due)
			continue
		}
		if c&inBatch != 0 && (b.waiting[0].Len() > 0 || b.cancelling > 0) {
			break
		}
		l := first.Value.(*lane)
		if l.classAt(now) != c { // its chat has been quiet for a day while it waited
			b.place(l)
			return b.nextLane(now)
		}
		if b.busy[c&^paced] < b.slots(c) && (best == nil || l.items[0].seq < best.items[0].seq) {
			best = l
		}
	}
	return best
}

func (b *Box) wakeAt(due time.Time) {
	if due.Equal(b.alarm) {
		return
	}
	b.stopAlarm()
	b.alarm, b.stopAlarm = due, b.db.Clock.At(due, func() {
		b.db.Update(func(tx *store.Tx) {
			b.alarm = time.Time{}
			b.dispatch(tx)
		})
	})
}

// endAttempt records how an attempt ended.
func (b *Box) endAttempt(tx *store.Tx, a *attempt, err error) {
	if a.clockAhead != nil {
		b.clockAhead = *a.clockAhead
	}
	b.noteProviderID(tx, a.id, a.accepted.ProviderID)
	var pause time.Duration
	if j := b.job(a.seq); j != nil && !a.overtaken { // else it was cancelled, or a receipt has shown that it was sent
		pause = b.conclude(tx, a, j, err)
	}
	delete(b.attempts, a.seq)
	b.busy[a.slot]--
	l := b.lane(b.options.Chats.Current(a.chat))
	l.underWay--
	if pause > 0 && b.started {
		b.delayRetry(l, pause)
	}
	b.place(l)
	b.dispatch(tx)
}

// conclude ends a job, or returns how long to wait before its next attempt.
func (b *Box) conclude(tx *store.Tx, a *attempt, j *job, err error) time.Duration {
	if err == nil {
		if a.paced {
			b.noteFirstContact(tx, nil)
		}
		b.finish(tx, j, nil)
		return 0
	}
	if errors.Is(err, errMoved) {
		return 0
	}
	if b.ctx.Err() != nil {
		if j.Once && j.Tried && !a.wasTried && !errors.Is(err, errAwaitingReceipt) { // it certainly did not leave
			j.Tried = false
			b.putJob(tx, j)
		}
		return 0
	}
	if errors.Is(err, errAwaitingReceipt) {
		return b.awaitReceipt(tx, j)
	}
	if errors.Is(err, errPausing) {
		if j.PauseEnds.IsZero() {
			j.PauseEnds = tx.Clock.Now().Add(j.Pause)
			b.putJob(tx, j)
		}
		return b.pauseLeft(j)
	}
	if errors.Is(err, errHeldBack) {
		return time.Second
	}
	connectionLost := !b.online || b.connections != a.connection
	failure := j.countFailure(err, a.wasTried, connectionLost)
	failure = cmp.Or(failure, b.reasonToFail(j))
	if failure != nil {
		if failure.Restricted {
			b.noteFirstContact(tx, failure)
		}
		b.finish(tx, j, failure)
		return 0
	}
	b.putJob(tx, j)
	if connectionLost {
		return 0 // it waits for the next one instead
	}
	if throttled, ok := errors.AsType[*provider.Failure](err); ok && throttled.RetryAfter > 0 {
		return throttled.RetryAfter
	}
	if errors.Is(err, media.ErrStorage) {
		b.options.Log.Warn("a send waits for its file", "id", j.ID, "error", err)
		return storageRetryDelay
	}
	return backoff.Policy{First: time.Second, Longest: longestRetryDelay}.Wait(j.Failures)
}

// awaitReceipt returns how much longer a job waits to be confirmed, or fails it.
func (b *Box) awaitReceipt(tx *store.Tx, j *job) time.Duration {
	if j.ConfirmBy.IsZero() {
		j.ConfirmBy = tx.Clock.Now().Add(receiptWait)
		b.putJob(tx, j)
	}
	left := j.ConfirmBy.Sub(tx.Clock.Now())
	if left <= 0 {
		b.finish(tx, j, provider.Fail(provider.WhatsAppError, "%v; it may have arrived", provider.ErrUnconfirmed))
	}
	return left
}

// countFailure notes an attempt's error in the job, and returns a failure if that was the last attempt.
func (j *job) countFailure(err error, wasTried, connectionLost bool) *provider.Failure {
	if errors.Is(err, provider.ErrUnconfirmed) {
		j.Failures++
		if j.Failures < maxUnconfirmedAttempts {
			return nil
		}
		return provider.Fail(provider.WhatsAppError, "%v; it may have arrived", err)
	}
	j.Tried = wasTried // this attempt sent nothing
	failure, _ := errors.AsType[*provider.Failure](retryable(provider.WhatsAppError, "the message could not be sent", err))
	if failure == nil || failure.RetryAfter > 0 || failure.Retryable && connectionLost {
		return nil // being offline, or too fast, or without our own storage, is no fault of the message
	}
	limit := maxAttempts
	if wasTried { // the longer it takes, the likelier a receipt shows that an earlier attempt got through
		limit = maxUnconfirmedAttempts
		failure = new(*failure)
		failure.Message += "; it may have arrived on an earlier attempt"
	}
	j.Failures++
	if failure.Retryable && j.Failures < limit {
		return nil
	}
	return failure
}

// retryable gives a reason to an error that has none, for when the retries run out.
func retryable(reason, what string, err error) error {
	if _, known := errors.AsType[*provider.Failure](err); known || err == nil || errors.Is(err, provider.ErrOffline) || errors.Is(err, media.ErrStorage) {
		return err
	}
	return &provider.Failure{Reason: reason, Message: what + ": " + err.Error(), Retryable: true}
}
