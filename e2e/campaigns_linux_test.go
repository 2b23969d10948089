package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
	"github.com/zapflow/zapflow/sdk"
)

func TestCampaignPostedAtOnceOrCutShortIsStoredOnce(t *testing.T) {
	t.Parallel()
	const rows = 40_000
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "1/h"))
	// post leaves the answer unread, since the service may die first.
	post := func(name string) (done func()) {
		request, err := http.NewRequest(http.MethodPost, s.URL+"/v1/campaigns", strings.NewReader(sdk.Text(greeting(name, rows))))
		harness.Must(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + harness.AdminToken}, "Content-Type": {"application/json"}}
		var posting sync.WaitGroup
		posting.Go(func() {
			if response, err := http.DefaultClient.Do(request); err == nil {
				_ = response.Body.Close()
			}
		})
		return posting.Wait
	}
	limitFiles := func(size uint64) {
		harness.Must(t, unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	logSize := func() int64 {
		info, err := os.Stat(filepath.Join(s.Dir, "data", "zapflow.db-log"))
		harness.Must(t, err)
		return info.Size()
	}
	before, cutShort := logSize(), post("killed")
	harness.Eventually(t, "some rows to be stored", func() bool { return logSize() > before+200_000 })
	s.Crash()
	cutShort()

	s.AwaitStatus("shop", "connected")
	limitFiles(uint64(logSize()) + 200_000)
	s.Call("POST /v1/campaigns", greeting("full", rows)).Want(http.StatusServiceUnavailable)
	limitFiles(unix.RLIM_INFINITY)
	s.AwaitStatus("shop", "connected")

	for _, name := range []string{"killed", "full"} {
		other := post(name)
		s.Call("POST /v1/campaigns", greeting(name, rows)).Want(http.StatusAccepted)
		other()
		equal(t, "the rows", []string{s.Call("GET /v1/campaigns/"+name, nil).Text("total")}, fmt.Sprint(rows))
		s.Sim.AwaitSent(harness.Shop, 1)
		s.Call("POST /v1/campaigns/"+name+"/cancel", nil).Want(http.StatusOK)
		awaitCampaign(t, s, name, "status=cancelled queued=0")
	}
	wantEachOnce(t, s.Sim, 1)
}

func TestCampaignThatFillsTheDiskIsTakenBack(t *testing.T) {
	t.Parallel()
	s := harness.NewService(t, harness.NewSim(t), "instances: {shop: }\n")
	disk := mountSmallDisk(t, s)
	harness.Must(t, os.WriteFile(filepath.Join(disk, "ballast"), make([]byte, 40<<20), 0o600))
	s.Start()
	s.Pair("shop", harness.Shop)
	file := []byte("name,phone\n")
	for i := range 90_000 {
		file = fmt.Appendf(file, "%s,+55119555%05d\n", strings.Repeat("x", 1000), i)
	}
	s.Call("POST /v1/campaigns", map[string]any{"name": "wide", "file": file, "text": "Hello"}).Want(http.StatusServiceUnavailable)
	s.Await("the disk has room again")
	s.AwaitStatus("shop", "connected")
	s.Call("GET /v1/campaigns/wide", nil).Want(http.StatusNotFound)
}

func TestCampaignRowsExpireOnlyOnceItHasEnded(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "off")+"keep: {events: 1s, messages: 1s, media: 1s}\n")
	queueOffers(s, "shop", harness.Shop, 0)
	body := greeting("terms", 150)
	body["media"] = map[string]any{"type": "document", "file_name": "terms.txt", "base64": []byte("The terms")}
	s.Call("POST /v1/campaigns", body).Want(http.StatusAccepted)
	s.Call("POST /v1/campaigns", greeting("over", 1)).Want(http.StatusAccepted)
	s.Call("POST /v1/campaigns/over/cancel", nil).Want(http.StatusOK)
	expired := func(name string) {
		harness.Eventually(t, "the rows to expire", func() bool { return s.Call("GET /v1/campaigns/"+name+"/report.csv", nil).Status == http.StatusGone })
	}
	expired("over")
	s.Sim.Cause(simclient.Fault{Kind: "clear"})
	s.Crash()
	awaitCampaign(t, s, "terms", "status=done sent=150")
	expired("terms")
	again := s.Call("POST /v1/campaigns", body).Want(http.StatusAccepted)
	equal(t, "posted again", []string{again.Text("duplicate"), again.Text("sent")}, "true", "150")
}
