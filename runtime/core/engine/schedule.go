package engine

import (
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	scheduleTimer timers.Kind = "schedule" // by flow; the payload is the schedule's text and the tick

	// lateTick is how late a tick may still run.
	lateTick = time.Hour
)

// schedules raises the ticks of flows that fire by themselves.
type schedules struct{ engine *Engine }

// plan sets the timer of each schedule that is new or has changed. One that is gone ends when it next fires.
func (s schedules) plan(tx *store.Tx) {
	e := s.engine
	for _, flow := range e.setup.Config.Flows {
		if flow.Schedule == nil || !flow.Covers(e.Instance) {
			continue
		}
		_, payload, _ := e.Timers.Pending(scheduleTimer, flow.Name)
		if text, _ := store.CutKey(string(payload)); text != s.times(flow).Text() {
			s.planTick(tx, flow)
		}
	}
}

func (s schedules) times(flow *flows.Flow) *flows.Schedule {
	return flow.Schedule.In(s.engine.setup.Config.Tenant.Zone)
}

func (s schedules) planTick(tx *store.Tx, flow *flows.Flow) {
	e, times := s.engine, s.times(flow)
	if tick := times.Next(tx.Clock.Now()); !tick.IsZero() {
		e.Timers.Set(tx, scheduleTimer, flow.Name, tick, []byte(store.Key(times.Text())+store.SeqAt(tick).Key()))
	}
}

func (s schedules) fired(tx *store.Tx, name string, payload []byte) {
	e := s.engine
	flow, err := FlowNamed(e.setup.Config, name)
	if err != nil || flow.Schedule == nil || !flow.Covers(e.Instance) {
		return
	}
	s.planTick(tx, flow)
	now, tick := tx.Clock.Now(), store.SeqOf(string(payload)).Time()
	if now.Sub(tick) >= lateTick {
		tick = s.times(flow).Next(now.Add(-lateTick))
		if tick.IsZero() || tick.After(now) {
			e.Log.Warn("a schedule was missed by over an hour, and waits for its next tick", "flow", name)
			return
		}
	}
	for _, chat := range s.chats(flow) {
		event := &sdk.Event{Type: sdk.Schedule, Time: tick, Chat: chat, Data: sdk.ObjectOf(sdk.ScheduleData{Flow: name})}
		e.Journal.Append(tx, event, "")
	}
}

// chats returns each chat of a schedule once, or nil alone for the instance's own loop.
func (s schedules) chats(flow *flows.Flow) (all []*sdk.Chat) {
	e := s.engine
	if len(flow.Schedule.Chats) == 0 {
		return []*sdk.Chat{nil}
	}
	seen := map[string]bool{}
	for _, typed := range flow.Schedule.Chats {
		if chat, err := e.Phones.Chat(typed); err != nil {
			e.Log.Error("a schedule leaves out a chat", "flow", flow.Name, "error", err)
		} else if !seen[chat.ID] {
			all, seen[chat.ID] = append(all, chat), true
		}
	}
	return all
}
