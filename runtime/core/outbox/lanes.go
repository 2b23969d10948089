package outbox

import (
	"cmp"
	"container/list"
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
)

// lane is the work of one chat.
type lane struct {
	key         chats.Key
	items       []item    // oldest first. Never shifted in place, so that a loop over it survives removals.
	unbatched   int       // the items that are in no batch
	windowEnd   time.Time // the latest of its jobs'
	underWay    int       // more than one only just after a merge
	cancelDelay func()    // set while it waits for a retry; calls that off

	place *list.Element // set while it waits for its turn
	class class
}

// item is what scheduling needs to know of a job.
type item struct {
	seq          store.Seq
	batch        string
	files, hours bool
	unpaced      bool // it has had its turn under the pace, or needs none
}

// class sorts lanes by what they wait for.
type class uint8

const (
	withFiles class = 1 << iota // slow, so it does not take the slots of texts
	paced
	inBatch
	classes = 1 << iota
)

func itemOf(j *job) item {
	return item{
		seq: j.Seq, batch: j.Content.Batch, hours: j.Content.Hours != "", files: len(Attachments(&j.Content)) > 0,
		unpaced: j.Paced || j.Tried || j.Action != "",
	}
}

// classAt lets a chat's first job borrow the priority of those behind it, so that an answer never waits for a campaign.
func (l *lane) classAt(now time.Time) (c class) {
	if l.items[0].files {
		c |= withFiles
	}
	if !l.items[0].unpaced && !now.Before(l.windowEnd) {
		c |= paced
	}
	if l.unbatched == 0 {
		c |= inBatch
	}
	return c
}

func (b *Box) lane(key chats.Key) *lane {
	if b.lanes[key] == nil {
		b.lanes[key] = &lane{key: key}
	}
	return b.lanes[key]
}

func (l *lane) find(seq store.Seq) (at int, found bool) {
	return slices.BinarySearchFunc(l.items, seq, func(i item, seq store.Seq) int { return cmp.Compare(i.seq, seq) })
}

func (b *Box) add(j *job) {
	if !j.Scheduled.IsZero() {
		b.addDeferred(j, "")
		return
	}
	b.count(j, 1)
	l, next := b.lane(b.options.Chats.Current(j.Chat)), itemOf(j)
	if at, _ := l.find(j.Seq); at < len(l.items) { // it is sent again
		l.items = slices.Concat(l.items[:at], []item{next}, l.items[at:])
	} else {
		l.items = append(l.items, next)
	}
	l.windowEnd = clock.Later(l.windowEnd, j.WindowEnd)
	b.countInLine(l, next, 1)
	b.place(l)
}

func (b *Box) remove(j *job) {
	if _, deferred := b.deferred[j.Seq]; deferred {
		delete(b.deferred, j.Seq)
		b.deferredOf.remove(b.options.Chats.Current(j.Chat), j.Seq)
		b.count(j, -1)
		return
	}
	l := b.lane(b.options.Chats.Current(j.Chat))
	at, found := l.find(j.Seq)
	if found {
		b.countInLine(l, l.items[at], -1)
		if at == 0 {
			l.items = l.items[1:]
			l.endRetryDelay()
		} else {
			l.items = slices.Concat(l.items[:at], l.items[at+1:])
		}
		b.count(j, -1)
	}
	b.place(l)
}

func (b *Box) countInLine(l *lane, i item, change int) {
	if i.batch == "" {
		l.unbatched += change
		return
	}
	b.inLine[i.batch] += change
	if b.inLine[i.batch] == 0 {
		delete(b.inLine, i.batch)
	}
}

func (b *Box) count(j *job, change int64) {
	b.queued.Add(change)
	if j.Action == "" {
		b.messages.Add(change)
	}
	switch {
	case j.Run == 0:
	case change > 0:
		b.ofRun.add(store.Seq(j.Run), j.Seq)
	default:
		b.ofRun.remove(store.Seq(j.Run), j.Seq)
	}
}

// place puts a lane where it belongs after a change: in the line of its class, in none, or away when it is done.
func (b *Box) place(l *lane) {
	if len(l.items) == 0 || l.underWay > 0 || l.cancelDelay != nil {
		b.unplace(l)
		if len(l.items) == 0 && l.underWay == 0 {
			delete(b.lanes, l.key)
		}
		return
	}
	if now := l.classAt(b.db.Clock.Now()); l.place == nil || now != l.class {
		b.unplace(l)
		l.class, l.place = now, b.waiting[now].PushBack(l)
	}
}

func (b *Box) unplace(l *lane) {
	if l.place != nil {
		b.waiting[l.class].Remove(l.place)
		l.place = nil
	}
}

// delayRetry keeps a lane out of line for a while.
func (b *Box) delayRetry(l *lane, length time.Duration) {
	l.endRetryDelay()
	l.cancelDelay = b.db.Clock.At(b.db.Clock.Now().Add(length), func() {
		b.db.Update(func(tx *store.Tx) {
			if b.lanes[l.key] == l {
				l.endRetryDelay()
				b.place(l)
				b.dispatch(tx)
			}
		})
	})
}

func (l *lane) endRetryDelay() {
	if l.cancelDelay != nil {
		l.cancelDelay()
		l.cancelDelay = nil
	}
}

// Merge implements chats.Keeper.
func (b *Box) Merge(tx *store.Tx, from, into chats.Key) {
	if tx.Get(optedOut, string(from)) != nil {
		tx.Delete(optedOut, string(from))
		tx.Put(optedOut, string(into), []byte{1})
	}
	if wrote := tx.Get(lastWrote, string(from)); wrote != nil {
		tx.Delete(lastWrote, string(from))
		b.noteWrote(tx, into, timeIn(wrote))
	}
	for j := range b.jobsAt(b.allOf(from)) { // a LID leads here only until its owner changes phones
		j.Chat = into
		b.putJob(tx, j)
	}
	for _, seq := range b.deferredOf[from] {
		b.deferredOf.add(into, seq)
	}
	delete(b.deferredOf, from)
	old := b.lanes[from]
	if old == nil {
		return
	}
	b.unplace(old)
	old.endRetryDelay()
	delete(b.lanes, from)
	l := b.lane(into)
	l.items = slices.Concat(l.items, old.items)
	slices.SortFunc(l.items, func(a, b item) int { return cmp.Compare(a.seq, b.seq) })
	l.unbatched, l.underWay, l.windowEnd = l.unbatched+old.unbatched, l.underWay+old.underWay, clock.Later(l.windowEnd, old.windowEnd)
	b.place(l)
	b.dispatch(tx)
}
