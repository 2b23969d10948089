package builtin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/singleflight"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

const (
	mostSessions = 4096
	sessionIdle  = 15 * time.Minute
	toolsFresh   = time.Minute
	mostTools    = 10_000 // so that a list whose pages go round ends
)

var (
	errAnswerTooLarge = fmt.Errorf("its answer is larger than the limit of %d MB", maxText>>20)
	// tooLarge is how the library says so, of a program and of a stream.
	tooLarge = regexp.MustCompile(`frame exceeded|SSE event exceeded`)
)

// mcpClient keeps a session for each instance and server, so that a call is one round trip.
type mcpClient struct {
	clients  Clients
	sessions func() *expirable.LRU[string, *mcpSession] // made on first use, since it has a goroutine
	opening  singleflight.Group
}

type mcpSession struct {
	*mcp.ClientSession
	listed atomic.Pointer[toolsAt]
}

type toolsAt struct {
	listedTools
	time time.Time
}

func newMCPClient(clients Clients) *mcpClient {
	return &mcpClient{clients: clients, sessions: sync.OnceValue(func() *expirable.LRU[string, *mcpSession] {
		return expirable.NewLRU(mostSessions, func(_ string, old *mcpSession) { go old.Close() }, sessionIdle)
	})}
}

// sessionKey keeps instances apart even on one server, which may remember what a session did.
func sessionKey(host sdk.Host, server sdk.MCPServer) string {
	return host.Event().Instance + sdk.Text(map[string]any(sdk.ObjectOf(server)))
}

// use does something in a session. A server that has restarted has forgotten the session and done nothing, so it is asked again.
func (c *mcpClient) use(ctx context.Context, key string, server sdk.MCPServer, do func(*mcpSession) error) error {
	for tried := false; ; tried = true {
		session, err := c.session(ctx, key, server)
		if errors.Is(err, sdk.ErrRefused) {
			return err
		} else if err != nil {
			return sdk.Temporary(err, 0)
		}
		err = do(session)
		if errors.Is(err, mcp.ErrConnectionClosed) { // its program may take seconds to end
			c.drop(key, session)
		}
		if err != nil && tooLarge.MatchString(err.Error()) {
			return errAnswerTooLarge
		}
		if !errors.Is(err, mcp.ErrSessionMissing) || tried {
			return err
		}
		c.drop(key, session)
	}
}

func (c *mcpClient) drop(key string, session *mcpSession) {
	if current, _ := c.sessions().Peek(key); current == session {
		c.sessions().Remove(key)
	}
}

func (c *mcpClient) session(ctx context.Context, key string, server sdk.MCPServer) (*mcpSession, error) {
	opened := c.opening.DoChan(key, func() (any, error) {
		if session, open := c.sessions().Get(key); open {
			c.sessions().Add(key, session) // its idle time begins again
			return session, nil
		}
		// Not the caller's context: others may be waiting for this session, and it outlives them all.
		opening, cancel := context.WithTimeout(context.Background(), mcpTimeout)
		defer cancel()
		connected, err := mcp.NewClient(&mcp.Implementation{Name: "zapflow", Version: "1"}, nil).Connect(opening, c.transport(server), nil)
		if err != nil {
			return nil, err
		}
		session := &mcpSession{ClientSession: connected}
		c.sessions().Add(key, session)
		go func() {
			_ = session.Wait() // the next call opens another, and meets the cause if it lasts
			c.drop(key, session)
		}()
		return session, nil
	})
	select {
	case result := <-opened:
		session, _ := result.Val.(*mcpSession)
		return session, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *mcpClient) transport(server sdk.MCPServer) mcp.Transport {
	if len(server.Command) == 0 {
		client := *c.clients(server.URL.Trusted)
		client.Transport = mcpTransport{client.Transport, server.Headers}
		client.CheckRedirect = httpArgs{URL: sdk.URL{Pinned: true}}.checkRedirect
		return &mcp.StreamableClientTransport{Endpoint: server.URL.Text, HTTPClient: &client, DisableStandaloneSSE: true, MaxEventSize: maxText}
	}
	command := exec.Command(server.Command[0], server.Command[1:]...) //nolint:noctx // the session ends it
	// zapflow's own environment has every client's keys.
	command.Dir, command.Env = server.Folder, []string{}
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "LANG", "TZ", "SYSTEMROOT", "APPDATA", "USERPROFILE"} {
		if value, isSet := os.LookupEnv(name); isSet {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	for name, value := range server.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return &mcp.CommandTransport{Command: command, MaxLineLength: maxText}
}

func (c *mcpClient) list(ctx context.Context, key string, server sdk.MCPServer) (listed listedTools, err error) {
	err = c.use(ctx, key, server, func(session *mcpSession) error {
		if known := session.listed.Load(); known != nil && time.Since(known.time) < toolsFresh {
			listed = known.listedTools
			return nil
		}
		listed.Tools = nil
		count := 0
		for each, err := range session.Tools(ctx, nil) {
			count++
			if err != nil {
				return err
			} else if count > mostTools {
				return fmt.Errorf("it lists more than the limit of %d tools", mostTools)
			}
			if parameters, _ := each.InputSchema.(map[string]any); flows.MatchesAny(server.Allow, each.Name) {
				listed.Tools = append(listed.Tools, listedTool{each.Name, each.Description, parameters})
			}
		}
		session.listed.Store(&toolsAt{listed, time.Now()})
		return nil
	})
	return listed, err
}
