package campaigns

import (
	"context"
	"slices"
	"time"

	"github.com/zapflow/zapflow/flows/locale"
	"github.com/zapflow/zapflow/flows/sheet"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	previewed   = 5
	mostLeftOut = 10_000
)

// Preview is what a campaign would do.
type Preview struct {
	Sheet    string         `json:"sheet,omitempty" doc:"The tab that was read."`
	Columns  []sheet.Column `json:"columns" nullable:"false"`
	Phone    string         `json:"phone" doc:"The key of the column that has the phones."`
	Total    int            `json:"total" doc:"The rows of the file."`
	Count    int            `json:"count" doc:"Those that would be sent."`
	Overdue  int            `json:"overdue,omitempty" doc:"Those whose send_at has passed, and which would go at once."`
	EndsAt   time.Time      `json:"ends_at,omitzero" doc:"When the last would leave, if the campaign has the pace to itself."`
	Messages []Sample       `json:"messages" nullable:"false" doc:"The first ones."`
	LeftOut  []LeftOut      `json:"left_out" nullable:"false" doc:"The first 10,000 of the other rows. The report has them all."`
	Exists   bool           `json:"exists,omitempty" doc:"The same campaign was posted before, and posting it again sends nothing."`
}

// Sample is what one row would become.
type Sample struct {
	Line    int            `json:"line"`
	To      string         `json:"to"`
	Row     map[string]any `json:"row"`
	Spelled string         `json:"spelled,omitempty" doc:"Its send_at in words."`
	sdk.Content
}

// LeftOut is a row that is not sent.
type LeftOut struct {
	Line   int    `json:"line" doc:"In the file."`
	Reason string `json:"reason" enum:"bad_phone,repeat,opted_out,empty_cell,bad_date,hidden,flow_if,window_closed,invalid_message"`
	Error  string `json:"error" doc:"The reason in a sentence."`
}

// Preview reads a file, and stores nothing. Call it outside a Tx.
func (s *Store) Preview(ctx context.Context, spec Spec, file []byte) (Preview, error) {
	shown, p := Preview{Messages: []Sample{}, LeftOut: []LeftOut{}}, &plan{Spec: spec, Sum: s.sum(spec, file)}
	var err error
	_, shown.Exists, err = s.existing(p)
	if err != nil {
		return shown, err
	}
	for _, attachment := range outbox.Attachments(&p.Content) {
		if attachment.Base64 != "" {
			attachment.ID, attachment.Base64 = "upload", ""
		}
	}
	var due []store.Seq
	var first []*judged
	now := s.DB.Clock.Now()
	r, err := s.read(ctx, p, file, func(j *judged) {
		shown.Total++
		if j.Status == leftOut {
			if len(shown.LeftOut) < mostLeftOut {
				shown.LeftOut = append(shown.LeftOut, LeftOut{j.line, j.Reason, j.Error})
			}
			return
		}
		due = append(due, store.SeqAt(j.due))
		if !j.due.IsZero() && j.due.Before(now) {
			shown.Overdue++
		}
		if len(first) < previewed {
			first = append(first, j)
		}
	})
	if err != nil {
		return shown, err
	}
	for _, j := range first {
		shown.Messages = append(shown.Messages, r.sample(j))
	}
	shown.Sheet, shown.Columns, shown.Phone, shown.Count = r.tab, p.Columns, p.Columns[r.table.Phone].Key, len(due)
	if len(due) > 0 {
		slices.Sort(due)
		shown.EndsAt = s.Outbox.Forecast(due, r.message.hours).Truncate(time.Second)
	}
	return shown, nil
}

func (r *reader) sample(j *judged) Sample {
	sample := Sample{Line: j.line, To: j.Phone, Row: r.plan.fields(j.Cells), Content: j.content}
	sample.Text += r.openingOf(j)
	if j.due.IsZero() {
		return sample
	}
	due := j.due.In(r.zone())
	place, _ := locale.Parse(r.Config().Tenant.Locale) // it was checked when it was set
	spelled, err := place.Date(due, locale.DateOptions{DateStyle: "full", TimeStyle: "short"})
	if err != nil { // a language that has no calendar here
		spelled = due.Format("Monday, 2 January 2006, 15:04")
	}
	sample.SendAt, sample.Spelled = due.Format(time.RFC3339), spelled+" ("+due.Location().String()+")"
	return sample
}
