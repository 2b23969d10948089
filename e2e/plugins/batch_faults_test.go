package plugins

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/sdk"
)

const burstChats = 60

// raiseRounds gives every chat one event for each round. The id of an event is its round and its chat.
func raiseRounds(s *harness.Service, kind string, from, to int, data func(round, chat int) sdk.Object) {
	var burst []sdk.Event
	for round := from; round < to; round++ {
		for chat := range burstChats {
			burst = append(burst, sdk.Event{ID: fmt.Sprint(round, "-", chat), Type: kind, Chat: sdk.ChatOf(phone(chat) + sdk.PhoneSuffix), Data: data(round, chat)})
		}
	}
	s.Call("POST /v1/events", burst).Want(http.StatusAccepted)
}

func TestBatchesCountOnceThroughKills(t *testing.T) {
	t.Parallel()
	for _, k := range []kind{script, module} {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			const kills, rounds = 2, 10
			r := newRig(t, k)
			// Each chat has a step of its own, so another's state would show.
			step := func(chat int) int { return 1 + chat%3 }
			for from := 0; from < kills*rounds; from += rounds {
				raiseRounds(r.Service, "custom.plain", from, from+rounds, func(_, chat int) sdk.Object { return sdk.Object{"do": "count", "count": step(chat)} })
				r.out.Await(fmt.Sprint(from+rounds/2, "-0"), 1)
				r.Crash()
			}
			for round := range kills * rounds {
				for chat := range burstChats {
					if got, want := r.out.Await(fmt.Sprint(round, "-", chat), 1)[0].Text("p.n"), fmt.Sprint((round+1)*step(chat)); got != want {
						t.Fatalf("round %d of chat %d counted %s, want %s", round, chat, got, want)
					}
				}
			}
		})
	}
}

// The write that is nested too deep is a wrong guess between two right ones.
const troubledFlows = `
instances: {shop: }
webhooks: {out: {url: %q, events: [custom.none]}}
flows:
  - name: count
    on: custom.count
    steps:
      - js: |
          zap.state.set("before", (zap.state.get("before") ?? 0) + 1)
          try {
            if (event.data.deep) zap.state.set("deep", Array(200).fill(0).reduce(inner => [inner], 0))
          } catch {}
          zap.state.set("after", (zap.state.get("after") ?? 0) + 1)
          if (event.data.fail) throw new Error("on purpose")
          return zap.state.all()
      - {if: data.wait == true, wait: 20ms}
      - webhook: {to: out, body: {type: "${{ event.id }}", js: "${{ steps.js }}"}}
`

func TestBatchesCountOnceThroughWrongGuessesWaitsAndRetries(t *testing.T) {
	t.Parallel()
	const rounds, failing = 10, 5
	out := harness.NewReceiver(t)
	s := harness.NewService(t, harness.NewSim(t), fmt.Sprintf(troubledFlows, out.URL))
	s.Start()
	wantCounts := func(round int) {
		for chat := range burstChats {
			got := sdk.Text(out.Await(fmt.Sprint(round, "-", chat), 1)[0].At("js"))
			if want := fmt.Sprintf(`{"after":%[1]d,"before":%[1]d}`, round+1); got != want {
				t.Fatalf("round %d of chat %d gave %s, want %s", round, chat, got, want)
			}
		}
	}
	data := func(round, chat int) sdk.Object {
		return sdk.Object{"deep": (round+chat)%7 == 0, "wait": (round+chat)%5 == 0, "fail": round == failing}
	}
	raiseRounds(s, "custom.count", 0, rounds, data)
	out.Await(fmt.Sprint(failing+1, "-0"), 1)
	s.Crash()
	wantCounts(rounds - 1)

	failed := func() []harness.Document { return s.Call("GET /v1/runs?status=failed&limit=100", nil).Items("items") }
	for _, run := range failed() {
		s.Call("POST /v1/runs/"+run.Text("id")+"/retry", nil).Want(http.StatusAccepted)
	}
	raiseRounds(s, "custom.count", rounds, rounds+1, data)
	wantCounts(rounds)
	harness.Eventually(t, "the retries to fail as before", func() bool { return len(failed()) == burstChats })
}
