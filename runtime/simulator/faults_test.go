package simulator_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waWa6"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types/events"
	"google.golang.org/protobuf/proto"

	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func TestOfflineFailsTheDial(t *testing.T) {
	c := paired(t)
	other := c.pair(joao)
	c.WebSocketHeaders.Set(simclient.AccountHeader, shop)
	c.disconnect()
	c.fault(simclient.Offline, 0, 0)
	id := c.post(simclient.Message{Text: "later"})
	equal(t, "connect fails", c.Connect() != nil, true)
	equal(t, "the other account", other.state().Connected, true)
	c.fault(simclient.Online, 0, 0)
	check(c.Connect())
	equal(t, "queued", next[*events.Message](c).Info.ID, id)
}

func TestBanLapses(t *testing.T) {
	c := paired(t)
	c.fault(simclient.Ban, 101, 3600)
	want := events.TemporaryBan{Code: 101, Expire: time.Hour}
	equal(t, "while connected", *next[*events.TemporaryBan](c), want)
	c.disconnect()
	check(c.Connect())
	equal(t, "at login", *next[*events.TemporaryBan](c), want)
	c.disconnect()
	c.fault(simclient.Ban, 101, 1e-6)
	check(c.Connect())
	next[*events.Connected](c)
}

func TestStreamErrors(t *testing.T) {
	c := paired(t)
	c.fault(simclient.StreamError, 0, 0)
	c.fault(simclient.Replaced, 0, 0) // finds no connection, and waits for the next
	equal(t, "code", next[*events.StreamError](c).Code, "500")
	next[*events.StreamReplaced](c)
	equal(t, "connected", c.state().Connected, false)
}

func TestOutdatedUntilTheServedVersionIsUsed(t *testing.T) {
	c := paired(t)
	c.fault(simclient.Outdated, 0, 0)
	next[*events.ClientOutdated](c)
	c.disconnect()
	latest := must(whatsmeow.GetLatestVersion(ctx, c.wire))
	equal(t, "served is newer", store.GetWAVersion().LessThan(*latest), true)
	c.GetClientPayload = func() *waWa6.ClientPayload {
		payload := proto.CloneOf(c.Store.GetClientPayload())
		payload.UserAgent.AppVersion = latest.ProtoAppVersion()
		return payload
	}
	check(c.Connect())
	next[*events.Connected](c)
	c.fault(simclient.OutdatedAll, 0, 0)
	next[*events.ClientOutdated](c)

	check(c.Fault(ctx, simclient.Fault{Kind: simclient.Outdated}))
	fresh := c.newClient(joao)
	check(fresh.Connect())
	next[*events.ClientOutdated](fresh)
}

func TestSilentSocket(t *testing.T) {
	c := paired(t)
	c.fault(simclient.Silent, 0, 0)
	id := c.post(simclient.Message{Text: "held"})
	brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	_, err := c.IsOnWhatsApp(brief, []string{"+" + maria})
	equal(t, "unanswered", errors.Is(err, context.DeadlineExceeded), true)
	equal(t, "pending", c.state().Pending, 1)
	c.ResetConnection()
	equal(t, "after a new login", next[*events.Message](c).Info.ID, id)
}

func TestRefusals(t *testing.T) {
	c := paired(t)
	refused := func(err error, code string) {
		t.Helper()
		if !strings.HasSuffix(fmt.Sprint(err), code) {
			t.Errorf("got %v, want error %s", err, code)
		}
	}
	c.fault(simclient.RefuseSends, 0, 0)
	c.fault(simclient.RefuseUploads, 413, 0)
	_, err := c.send(user(maria), "x")
	refused(err, "479")
	_, err = c.Upload(ctx, make([]byte, 1<<20), whatsmeow.MediaImage)
	refused(err, "413")
	c.fault(simclient.Clear, 0, 0)

	c.receive(simclient.Message{Text: "Oi"})
	c.fault(simclient.Restrict, 0, 3600)
	lock := next[*events.NotifyAccountReachoutTimelock](c)
	equal(t, "lock", lock.IsActive && time.Until(lock.TimeEnforcementEnds.Time).Round(time.Minute) == time.Hour, true)
	_, err = c.send(user(joao), "x")
	refused(err, "463")
	must(c.send(user(maria), "answer"))
	equal(t, "read after a refusal", c.lastSent().Text, "answer")
	equal(t, "sent", c.state().Sent, 1)
	equal(t, "refused", c.state().Queries[simclient.QueryRefusedSend], 2)
	c.fault(simclient.Clear, 0, 0)
	equal(t, "lifted", next[*events.NotifyAccountReachoutTimelock](c).IsActive, false)
}
