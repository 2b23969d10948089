package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	// The person comes first in the key, so that a merge finds their turns in groups too.
	turnsTable store.Table = "engine.turns" // person or chat, group -> []claim

	maxAskers = 1000
)

// party is who is asked: one person in a group, or whoever writes in the chat.
type party struct {
	Chat   chats.Key `json:"chat"`
	Person chats.Key `json:"person,omitempty"`
}

func partyOf(event *sdk.Event) party {
	p := party{Chat: chats.Key(event.Chat.ID)}
	switch {
	case event.Sender == nil:
	case event.Chat.Type == sdk.ChatGroup:
		p.Person = chats.Key(event.Sender.ID)
	case event.Chat.Type == sdk.ChatBroadcast:
		p.Chat = chats.Key(event.Sender.ID)
	}
	return p
}

func (p party) key(registry *chats.Registry) string {
	if p.Person == "" {
		return store.Key(string(registry.Current(p.Chat)), "")
	}
	return store.Key(string(registry.Current(p.Person)), string(p.Chat))
}

// claim is a run's place in the line to ask someone. The first has the turn.
type claim struct {
	Job    *job      `json:"job"`
	Home   chats.Key `json:"home"`             // the run's lane
	Queued bool      `json:"queued,omitempty"` // parked until it is first

	Question string        `json:"question,omitempty"` // the message id, while it is open
	Text     string        `json:"text,omitempty"`
	AskedAt  time.Time     `json:"asked_at,omitzero"`
	Timeout  time.Duration `json:"timeout,omitempty"`
	Left     store.Moment  `json:"left,omitzero"` // of the first try, when the step asks again
	Sent     bool          `json:"sent,omitempty"`
	Due      time.Time     `json:"due,omitzero"`
	Rejected []string      `json:"rejected,omitempty"` // the ids of the answers that did not count
}

// line is the claims on one party, as read from the store.
type line struct {
	key    string
	claims []*claim
}

func (q *Questions) line(asked party) line { return q.lineAt(asked.key(q.engine.Chats)) }

func (q *Questions) lineAt(key string) line {
	l := line{key: key}
	q.engine.DB.GetJSON(turnsTable, key, &l.claims)
	return l
}

func (l line) save(tx *store.Tx) {
	if len(l.claims) == 0 {
		tx.Delete(turnsTable, l.key)
	} else {
		tx.PutJSON(turnsTable, l.key, l.claims)
	}
}

// place is where a run stands in the line, or -1.
func (l line) place(run record.Ref) int {
	return slices.IndexFunc(l.claims, func(c *claim) bool { return c.Job.Ref == run })
}

// asking is the claim whose question is open, or nil.
func (l line) asking() *claim {
	if len(l.claims) == 0 || l.claims[0].Question == "" {
		return nil
	}
	return l.claims[0]
}

// takeTurn puts a run in line, and reports whether it must wait there.
func (q *Questions) takeTurn(r *run) (wait bool, err error) {
	l := q.line(partyOf(r.view.scope.Event))
	at := l.place(r.job.Ref)
	if at < 0 && len(l.claims) >= maxAskers {
		return false, fmt.Errorf("%d runs are already waiting to ask this person, which is the limit", maxAskers)
	}
	if at < 0 {
		at, l.claims = len(l.claims), append(l.claims, &claim{Job: r.wakeJob(), Home: r.lane().chat})
	}
	l.claims[at].Queued, r.record.HasTurn, q.everAsked, r.affected = at > 0, true, true, true
	l.save(r.tx)
	return at > 0, nil
}

// leaveTurn takes a run out of the line, and wakes the next asker.
func (q *Questions) leaveTurn(r *run) {
	if !r.record.HasTurn {
		return
	}
	r.record.HasTurn = false
	l := q.line(partyOf(r.view.scope.Event))
	if at := l.place(r.job.Ref); at >= 0 {
		l.claims = slices.Delete(l.claims, at, at+1)
	}
	if len(l.claims) > 0 && l.claims[0].Queued {
		next := l.claims[0]
		next.Queued = false
		q.engine.scheduler.push(r.tx, &task{Chat: next.Home, Job: next.Job})
	}
	l.save(r.tx)
}

// withdraw wakes a run that waits for its turn or for its answer, and reports whether it did.
func (q *Questions) withdraw(tx *store.Tx, asked party, run record.Ref, how *wake) bool {
	l := q.line(asked)
	at := l.place(run)
	if at < 0 {
		return false
	}
	switch c := l.claims[at]; {
	case c.Question != "":
		q.engine.scheduler.push(tx, &task{Chat: c.Home, Job: q.close(tx, c.Question, how)})
	case c.Queued:
		c.Queued = false
		l.save(tx)
		c.Job.Wake = how
		q.engine.scheduler.push(tx, &task{Chat: c.Home, Job: c.Job})
	default:
		return false
	}
	return true
}

// merge puts the LID's askers behind the phone's.
func (q *Questions) merge(tx *store.Tx, from, into chats.Key) {
	for row := range tx.Rows(turnsTable, store.Prefix(store.Key(string(from)))) {
		_, group := store.CutKey(row.Key)
		l := q.lineAt(store.Key(string(into)) + group)
		l.claims = append(l.claims, q.lineAt(row.Key).claims...)
		l.save(tx)
		tx.Delete(turnsTable, row.Key)
	}
}
