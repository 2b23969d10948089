package linked

import (
	"errors"
	"net/http"
	"sync/atomic"

	"go.mau.fi/whatsmeow"

	"github.com/zapflow/zapflow/runtime/providers/provider"
)

// session is the way to WhatsApp at this moment, for the parts that make requests.
type session struct {
	current atomic.Pointer[connection]
	web     atomic.Pointer[http.Client] // for files and photos
}

// client returns the client of the connection that is logged in. Each connection has its own, so do not keep it.
// A send leases its contact's sessions in the key store: give it a context that is cancelled when it returns.
func (s *session) client() (*whatsmeow.Client, error) {
	if c := s.loggedIn(); c != nil {
		return c.client, nil
	}
	return nil, provider.ErrOffline
}

func (s *session) loggedIn() *connection {
	if c := s.current.Load(); c != nil && c.client.IsLoggedIn() && c.open() {
		return c
	}
	return nil
}

// online runs a request on the current connection. When that ends meanwhile, whatever fails fails as provider.ErrOffline.
func (s *session) online(request func(*whatsmeow.Client) error) error {
	return s.onConnection(func(c *connection) error { return request(c.client) })
}

func (s *session) onConnection(request func(*connection) error) error {
	c := s.loggedIn()
	if c == nil {
		return provider.ErrOffline
	}
	err := request(c)
	if _, refused := errors.AsType[*provider.Failure](err); err == nil || refused || errors.Is(err, provider.ErrUnconfirmed) {
		return err
	}
	if s.loggedIn() != c {
		return provider.ErrOffline
	}
	return err
}
