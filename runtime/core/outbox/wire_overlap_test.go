package outbox_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/zapflow/zapflow/runtime/simulator/simclient"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const crowd = 20

// newCrowded is a rig on a slow network, to which a crowd has written.
func newCrowded(t *testing.T) *wired {
	w := newWired(t)
	for i := range crowd {
		id := must(w.sim.Send(ctx, simclient.Message{Account: shop, From: stranger(i), Text: "Oi"}))[0]
		w.until("it is received", func() bool { return len(w.Journal.Refs(id)) > 0 })
	}
	check(w.sim.Fault(ctx, simclient.Fault{Account: shop, Kind: simclient.RoundTrip, Code: 100}))
	return w
}

// answerAll queues these texts for each of the crowd, all in one commit.
func (w *wired) answerAll(texts ...string) (ids []string) {
	w.DB.Update(func(tx *store.Tx) {
		for _, text := range texts {
			for i := range crowd {
				ids = append(ids, must(w.Enqueue(tx, sdk.Outgoing{To: stranger(i), Content: sdk.Content{Text: text}, Origin: sdk.OriginAPI}, "")))
			}
		}
	})
	return ids
}

func (w *wired) awaitSent(ids []string) []simclient.Sent {
	w.t.Helper()
	for _, id := range ids {
		equal(w.t, "status", w.outcome(id).Status, sdk.StatusSent)
	}
	return must(w.sim.Sent(ctx, shop))
}

func TestAnswersToACrowdShareQueriesAndStayInOrder(t *testing.T) {
	w := newCrowded(t)
	before := w.queries(simclient.QueryUsers)
	got := map[string][]string{}
	for _, sent := range w.awaitSent(w.answerAll("1", "2", "3")) {
		got[sent.To] = append(got[sent.To], sent.Text+sent.Error)
	}
	for i := range crowd {
		same(t, stranger(i), got[stranger(i)], "1", "2", "3")
	}
	if queries := w.queries(simclient.QueryUsers) - before; queries > crowd/2 {
		t.Errorf("%d queries for the devices of %d people", queries, crowd)
	}

	// Alone, a message is whatsmeow's to check. It would ask again if its hash of the devices were not the simulator's and ours.
	before = w.queries(simclient.QueryUsers)
	w.awaitSent([]string{w.text(stranger(0), "4"), w.text(stranger(0), "5")})
	equal(t, "queries for a known person", w.queries(simclient.QueryUsers), before)
}

func TestNoRefusalIsMissedInACrowd(t *testing.T) {
	w := newCrowded(t)
	check(w.sim.Fault(ctx, simclient.Fault{Account: shop, Kind: simclient.RefuseSends, Code: 463}))
	for _, id := range w.answerAll("1") {
		equal(t, "status", w.outcome(id).Status, sdk.StatusFailed)
	}
}

func TestACrowdIsAnsweredThroughALostSocket(t *testing.T) {
	w := newCrowded(t)
	w.awaitSent(w.answerAll("1"))
	ids := w.answerAll("2", "3")
	w.fault(simclient.DropOnSend)
	got := map[string][]string{}
	for _, sent := range w.awaitSent(ids) {
		got[sent.To] = append(got[sent.To], sent.Text+sent.Error)
	}
	for i := range crowd {
		same(t, stranger(i), slices.Compact(got[stranger(i)]), "1", "2", "3")
	}
}

func TestNoStaleListOfDevicesIsMissedInACrowd(t *testing.T) {
	w := newCrowded(t)
	w.awaitSent(w.answerAll("1"))
	w.fault(simclient.MissDevices)
	changed := []int{3, 11, 19}
	for _, i := range changed {
		must(w.sim.Contact(ctx, simclient.Contact{Phone: stranger(i), Devices: []uint16{7}}))
	}
	w.awaitSent(w.answerAll("2"))
	for _, i := range changed {
		equal(t, fmt.Sprint("what person ", i, " could not read"), w.arrived(w.text(stranger(i), "3")).Error, "")
	}
}

func TestAnAcceptedMessageIsSentThoughItsRepeatIsRefused(t *testing.T) {
	w := newCrowded(t)
	w.awaitSent(w.answerAll("1"))
	w.fault(simclient.MissDevices)
	for i := range crowd {
		must(w.sim.Contact(ctx, simclient.Contact{Phone: stranger(i), Devices: []uint16{7}}))
	}
	check(w.sim.Fault(ctx, simclient.Fault{Account: shop, Kind: simclient.RoundTrip, Code: 1000}))
	ids := w.answerAll("2")
	w.until("all are accepted", func() bool { return len(must(w.sim.Sent(ctx, shop))) >= 2*crowd })
	check(w.sim.Fault(ctx, simclient.Fault{Account: shop, Kind: simclient.RefuseSends, Code: 463}))
	check(w.sim.Fault(ctx, simclient.Fault{Account: shop, Kind: simclient.RoundTrip, Code: 1}))
	w.awaitSent(ids)
}
