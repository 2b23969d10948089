package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// endings notes the runs that a campaign is told of.
type endings []string

func (*endings) Holds(record.Ref) (paused, cancelled bool) { return false, false }
func (*endings) NextTurn(*store.Tx, record.Ref) time.Time  { return time.Time{} }

func (e *endings) RunEnded(_ *store.Tx, run record.Ref, failure string) {
	*e = append(*e, run.Flow+": "+failure)
}

func TestARowWhoseFlowIsGoneFailsAndStartsNoOther(t *testing.T) {
	r := newRig(t, "instances: {shop: }\nflows: [{name: other, on: campaign.row, steps: [reply: Wrong]}]")
	var ended endings
	r.db.Update(func(*store.Tx) { r.Campaigns = &ended })
	r.append(&sdk.Event{Type: sdk.CampaignRow, Chat: sdk.ChatOf(maria), Data: sdk.Object{"flow": "renamed"}})
	r.pass(time.Second)
	if sent := r.listed("test.sends"); len(sent) > 0 || !slices.Equal(ended, endings{"renamed: its flow was taken out of the file"}) {
		t.Errorf("sent %q, and ended %q", sent, ended)
	}
}
