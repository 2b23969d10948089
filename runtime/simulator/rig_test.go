package simulator_test

import (
	"context"
	"database/sql"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.mau.fi/libsignal/logger"
	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/store/sqlstore"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"
	_ "modernc.org/sqlite"

	"github.com/zapflow/zapflow/runtime/simulator"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

const (
	shop     = "5511977776666"
	maria    = "5511988887777"
	joao     = "554497075632"
	groupID  = "120363000000000001@g.us"
	patience = 20 * time.Second
)

var ctx = context.Background()

func TestMain(m *testing.M) {
	whatsmeow.WACertPubKey = simulator.RootKey()
	logger.Debug() // libsignal sets up its logger at the first call, with no lock
	os.Exit(m.Run())
}

// world is a simulator with its control client.
type world struct {
	*simclient.Client
	t    *testing.T
	wire *http.Client // reaches the simulator under any host name
}

func newWorld(t *testing.T, options simulator.Options) *world {
	sim := simulator.New(options)
	server := httptest.NewServer(sim)
	t.Cleanup(server.Close)
	t.Cleanup(func() { sim.Close() })
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}
	return &world{simclient.New(server.URL), t, &http.Client{Transport: &http.Transport{DialContext: dial, DialTLSContext: dial}}}
}

// client is the unmodified whatsmeow client on its own SQL store.
type client struct {
	*whatsmeow.Client
	*world
	phone  string
	events chan any
}

func (w *world) newClient(phone string) *client {
	db := must(sql.Open("sqlite", "file:"+filepath.Join(w.t.TempDir(), "keys.db")+"?_pragma=foreign_keys(1)&_pragma=synchronous(OFF)&_pragma=journal_mode(MEMORY)"))
	db.SetMaxOpenConns(1)
	container := sqlstore.NewWithDB(db, "sqlite", nil)
	check(container.Upgrade(ctx))
	c := &client{whatsmeow.NewClient(container.NewDevice(), nil), w, phone, make(chan any, 1<<14)}
	c.SetPreLoginHTTPClient(w.wire)
	c.SetWebsocketHTTPClient(w.wire)
	c.SetMediaHTTPClient(w.wire)
	c.SynchronousAck, c.EnableDecryptedEventBuffer = true, true
	c.AddEventHandler(func(event any) { c.events <- event })
	w.t.Cleanup(func() {
		c.Disconnect()
		db.Close()
	})
	return c
}

func (w *world) pair(phone string) *client {
	c := w.newClient(phone)
	check(c.Connect())
	check(w.Scan(ctx, simclient.Scan{Code: next[*events.QR](c).Codes[0], Account: phone}))
	next[*events.Connected](c)
	return c
}

// paired starts a simulator and a client that is logged in to it.
func paired(t *testing.T) *client {
	t.Parallel()
	return newWorld(t, simulator.Options{}).pair(shop)
}

// next skips to the next event of a type.
func next[Event any](c *client) Event {
	c.t.Helper()
	for deadline := time.After(patience); ; {
		select {
		case event := <-c.events:
			if wanted, ok := event.(Event); ok {
				return wanted
			}
		case <-deadline:
			c.t.Fatalf("no %T arrived", *new(Event))
		}
	}
}

// receive posts a message, from Maria unless it says otherwise, and returns it as the client read it.
func (c *client) receive(m simclient.Message) *events.Message {
	c.t.Helper()
	id := c.post(m)
	for {
		got := next[*events.Message](c)
		onlyKey := got.Message.GetSenderKeyDistributionMessage() != nil && got.RetryCount == 0
		if got.Info.ID == id && !onlyKey {
			return got
		}
	}
}

func (c *client) post(m simclient.Message) string {
	m.Account = c.phone
	if m.From == "" {
		m.From = maria
	}
	return must(c.Send(ctx, m))[0]
}

func (c *client) send(to types.JID, text string) (string, error) {
	response, err := c.SendMessage(ctx, to, &waE2E.Message{Conversation: &text})
	return response.ID, err
}

func (c *client) lastSent() simclient.Sent {
	sent := must(c.Sent(ctx, c.phone))
	return sent[len(sent)-1]
}

func (c *client) state() simclient.Account { return must(c.Account(ctx, c.phone)) }

func (c *client) fault(kind string, code int, expires float64) {
	check(c.Fault(ctx, simclient.Fault{Account: c.phone, Kind: kind, Code: code, Expires: expires}))
}

func (c *client) settle() {
	c.t.Helper()
	c.until("every stanza is acknowledged", func() bool { return c.state().Pending == 0 })
}

func (w *world) until(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func (w *world) lid(phone string) types.JID {
	return must(types.ParseJID(must(w.Contact(ctx, simclient.Contact{Phone: phone}))))
}

func user(phone string) types.JID { return types.NewJID(phone, types.DefaultUserServer) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (c *client) disconnect() {
	c.t.Helper()
	c.Disconnect()
	c.until("the simulator sees the disconnect", func() bool { return !c.state().Connected })
}

func (c *client) did(kind, detail, to string, ids ...string) bool {
	return slices.ContainsFunc(must(c.Activity(ctx, c.phone)), func(a simclient.Activity) bool {
		return a.Kind == kind && a.Type == detail && a.To == to && slices.Equal(a.IDs, ids)
	})
}
