package e2e

import (
	"net/http"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
	"github.com/zapflow/zapflow/sdk"
)

func (s cloudShop) moveToCloud(flows string) {
	s.WriteFile("flows.yaml", cloudConfig(flows))
	harness.Eventually(s.t, "the move", func() bool { return s.Sim.State(harness.Shop).Cloud })
}

func TestALinkedNumbersTimerComesDueOnTheCloudAPI(t *testing.T) {
	t.Parallel()
	const flows = `flows: [{name: a, on: message.received, steps: [{wait: 3s}, {reply: Later}]}]`
	s := cloudShop{harness.Paired(t, "instances: {shop: {silent_after: 3s}}\n"+flows), t}
	s.moveToCloud(flows)
	s.hear(harness.Maria) // so this wait ends after the silence
	equal(t, "what arrived", sentTexts(s.Sim.AwaitSent(harness.Shop, 1)), "Later")
}

func TestALinkedNumbersBanDoesNotPauseTheCloudAPI(t *testing.T) {
	t.Parallel()
	s := cloudShop{harness.Paired(t, "instances: {shop: {}}"), t}
	s.Sim.Cause(simclient.Fault{Kind: simclient.Ban, Code: 101})
	s.events(sdk.InstanceBanned, 1)
	held := s.send(harness.Maria, `"template": {"name": "hello_world"}, "text": "Hello"`)
	s.moveToCloud("")
	s.outcome(held, "sent")
}

func TestAPauseThatOutlastsItsBanSaysWhatToDo(t *testing.T) {
	t.Parallel()
	s := cloudShop{harness.Paired(t, "instances: {shop: {}}"), t}
	s.Sim.Cause(simclient.Fault{Kind: simclient.Ban, Code: 101, Expires: 1})
	s.events(sdk.InstanceBanned, 1)
	s.AwaitStatus("shop", "connected")
	equal(t, "the detail", []string{s.Call("GET /v1/instances/shop", nil).Text("detail")}, "A ban paused sending. Resume the instance to send again.")
}

func TestAnInstanceOfTheAPIMovesBackFromTheCloud(t *testing.T) {
	t.Parallel()
	s := cloudShop{harness.NewService(t, harness.NewSim(t), "{}"), t}
	s.Start()
	s.Call("POST /v1/instances", `{"name": "shop", "cloud": {"phone_number_id": "1", "account_id": "2", "token": "a", "app_secret": "s", "verify_token": "v"}}`).Want(http.StatusCreated)
	s.AwaitStatus("shop", "connected")
	refusal := s.Call("POST /v1/instances/shop/pair", nil).Want(http.StatusConflict).Text("detail")
	equal(t, "the refusal", []string{refusal}, "the instance's provider cannot do that: the number is on the Cloud API")
	s.Call("PATCH /v1/instances/shop", `{}`).Want(http.StatusOK) // what a patch leaves out stays
	s.Call("POST /v1/instances/shop/pair", nil).Want(http.StatusConflict)
	s.Call("PATCH /v1/instances/shop", `{"cloud": null}`).Want(http.StatusOK)
	s.AwaitStatus("shop", "unpaired")
	s.Call("POST /v1/instances/shop/pair", nil).Want(http.StatusOK)
}
