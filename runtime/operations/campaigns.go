package operations

import (
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"iter"
	"maps"
	"mime"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/flows/sheet"
	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/campaigns"
)

const (
	// maxCampaignBody holds the largest file as base64, and a message beside it.
	maxCampaignBody = campaigns.MaxBytes/3*4 + 1<<20
	excelType       = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	campaignExample = `{"name": "january", "file": "bm9tZSxjZWx1bGFyCkFuYSwrNTUgMTEgOTg4ODgtNzc3Nwo=", "text": "Hello, ${{ row.nome }}"}`
)

// NewCampaign is a file, and what each of its rows becomes.
type NewCampaign struct {
	InstanceInBody
	File string `json:"file" doc:"A CSV, TSV or XLSX file, as base64."`
	campaigns.Spec
}

type campaignRequest struct {
	OfInstance
	Body NewCampaign
}

type campaignsRequest struct {
	Instance string `query:"instance" doc:"Only on this instance. Without it, on all that the token has."`
}

type namedCampaign struct {
	Named
	Instance string `query:"instance" doc:"Only on this instance. Without it, on all that the token has."`
}

// Campaign is the campaigns of one name, on however many instances.
type Campaign struct {
	campaigns.Campaign
	Instances []string `json:"instances" nullable:"false" doc:"Where it runs."`
	Duplicate bool     `json:"duplicate,omitempty" doc:"It had been posted before, and nothing is sent twice."`
}

var campaignOperations = []*Operation{
	Declare(Spec{
		ID: "create-campaign", Route: "POST /v1/campaigns", Needs: CanSend, Status: http.StatusAccepted, MaxBody: maxCampaignBody, Example: campaignExample,
		Summary: "Send a message to each row of a spreadsheet, or start a flow for it. The same name and file count once.",
	}, createCampaign),
	Declare(Spec{
		ID: "preview-campaign", Route: "POST /v1/campaigns/preview", Needs: CanSend, MaxBody: maxCampaignBody, Example: campaignExample,
		Summary: "Show what a campaign would send and leave out. It sends nothing.",
	}, func(ctx context.Context, c Caller, in *campaignRequest) (campaigns.Preview, error) {
		open, file, err := in.open(c)
		if err != nil {
			return campaigns.Preview{}, err
		}
		return open.parts.Campaigns.Preview(ctx, in.Body.Spec, file)
	}),
	Declare(Spec{ID: "list-campaigns", Route: "GET /v1/campaigns", Needs: CanRead, Summary: "List the campaigns, newest first."}, listCampaigns),
	Declare(Spec{ID: "get-campaign", Route: "GET /v1/campaigns/{name}", Needs: CanRead, Summary: "Count how far a campaign has come."}, campaignAs("")),
	Declare(Spec{ID: "pause-campaign", Tool: true, Route: "POST /v1/campaigns/{name}/pause", Needs: CanSend, Summary: "Hold a campaign's messages and runs."},
		campaignAs(campaigns.Paused)),
	Declare(Spec{ID: "resume-campaign", Route: "POST /v1/campaigns/{name}/resume", Needs: CanSend, Summary: "Let a paused campaign go on."},
		campaignAs(campaigns.Running)),
	Declare(Spec{ID: "cancel-campaign", Route: "POST /v1/campaigns/{name}/cancel", Needs: CanSend, Summary: "Cancel all of a campaign that has not left."},
		campaignAs(campaigns.Cancelled)),
	reportOperation("csv", "text/csv", func(to io.Writer, country sheet.Country, rows iter.Seq[[]string]) error {
		return sheet.WriteCSV(to, country.Separator(), rows)
	}),
	reportOperation("xlsx", excelType, func(to io.Writer, _ sheet.Country, rows iter.Seq[[]string]) error { return sheet.WriteExcel(to, rows) }),
}

func (in *campaignRequest) open(c Caller) (*Instance, []byte, error) {
	if in.Body.Flow != "" && !c.Can(CanEvents) { // a flow can do more than send
		return nil, nil, Forbidden(CanEvents)
	}
	open, err := writableIn(c, in.Instance, in.Body.Instance)
	if err != nil {
		return nil, nil, err
	}
	file, err := base64.StdEncoding.DecodeString(in.Body.File)
	if err != nil {
		return nil, nil, Invalid("file", "it is not base64")
	}
	// Its texts are parts of the whole body, which the campaign would else keep in memory.
	var spec campaigns.Spec
	err = json.Unmarshal(open.parts.DB.Encode(in.Body.Spec), &spec)
	in.Body = NewCampaign{Spec: spec}
	return open, file, err
}

func createCampaign(ctx context.Context, c Caller, in *campaignRequest) (Campaign, error) {
	open, file, err := in.open(c)
	if err != nil {
		return Campaign{}, err
	}
	created, existed, err := open.parts.Campaigns.Create(ctx, in.Body.Spec, file, c.App())
	return Campaign{created, []string{open.Name()}, existed}, cmp.Or(open.synced(), err)
}

// add counts in another instance's part. The whole is paused if any part is, since that needs someone.
func (whole *Campaign) add(part Campaign) {
	if len(whole.Instances) == 0 {
		*whole = part
		return
	}
	order := []string{campaigns.Paused, campaigns.Running, campaigns.Cancelled, campaigns.Done}
	if slices.Index(order, part.Status) < slices.Index(order, whole.Status) {
		whole.Status, whole.Reason = part.Status, part.Reason
	}
	whole.Add(part.Counts)
	whole.UpdatedAt = clock.Later(whole.UpdatedAt, part.UpdatedAt)
	whole.Instances = slices.Sorted(slices.Values(append(whole.Instances, part.Instances...)))
}

// campaignAs returns the handler that gives a campaign a status, or with "" leaves it as it is.
func campaignAs(status string) func(context.Context, Caller, *namedCampaign) (Campaign, error) {
	return func(_ context.Context, c Caller, in *namedCampaign) (whole Campaign, _ error) {
		instances, err := c.Instances(in.Instance)
		if err == nil {
			err = c.CheckPeers(in.Instance)
		}
		if err != nil {
			return whole, err
		}
		for _, each := range instances {
			if status != "" {
				each.parts.Campaigns.Set(in.Name, status)
			}
			if part, found := each.parts.Campaigns.Get(in.Name); found {
				whole.add(Campaign{Campaign: part, Instances: []string{each.Name()}})
				err = cmp.Or(err, each.synced())
			}
		}
		others, unasked := askPeers[Campaign](c, in.Instance)
		for _, other := range others {
			if len(other.Instances) > 0 {
				whole.add(other)
			}
		}
		switch {
		case err != nil || unasked != nil || c.FromPeer() && in.Instance == "":
			return whole, cmp.Or(err, unasked)
		case len(whole.Instances) == 0:
			return whole, NotFound("campaign", in.Name)
		case whole.Status == campaigns.Cancelled && (status == campaigns.Running || status == campaigns.Paused):
			return whole, campaigns.ErrCancelled
		}
		return whole, nil
	}
}

func listCampaigns(_ context.Context, c Caller, in *campaignsRequest) (page Page[Campaign], _ error) {
	instances, err := c.Instances(in.Instance)
	if err != nil {
		return page, err
	}
	byName := map[string]Campaign{}
	add := func(part Campaign) {
		whole := byName[part.Name]
		whole.add(part)
		byName[part.Name] = whole
	}
	for _, each := range instances {
		for _, part := range each.parts.Campaigns.List() {
			add(Campaign{Campaign: part, Instances: []string{each.Name()}})
		}
		if err := each.synced(); err != nil {
			return page, err
		}
	}
	others, err := askPeers[Page[Campaign]](c, in.Instance)
	for _, other := range others {
		for _, part := range other.Items {
			add(part)
		}
	}
	page.Items = slices.AppendSeq([]Campaign{}, maps.Values(byName))
	slices.SortFunc(page.Items, func(a, b Campaign) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.Name, b.Name)) })
	return page, err
}

func reportOperation(ending, mediaType string, write func(io.Writer, sheet.Country, iter.Seq[[]string]) error) *Operation {
	return DeclareRaw(Spec{
		ID: "get-campaign-" + ending, Route: "GET /v1/campaigns/{name}/report." + ending, Needs: CanRead, Gives: mediaType,
		Summary: "Get the rows of a campaign's file, each with its outcome, as " + ending + ".",
	}, func(_ context.Context, c Caller, in *namedCampaign) (*huma.StreamResponse, error) {
		open, err := onlyInstanceOf(c, in)
		if err != nil {
			return nil, err
		}
		rows, err := open.parts.Campaigns.Report(in.Name)
		if err != nil {
			return nil, huma.Error410Gone(err.Error())
		}
		return &huma.StreamResponse{Body: func(response huma.Context) {
			response.SetHeader("Content-Type", mediaType)
			response.SetHeader("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": in.Name + "." + ending}))
			response.SetHeader("Cache-Control", "no-store")
			if err := cmp.Or(write(response.BodyWriter(), open.parts.Campaigns.Country(), rows), open.parts.DB.Err()); err != nil {
				panic(http.ErrAbortHandler) // so that the reader does not take what it has for the whole
			}
		}}, nil
	})
}

// onlyInstanceOf finds where a campaign's file is. Each instance has its own.
func onlyInstanceOf(c Caller, in *namedCampaign) (*Instance, error) {
	has := func(each *Instance) (Empty, bool) {
		_, found := each.parts.Campaigns.Get(in.Name)
		return Empty{}, found
	}
	open, _, err := find(c, in.Instance, "campaign", in.Name, has)
	if err != nil {
		return nil, err
	}
	instances, err := c.Instances(in.Instance)
	for _, each := range instances {
		if _, also := has(each); also && each.Name() != open.Name() {
			return nil, Invalid("instance", "the campaign has a file on each of several instances; name one")
		}
	}
	return open, err
}
