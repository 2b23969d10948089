package plugins

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/sdk"
)

// In a burst, scripts go in batches, whose workers guess what their calls on state will give. The write that is nested
// too deep is refused, which no worker foresees.
const countingFlows = `
instances: {shop: }
webhooks: {out: {url: %q, events: [custom.none]}}
flows:
  - name: count
    on: custom.count
    steps:
      - js: |
          const n = (zap.state.get("n") ?? 0) + 1
          zap.state.set("n", n)
          zap.state.set("last", {z: Date.now(), a: n})
          let refused = false
          try {
            if (event.data.deep) zap.state.set("deep", Array(200).fill(0).reduce(inner => [inner], 0))
          } catch {
            refused = true
          }
          zap.state.delete("first")
          return {n, refused, state: Object.keys(zap.state.all()).join(), last: Object.keys(zap.state.get("last")).join()}
      - webhook: {to: out, body: {type: "${{ chat.id }}", js: "${{ steps.js }}"}}
`

func TestStateIsTheSameInABatchAsAlone(t *testing.T) {
	t.Parallel()
	const chats, rounds = 50, 12
	out := harness.NewReceiver(t)
	s := harness.NewService(t, harness.NewSim(t), fmt.Sprintf(countingFlows, out.URL))
	s.Start()
	deep := func(chat, round int) bool { return (chat+round)%7 == 0 }
	var burst []sdk.Event
	for round := range rounds {
		for chat := range chats {
			burst = append(burst, sdk.Event{Type: "custom.count", Chat: sdk.ChatOf(phone(chat) + sdk.PhoneSuffix), Data: sdk.Object{"deep": deep(chat, round)}})
		}
	}
	s.Call("POST /v1/events", burst).Want(http.StatusAccepted)
	for chat := range chats {
		for round, body := range out.Await(phone(chat)+sdk.PhoneSuffix, rounds) {
			want := fmt.Sprintf(`{"last":"a,z","n":%d,"refused":%t,"state":"last,n"}`, round+1, deep(chat, round))
			if got := sdk.Text(body.At("js")); got != want {
				t.Errorf("round %d of chat %d gave %s, want %s", round, chat, got, want)
			}
		}
	}

	guessed := false
	runs := s.Call("GET /v1/runs?limit=200", nil)
	for i := 0; i < 200 && !guessed; i++ {
		run := s.Call("GET /v1/runs/"+runs.Text(fmt.Sprint("items.", i, ".id")), nil).Want(http.StatusOK)
		guessed = run.Text("steps.1.name") == "set" && run.At("steps.1.offset_us") == run.At("steps.0.offset_us")
	}
	if !guessed {
		t.Error("no run went in a batch")
	}
}
