package rig

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// Connections is how many a Poster has.
const Connections = 64

// Poster posts JSON to one URL, as the admin. Chats keep to one connection each, so a chat's events are posted in order.
type Poster struct {
	// Header gives more header lines for a body, if it is set.
	Header func(body string) string

	t     harness.T
	head  string
	chats int
	lines [Connections]line
}

type line struct {
	mu     sync.Mutex
	conn   net.Conn
	reader *bufio.Reader
}

// NewPoster connects. Event n is in chat n modulo chats.
func NewPoster(t harness.T, target string, chats int) *Poster {
	address, err := url.Parse(target)
	harness.Must(t, err)
	p := &Poster{t: t, chats: chats, head: fmt.Sprintf(
		"POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n", address.RequestURI(), address.Host, harness.AdminToken)}
	for i := range p.lines {
		conn, err := net.Dial("tcp", address.Host)
		harness.Must(t, err)
		t.Cleanup(func() { conn.Close() })
		p.lines[i].conn, p.lines[i].reader = conn, bufio.NewReader(conn)
	}
	return p
}

func (p *Poster) lineOf(n int) int { return n % p.chats % Connections }

// Post posts event n, and waits until it is accepted.
func (p *Poster) Post(n int, body string) error {
	l, head := &p.lines[p.lineOf(n)], p.head
	if p.Header != nil {
		head += p.Header(body)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.conn.SetDeadline(time.Now().Add(harness.Patience))
	if _, err := fmt.Fprintf(l.conn, "%sContent-Length: %d\r\n\r\n%s", head, len(body), body); err != nil {
		return err
	}
	response, err := http.ReadResponse(l.reader, nil)
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		answer, _ := io.ReadAll(response.Body)
		return fmt.Errorf("event %d got %s: %s", n, response.Status, answer)
	}
	return response.Body.Close()
}

// Flood posts events as fast as they are accepted.
func (p *Poster) Flood(events Span, body func(n int) string) {
	var posters sync.WaitGroup
	failures := make([]error, Connections)
	for i := range p.lines {
		posters.Go(func() {
			for n := events.From; n < events.To && failures[i] == nil; n++ {
				if p.lineOf(n) == i {
					failures[i] = p.Post(n, body(n))
				}
			}
		})
	}
	posters.Wait()
	harness.Must(p.t, errors.Join(failures...))
}

// Phone is the number of a contact.
func Phone(contact int) string { return fmt.Sprintf("55119%08d", 70_000_000+contact) }

// Order is event n of the relay job, about 500 bytes. Flows let the status "paid" through.
func Order(n, chats int, status string) string {
	return fmt.Sprintf(`{"id":"order-%08[1]x-%08[2]d","type":"custom.order","time":"2026-09-28T12:34:56Z",`+
		`"chat":{"id":"%[3]s@s.whatsapp.net","type":"direct"},"sender":{"id":"%[3]s@s.whatsapp.net","name":"Maria da Silva"},`+
		`"data":{"status":"%[4]s","reference":"%[5]s","note":"Please ring twice, the bell at the side gate is the one that works",`+
		`"currency":"BRL","items":[{"sku":"BREAD-SOURDOUGH","quantity":2,"cents":1850},{"sku":"CAKE-CARROT","quantity":1,"cents":4200}]}}`,
		uint32(n)*2654435761, n, Phone(n%chats), status, Mark(n)) // the ids scatter, as UUIDs would
}

// Text is message n, for an account.
func Text(account string, n, contacts int) simclient.Message {
	return simclient.Message{Account: account, From: Phone(n % contacts), Name: "Maria", Text: "Good morning, is my order ready? " + Mark(n)}
}

// Texts is the messages of a span.
func Texts(account string, messages Span, contacts int) (texts []simclient.Message) {
	for n := messages.From; n < messages.To; n++ {
		texts = append(texts, Text(account, n, contacts))
	}
	return texts
}
