package outbox_test

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zapflow/zapflow/runtime/providers/linked"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/runtime/store/storetest"
	"github.com/zapflow/zapflow/sdk"
)

// crashing is a link whose process dies at its first message, just before that is written to the socket.
type crashing struct {
	*scripted
	once sync.Once
}

func (c *crashing) Annotate(*provider.Parcel, *sdk.Message) {
	c.once.Do(func() {
		check(c.rig.DB.Barrier().Wait())
		storetest.Crash(c.rig.DB)
	})
}

func TestACrashJustBeforeASendDoesNotForgetWhenItLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := &crashing{scripted: &scripted{capabilities: new(linked.Account).Capabilities()}}
		r := newRig(t, nil, func(r *rig) provider.Provider {
			link.rig = r
			r.OnDeparture(func(tx *store.Tx, id string, _ time.Time) {
				tx.Put("test.departed", id, append(slices.Clone(tx.Get("test.departed", id)), '+'))
			})
			return link
		})
		id := r.text(maria, "Which size?")
		synctest.Wait()
		r.stop()
		r.open()
		pass(time.Minute)
		same(t, "its story", r.story(id), "sent")
		equal(t, "its departures", string(r.DB.Get("test.departed", id)), "+")
	})
}
