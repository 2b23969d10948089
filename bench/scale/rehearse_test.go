package scale

import (
	"strings"
	"testing"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
)

// BenchmarkRehearse plays messages that each got a model's answer, a change of state and webhooks.
func BenchmarkRehearse(b *testing.B) {
	atSizes(b, 1000, func(b *testing.B, size int) {
		openAI, sink := openaitest.New(), rig.NewSink(b, 0)
		defer openAI.Close()
		for range size {
			openAI.Script(openaitest.Answer{Text: "We open at nine."})
		}
		s := paired(b, gateway(sink)+"openai: {base_url: "+openAI.URL+"/v1, api_key: "+openaitest.Key+`}
flows:
  - name: agent
    on: message.received
    steps: [{set: {visits: "${{ (state.visits ?? 0) + 1 }}"}}, {llm: {history: 10}}, {reply: "${{ steps.llm.text }} ${{ state.visits }}"}]`)
		for n := range size {
			s.Sim.Write(rig.Text(harness.Shop, n, size/10))
		}
		s.Sim.AwaitSent(harness.Shop, size)
		var output string
		reportMillis(b, "rehearse", timed(func() {
			process := harness.Start(b, s.Dir, s.Env, s.Binary, "rehearse")
			process.Wait()
			output = process.Output()
		}))
		if !strings.HasSuffix(output, "no difference.\n") {
			b.Fatal(output)
		}
	})
}
