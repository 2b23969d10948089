package engine

import (
	"cmp"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Campaigns knows the runs that campaigns have started.
type Campaigns interface {
	// Holds says how the campaign of a run stands, if it has one.
	Holds(run record.Ref) (paused, cancelled bool)
	// NextTurn is when a run whose wait is over may go on, or the zero time for now.
	NextTurn(tx *store.Tx, run record.Ref) time.Time
	// RunEnded is told of a run on campaign.row that has ended, or whose flow did not want the row. failure may be empty.
	RunEnded(tx *store.Tx, run record.Ref, failure string)
}

// untilResumed is the time of a wait that is over, in a campaign that is paused.
var untilResumed = time.Date(9000, time.January, 1, 0, 0, 0, 0, time.UTC)

// listenersOf lists the flows that an event is offered to. A campaign's row goes to the flow that it names, whatever that is on.
func listenersOf(config *flows.Config, event *sdk.Event) []*flows.Flow {
	if event.Type != sdk.CampaignRow || event.Data.String("flow") == "" {
		return config.FlowsFor(event.Type)
	}
	if flow, err := FlowNamed(config, event.Data.String("flow")); err == nil && flow != config.Forward {
		return []*flows.Flow{flow}
	}
	return nil
}

// dropRow tells a campaign that the event, if it is one of its rows, gets no run. failure may be empty.
func (d dispatch) dropRow(failure string) {
	if event := d.task.entry.Event; event.Type == sdk.CampaignRow && d.engine.Campaigns != nil {
		d.engine.Campaigns.RunEnded(d.tx, record.Ref{Seq: d.task.seq, Flow: event.Data.String("flow")}, failure)
	}
}

func (r *run) inCampaign() bool {
	event := r.view.scope.Event
	return r.engine.Campaigns != nil && event != nil && event.Type == sdk.CampaignRow && r.job.Flow != ForwardFlow
}

func (r *run) campaignCancelled() (cancelled bool) {
	if r.inCampaign() {
		_, cancelled = r.engine.Campaigns.Holds(r.job.Ref)
	}
	return cancelled
}

// joinCampaign makes what a run says part of its campaign, until the person answers.
func (r *run) joinCampaign(outgoing *sdk.Outgoing) {
	if r.inCampaign() && r.record.Heard == 0 && outgoing.Action == "" {
		data, content := r.view.scope.Event.Data, &outgoing.Content
		content.Batch, content.Hours = cmp.Or(data.String("campaign"), content.Batch), cmp.Or(content.Hours, data.String("hours"))
	}
}

func (r *run) leaveCampaign(err error) {
	if !r.inCampaign() {
		return
	}
	failure := ""
	if err != nil && !sdk.Halts(err) {
		failure = r.redact(err.Error())
	}
	r.engine.Campaigns.RunEnded(r.tx, r.job.Ref, failure)
}

// campaignTurn is when a run's campaign lets it go on from a wait that is over, or the zero time for now.
func (e *Engine) campaignTurn(tx *store.Tx, run record.Ref) time.Time {
	if e.Campaigns == nil {
		return time.Time{}
	}
	if paused, _ := e.Campaigns.Holds(run); paused {
		return untilResumed
	}
	return e.Campaigns.NextTurn(tx, run)
}

// Resume lets a run go on whose wait ended while its campaign was paused.
func (e *Engine) Resume(tx *store.Tx, run record.Ref) {
	key := run.Key(e.Instance)
	if at, payload, _ := e.Timers.Pending(waitTimer, key); at.Equal(untilResumed) {
		e.Timers.Set(tx, waitTimer, key, tx.Clock.Now(), payload)
	}
}
