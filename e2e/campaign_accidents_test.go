package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func greeting(name string, rows int) map[string]any {
	return map[string]any{"name": name, "file": people(rows), "text": "${{ row.name }}"}
}

// wantEachOnce checks that the number has sent so many messages, each with a text of its own.
func wantEachOnce(t *testing.T, sim *harness.Sim, count int) {
	t.Helper()
	ids, said := map[string]bool{}, map[string]bool{}
	for _, sent := range sim.AwaitSent(harness.Shop, count) {
		ids[sent.ID], said[sent.Text] = true, true
	}
	equal(t, "messages and texts", []int{len(ids), len(said)}, count, count)
}

func TestCampaignLosesNoRowToALogout(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "1/h"))
	s.Call("POST /v1/campaigns", greeting("all", 100)).Want(http.StatusAccepted)
	awaitCampaign(t, s, "all", "sent=1")
	s.Sim.Cause(simclient.Fault{Kind: simclient.Logout})
	awaitCampaign(t, s, "all", "status=paused reason=logged_out")
	later := greeting("later", 30)
	later["text"] = "Later, ${{ row.name }}"
	s.Call("POST /v1/campaigns", later).Want(http.StatusAccepted)
	s.Call("POST /v1/campaigns/all/resume", nil).Want(http.StatusOK)
	awaitCampaign(t, s, "later", "status=paused reason=logged_out failed=0")
	awaitCampaign(t, s, "all", "status=paused reason=logged_out failed=0")

	s.WriteFile("flows.yaml", fmt.Sprintf(inBrazil, "off"))
	s.Crash()
	s.Pair("shop", harness.Shop)
	for name, rows := range map[string]int{"all": 100, "later": 30} {
		s.Call("POST /v1/campaigns/"+name+"/resume", nil).Want(http.StatusOK)
		awaitCampaign(t, s, name, fmt.Sprint("status=done sent=", rows))
	}
	wantEachOnce(t, s.Sim, 130)
}

func TestCampaignPausesOnANumberThatWasRestrictedBefore(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "1/s"))
	s.Sim.Cause(simclient.Fault{Kind: simclient.Restrict, Expires: 3600})
	for _, name := range []string{"first", "second"} {
		s.Call("POST /v1/campaigns", greeting(name, 100)).Want(http.StatusAccepted)
		awaitCampaign(t, s, name, "status=paused reason=restricted")
	}
}

func TestCampaignEndsThoughItsFlowWantsFewRows(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "off")+`flows: [{name: some, on: campaign.row, if: data.row.name == "P1" || state.always == true, steps: [reply: Hello]}]`)
	s.Call("POST /v1/campaigns", map[string]any{"name": "some", "file": people(3), "flow": "some"}).Want(http.StatusAccepted)
	awaitCampaign(t, s, "some", "status=done sent=1 skipped=2")
}

func TestCampaignAfterDowntimeKeepsToExpiresAndHours(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, "instances: {shop: {pace: off}}\n")
	due := time.Now().UTC().Add(3 * time.Second)
	file := []byte("name,phone,at\nFuture,+5511988887777,2999-01-01 09:00\n")
	for i := range 30 {
		file = fmt.Appendf(file, "P%d,+55119555%05d,%s\n", i, i, due.Format(time.DateTime))
	}
	for name, limit := range map[string][2]string{"expiring": {"expires", "1s"}, "closed": {"hours", closedNow()}, "late": {"expires", "1h"}} {
		body := map[string]any{"name": name, "file": file, "text": name + " ${{ row.name }}", "send_at": "${{ row.at }}", limit[0]: limit[1]}
		s.Call("POST /v1/campaigns", body).Want(http.StatusAccepted)
	}
	s.Kill()
	time.Sleep(time.Until(due.Add(time.Second))) // the downtime
	s.Start()
	awaitCampaign(t, s, "late", "status=running sent=30 queued=1")
	awaitCampaign(t, s, "expiring", "status=running failed=30 queued=1")
	awaitCampaign(t, s, "closed", "status=running queued=31")
	wantEachOnce(t, s.Sim, 30)
}

func TestCampaignThatTheNumberCannotSendIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "off"))
	body := map[string]any{"name": "offer", "file": people(100), "template": map[string]any{"name": "hello_world"}}
	equal(t, "the preview", []string{s.Call("POST /v1/campaigns/preview", body).Want(http.StatusOK).Text("count")}, "0")
	if refusal := s.Call("POST /v1/campaigns", body).Want(http.StatusUnprocessableEntity); !strings.Contains(refusal.Text("detail"), "template") {
		t.Errorf("%s", refusal.Document)
	}
}

func TestCampaignOfTemplatesOnTheCloudAPI(t *testing.T) {
	s := newCloudShop(t, "")
	s.set(simclient.Number{Templates: []simclient.Template{
		{Name: "bill", Language: "pt_BR", Category: "UTILITY", Components: []simclient.TemplateComponent{{Type: "BODY", Text: "Hello {{1}}, on {{2}}."}}},
	}})
	template := map[string]any{"name": "bill", "language": "pt_BR", "params": []any{"${{ row.name }}", "${{ row.phone }}"}}
	s.Call("POST /v1/campaigns", map[string]any{"name": "bills", "file": people(80), "template": template}).Want(http.StatusAccepted)
	awaitCampaign(t, s.Service, "bills", "status=done sent=80")
	if request := string(s.Sim.AwaitSent(harness.Shop, 80)[0].Message); !strings.Contains(request, `"+55119555000`) {
		t.Errorf("a cell is no text in %s", request)
	}
	template["name"] = "unknown"
	s.Call("POST /v1/campaigns", map[string]any{"name": "typo", "file": people(1000), "template": template}).Want(http.StatusAccepted)
	awaitCampaign(t, s.Service, "typo", "status=paused reason=failures sent=0")
}

func TestCampaignGoesOnWhenItsNodeDies(t *testing.T) {
	t.Parallel()
	const rows = 300
	c := harness.NewCluster(t, 2, fmt.Sprintf(inBrazil, "100/s"))
	c.Start()
	c.Nodes[0].Pair("shop", harness.Shop)
	owner, other := c.Owner(c.Nodes[0], "shop")
	other.Call("POST /v1/campaigns", greeting("all", rows)).Want(http.StatusAccepted)
	equal(t, "through the other node", []string{other.Call("POST /v1/campaigns/all/pause", nil).Text("status"), other.Call("GET /v1/campaigns", nil).Text("items.0.total")}, "paused", "300")
	equal(t, "the report", []int{strings.Count(string(other.Call("GET /v1/campaigns/all/report.csv", nil).Want(http.StatusOK).Document), "\n")}, rows+1)
	other.Call("POST /v1/campaigns/all/resume", nil).Want(http.StatusOK)
	c.Sim.AwaitSent(harness.Shop, 110)
	owner.Kill()
	awaitCampaign(t, other, "all", fmt.Sprint("status=done sent=", rows))
	equal(t, "posted again", []string{other.Call("POST /v1/campaigns", greeting("all", rows)).Text("duplicate")}, "true")
	wantEachOnce(t, c.Sim, rows)
}

func TestCampaignHeedsAnOptOutAndAnErasureWhileItSends(t *testing.T) {
	t.Parallel()
	for kind, sends := range map[string][2]string{"message": {"text", "${{ row.name }}"}, "flow": {"flow", "greet"}} {
		s := harness.Paired(t, fmt.Sprintf(inBrazil, "off")+`flows: [{name: greet, on: campaign.row, steps: [{reply: "${{ data.row.name }}"}]}]`)
		queueOffers(s, "shop", harness.Shop, 0)
		s.Call("POST /v1/campaigns", map[string]any{"name": kind, "file": people(300), sends[0]: sends[1]}).Want(http.StatusAccepted)
		harness.Eventually(t, "rows in the queue", func() bool { return len(s.Call("GET /v1/messages?status=queued", nil).Items("items")) > 5 })
		for _, row := range []int{1, 290} { // one is in the queue, and one is not yet
			s.Call(fmt.Sprintf("PATCH /v1/chats/55119555%05d", row), `{"opted_out": true}`).Want(http.StatusOK)
			s.Call(fmt.Sprintf("DELETE /v1/people/55119555%05d", row+1), nil).Want(http.StatusOK)
		}
		s.Sim.Cause(simclient.Fault{Kind: "clear"})
		s.Crash()
		awaitCampaign(t, s, kind, "status=done sent=296 opted_out=2 cancelled=2 failed=0")
		wantEachOnce(t, s.Sim, 296)
	}
}

func TestCampaignWhoseWaitsEndAtOnceLetsAnAnswerPass(t *testing.T) {
	t.Parallel()
	const rows, wait = 3000, 8 * time.Second
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "off")+`flows:
  - {name: echo, on: message.received, steps: [reply: Hello]}
  - {name: later, on: campaign.row, steps: [wait: `+wait.String()+`]}`)
	s.Call("POST /v1/campaigns", map[string]any{"name": "later", "file": people(rows), "flow": "later"}).Want(http.StatusAccepted)
	harness.Eventually(t, "the last row to begin", func() bool {
		return s.Call("GET /v1/events?type=campaign.row&limit=1", nil).Text("items.0.data.line") == fmt.Sprint(rows+1)
	})
	s.Call("POST /v1/campaigns/later/pause", nil).Want(http.StatusOK)
	time.Sleep(wait)
	s.Call("POST /v1/campaigns/later/resume", nil).Want(http.StatusOK)
	s.Sim.Says(harness.Maria, "Hi")
	s.Sim.AwaitSent(harness.Shop, 1)
	equal(t, "when the answer has left", []string{s.Call("GET /v1/campaigns/later", nil).Text("status")}, "running")
	awaitCampaign(t, s, "later", fmt.Sprint("status=done skipped=", rows))
}

func TestCampaignEndsWithItsInstance(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), "flows: []\n")
	s.Start()
	s.Call("POST /v1/instances", `{"name": "shop", "pace": "1/h"}`).Want(http.StatusCreated)
	s.Pair("shop", harness.Shop)
	s.Call("POST /v1/campaigns", greeting("all", 500)).Want(http.StatusAccepted)
	awaitCampaign(t, s, "all", "sent=1")
	s.Call("DELETE /v1/instances/shop", nil)
	harness.Eventually(t, "the name to be free", func() bool { return s.Call("POST /v1/instances", `{"name": "shop"}`).Status == http.StatusCreated })
	equal(t, "the next client's campaigns", []string{s.Call("GET /v1/campaigns", nil).Text("items")}, "[]")
	wantEachOnce(t, s.Sim, 1)
}
