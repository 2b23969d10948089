package outbox_test

import (
	"testing"
	"time"

	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Virtual time begins on Saturday, 2000-01-01, at midnight UTC.

func TestAScheduledMessageHoldsNothingUpAndSurvivesACrash(t *testing.T) {
	virtual(t, nil, func(t *testing.T, r *rig, link *scripted) {
		r.send(maria, sdk.Content{Text: "later", SendAt: "2000-01-01 09:00", Expires: sdk.Duration{Duration: time.Minute}})
		recalled := r.send(maria, sdk.Content{Text: "recalled", SendAt: "2000-01-01T05:00:00-03:00"})
		r.send(maria, sdk.Content{Text: "overdue", SendAt: "1999-12-31"})
		r.text(maria, "answer")
		same(t, "at once", link.texts(), "overdue", "answer")
		r.crash()
		waiting, _ := r.Message(recalled)
		equal(t, "its time", waiting.SendAt.Format(time.RFC3339), "2000-01-01T08:00:00Z")
		r.DB.Update(func(tx *store.Tx) { check(r.Delete(tx, recalled)) })
		pass(9*time.Hour - time.Second)
		equal(t, "queued", r.Stats().Queued, 1)
		pass(time.Second)
		same(t, "at nine", link.texts(), "overdue", "answer", "later")
		equal(t, "queued", r.Stats().Queued, 0)
	})
}

func TestWhatThePaceKeepsUntilClosingWaitsForTheNextOpening(t *testing.T) {
	virtual(t, []outbox.Rate{{Count: 10, Per: time.Hour}}, func(t *testing.T, r *rig, link *scripted) {
		for i := range 600 {
			r.send(stranger(i), sdk.Content{Text: stranger(i), Hours: "mon-fri 09:00-11:00"})
		}
		pass(56 * time.Hour)
		equal(t, "by Monday at eight", len(link.texts()), 0)
		pass(24 * time.Hour)
		equal(t, "by Tuesday at eight", len(link.texts()), 20)
		pass(time.Hour)
		equal(t, "on Tuesday at nine", len(link.texts()), 30)
		equal(t, "queued", r.Stats().Queued, 570)
	})
}

func TestAnOptOutStopsAScheduledAnswerOnceItIsNone(t *testing.T) {
	virtual(t, nil, func(t *testing.T, r *rig, link *scripted) {
		r.hear(maria)
		id := r.send(maria, sdk.Content{Text: "offer", SendAt: "2000-01-04"})
		r.DB.Update(func(tx *store.Tx) { r.SetOptOut(tx, r.key(maria), true) })
		pass(4 * 24 * time.Hour)
		failed, _ := r.Message(id)
		equal(t, "reason", failed.Reason, "opted_out")
		same(t, "sent", link.texts())
	})
}

func TestAScheduledMessageIsDroppedFromTheChatThatItsOwnHasJoined(t *testing.T) {
	virtual(t, nil, func(t *testing.T, r *rig, link *scripted) {
		const lid = "123456789" + sdk.LIDSuffix
		id := r.enqueue(sdk.Outgoing{To: lid, Flow: "desk", Run: 7, Content: sdk.Content{Text: "later", SendAt: "2000-01-02"}})
		r.DB.Update(func(tx *store.Tx) {
			r.Chats.Resolve(tx, maria+sdk.PhoneSuffix, lid)
			same(t, "dropped", r.DropFromFlows(tx, r.key(maria), "a person took over", func(*sdk.Outgoing) bool { return true }), id)
			equal(t, "its run has a message", r.HasFrom(tx, 7), true)
		})
		pass(48 * time.Hour)
		same(t, "its story", r.story(id), "cancelled")
		same(t, "sent", link.texts())
		r.DB.Update(func(tx *store.Tx) { equal(t, "its run has a message", r.HasFrom(tx, 7), false) })
	})
}
