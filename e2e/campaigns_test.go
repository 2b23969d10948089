package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/flows/sheet"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

const (
	inBrazil = "instances: {shop: {country: BR, timezone: America/Sao_Paulo, pace: %s}}\n"
	invoices = "Cobran\xe7as de janeiro;;\r\n\r\nNOME;Telefone Celular;Valor Devido\r\n" +
		"Maria Concei\xe7\xe3o;(11) 98888-7777;R$ 1.234,50\r\n" +
		"=cmd();11977776666;10\r\n" +
		"Maria Concei\xe7\xe3o;+55 11 8888-7777;R$ 1.234,50\r\n" +
		"Rounded;5,51199E+12;10\r\n" +
		"Short;98888-7777;10\r\n" +
		"Owes nothing;11 96666-5555;\r\n" +
		"Gone;11 95555-4444;10\r\n"
	invoiceText = "Olá ${{ row.nome }}: ${{ row.valor_devido }}"
)

func people(count int) []byte {
	file := []byte("name,phone\n")
	for i := range count {
		file = fmt.Appendf(file, "P%d,+55119555%05d\n", i, i)
	}
	return file
}

func campaignCommand(t *testing.T, s *harness.Service, args ...string) (output string, code int) {
	process := harness.Start(t, s.Dir, s.Env, s.Binary, append([]string{"campaign"}, args...)...)
	code = process.Wait()
	return process.Output(), code
}

// awaitCampaign waits for fields and their values, as in "sent=2 status=done".
func awaitCampaign(t *testing.T, s *harness.Service, name, want string) {
	t.Helper()
	var last harness.Response
	defer func() {
		if t.Failed() {
			t.Logf("%s", last.Document)
		}
	}()
	harness.Eventually(t, name+" to have "+want, func() bool {
		last = s.Call("GET /v1/campaigns/"+name, nil)
		for pair := range strings.FieldsSeq(want) {
			if field, value, _ := strings.Cut(pair, "="); last.Text(field) != value {
				return false
			}
		}
		return true
	})
}

func TestCampaignFromPreviewToReportAndErasure(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "1/h"))
	s.Call("PATCH /v1/chats/5511955554444", `{"opted_out": true}`).Want(http.StatusOK)
	body := map[string]any{"name": "january", "file": []byte(invoices), "text": invoiceText}
	preview := s.Call("POST /v1/campaigns/preview", body).Want(http.StatusOK)
	var leftOut []string
	for _, row := range preview.Items("left_out") {
		leftOut = append(leftOut, row.Text("line")+" "+row.Text("reason"))
	}
	equal(t, "left out", leftOut, "6 repeat", "7 bad_phone", "8 bad_phone", "9 empty_cell", "10 opted_out")
	equal(t, "the preview", []string{preview.Text("count"), preview.Text("messages.0.text")}, "2", "Olá Maria Conceição: R$ 1.234,50")
	if ends, _ := time.Parse(time.RFC3339, preview.Text("ends_at")); time.Until(ends).Round(10*time.Minute) != time.Hour {
		t.Errorf("two messages at one an hour end at %s", ends)
	}
	s.Call("GET /v1/campaigns/january", nil).Want(http.StatusNotFound)

	s.WriteFile("january.csv", invoices)
	if output, code := campaignCommand(t, s, "january.csv", "--name", "january", "--text", invoiceText); code == 0 || !strings.Contains(output, "line 7: ") {
		t.Errorf("with no answer to its question: %s", output)
	}
	s.Call("POST /v1/campaigns", body).Want(http.StatusAccepted)
	sent := s.Sim.AwaitSent(harness.Shop, 1)[0]
	harness.Must(t, s.Sim.Receipt(t.Context(), simclient.Receipt{Account: harness.Shop, From: harness.Maria, IDs: []string{sent.ID}, Type: "read"}))
	s.Sim.Says(harness.Maria, "Obrigada")
	awaitCampaign(t, s, "january", "status=running total=7 left_out=5 queued=1 sent=1 delivered=1 read=1 replied=1 opted_out=1")
	s.Call("PATCH /v1/chats/"+harness.Maria, `{"opted_out": true}`).Want(http.StatusOK)
	equal(t, "posted again", []string{s.Call("POST /v1/campaigns", body).Text("duplicate")}, "true")
	body["text"] = "other"
	s.Call("POST /v1/campaigns", body).Want(http.StatusConflict)

	report := string(s.Call("GET /v1/campaigns/january/report.csv", nil).Want(http.StatusOK).Document)
	for _, want := range []string{"\ufeffNOME;Telefone Celular;Valor Devido;line;outcome;", "R$ 1.234,50;4;read;", ";yes;yes\r\n'=cmd();11977776666;10;5;queued;"} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
	if output, code := campaignCommand(t, s, "report", "january", "out.xlsx"); code != 0 {
		t.Fatal(output)
	}
	workbook, err := os.ReadFile(filepath.Join(s.Dir, "out.xlsx"))
	harness.Must(t, err)
	var names []string
	for row, err := range sheet.Rows(workbook) {
		harness.Must(t, err)
		names = append(names, row.Cells[0])
	}
	equal(t, "the workbook", names[:3], "NOME", "Maria Conceição", "=cmd()")

	export := s.Call("GET /v1/people/"+harness.Maria+"/export", nil).Want(http.StatusOK).Document
	archive, err := zip.NewReader(bytes.NewReader(export), int64(len(export)))
	harness.Must(t, err)
	file, err := archive.Open("shop/campaigns.json")
	harness.Must(t, err)
	listed, _ := io.ReadAll(file)
	equal(t, "her rows in the export", []int{bytes.Count(listed, []byte("Conceição")), bytes.Count(listed, []byte("cmd"))}, 2, 0)
	equal(t, "erased", []string{s.Call("DELETE /v1/people/"+harness.Maria, nil).Text("campaign_rows"), s.Call("DELETE /v1/people/"+harness.Joao, nil).Text("campaign_rows")}, "2", "1")
	if report := s.Call("GET /v1/campaigns/january/report.csv", nil).Document; regexp.MustCompile("Maria|cmd|7777666").Match(report) {
		t.Errorf("after the erasures:\n%s", report)
	}
	awaitCampaign(t, s, "january", "status=done total=7 queued=0 cancelled=1")
}

func TestCampaignSendsEachRowOnceThroughAPauseAndKills(t *testing.T) {
	t.Parallel()
	const rows = 200
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "off"))
	queueOffers(s, "shop", harness.Shop, 0)
	body := map[string]any{"name": "all", "file": people(rows), "text": "${{ row.name }}"}
	s.Call("POST /v1/campaigns", body).Want(http.StatusAccepted)
	s.Call("POST /v1/campaigns/all/pause", nil).Want(http.StatusOK)
	s.Sim.Cause(simclient.Fault{Kind: "clear"})
	s.Crash()
	s.Call("POST /v1/messages", `{"to": "+5511955500000", "text": "answer"}`).Want(http.StatusAccepted)
	equal(t, "while paused", []string{s.Sim.AwaitSent(harness.Shop, 1)[0].Text}, "answer")
	awaitCampaign(t, s, "all", "status=paused sent=0")
	s.Call("POST /v1/campaigns/all/resume", nil).Want(http.StatusOK)
	s.Sim.AwaitSent(harness.Shop, 20)
	s.Crash()
	s.Call("POST /v1/campaigns", body).Want(http.StatusAccepted)
	awaitCampaign(t, s, "all", fmt.Sprint("status=done sent=", rows))
	ids := map[string]bool{}
	for _, sent := range s.Sim.AwaitSent(harness.Shop, rows+1) {
		ids[sent.ID] = true
	}
	equal(t, "messages", []int{len(ids)}, rows+1)
}

func TestCampaignPausesItself(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "off"))
	s.Call("POST /v1/campaigns", map[string]any{"name": "broken", "file": people(500), "media": map[string]any{"type": "image", "id": "none"}}).Want(http.StatusAccepted)
	awaitCampaign(t, s, "broken", "status=paused reason=failures")
	s.Call("DELETE /v1/messages?batch=broken", nil).Want(http.StatusOK)
	awaitCampaign(t, s, "broken", "status=cancelled queued=0")
	s.Call("POST /v1/campaigns/broken/resume", nil).Want(http.StatusConflict)

	s.Sim.Cause(simclient.Fault{Kind: simclient.Restrict, Expires: 3600})
	s.Call("POST /v1/campaigns", map[string]any{"name": "refused", "file": people(500), "text": "hi"}).Want(http.StatusAccepted)
	awaitCampaign(t, s, "refused", "status=paused reason=restricted")
}

func TestCampaignOfAFlowIsControlledOnEveryNumber(t *testing.T) {
	t.Parallel()
	s := twoNumbers(t, `
flows:
  - name: confirm
    on: campaign.row
    if: data.row.name != "P2" || state.always == true
    steps:
      - reply: Hello ${{ data.row.name }}
      - reply: {text: Much later, send_at: 2999-01-01 09:00}
      - wait: 3s
      - reply: Again
      - wait: {until: 2999-01-01}
  - {name: other, on: campaign.row, steps: [reply: Wrong flow]}
`)
	for _, instance := range []string{"shop", "clinic"} {
		s.Call("POST /v1/campaigns", map[string]any{"instance": instance, "name": "visits", "file": people(3), "flow": "confirm"}).Want(http.StatusAccepted)
	}
	awaitCampaign(t, s, "visits", "status=running total=6 sent=4 skipped=2")
	s.Call("POST /v1/campaigns/visits/pause", nil).Want(http.StatusOK)
	time.Sleep(3 * time.Second) // the waits end
	equal(t, "queued while paused", []string{s.Call("GET /v1/queue", nil).Text("total")}, "4")
	s.Call("POST /v1/campaigns/visits/resume", nil).Want(http.StatusOK)
	equal(t, "after the resume", []string{s.Sim.AwaitSent(harness.Shop, 4)[3].Text, s.Sim.AwaitSent(clinic, 4)[3].Text}, "Again", "Again")

	waiting := func(count int) (runs []harness.Document) {
		harness.Eventually(t, fmt.Sprint(count, " waiting runs"), func() bool {
			runs = s.Call("GET /v1/runs?status=waiting", nil).Items("items")
			return len(runs) == count
		})
		return runs
	}
	one := waiting(4)[0].Text("id")
	cancel := harness.Start(t, s.Dir, s.Env, s.Binary, "runs", "cancel", one)
	equal(t, "the exit of runs cancel", []int{cancel.Wait()}, 0)
	waiting(3)
	s.Call("DELETE /v1/runs/"+one, nil).Want(http.StatusConflict)
	s.Call("GET /v1/campaigns/visits/report.csv", nil).Want(http.StatusUnprocessableEntity)
	s.Call("POST /v1/campaigns/visits/cancel", nil).Want(http.StatusOK)
	waiting(0)
	equal(t, "queued after the cancel", []string{s.Call("GET /v1/queue", nil).Text("total")}, "0")
}

func TestCampaignReadsDatesByTheCountryAndRefusesByName(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "off"))
	file := []byte("cel\tdata\n11988887777\t02/03/2999 14h30\n11977776666\t01/25/2999\n11966665555\t01/01/2020\n")
	body := map[string]any{"name": "visits", "file": file, "send_at": "${{ row.data }}", "text": "${{ row.data }}"}
	preview := s.Call("POST /v1/campaigns/preview", body).Want(http.StatusOK)
	equal(t, "the dates", []string{preview.Text("messages.0.send_at"), preview.Text("messages.0.spelled"), preview.Text("left_out.0.reason"), preview.Text("overdue")},
		"2999-03-02T14:30:00-03:00", "sábado, 2 de março de 2999, 14:30 (America/Sao_Paulo)", "bad_date", "1")
	s.Call("POST /v1/campaigns", body).Want(http.StatusAccepted)
	awaitCampaign(t, s, "visits", "status=running queued=1 sent=1")

	for cause, wrong := range map[string]map[string]any{
		"did you mean":   {"text": "${{ row.dta }}"},
		"env":            {"text": "${{ env.PATH }}"},
		"no flow":        {"flow": "absent"},
		"hours":          {"text": "hi", "hours": "whenever"},
		"no column":      {"text": "hi", "phone": "fax"},
		"no rows":        {"text": "hi", "file": []byte("\n")},
		"every row":      {"text": "hi", "file": []byte("phone\n123\n")},
		"1,000,000 rows": {"text": "hi", "file": append([]byte("phone\n"), bytes.Repeat([]byte("11988887777\n"), 1_000_001)...)},
	} {
		wrong["name"] = "wrong"
		if wrong["file"] == nil {
			wrong["file"] = file
		}
		if refusal := s.Call("POST /v1/campaigns", wrong).Want(http.StatusUnprocessableEntity); !strings.Contains(refusal.Text("detail"), cause) {
			t.Errorf("%s: %s", cause, refusal.Document)
		}
	}

	manual, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "campaigns.md"))
	harness.Must(t, err)
	example := s.Call("POST /v1/campaigns/preview", regexp.MustCompile(`(?m)^\{"name".*$`).FindString(string(manual))).Want(http.StatusOK)
	equal(t, "the manual's example", []string{example.Text("messages.0.media.url")}, "https://example.com/Ana.pdf")

	s.WriteFile("terms.txt", "The terms")
	output, code := campaignCommand(t, s, filepath.Join(harness.Root(), "examples", "billing", "clientes.csv"), "--name", "terms", "--file", "terms.txt", "--text", "${{ row.nome }}", "--yes")
	if code != 0 || !strings.Contains(output, "terms done: 0 queued, 3 sent") {
		t.Errorf("a file for everyone: %s", output)
	}
}

func TestConsoleRunsACampaign(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.Paired(t, fmt.Sprintf(inBrazil, "1/h"))
	s.WriteFile("january.csv", invoices)
	s.WriteFile("terms.txt", "The terms")
	b.signIn(s.URL, harness.AdminToken)
	b.visit("Campaigns")
	b.click("button", "New campaign")
	b.await("dialog label", "Spreadsheet")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("input[name=file]"), []string{filepath.Join(s.Dir, "january.csv")}))
	b.press("input[name=name]", "", "january")
	b.press("textarea[name=text]", "", "Oi ${{ row.nome }}: ${{ row.valor_devido }}")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("input[name=attachment]"), []string{filepath.Join(s.Dir, "terms.txt")}))
	b.look("campaign-form")
	b.click("dialog button", "Preview")
	b.await("dialog .sample", "Oi Maria Conceição: R$ 1.234,50")
	b.await("dialog .code", "terms.txt")
	b.await("dialog pre", "Line 7: Bad phone")
	b.look("campaign-preview")
	b.click("dialog button", "Send to 3 rows")
	b.await(".funnel", "Sent133%")
	b.click("button", "Pause")
	b.await(".badge", "paused")
	b.look("campaign")
	b.click("button", "Cancel the campaign")
	b.click("dialog button", "Cancel the campaign")
	b.await(".badge", "cancelled")
	b.open("#/campaigns")
	b.await("td a", "january")
}
