package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

func hang(ctx context.Context, _ *provider.Parcel) error {
	<-ctx.Done()
	return provider.ErrUnconfirmed
}

func TestUploadsAndRetriesHoldOnlyTheirChat(t *testing.T) {
	virtual(t, nil, func(t *testing.T, r *rig, link *scripted) {
		link.upload = func(context.Context) error {
			time.Sleep(time.Minute)
			return nil
		}
		for i := range 20 {
			r.send(stranger(i), sdk.Content{Text: "file", Media: &sdk.Attachment{Type: "document", Base64: "eA=="}})
			r.text(stranger(i), "after")
		}
		link.script(func(_ context.Context, p *provider.Parcel) error {
			if p.Content.Text == "refused" {
				return errors.New("busy")
			}
			return nil
		})
		refused := r.text(joao, "refused")
		r.text(joao, "next")
		r.text(maria, "free")
		same(t, "at once", link.texts(), "free")
		pass(3 * time.Second)
		same(t, "after three attempts", link.texts(), "free", "next")
		same(t, "story", r.story(refused), provider.WhatsAppError)
		pass(time.Minute)
		equal(t, "all", len(link.texts()), 42)
	})
}

func TestReceiptsOnlyMoveForward(t *testing.T) {
	virtual(t, nil, func(t *testing.T, r *rig, link *scripted) {
		receipt := func(status string, ids ...string) {
			r.DB.Update(func(tx *store.Tx) { r.Receipt(tx, provider.Receipt{IDs: ids, Status: status, At: time.Now()}) })
		}
		link.script(func(_ context.Context, p *provider.Parcel) error {
			if p.Content.Text == "overtaken" {
				receipt(sdk.StatusDelivered, p.ID)
			}
			return nil
		})
		overtaken, plain := r.text(maria, "overtaken"), r.text(maria, "plain")
		r.raise(&sdk.Event{Type: sdk.MessageSent, Chat: sdk.ChatOf(maria + sdk.PhoneSuffix), Message: &sdk.Message{ID: "TYPED", FromMe: true}})
		pass(0)
		for _, status := range []string{sdk.StatusRead, sdk.StatusDelivered, sdk.StatusRead} {
			receipt(status, overtaken, plain, "TYPED", "UNKNOWN", plain)
		}
		same(t, "overtaken", r.story(overtaken), "sent", "delivered", "read")
		same(t, "read first", r.story(plain), "sent", "read")
		same(t, "typed on the phone", r.story("TYPED"), "sent", "read")
		statuses := r.events(sdk.MessageStatus)
		equal(t, "events", len(statuses), 2)
		var read sdk.StatusData
		check(statuses[1].Data.Decode(&read))
		for _, sent := range r.events(sdk.MessageSent) {
			equal(t, "uid", read.UIDs[slices.Index(read.MessageIDs, sent.Message.ID)], sent.Message.UID)
		}
	})
}

func TestWhatMayHaveLeftIsNotCalledOff(t *testing.T) {
	virtual(t, nil, func(t *testing.T, r *rig, link *scripted) {
		link.script(hang)
		tried := r.send(maria, sdk.Content{Text: "oops", Expires: sdk.Duration{Duration: time.Second}})
		late := r.send(maria, sdk.Content{Text: "late", Expires: sdk.Duration{Duration: time.Second}})
		cancelled, edited := r.text(maria, "cancelled"), r.text(maria, "typo")
		pass(time.Minute)
		r.DB.Update(func(tx *store.Tx) {
			check(errors.Join(r.Delete(tx, tried), r.Delete(tx, cancelled), r.Edit(tx, edited, "the")))
		})
		link.script(nil)
		r.crash()
		same(t, "sent", link.texts(), "oops", "the", "delete")
		equal(t, "same id", link.accepted[0].ID, tried)
		same(t, "tried", r.story(tried), "sent")
		same(t, "late", r.story(late), provider.Expired)
		same(t, "cancelled", r.story(cancelled), provider.Cancelled)

		pass(16 * time.Minute)
		r.DB.Update(func(tx *store.Tx) {
			equal(t, "too late to edit", errors.Is(r.Edit(tx, edited, "x"), outbox.ErrNotEditable), true)
			equal(t, "unknown", r.Delete(tx, "NONE"), outbox.ErrNotFound)
		})
	})
}

func TestAReceiptSettlesARepeatThatIsRefused(t *testing.T) {
	virtual(t, nil, func(t *testing.T, r *rig, link *scripted) {
		link.script(hang)
		id := r.text(maria, "x")
		pass(0)
		link.script(func(context.Context, *provider.Parcel) error { return errors.New("refused") })
		r.crash()
		pass(time.Minute)
		r.DB.Update(func(tx *store.Tx) {
			r.Receipt(tx, provider.Receipt{IDs: []string{id}, Status: sdk.StatusDelivered, At: time.Now()})
		})
		pass(time.Hour)
		same(t, "story", r.story(id), "sent", "delivered")
	})
}

func TestAMessageThatIsHeldBackLeavesLaterOrIsDropped(t *testing.T) {
	virtual(t, nil, func(t *testing.T, r *rig, _ *scripted) {
		until := time.Now().Add(time.Minute)
		r.DB.Update(func(*store.Tx) {
			r.HoldBack(func(flow string, _ store.Seq) bool { return flow != "" && time.Now().Before(until) })
		})
		dropped := r.enqueue(sdk.Outgoing{To: maria, Flow: "desk", Content: sdk.Content{Text: "bot"}})
		kept := r.enqueue(sdk.Outgoing{To: maria, Flow: "other", Content: sdk.Content{Text: "kept"}})
		pass(30 * time.Second)
		r.DB.Update(func(tx *store.Tx) {
			r.DropFromFlows(tx, r.key(maria), "a person took over", func(out *sdk.Outgoing) bool { return out.Flow == "desk" })
		})
		pass(20 * time.Second)
		same(t, "dropped", r.story(dropped), provider.Cancelled)
		same(t, "held", r.story(kept))
		pass(20 * time.Second)
		same(t, "let go", r.story(kept), "sent")
	})
}

func TestHandoffAndDeletion(t *testing.T) {
	virtual(t, nil, func(t *testing.T, r *rig, _ *scripted) {
		outcomes := map[string]error{}
		r.DB.Update(func(*store.Tx) { r.OnOutcome(func(_ *store.Tx, id string, err error) { outcomes[id] = err }) })
		r.setOnline(false)
		desk := r.enqueue(sdk.Outgoing{To: maria, Flow: "desk", Content: sdk.Content{Text: "bot"}})
		other := r.enqueue(sdk.Outgoing{To: maria, Flow: "other", Content: sdk.Content{Text: "kept"}})
		r.DB.Update(func(tx *store.Tx) {
			r.DropFromFlows(tx, r.key(maria), "a person took over", func(out *sdk.Outgoing) bool { return out.Flow == "desk" })
			equal(t, "no outcome within the call", len(outcomes), 0)
			equal(t, "waiting", r.Waiting(r.key(maria), 5)[0].Text, "kept")
		})
		pass(time.Second)
		same(t, "dropped", r.story(desk), provider.Cancelled)
		equal(t, "outcome", outcomes[desk] != nil && len(outcomes) == 1, true)

		r.Expire(time.Now().Add(time.Hour))
		_, remembered := r.Message(desk)
		equal(t, "finished work expires", remembered, false)
		equal(t, "queued work does not", slices.Collect(r.Queued(0))[0].ID, other)
		r.DB.Update(func(tx *store.Tx) { r.FailAll(tx, provider.InstanceDeleted) })
		same(t, "deleted", r.story(other), provider.InstanceDeleted)
	})
}

func TestIdempotencyKey(t *testing.T) {
	virtual(t, nil, func(t *testing.T, r *rig, link *scripted) {
		link.upload = func(context.Context) error { return nil }
		post := func(base64 string) (id string, err error) {
			out := sdk.Outgoing{To: maria, Content: sdk.Content{Media: &sdk.Attachment{Type: "document", Base64: base64}}}
			check(r.Stage(ctx, &out))
			r.DB.Update(func(tx *store.Tx) { id, err = r.Enqueue(tx, out, "order-1") })
			return id, err
		}
		first := must(post("b25l"))
		pass(0)
		r.crash()
		r.Expire(time.Now().Add(time.Hour))
		equal(t, "repeat", must(post("data:text/plain;base64,b25l")), first)
		_, err := post("dHdv")
		equal(t, "another file", err, outbox.ErrKeyReused)
		equal(t, "sent", len(link.texts()), 1)
	})
}

func TestAPanicFailsOnlyItsMessage(t *testing.T) {
	virtual(t, nil, func(t *testing.T, r *rig, link *scripted) {
		link.script(func(context.Context, *provider.Parcel) error { panic("bug") })
		id := r.text(maria, "x")
		pass(0)
		same(t, "story", r.story(id), provider.InvalidMessage)
		equal(t, "store", r.DB.Err(), nil)
	})
}

func TestEveryMessageEndsOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		steps := rapid.SliceOfN(rapid.IntRange(0, 99), 1, 60).Draw(rt, "steps")
		var problems []string
		virtual(t, []outbox.Rate{{Count: 3, Per: time.Minute}}, func(_ *testing.T, r *rig, link *scripted) {
			var ids []string
			for i, step := range steps {
				chat := stranger(step % 3)
				switch step / 10 {
				case 0:
					r.crash()
				case 1:
					r.setOnline(step%2 == 0)
				case 2:
					fault := []error{nil, provider.ErrOffline, provider.ErrUnconfirmed, errors.New("refused"), nil}[step%5]
					link.script(func(context.Context, *provider.Parcel) error {
						time.Sleep(time.Second)
						return fault
					})
				case 3:
					pass(time.Duration(step%10) * time.Second)
				case 4:
					r.hear(chat)
				case 5:
					r.CancelBatch("promo")
				default:
					ids = append(ids, r.send(chat, sdk.Content{Text: strconv.Itoa(i), Batch: []string{"", "promo"}[step%2]}))
				}
				pass(0)
			}
			link.script(nil)
			r.setOnline(true)
			pass(time.Hour)

			problems = audit(r, link, ids)
		})
		if len(problems) > 0 {
			rt.Fatal(problems)
		}
	})
}

// audit compares the events with what WhatsApp accepted.
func audit(r *rig, link *scripted, ids []string) (problems []string) {
	latest, accepted := map[string]int{}, map[string]bool{}
	for _, p := range link.accepted {
		at := slices.Index(ids, p.ID)
		if at < latest[p.Chat.ID] {
			problems = append(problems, fmt.Sprintf("message %d left after message %d", at, latest[p.Chat.ID]))
		}
		latest[p.Chat.ID], accepted[p.ID] = at, true
	}
	for i, id := range ids {
		story := r.story(id)
		m, _ := r.Message(id)
		if len(story) != 1 || (story[0] == "sent") != accepted[id] && !strings.Contains(m.Error, "may have arrived") {
			problems = append(problems, fmt.Sprintf("message %d, accepted %t, has the story %q: %s", i, accepted[id], story, m.Error))
		}
	}
	return problems
}

func TestAMessageFailsAfterItsLastAttempt(t *testing.T) {
	for fault, want := range map[error]int{errors.New("refused"): 3, provider.ErrUnconfirmed: 10} {
		virtual(t, nil, func(t *testing.T, r *rig, link *scripted) {
			link.script(func(context.Context, *provider.Parcel) error { return fault })
			id := r.text(maria, "1")
			pass(12 * time.Hour)
			same(t, "its story", r.story(id), provider.WhatsAppError)
			equal(t, "attempts", link.attempts, want)
		})
	}
}
