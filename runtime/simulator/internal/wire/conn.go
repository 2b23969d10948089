package wire

import (
	"bufio"
	"context"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	waBinary "go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/proto/waWa6"
	"go.mau.fi/whatsmeow/socket"
)

const (
	handshakeTimeout = 20 * time.Second
	// linger separates a last stanza from the close, because whatsmeow discards queued nodes when the socket closes.
	linger = 250 * time.Millisecond
	// batchSize is the size past which frames go into another websocket message.
	batchSize = 32 << 10
)

// Conn is an encrypted connection to one client. Sending never blocks and is safe from any goroutine.
type Conn struct {
	NoiseKey [32]byte            // the client's static key
	Client   waWa6.ClientPayload // what it said about itself

	ws      *websocket.Conn
	frames  *bufio.Reader
	in, out direction

	mu      sync.Mutex
	unsent  []queued
	writing bool
	delay   time.Duration
}

type queued struct {
	stanza []byte
	due    time.Time // zero for at once
}

type direction struct {
	cipher.AEAD
	count uint32
	iv    [12]byte
}

func (d *direction) nonce() []byte {
	binary.BigEndian.PutUint32(d.iv[8:], d.count)
	d.count++
	return d.iv[:]
}

// Accept upgrades a request and completes the handshake, unless ctx ends first.
func Accept(ctx context.Context, w http.ResponseWriter, r *http.Request) (*Conn, error) {
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil, err
	}
	ws.SetReadLimit(socket.FrameMaxSize)
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	c := &Conn{ws: ws}
	if err := c.handshake(ctx); err != nil {
		c.Close()
		return nil, err
	}
	c.frames = bufio.NewReader(websocket.NetConn(context.Background(), ws, websocket.MessageBinary))
	return c, nil
}

// Read returns the client's next stanza. Only one goroutine may call it.
func (c *Conn) Read() (Node, error) {
	var length [socket.FrameLengthSize]byte
	if _, err := io.ReadFull(c.frames, length[:]); err != nil {
		return Node{}, err
	}
	frame := make([]byte, int(length[0])<<16|int(length[1])<<8|int(length[2]))
	if _, err := io.ReadFull(c.frames, frame); err != nil {
		return Node{}, err
	}
	data, err := c.in.Open(frame[:0], c.in.nonce(), frame, nil)
	if err != nil {
		return Node{}, err
	}
	if len(data) == 0 {
		return Node{}, errors.New("empty frame")
	}
	data, err = waBinary.Unpack(data)
	if err != nil {
		return Node{}, err
	}
	node, err := waBinary.Unmarshal(data)
	if err != nil {
		return Node{}, err
	}
	return *node, nil
}

// SetRoundTrip holds back each later stanza to the client for the time of both ways.
func (c *Conn) SetRoundTrip(roundTrip time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.delay = roundTrip
}

// Send queues a stanza.
func (c *Conn) Send(n Node) { c.SendMarshalled(Marshal(n)) }

// SendMarshalled queues a stanza that Marshal encoded.
func (c *Conn) SendMarshalled(stanza []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := queued{stanza: stanza}
	if c.delay > 0 {
		next.due = time.Now().Add(c.delay)
	}
	c.unsent = append(c.unsent, next)
	if !c.writing {
		c.writing = true
		go c.write()
	}
}

// write sends what is queued, many frames to a websocket message, until nothing is.
func (c *Conn) write() {
	var batch []byte
	for stanzas := c.takeUnsent(); len(stanzas) > 0; stanzas = c.takeUnsent() {
		for i, next := range stanzas {
			if !next.due.IsZero() {
				time.Sleep(time.Until(next.due))
			}
			batch = appendLength(batch, len(next.stanza)+c.out.Overhead())
			batch = c.out.Seal(batch, c.out.nonce(), next.stanza, nil)
			if len(batch) < batchSize && i < len(stanzas)-1 && next.due.IsZero() {
				continue
			}
			err := c.ws.Write(context.Background(), websocket.MessageBinary, batch)
			if err != nil {
				c.Close()
			}
			batch = batch[:0]
		}
	}
}

func (c *Conn) takeUnsent() []queued {
	c.mu.Lock()
	defer c.mu.Unlock()
	stanzas := c.unsent
	c.unsent, c.writing = nil, len(stanzas) > 0
	return stanzas
}

func appendLength(to []byte, n int) []byte { return append(to, byte(n>>16), byte(n>>8), byte(n)) }

// End sends a last stanza and closes the connection shortly after.
func (c *Conn) End(last Node) {
	c.Send(last)
	time.AfterFunc(linger, c.Close)
}

// Close drops the connection as a network failure would.
func (c *Conn) Close() { _ = c.ws.CloseNow() }
