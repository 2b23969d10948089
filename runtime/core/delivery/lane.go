package delivery

import (
	"strings"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
)

// window is how many of its entries a lane holds in memory.
const window = 32

// laneName tells an endpoint's lanes apart. A chat's side lane carries what stepped aside or is replayed, so that its
// main lane does not wait for them.
type laneName struct {
	chat chats.Key
	side bool
}

const mainLane, sideLane = "main", "side"

func (n laneName) prefix(endpoint string) string {
	if n.side {
		return store.Key(endpoint, sideLane, string(n.chat))
	}
	return store.Key(endpoint, mainLane, string(n.chat))
}

// entry is a delivery's place in a lane.
type entry struct {
	order    store.Seq
	seq      store.Seq
	hasState bool
	stored   store.Barrier
}

func (en entry) value() []byte {
	if en.hasState {
		return []byte(en.seq.Key())
	}
	return nil
}

func entryIn(row store.Row, stored store.Barrier) entry {
	en := entry{order: store.SeqOf(row.Key), hasState: len(row.Value) > 0, stored: stored}
	en.seq = en.order
	if en.hasState {
		en.seq = store.SeqOf(string(row.Value))
	}
	return en
}

// lane exists while it has entries. It is under way, asleep, or waiting for its turn.
type lane struct {
	laneName
	prefix  string
	entries []entry // the first ones
	more    bool    // the store has more than those
	// underWay is above 1 only just after a merge.
	underWay  int
	waiting   bool   // it is among the endpoint's turns
	held      bool   // an erasure waits for what is under way, and nothing more may start
	stopSleep func() // set while it is asleep
	// failedAt is how many attempts the endpoint had begun when the first entry first failed, or 0 if it has not.
	failedAt, lookAheads int
	merged               bool // entries is out of date until what is under way has ended
	mergedInto           *lane
}

func (l *lane) key(en entry) string { return l.prefix + en.order.Key() }

func (l *lane) canGo() bool {
	return l.underWay == 0 && len(l.entries) > 0 && l.stopSleep == nil && !l.held
}

// forgetFailures is for when another entry becomes the first.
func (l *lane) forgetFailures() { l.failedAt, l.lookAheads = 0, 0 }

func (l *lane) cancelSleep() {
	if l.stopSleep != nil {
		l.stopSleep()
		l.stopSleep = nil
	}
}

func (l *lane) append(en entry) {
	l.more = l.more || len(l.entries) == window
	if !l.more {
		l.entries = append(l.entries, en)
	}
}

func (e *endpoint) lane(name laneName) *lane {
	l := e.lanes[name]
	if l == nil {
		l = &lane{laneName: name, prefix: name.prefix(e.name)}
		e.lanes[name] = l
	}
	return l
}

// push adds an entry, whose order is a new Seq, at the end of a lane.
func (q *Queue) push(tx *store.Tx, e *endpoint, name laneName, en entry) {
	l := e.lane(name)
	tx.Add(queued, l.key(en), en.value())
	en.stored = tx.Barrier()
	l.append(en)
	e.offer(l)
	q.dispatch(e)
}

// refill reads a lane's entries from the store, from after an order.
func (q *Queue) refill(l *lane, after store.Seq) {
	l.entries, l.more, l.merged = l.entries[:0], false, false
	stored := q.DB.Barrier()
	for row := range q.DB.Rows(queued, store.Prefix(l.prefix).Past(l.prefix+after.Key()).First(window+1)) {
		l.append(entryIn(row, stored))
	}
}

// dropFirst takes a lane's first entry out of memory.
func (q *Queue) dropFirst(l *lane) {
	first := l.entries[0]
	l.entries = l.entries[1:]
	l.forgetFailures()
	if len(l.entries) == 0 && l.more {
		q.refill(l, first.order)
	}
}

// offer gives a lane its next turn, or forgets it when it is empty.
func (e *endpoint) offer(l *lane) {
	switch {
	case l.underWay > 0:
	case len(l.entries) == 0:
		l.cancelSleep()
		delete(e.lanes, l.laneName)
	case l.waiting || l.stopSleep != nil:
	case l.failedAt > 0:
		l.waiting, e.failed = true, append(e.failed, l)
	default:
		l.waiting, e.untried = true, append(e.untried, l)
	}
}

// load finds the lanes, and counts the deliveries, that are in the store.
func (q *Queue) load() {
	stored := q.DB.Barrier()
	var e *endpoint
	var l *lane
	for row := range q.DB.Rows(queued, store.Range{}) {
		if l != nil && strings.HasPrefix(row.Key, l.prefix) {
			l.more = true
		} else {
			name, rest := store.CutKey(row.Key)
			kind, rest := store.CutKey(rest)
			chat, _ := store.CutKey(rest)
			e = q.endpoint(name)
			l, e.limit = e.lane(laneName{chats.Key(chat), kind == sideLane}), limitWithBacklog
			l.append(entryIn(row, stored))
			e.offer(l)
		}
		e.stats.Pending++
	}
	for _, name := range q.Timers.All(asideTimer) {
		q.endpoint(string(name)).stats.Pending++
	}
	for row := range q.DB.Rows(dead, store.Range{}) {
		q.endpoint(string(row.Value)).stats.Dead++
	}
	for row := range q.DB.Rows(paused, store.Range{}) {
		q.endpoint(row.Key).pausedURL = string(row.Value)
	}
}

// Merge implements chats.Keeper. It joins the lanes of two chats that are one person. Entries keep their order, so they merge by arrival.
func (q *Queue) Merge(tx *store.Tx, from, into chats.Key) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.writeSuccesses(tx)
	for _, e := range q.endpoints {
		for _, side := range []bool{false, true} {
			if old := e.lanes[laneName{from, side}]; old != nil {
				q.moveLane(tx, e, old, e.lane(laneName{into, side}))
			}
		}
	}
}

func (q *Queue) moveLane(tx *store.Tx, e *endpoint, old, l *lane) {
	for row := range tx.Rows(queued, store.Prefix(old.prefix)) {
		tx.Delete(queued, row.Key)
		tx.Put(queued, l.prefix+row.Key[len(old.prefix):], row.Value)
	}
	l.underWay += old.underWay
	l.forgetFailures()
	old.entries, old.underWay, old.mergedInto = nil, 0, l
	e.offer(old)
	if l.underWay > 0 {
		l.merged, l.more = true, true
		return
	}
	q.refill(l, 0)
	e.offer(l)
	q.dispatch(e)
}
