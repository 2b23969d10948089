package linked

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.mau.fi/util/exerrors"
	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waWa6"
	wastore "go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types/events"
	"google.golang.org/protobuf/proto"

	"github.com/zapflow/zapflow/runtime/providers/linked/keystore"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
	"github.com/zapflow/zapflow/runtime/store"
)

const (
	// loginLimit is how long WhatsApp may take from the dial to a login or the first QR code.
	loginLimit = time.Minute
	// closeGrace is how long after the socket closes its last frame, which may say why, can still be on its way to us.
	closeGrace = 20 * time.Millisecond
)

// connection is one socket to WhatsApp. Each has a whatsmeow client and a view of the keys of its own, so a handler
// that outlives its socket can neither acknowledge on the next one nor change its keys.
type connection struct {
	account *Account
	client  *whatsmeow.Client
	keys    *keystore.Keys
	version *clientVersion // set by dial
	pairing bool
	inbox   inbox
	overlap overlap
	codes   qrCodes

	historyDue, appStateDue wakeup

	ctx    context.Context
	cancel context.CancelFunc
	socket atomic.Pointer[gate]
	closed chan struct{} // the socket has closed
	paired wakeup        // takes a token when whatsmeow has finished pairing

	endOnce sync.Once
	ended   chan struct{}
	ending  ending // set before ended closes

	// Guarded by the Tx.
	connectedAt   time.Time
	announcedName string
	stopAlarm     func()
}

func (a *Account) newConnection(tx *store.Tx) *connection {
	c := &connection{
		account: a, keys: a.keys.Open(tx), historyDue: newWakeup(), appStateDue: newWakeup(),
		closed: make(chan struct{}), ended: make(chan struct{}), paired: newWakeup(), stopAlarm: func() {},
	}
	c.pairing = c.keys.Device.ID == nil
	c.inbox.progress, c.inbox.unstored = newWakeup(), map[string]chan struct{}{}
	// Not the account's context: Stop must let the socket drain before whatsmeow closes it.
	c.ctx, c.cancel = context.WithCancel(context.Background())

	client := whatsmeow.NewClient(c.keys.Device, clientLog{c: c, tap: c})
	client.EnableAutoReconnect, client.DisableLoginAutoReconnect = false, true
	client.SynchronousAck, client.EnableDecryptedEventBuffer, client.UseRetryMessageStore = true, true, true
	client.ManualHistorySyncDownload, client.DisableManualHistorySyncReceipt = true, true
	client.SendReportingTokens = true
	client.EmitAppStateEventsOnFullSync = true // labels are nowhere else
	// Senders see no second tick for the receipts of a device that is not online.
	client.SetForceActiveDeliveryReceipts(true)
	client.SetMaxParallelRetryReceiptHandling(4)
	client.BackgroundEventCtx = a.ctx
	client.GetClientPayload = c.payload
	client.PrePairCallback = a.mayPair
	client.PreRetryCallback = a.beforeResend
	// whatsmeow calls this on two of the failures, whether it is set or not.
	client.RefreshCAT = func(context.Context) error { return errors.ErrUnsupported }
	client.AddEventHandlerWithSuccessStatus(c.handle)

	onClose := sync.OnceFunc(func() { close(c.closed) })
	gated := a.network.httpClient(a.settings.Load().Proxy, func(conn net.Conn) net.Conn {
		socket := newGate(conn, a.db, onClose)
		c.socket.Store(socket)
		return socket
	})
	client.SetWebsocketHTTPClient(gated)
	client.SetPreLoginHTTPClient(gated)
	client.SetMediaHTTPClient(a.web.Load())
	if a.network.sim != "" && !c.pairing {
		client.WebSocketHeaders.Set(simclient.AccountHeader, a.self.ID.User)
	}
	c.client = client
	return c
}

// payload claims this connection's version and the device's name. whatsmeow's own are globals with no lock.
func (c *connection) payload() *waWa6.ClientPayload {
	payload := c.keys.Device.GetClientPayload()
	payload.UserAgent.AppVersion = c.version.Number.ProtoAppVersion()
	if registration := payload.GetDevicePairingData(); registration != nil {
		hash := c.version.Number.Hash()
		registration.BuildHash = hash[:]
		props := proto.CloneOf(wastore.DeviceProps)
		props.Os = &c.account.settings.Load().DeviceName
		registration.DeviceProps = exerrors.Must(proto.Marshal(props))
	}
	return payload
}

// end says why the connection is over. The first reason stands.
func (c *connection) end(why ending) {
	c.endOnce.Do(func() {
		c.ending = why
		close(c.ended)
	})
}

func (c *connection) open() bool {
	select {
	case <-c.ended:
	case <-c.closed:
	default:
		return true
	}
	return false
}

// after sets the connection's one alarm, in place of the one before.
func (c *connection) after(tx *store.Tx, wait time.Duration, ring func(tx *store.Tx)) {
	c.stopAlarm()
	c.stopAlarm = tx.Clock.At(tx.Clock.Now().Add(wait), func() { c.update(ring) })
}

// update changes the account on behalf of this connection, unless it is over. What is then not stored is not
// acknowledged either, and comes again on the next.
func (c *connection) update(change func(tx *store.Tx)) (done bool) {
	c.account.db.Update(func(tx *store.Tx) {
		if !c.keys.Retired(tx) {
			change(tx)
			done = tx.Err() == nil
		}
	})
	return done
}

// serve connects, and returns when the connection is over and nothing of it can touch the account any more.
func (c *connection) serve() ending {
	a := c.account
	dialled := make(chan struct{})
	go func() {
		defer close(dialled)
		defer a.db.FailOnPanic()
		c.dial()
	}()
	select {
	case <-dialled:
		select {
		case <-c.closed:
			grace := time.AfterFunc(closeGrace, func() { c.end(ending{cause: closedUnexplained}) })
			<-c.ended
			grace.Stop()
		case <-c.ended:
		case <-a.ctx.Done():
		case <-a.db.Failed():
		}
	case <-c.ended:
	case <-a.ctx.Done():
	}
	c.end(ending{cause: dropped})
	if c.pairing && c.ending.cause == restart {
		select {
		case <-c.paired: // cut off any sooner, whatsmeow takes the pairing for a failure
		case <-time.After(time.Second):
		}
	}

	a.db.Update(func(tx *store.Tx) {
		a.current.Store(nil)
		c.keys.Retire(tx)
		c.stopAlarm()
	})
	c.closeSocket()
	select {
	case <-dialled:
		// whatsmeow's reader would wait for ever if it were cancelled with a frame in hand, so it gets to the end first.
		for limit := time.Now().Add(time.Second); c.client.IsConnected() && time.Now().Before(limit); {
			time.Sleep(time.Millisecond)
		}
	default:
	}
	c.cancel()
	<-dialled
	// Tells the requests under way not to wait for a reconnect. Disconnect would too, but it races with a closing socket.
	c.client.DangerousInternals().ExpectDisconnect() //nolint:staticcheck // see above
	return c.ending
}

// closeSocket closes the socket after what is queued on it.
func (c *connection) closeSocket() {
	if socket := c.socket.Load(); socket != nil {
		socket.Close()
	}
}

func (c *connection) dial() {
	err := c.account.network.prepare(c.ctx)
	if err == nil {
		c.version = c.account.versions.toClaim(c.ctx)
		err = c.client.ConnectContext(c.ctx)
	}
	if err != nil {
		c.end(ending{cause: unreachable, err: err})
	}
}

// handle gets every event of whatsmeow, from several goroutines. whatsmeow acknowledges some stanzas whatever it
// returns, and counts a panic as success. So what is not stored closes the socket, and a panic fails the store too.
func (c *connection) handle(event any) (stored bool) {
	a := c.account
	defer func() {
		if !stored {
			c.closeSocket()
		}
	}()
	defer a.db.FailOnPanic()
	switch e := event.(type) {
	case *events.Message:
		return c.received(e)
	case *events.UndecryptableMessage:
		return c.unreadable(e)
	case *events.Receipt:
		return c.update(func(tx *store.Tx) { a.receipt(tx, e) })
	case *events.CallOffer:
		_, video := e.Data.GetOptionalChildByTag("video")
		return c.call(e.BasicCallMeta, video)
	case *events.CallOfferNotice:
		return c.call(e.BasicCallMeta, e.Media == "video")

	case *events.GroupInfo:
		return c.groupChanged(e, c.inbox.notice())
	case *events.JoinedGroup:
		return c.update(func(tx *store.Tx) { a.groupJoined(tx, e, c.inbox.notice()) })
	case *events.Picture:
		return c.update(func(tx *store.Tx) { a.photoChanged(tx, e) })
	case *events.MediaRetry:
		return c.update(func(tx *store.Tx) {
			a.silence.noteTraffic(tx)
			a.reuploaded(tx, e)
		})
	case *events.NotifyAccountReachoutTimelock:
		return c.update(func(tx *store.Tx) { a.restricted(tx, e) })

	case *events.AppStateSyncComplete:
		return c.appStateSynced(e)
	case *events.AppStateSyncError:
		return c.appStateFailed(e)
	case *events.LabelEdit:
		return c.labelEdited(e)
	case *events.LabelAssociationChat:
		return c.chatLabeled(e)
	case *events.PushNameSetting:
		c.sendPresence()

	case *events.Connected:
		c.sendPresence()
		return c.update(func(tx *store.Tx) { a.connected(tx, c) })
	case *events.KeepAliveTimeout:
		c.end(ending{cause: dropped})
	default:
		c.handlePairing(event)
	}
	return true
}
