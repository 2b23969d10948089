package linked

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.mau.fi/whatsmeow"
	waBinary "go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
)

const (
	// ackLimit is as long as whatsmeow waits.
	ackLimit = 75 * time.Second
	// stalePause bounds the repeats, should WhatsApp never agree with whatsmeow's list of devices.
	stalePause = 10 * time.Minute
)

// overlap lets messages to different people wait for their acknowledgements together. whatsmeow waits for each under
// the lock that all sends share, so it is told not to wait, and the acknowledgement is taken from the stanza tap.
type overlap struct {
	sending     atomic.Int32
	pausedUntil atomic.Int64 // in Unix seconds
	unacked     sync.Map     // message id -> *unacked

	mu       sync.Mutex
	unknown  []types.JID // people whose devices the next query asks for
	querying sync.Mutex
}

type unacked struct {
	written  atomic.Bool
	returned chan struct{} // whatsmeow has stopped waiting
	ack      chan *waBinary.Node
}

// send returns when WhatsApp has accepted a message. Only one that would wait behind another goes past whatsmeow's own wait.
func (c *connection) send(ctx context.Context, to types.JID, message *waE2E.Message, extra whatsmeow.SendRequestExtra) (time.Time, error) {
	o, clock := &c.overlap, c.account.db.Clock
	others := o.sending.Add(1) - 1
	defer o.sending.Add(-1)
	if others > 0 && to.Server == types.HiddenUserServer && clock.Now().Unix() >= o.pausedUntil.Load() {
		accepted, stale, err := c.sendOverlapped(ctx, to, message, extra)
		if !stale {
			return accepted, err
		}
		// whatsmeow drops a stale list only when it reads that in an acknowledgement itself. Phones show an id once.
		o.pausedUntil.Store(clock.Now().Add(stalePause).Unix())
		if err == nil {
			_, _ = c.client.SendMessage(ctx, to, message, extra) // the message was accepted, whatever becomes of its repeat
			return accepted, nil
		}
	}
	answer, err := c.client.SendMessage(ctx, to, message, extra)
	return answer.Timestamp, err
}

// sendOverlapped also reports whether WhatsApp knows other devices than those that the message was encrypted for.
func (c *connection) sendOverlapped(ctx context.Context, to types.JID, message *waE2E.Message, extra whatsmeow.SendRequestExtra) (accepted time.Time, stale bool, err error) {
	devices, err := c.devicesFor(ctx, to)
	if err != nil {
		return accepted, false, err
	}
	waiting := &unacked{returned: make(chan struct{}), ack: make(chan *waBinary.Node, 1)}
	c.overlap.unacked.Store(extra.ID, waiting)
	defer c.overlap.unacked.Delete(extra.ID)

	extra.Timeout = time.Nanosecond
	lease, release := context.WithCancel(ctx)
	answer, err := c.client.SendMessage(lease, to, message, extra)
	release()
	close(waiting.returned)
	if !errors.Is(err, whatsmeow.ErrMessageTimedOut) {
		return answer.Timestamp, false, err
	}
	select {
	case ack := <-waiting.ack:
		attrs := ack.AttrGetter()
		expected := attrs.OptionalString("phash")
		stale = expected != "" && expected != hashOfDevices(devices)
		if code := attrs.OptionalInt("error"); code != 0 {
			return accepted, stale, fmt.Errorf("%w %d", whatsmeow.ErrServerReturnedError, code)
		}
		return attrs.UnixTime("t"), stale, nil
	case <-ctx.Done():
	case <-c.ended:
	case <-time.After(ackLimit):
	}
	return accepted, false, err
}

// devicesFor returns the devices that get a message to someone. whatsmeow would ask for them under its lock, a person at a time.
func (c *connection) devicesFor(ctx context.Context, to types.JID) ([]types.JID, error) {
	o, self := &c.overlap, c.client.Store.GetLID().ToNonAD()
	o.mu.Lock()
	o.unknown = append(o.unknown, to)
	o.mu.Unlock()

	o.querying.Lock()
	o.mu.Lock()
	people := o.unknown
	o.unknown = nil
	o.mu.Unlock()
	if len(people) > 0 {
		_, _ = c.client.GetUserDevices(ctx, people) // only fills the cache: if it fails, each send asks for itself
	}
	o.querying.Unlock()
	return c.client.GetUserDevices(ctx, []types.JID{to, self})
}

// hashOfDevices is how an acknowledgement names the devices that a message is for.
func hashOfDevices(devices []types.JID) string {
	addresses := make([]string, len(devices))
	for i, device := range devices {
		addresses[i] = device.ADString()
	}
	slices.Sort(addresses)
	sum := sha256.Sum256([]byte(strings.Join(addresses, "")))
	return "2:" + base64.RawStdEncoding.EncodeToString(sum[:6])
}

func (o *overlap) find(stanza *waBinary.Node) (*unacked, bool) {
	found, _ := o.unacked.Load(idOf(stanza, "").id)
	waiting, ok := found.(*unacked)
	return waiting, ok
}

func (o *overlap) noteWritten(message *waBinary.Node) {
	if waiting, ok := o.find(message); ok {
		waiting.written.Store(true)
	}
}

// noteAck holds the socket's reader until whatsmeow has stopped waiting, since it panics if an answer comes as it stops.
func (o *overlap) noteAck(ack *waBinary.Node) {
	waiting, ok := o.find(ack)
	if !ok || !waiting.written.Load() {
		return
	}
	<-waiting.returned
	select {
	case waiting.ack <- ack:
	default:
	}
}
