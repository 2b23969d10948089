package inbox_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/inbox"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/runtime/store/storetest"
	"github.com/zapflow/zapflow/sdk"
)

func TestViewsAndCountsAgreeWithTheChatsWhateverHappens(t *testing.T) {
	db := storetest.Open(t, new(store.Memory), clock.System{})
	registry := chats.New(db)
	events := journal.New(db, "shop", registry)
	box := inbox.New(db, registry, events, timers.New(db))
	events.Subscribe(box.Observe)
	random := rand.New(rand.NewPCG(1, 2))
	var all []chats.Key
	for i := range 6 {
		all = append(all, chats.Key(fmt.Sprint(5511988887770+i, sdk.PhoneSuffix)))
	}
	for step := range 2000 {
		chat, other := all[random.IntN(3)+step%2*3], all[random.IntN(3)+(step+1)%2*3]
		switch random.IntN(30) {
		case 0:
			if err := box.Erase(t.Context(), registry.ErasureOf(chat, store.SeqAt(time.Now().Add(time.Duration(step%3-1)*time.Hour)))); err != nil {
				t.Fatal(err)
			}
		case 1:
			box.Expire(time.Now())
		}
		db.Update(func(tx *store.Tx) {
			switch random.IntN(6) {
			case 0:
				box.Apply(tx, chat, inbox.Change{Status: []string{sdk.ChatBot, sdk.ChatWaiting, sdk.ChatOpen, sdk.ChatClosed}[random.IntN(4)]})
			case 1:
				box.Apply(tx, chat, inbox.Change{Assignee: &[]string{"", "ana", "bia"}[random.IntN(3)]})
			case 2:
				box.MarkRead(tx, chat)
			case 3:
				box.Merge(tx, other, chat)
			default:
				events.Append(tx, &sdk.Event{Type: sdk.MessageReceived, Chat: sdk.ChatOf(string(chat)), Message: &sdk.Message{ID: fmt.Sprint(step)}}, "")
			}
		})
		for view, holds := range map[inbox.View]func(inbox.Chat) bool{
			inbox.Waiting:           func(c inbox.Chat) bool { return c.Status == sdk.ChatWaiting },
			inbox.Open:              func(c inbox.Chat) bool { return c.Status == sdk.ChatOpen },
			inbox.AssignedTo("ana"): func(c inbox.Chat) bool { return c.WithTeam() && c.Assignee == "ana" },
			inbox.Everything:        func(inbox.Chat) bool { return true },
		} {
			var count inbox.Count
			var want, got []chats.Key
			for _, each := range all {
				if holds(box.Of(each)) {
					count.Unread += min(box.Of(each).Unread, 1)
					want = append(want, each)
				}
			}
			if view == inbox.Everything {
				want = nil
			}
			count.Chats = len(want)
			for listed := range box.List(view, 0) {
				got = append(got, listed.Chat)
			}
			slices.Sort(got)
			if !slices.Equal(got, want) || box.Count(view) != count {
				t.Fatalf("step %d, %s: %v and %v, want %v and %v", step, view, got, box.Count(view), want, count)
			}
		}
	}
}
