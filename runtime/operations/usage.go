package operations

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/flows/sheet"
	"github.com/zapflow/zapflow/sdk"
)

// UsageRequest chooses the rows of a bill.
type UsageRequest struct {
	Instance string   `query:"instance" doc:"Only this instance."`
	From     string   `query:"from" format:"date" doc:"The first day, in each instance's time zone. The default is the first of the month."`
	To       string   `query:"to" format:"date" doc:"The last day. The default is today."`
	By       []string `query:"by" enum:"instance,day,flow,model" doc:"What to keep apart, as in instance,model. The default is all four."`
}

// UsageKey says whose usage a row is. What the request does not keep apart is absent.
type UsageKey struct {
	Instance string `json:"instance,omitempty"`
	Day      string `json:"day,omitempty"`
	Flow     string `json:"flow,omitempty" doc:"Absent for messages that came in, or that the API sent."`
	Model    string `json:"model,omitempty" doc:"Absent for messages."`
}

// UsageRow is one line of a bill.
type UsageRow struct {
	UsageKey
	sdk.Usage
}

// UsageReport is a bill.
type UsageReport struct {
	Items []UsageRow `json:"items" nullable:"false"`
	Total sdk.Usage  `json:"total"`
}

var usageOperations = []*Operation{
	Declare(Spec{ID: "get-usage", Route: "GET /v1/usage", Needs: CanRead, Summary: "Get the tokens, audio seconds and messages that were used, by instance, day, flow and model."},
		reportUsage),
	DeclareRaw(Spec{ID: "get-usage-csv", Route: "GET /v1/usage.csv", Needs: CanRead, Gives: "text/csv", Summary: "Get the usage as a spreadsheet."}, usageAsCSV),
}

func reportUsage(_ context.Context, c Caller, in *UsageRequest) (report UsageReport, _ error) {
	if in.To != "" && in.From > in.To {
		return report, Invalid("from", "it is after to")
	}
	instances, err := c.Instances(in.Instance)
	if err != nil {
		return report, err
	}
	sums := map[UsageKey]sdk.Usage{}
	add := func(key UsageKey, used sdk.Usage) {
		for name, part := range map[string]*string{"instance": &key.Instance, "day": &key.Day, "flow": &key.Flow, "model": &key.Model} {
			if len(in.By) > 0 && !slices.Contains(in.By, name) {
				*part = ""
			}
		}
		report.Total.Add(used)
		used.Add(sums[key])
		sums[key] = used
	}
	for _, each := range instances {
		month := cmp.Or(in.To, each.parts.Usage.Today())[:len("2006-01")]
		for row := range each.parts.Usage.Days(cmp.Or(in.From, month), in.To) {
			add(UsageKey{each.Name(), row.Day, row.Flow, row.Model}, row.Usage)
		}
		if err := each.synced(); err != nil {
			return report, err
		}
	}
	others, err := askPeers[UsageReport](c, in.Instance)
	for _, other := range others {
		for _, row := range other.Items {
			add(row.UsageKey, row.Usage)
		}
	}
	report.Items = []UsageRow{}
	for _, key := range slices.SortedFunc(maps.Keys(sums), func(a, b UsageKey) int { return slices.Compare(a.cells(), b.cells()) }) {
		report.Items = append(report.Items, UsageRow{key, sums[key]})
	}
	return report, err
}

func (k UsageKey) cells() []string { return []string{k.Instance, k.Day, k.Flow, k.Model} }

type usageCSVRequest struct {
	UsageRequest
	Country string `query:"country" pattern:"^[A-Za-z]{2}$" doc:"Whose Excel is to open it, such as BR, where cells are separated by semicolons. Without it, they are by commas."`
}

func usageAsCSV(ctx context.Context, c Caller, in *usageCSVRequest) (*Download, error) {
	report, err := reportUsage(ctx, c, &in.UsageRequest)
	if err != nil {
		return nil, err
	}
	if c.FromPeer() {
		body, err := json.Marshal(report)
		return &Download{Type: "application/json", Body: body}, err
	}
	rows := [][]string{{"instance", "day", "flow", "model", "input_tokens", "output_tokens", "audio_seconds", "messages_received", "messages_sent"}}
	for _, row := range report.Items {
		cells := row.cells()
		// Whole seconds, since a decimal point is a thousands mark in half of the world's spreadsheets.
		for _, count := range []int{row.InputTokens, row.OutputTokens, int(math.Round(row.AudioSeconds)), row.MessagesReceived, row.MessagesSent} {
			cells = append(cells, strconv.Itoa(count))
		}
		rows = append(rows, cells)
	}
	var body bytes.Buffer
	err = sheet.WriteCSV(&body, sheet.In(in.Country).Separator(), slices.Values(rows))
	return NewDownload("text/csv; charset=utf-8", "usage.csv", body.Bytes()), err
}
