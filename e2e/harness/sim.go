package harness

import (
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// The numbers that tests use.
const (
	Shop  = "5511999998888"
	Maria = "5511988887777"
	Joao  = "5511977776666"
)

// Sim is zapflow sim.
type Sim struct {
	*simclient.Client
	Process *Process
	t       T
}

// NewSim starts a simulator.
func NewSim(t T) *Sim {
	t.Helper()
	process := Start(t, t.TempDir(), nil, Binary(t), "sim", "--listen", "127.0.0.1:0")
	return &Sim{Client: simclient.New(process.Await(`url=(\S+)\s`)), Process: process, t: t}
}

// Write queues messages, for Shop unless they name an account, and returns their ids.
func (s *Sim) Write(messages ...simclient.Message) []string {
	s.t.Helper()
	for i := range messages {
		if messages[i].Account == "" {
			messages[i].Account = Shop
		}
	}
	ids, err := s.Send(s.t.Context(), messages...)
	Must(s.t, err)
	return ids
}

// Says has a contact write a text to Shop, and returns its id.
func (s *Sim) Says(from, text string) string {
	s.t.Helper()
	return s.Write(simclient.Message{From: from, Text: text})[0]
}

// State is how an account stands.
func (s *Sim) State(account string) simclient.Account {
	s.t.Helper()
	state, err := s.Account(s.t.Context(), account)
	Must(s.t, err)
	return state
}

// AwaitSent waits until an account has sent at least count messages, and returns them all.
func (s *Sim) AwaitSent(account string, count int) []simclient.Sent {
	s.t.Helper()
	Eventually(s.t, "the account to send", func() bool { return s.State(account).Sent >= count })
	sent, err := s.Sent(s.t.Context(), account)
	Must(s.t, err)
	return sent
}

// Cause starts a fault, for Shop unless it names an account.
func (s *Sim) Cause(fault simclient.Fault) {
	s.t.Helper()
	if fault.Account == "" {
		fault.Account = Shop
	}
	Must(s.t, s.Fault(s.t.Context(), fault))
}
