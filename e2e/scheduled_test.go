package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zapflow/zapflow/e2e/harness"
)

// closedNow is hours that do not begin for two days.
func closedNow() string {
	return strings.ToLower(time.Now().UTC().AddDate(0, 0, 3).Format("Mon")) + " 09:00-10:00"
}

// awaitQueue waits until the messages that have not left are just these, in the order of their texts.
func awaitQueue(t *testing.T, s *harness.Service, want ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("the queue to be %q", want), func() bool {
		var queued []string
		for _, message := range s.Call("GET /v1/messages?status=queued", nil).Items("items") {
			queued = append(queued, message.Text("text"))
		}
		slices.Sort(queued)
		return slices.Equal(queued, want)
	})
}

func TestScheduledMessagesEndWithTheirRunOrATakeover(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, `instances: {shop: }
flows:
  - name: bot
    on: message.received
    handoff: 1h
    steps:
      - reply: {text: "${{ message.text }} at", send_at: 2999-01-01}
      - reply: {text: "${{ message.text }} within", hours: `+closedNow()+`}
      - send: {to: "+5511955550000", text: "${{ message.text }} boss", send_at: 2999-01-01}
      - wait: 1h`)
	s.Sim.Says(harness.Maria, "a")
	awaitQueue(t, s, "a at", "a boss", "a within")
	first := s.Call("GET /v1/runs?status=waiting", nil).Text("items.0.id")
	s.Sim.Says(harness.Joao, "b")
	awaitQueue(t, s, "a at", "a boss", "a within", "b at", "b boss", "b within")
	s.Crash()
	s.Call("DELETE /v1/runs/"+first, nil).Want(http.StatusAccepted)
	awaitQueue(t, s, "b at", "b boss", "b within")
	s.Call("PATCH /v1/chats/"+harness.Joao, `{"status": "open"}`).Want(http.StatusOK)
	awaitQueue(t, s, "b boss")
}

func TestInterruptDropsAFollowUpThatWaitsForOpeningAndKeepsAReminder(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, `instances: {shop: }
flows:
  - name: agent
    on: message.received
    interrupt: true
    steps:
      - send: {to: "+5511955550000", text: For the boss}
      - reply: {text: "reminder ${{ len(messages) }}", send_at: 2999-01-01}
      - reply: {text: "answer ${{ len(messages) }}", hours: `+closedNow()+`}`)
	s.Sim.Says(harness.Maria, "one")
	awaitQueue(t, s, "answer 1", "reminder 1")
	s.Sim.Says(harness.Maria, "two")
	awaitQueue(t, s, "answer 2", "reminder 1", "reminder 2") // neither the boss's message nor a reminder has answered the first
}
