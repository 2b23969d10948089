package simulator_test

import (
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func TestConversation(t *testing.T) {
	c := paired(t)
	got := c.receive(simclient.Message{Text: "Oi", Name: "Maria"})
	equal(t, "text", got.Message.GetConversation(), "Oi")
	equal(t, "chat", got.Info.Chat, c.lid(maria))
	equal(t, "phone beside it", got.Info.SenderAlt, user(maria))
	equal(t, "name", got.Info.PushName, "Maria")
	equal(t, "secret", len(got.Message.GetMessageContextInfo().GetMessageSecret()), 32)

	for _, to := range []string{maria, joao, shop} {
		id := must(c.send(user(to), "Olá"))
		sent := c.lastSent()
		equal(t, "sent", [4]string{sent.ID, sent.To, sent.Text, sent.Error}, [4]string{id, to, "Olá", ""})
	}

	equal(t, "by phone", c.receive(simclient.Message{Text: "x", Address: "phone"}).Info.Chat, user(maria))
	equal(t, "device", c.receive(simclient.Message{Text: "x", Device: 12}).Info.Sender.Device, 12)
	equal(t, "as typed", c.receive(simclient.Message{Text: "x", From: "+55 (44) 9707-5632"}).Info.SenderAlt, user(joao))
	equal(t, "protojson", c.receive(simclient.Message{Message: []byte(`{"locationMessage":{"name":"Sé"}}`)}).Message.GetLocationMessage().GetName(), "Sé")

	own := c.receive(simclient.Message{Text: "typed", FromMe: true})
	equal(t, "from me", own.Info.IsFromMe, true)
	equal(t, "recipient", own.Info.RecipientAlt, user(maria))
	equal(t, "own text", own.Message.GetConversation(), "typed")

	for range 2 {
		equal(t, "repeat", c.receive(simclient.Message{Text: "x", ID: "SAME"}).Info.ID, "SAME")
	}
	c.settle()
}

func TestBacklogIsRedeliveredInOrderWithinTheWindow(t *testing.T) {
	c := paired(t)
	c.disconnect()
	backlog := make([]simclient.Message, 1200)
	for i := range backlog {
		backlog[i] = simclient.Message{Account: shop, From: strconv.Itoa(1000 + i%20), Text: "x"}
	}
	ids := must(c.Send(ctx, backlog...))
	var accept atomic.Bool
	c.AddEventHandlerWithSuccessStatus(func(any) bool { return accept.Load() })
	read := func(count int) (got []string) {
		for range count {
			got = append(got, next[*events.Message](c).Info.ID)
		}
		return got
	}

	check(c.Connect())
	equal(t, "first window", slices.Equal(read(1000), ids[:1000]), true)
	must(c.IsOnWhatsApp(ctx, []string{"+1000"})) // a round trip, behind anything else that was sent
	equal(t, "pending", c.state().Pending, 1200)
	c.fault(simclient.Drop, 0, 0)
	for event := range c.events {
		if _, extra := event.(*events.Message); extra {
			t.Fatal("more than 1,000 messages were in flight")
		}
		if _, ok := event.(*events.Disconnected); ok {
			break
		}
	}
	accept.Store(true)
	equal(t, "redelivery", slices.Equal(read(1200), ids), true)
	equal(t, "backlog", next[*events.OfflineSyncCompleted](c).Count, 1200)
	c.settle()
}

func TestOneTimeKeysRunOut(t *testing.T) {
	c := paired(t)
	strangers := make([]simclient.Message, 830)
	for i := range strangers {
		strangers[i] = simclient.Message{Account: shop, From: strconv.Itoa(1000 + i), Text: "x"}
	}
	c.disconnect()
	ids := must(c.Send(ctx, strangers...))
	check(c.Connect())
	for _, id := range ids {
		got := next[*events.Message](c)
		equal(t, "id", got.Info.ID, id)
		equal(t, "retries", got.RetryCount, 0)
	}

	uploaded := func() int { return must(c.Store.PreKeys.UploadedPreKeyCount(ctx)) }
	for i := range uploaded() - 4 {
		c.receive(simclient.Message{From: strconv.Itoa(5000 + i), Text: "x"})
	}
	c.until("the client is asked for more keys", func() bool { return uploaded() >= 50 })
}

func TestBothSidesStartASessionAtOnce(t *testing.T) {
	c := paired(t)
	held := make(chan struct{})
	c.AddEventHandler(func(event any) {
		if m, ok := event.(*events.Message); ok && m.Info.ID == "HOLD" {
			<-held
		}
	})
	c.receive(simclient.Message{From: joao, ID: "HOLD", Text: "x"})
	c.post(simclient.Message{Text: "crossing"})
	must(c.send(user(maria), "crossing"))
	close(held)
	equal(t, "crossed", next[*events.Message](c).Message.GetConversation(), "crossing")
	for range 3 {
		must(c.send(user(maria), "out"))
		equal(t, "error", c.lastSent().Error, "")
		equal(t, "retries", c.receive(simclient.Message{Text: "in"}).RetryCount, 0)
	}
}

func TestUnreadableSendIsListedWithItsError(t *testing.T) {
	c := paired(t)
	must(c.send(user(maria), "first"))
	address := c.lid(maria).SignalAddress().String()
	stale := must(c.Store.Sessions.GetSession(ctx, address))
	must(c.send(user(maria), "second"))
	check(c.Store.Sessions.PutSession(ctx, address, stale)) // as after a crash that lost a write
	id := must(c.send(user(maria), "third"))
	if sent := c.lastSent(); sent.ID != id || sent.Error == "" || sent.Text != "" {
		t.Fatalf("a reused counter gave %+v", sent)
	}

	check(c.Receipt(ctx, simclient.Receipt{Account: shop, From: maria, IDs: []string{id}, Type: "retry"}))
	c.until("it is resent", func() bool { return c.lastSent().Text == "third" })
	c.settle()
}

func TestFrameRepeatedAfterADropIsListedAgain(t *testing.T) {
	c := paired(t)
	c.fault(simclient.DropOnSend, 0, 0)
	id := must(c.send(user(maria), "once"))
	sent := must(c.Sent(ctx, shop))
	equal(t, "copies", len(sent), 2)
	for _, m := range sent {
		equal(t, "copy", [3]string{m.ID, m.Text, m.Error}, [3]string{id, "once", ""})
	}
	equal(t, "after the first", len(must(c.SentAfter(ctx, shop, 1))), 1)
}

func TestGarbledMessageIsResent(t *testing.T) {
	c := paired(t)
	for _, chat := range []string{"", groupID} {
		id := c.post(simclient.Message{Text: "again", Chat: chat, Garbled: true})
		equal(t, "undecryptable", next[*events.UndecryptableMessage](c).Info.ID, id)
		got := next[*events.Message](c)
		equal(t, "resent", [2]string{got.Info.ID, got.Message.GetConversation()}, [2]string{id, "again"})
		equal(t, "later", c.receive(simclient.Message{Text: "x", Chat: chat}).RetryCount, 0)
	}
	c.settle()
}

func TestAccountsWriteToEachOther(t *testing.T) {
	first := paired(t)
	second := first.pair(joao)
	id := must(first.send(user(joao), "ping"))
	got := next[*events.Message](second)
	equal(t, "relayed", [3]string{got.Info.ID, got.Info.SenderAlt.User, got.Message.GetConversation()}, [3]string{id, shop, "ping"})
	must(second.send(types.NewJID(shop, types.DefaultUserServer), "pong"))
	equal(t, "answer", next[*events.Message](first).Message.GetConversation(), "pong")
	equal(t, "lists stay apart", len(must(first.Sent(ctx, shop))), 1)
}
