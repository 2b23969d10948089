package engine

import (
	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/engine/guard"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/core/inbox"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// A chat that is waiting or open in the inbox is a takeover with no end of its own. The flows that have a handoff stay
// out, as in any other. The rest still run, since they may feed a webhook or honour an opt-out, but say nothing in the chat.

const withTeamReason = "the chat is with the team"

// Change is a person's change to where a chat stands in the inbox.
func (t *Takeovers) Change(tx *store.Tx, chat chats.Key, change inbox.Change) {
	t.change(tx, chat, change, record.Ref{})
}

// change is Change by a run, which may still answer, or with no run by a person.
func (t *Takeovers) change(tx *store.Tx, chat chats.Key, change inbox.Change, by record.Ref) {
	old := t.engine.Inbox.Of(chat)
	now := change.Of(old)
	if now.Status != old.Status && (now.WithTeam() || old.WithTeam() || now.Status == sdk.ChatClosed) {
		h := t.handoffs.Of(chat)
		h.Team.Has, h.Team.Run, h.Team.Flow = now.WithTeam(), by.Seq, by.Flow
		if !now.WithTeam() {
			h = h.Resumed()
		}
		if !now.WithTeam() && old.WithTeam() {
			h.Team.Left = store.Moment{Seq: tx.Next(), Time: tx.Clock.Now().UTC()}
		}
		t.handoffs.Save(tx, chat, h)
		if now.WithTeam() {
			t.clear(tx, chat, h, by)
		}
	}
	t.engine.Inbox.Apply(tx, chat, change)
}

// answers reports whether a queued message is a run's answer in its own chat, and so one that the team's word drops.
func (t *Takeovers) answers(flow string, run store.Seq, chat chats.Key) bool {
	if t.exempt[flow] {
		return false
	}
	entry, found := t.engine.Journal.At(run)
	return found && entry.Chat == chat
}

// withTeam reports whether the run must say nothing in its chat, because the team has it or has had it since.
func (r *run) withTeam() bool {
	return r.flow != nil && !r.flow.HandoffOff && r.engine.Takeovers.handoffs.Of(r.lane().chat).Team.KeepsOut(r.forHandoff(), r.job.Flow)
}

// endLastWord is for a run that goes to sleep. If it has handed the chat over, it may say so but not follow up.
func (r *run) endLastWord() {
	handoffs := r.engine.Takeovers.handoffs
	if h := handoffs.Of(r.lane().chat); h.Team.Has && h.Team.Run == r.job.Seq && h.Team.Flow == r.job.Flow {
		h.Team.Run, h.Team.Flow = 0, ""
		handoffs.Save(r.tx, r.lane().chat, h)
	}
}

// wouldConverse reports whether a step would have a model, and its tools, act on what was written to a person.
func (r *run) wouldConverse(step *flows.Step) bool {
	return step.Def.Name == "llm" && r.flow.Replies && r.withTeam()
}

func (f effects) Assign(to, note string) error {
	r := f.run
	if r.view.scope.Event.Chat == nil {
		return errNoChat
	}
	change, stands := inbox.Change{Note: note}, r.engine.Inbox.Of(r.lane().chat)
	if !stands.WithTeam() || to != "" && to != stands.Assignee {
		change.Status, change.Assignee = sdk.ChatWaiting, &to
	}
	return f.changeChat(change)
}

// leaveTeam gives the run's chat back to the flows, if the team has it.
func (f effects) leaveTeam() error {
	if !f.run.engine.Inbox.Of(f.run.lane().chat).WithTeam() {
		return nil
	}
	return f.changeChat(inbox.Change{Status: sdk.ChatBot})
}

func (f effects) changeChat(change inbox.Change) (err error) {
	r := f.run
	change.Flow = r.job.Flow
	if sender := r.view.scope.Event.Sender; sender != nil {
		change.About = sender.ID
	}
	change.Ancestry, err = f.Cause(sdk.ChatUpdated)
	if err == nil {
		r.affected = true
		r.engine.Takeovers.change(r.tx, r.lane().chat, change, r.job.Ref)
	}
	return err
}

// ends reports whether a handoff ends a waiting run.
func (p parkedRun) ends(h guard.Handoff, tx *store.Tx) bool {
	return p.Handoff > 0 && h.KeepsOut(p.Run, tx.Clock.Now()) || h.Team.KeepsOut(p.Run, p.Flow)
}
