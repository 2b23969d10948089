package session

import (
	"cmp"
	"context"
)

// tenant is the runs of one instance in a pool. It exists while it has any.
type tenant struct {
	name      string
	waiting   []*waiter
	computing int // slots that it has, and has not lent
	slots     int
	servedAt  int // the pool's count of turns when it last got one
}

// waiter is a run that needs a slot.
type waiter struct {
	ctx    context.Context
	tenant *tenant
	turn   chan *slot // gives nil when a batch has served the run, or its context has ended
	trial  *Trial     // nil if it must go alone
	tried  *Tried     // set when a batch has served it
}

// tenants shares a pool fairly, so that one instance's burst or endless loop holds up no other's runs.
type tenants struct {
	byName map[string]*tenant
	turns  int
}

func (ts *tenants) get(name string) *tenant {
	if ts.byName == nil {
		ts.byName = map[string]*tenant{}
	}
	if ts.byName[name] == nil {
		ts.byName[name] = &tenant{name: name}
	}
	return ts.byName[name]
}

// next is the tenant whose turn it is: of those that wait, the one that computes least, and then waited longest.
func (ts *tenants) next() (first *tenant) {
	for _, t := range ts.byName {
		if len(t.waiting) > 0 && (first == nil || cmp.Or(t.computing-first.computing, t.servedAt-first.servedAt) < 0) {
			first = t
		}
	}
	return first
}

// serve gives a slot to a tenant's first waiter.
func (ts *tenants) serve(t *tenant, s *slot) {
	ts.turns++
	t.servedAt, t.computing, t.slots, s.tenant = ts.turns, t.computing+1, t.slots+1, t
	t.waiting[0].turn <- s
	t.waiting = t.waiting[1:]
}

func (ts *tenants) dropIfIdle(t *tenant) {
	if len(t.waiting) == 0 && t.slots == 0 {
		delete(ts.byName, t.name)
	}
}
