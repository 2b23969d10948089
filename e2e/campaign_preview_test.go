package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/zapflow/zapflow/e2e/harness"
)

// previewed is the texts of a preview, and then the line and reason of each row that is left out.
func previewed(s *harness.Service, body map[string]any) (lines []string) {
	body["name"] = "january"
	preview := s.Call("POST /v1/campaigns/preview", body).Want(http.StatusOK)
	for _, message := range preview.Items("messages") {
		lines = append(lines, strings.TrimSpace(message.Text("send_at")+" "+strings.ReplaceAll(message.Text("text"), "\u00a0", " ")))
	}
	for _, row := range preview.Items("left_out") {
		lines = append(lines, row.Text("line")+" "+row.Text("reason"))
	}
	return lines
}

func TestCampaignComputesWithDatesAndAmountsAsTheyAreWritten(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "off"))
	file := []byte("cel;valor;vence\n11988887777;1 234,5;02/03/2999\n11977776666;R$ 89,90;2999-03-02\n11966665555;1,234.50;2 de março de 2999\n" +
		"11955554444;1.234;02/03/2999\n11955553333;10;31/02/2999\n11955552222;0.125;02/03/2999\n")
	equal(t, "the preview", previewed(s, map[string]any{
		"file": file, "send_at": `${{ date(row.vence) - duration("3d") }}`, "text": `${{ format_money(row.valor) }}, ${{ format_date(row.vence, "month") }}`,
	}), "2999-02-27T00:00:00-03:00 R$ 1.234,50, março", "2999-02-27T00:00:00-03:00 R$ 89,90, março", "2999-02-27T00:00:00-03:00 R$ 1.234,50, março",
		"2999-02-27T00:00:00-03:00 R$ 0,13, março", "5 invalid_message", "6 bad_date")
}

func TestCampaignLeavesOutRowsThatAFilterHides(t *testing.T) {
	t.Parallel()
	s, book := harness.Paired(t, fmt.Sprintf(inBrazil, "off")), excelize.NewFile()
	for line, cells := range map[int][]string{1: {"nome", "cel"}, 2: {"Owes", "11988887777"}, 3: {"Paid", "11977776666"}, 5: {"Paid", "11966665555"}, 7: {"Late", "11955554444"}} {
		harness.Must(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", line), &cells))
		harness.Must(t, book.SetRowVisible("Sheet1", line, cells[0] != "Paid"))
	}
	file, err := book.WriteToBuffer()
	harness.Must(t, err)
	equal(t, "the preview", previewed(s, map[string]any{"file": file.Bytes(), "text": "${{ row.nome }}"}), "Owes", "Late", "3 hidden", "5 hidden")
}

func TestPreviewOfAFlowShowsWhatItsRowsAloneDecide(t *testing.T) {
	t.Parallel()
	s := harness.Paired(t, fmt.Sprintf(inBrazil, "off")+`
vars: {sign: Shop}
flows:
  - name: remind
    on: campaign.row
    if: fold(data.row.status) != "pago"
    steps: [{set: {reminded: true}}, {reply: "${{ data.row.nome ?? 'Olá' }}: ${{ data.row.valor }} (${{ vars.sign }})"}]
  - name: later
    on: campaign.row
    if: now().Year() > 2999 && data.row.status != ""
    steps: [{reply: "${{ state.greeting }} ${{ data.row.cel }}"}]
`)
	file := []byte("nome;cel;valor;status\n;11988887777;10;\nAna;11977776666;;\nBia;11966665555;30;Pago\n")
	equal(t, "the preview", previewed(s, map[string]any{"file": file, "flow": "remind"}), "Olá: 10 (Shop)", "3 empty_cell", "4 flow_if")
	equal(t, "what only a run can tell", previewed(s, map[string]any{"file": file, "flow": "later"}), "", "", "")

	s.WriteFile("other.csv", "nome;cel;total\nAna;11977776666;10\n")
	output, _ := campaignCommand(t, s, "other.csv", "--name", "other", "--flow", "remind", "--yes")
	wantAll(t, output, "--flow: the first message of remind needs the column valor, and the file has nome, cel, total")
	output, _ = campaignCommand(t, s, "other.csv", "--name", "other", "--flow", "later", "--yes")
	wantAll(t, output, "0 sent", "1 skipped by the flow")
}

func TestCloudCampaignLeavesOutThoseWhomOnlyATemplateReaches(t *testing.T) {
	s := newCloudShop(t, `flows:
  - {name: plain, on: campaign.row, steps: [reply: Hello]}
  - {name: named, on: campaign.row, steps: [{ask: "${{ data.row.name }}?"}]}
  - {name: approved, on: campaign.row, steps: [{reply: {text: Hello, template: {name: hello, language: en_US}}}]}`)
	s.Sim.Says(harness.Maria, "hi")
	s.events("message.received", 1)
	file := []byte("name,phone\nMaria,+" + harness.Maria + "\nStranger,+5511955554444\n")
	preview := func(body map[string]any) []string {
		body["file"] = file
		return previewed(s.Service, body)
	}
	equal(t, "a text", preview(map[string]any{"text": "Hello"}), "Hello", "3 window_closed")
	equal(t, "a text for later", preview(map[string]any{"text": "Hello", "send_at": "2999-01-01 09:00"}), "2 window_closed", "3 window_closed")
	equal(t, "with a template", preview(map[string]any{"text": "Hello", "template": map[string]any{"name": "hello", "language": "en_US"}}), "Hello", "Hello")
	equal(t, "a flow", preview(map[string]any{"flow": "plain"}), "", "3 window_closed")
	equal(t, "a flow that asks", preview(map[string]any{"flow": "named"}), "Maria?", "3 window_closed")
	equal(t, "a flow with a template", preview(map[string]any{"flow": "approved"}), "", "")
	started := s.Call("POST /v1/campaigns", map[string]any{"name": "january", "file": file, "text": "Hello"}).Want(http.StatusAccepted)
	equal(t, "left out", []string{started.Text("left_out")}, "1")
}
