// Package express answers the plain requests of one busy route before they reach http.Server, whose contexts,
// goroutine and header maps for each request cost about as much as the run of a small flow.
//
// It takes a request only if all goes well. At the first one that is for another route, unusual or refused, the
// connection goes to the server for good, with that request unread. So the server alone deals with what goes wrong.
package express

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

// Route is a POST that takes JSON and gives JSON.
type Route struct {
	Path   string
	Status int
	// Try returns the body of the response, or nil to leave the request to the server. It must not keep its own body.
	Try func(ctx context.Context, header http.Header, body []byte) []byte
}

type listener struct {
	net.Listener
	route       Route
	idle, grace time.Duration
	passed      chan accepted
	life        context.Context
	end         context.CancelFunc
	working     sync.WaitGroup
}

type accepted struct {
	conn net.Conn
	err  error
}

// Before returns the listener for a server to use. It closes a connection that has been idle for that long, and when
// it is closed itself, gives the answers that are under way a time of grace.
func Before(inner net.Listener, route Route, idle, grace time.Duration) net.Listener {
	l := &listener{Listener: inner, route: route, idle: idle, grace: grace, passed: make(chan accepted)}
	l.life, l.end = context.WithCancel(context.Background())
	l.working.Go(func() {
		for l.life.Err() == nil {
			if conn, err := inner.Accept(); err != nil {
				l.pass(accepted{err: err})
			} else {
				l.working.Go(func() { l.serve(conn.(*net.TCPConn)) })
			}
		}
	})
	return l
}

func (l *listener) pass(a accepted) (taken bool) {
	select {
	case l.passed <- a:
		return true
	case <-l.life.Done():
		return false
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case a := <-l.passed:
		return a.conn, a.err
	case <-l.life.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.end()
	err, done := l.Listener.Close(), make(chan struct{})
	go func() {
		l.working.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(l.grace):
	}
	return err
}
