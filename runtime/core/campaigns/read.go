package campaigns

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/flows/sheet"
	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

// The limits of a file.
const (
	MaxRows    = 1_000_000
	MaxBytes   = 100 << 20
	maxColumns = 1000

	sampleRows = 50 // in which the header and the phones are looked for
)

// ErrTooLarge refuses a file, packed or not.
var ErrTooLarge = wrong("file", fmt.Errorf("it is larger than the limit of %d MB, as it is or once unzipped", MaxBytes>>20))

var errTooLong = wrong("file", errors.New("it has more than the limit of 1,000,000 rows"))

// reader judges the rows of a file.
type reader struct {
	*Store
	plan    *plan
	message *message
	flow    foresight
	table   sheet.Table
	tab     string
	country sheet.Country
	seen    map[[16]byte]int32 // the line of each row so far, by what it would send
	count   int
}

// judged is a row of the file, as it would be stored.
type judged struct {
	row
	line    int
	due     time.Time
	content sdk.Content
}

// read shows visit each row below the header. It fills in the plan's columns.
func (s *Store) read(ctx context.Context, p *plan, file []byte, visit func(*judged)) (*reader, error) {
	if err := flows.CheckName(p.Name); err != nil {
		return nil, wrong("name", err)
	}
	if p.Flow != "" {
		if err := s.checkFlow(p.Flow); err != nil {
			return nil, wrong("flow", err)
		}
	}
	r := &reader{Store: s, plan: p, country: s.Country(), seen: map[[16]byte]int32{}}
	if len(file) > MaxBytes || sheet.UnpackedSize(file) > MaxBytes {
		return nil, ErrTooLarge
	}
	rows, lines := r.country.Rows(file), linesOf(file)
	next, stop := iter.Pull2(r.ofTab(rows))
	defer stop()
	var sample []sheet.Row
	for len(sample) < sampleRows {
		row, err, more := next()
		if err != nil {
			return nil, wrong("file", err)
		}
		if !more {
			break
		}
		if len(row.Cells) > maxColumns {
			return nil, wrong("file", fmt.Errorf("it has more than the limit of %d columns", maxColumns))
		}
		sample = append(sample, row)
	}
	if err := r.begin(sample); err != nil {
		return nil, err
	}
	if err := r.checkLength(rows, lines); err != nil {
		return nil, err
	}
	for _, row := range sample[r.table.First:] {
		visit(r.judge(row))
	}
	for {
		row, err, more := next()
		switch {
		case err != nil:
			return nil, wrong("file", err)
		case !more:
			return r, nil
		case r.count == MaxRows:
			return nil, errTooLong
		case ctx.Err() != nil || s.DB.Err() != nil:
			return nil, cmp.Or(s.DB.Err(), context.Cause(ctx))
		}
		visit(r.judge(row))
	}
}

// linesOf is 0 for a workbook.
func linesOf(file []byte) int {
	if sheet.IsZip(file) {
		return 0
	}
	return max(bytes.Count(file, []byte("\n")), bytes.Count(file, []byte("\r")))
}

// checkLength refuses before any row is judged, which is what takes time.
func (r *reader) checkLength(rows iter.Seq2[sheet.Row, error], lines int) error {
	most := MaxRows + r.table.First
	if lines < most {
		return nil
	}
	count := 0
	for _, err := range rows {
		if err != nil {
			return wrong("file", err)
		}
		count++
		if count > most {
			return errTooLong
		}
	}
	return nil
}

func (r *reader) ofTab(rows iter.Seq2[sheet.Row, error]) iter.Seq2[sheet.Row, error] {
	return func(yield func(sheet.Row, error) bool) {
		for row, err := range rows {
			if err == nil && r.tab == "" && r.plan.Sheet != "" && sheet.KeyOf(row.Sheet) != sheet.KeyOf(r.plan.Sheet) {
				continue
			}
			r.tab = cmp.Or(r.tab, row.Sheet)
			if err == nil && row.Sheet != r.tab {
				return
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

func (r *reader) begin(sample []sheet.Row) (err error) {
	switch {
	case len(sample) == 0 && r.plan.Sheet != "":
		return wrong("sheet", fmt.Errorf("the file has no tab %.70q with rows in it", r.plan.Sheet))
	case len(sample) == 0:
		return wrong("file", errors.New("it has no rows"))
	}
	r.table, err = sheet.FindTable(sample, r.plan.Phone, func(typed string) bool {
		_, err := r.digits(typed)
		return err == nil
	})
	if err != nil && r.tab != "" {
		err = fmt.Errorf("in the tab %.70q, %w", r.tab, err)
	}
	if err != nil {
		return wrong("file", err)
	}
	r.plan.Columns = r.table.Columns
	r.message, err = r.plan.compile()
	if err != nil || r.plan.Flow == "" {
		return err
	}
	r.flow, err = r.foresee()
	if err != nil {
		return wrong("flow", err)
	}
	r.message.needs = append(r.message.needs, r.flow.needs...)
	return nil
}

// digits is stricter than a single send: a phone that lacks its area code must not reach a stranger in another country.
func (r *reader) digits(typed string) (string, error) {
	if typed == "" {
		return "", errors.New("it has no phone")
	}
	digits, err := r.Phones.Digits(typed)
	if err == nil && !phones.Valid(digits) && !r.Chats.Exists(digits) {
		err = fmt.Errorf("%.40q is not a whole phone; it may lack a digit or its area code", typed)
	}
	return digits, err
}

func (r *reader) judge(from sheet.Row) *judged {
	r.count++
	j := &judged{row: row{Cells: from.Cells, Status: sdk.StatusQueued}, line: from.Number}
	if reason, err := r.check(j, from); err != nil {
		j.Status, j.Reason, j.Error = leftOut, reason, err.Error()
	}
	return j
}

// check fills a row in, or says why it is left out.
func (r *reader) check(j *judged, from sheet.Row) (reason string, _ error) {
	typed, err := from.Phone(r.table.Phone)
	if err == nil {
		j.Phone, err = r.digits(typed)
	}
	if err != nil {
		j.Phone = ""
		return badPhone, err
	}
	if from.Hidden {
		return hidden, errors.New("it is hidden in the workbook, as by a filter")
	}
	chat := r.Chats.Known(sdk.ChatOf(j.Phone + sdk.PhoneSuffix))
	if r.Outbox.OptedOut(chat) {
		return provider.OptedOut, errors.New("the person has opted out")
	}
	if r.tab == "" && len(j.Cells) > len(r.plan.Columns) {
		return invalid, errors.New("it has more cells than there are columns; a separator or a quote is out of place")
	}
	fields := r.plan.fields(j.Cells)
	for _, key := range r.message.needs {
		if fields[key] == nil {
			return emptyCell, fmt.Errorf("%s is empty", key)
		}
	}
	j.due, err = r.dueOf(from, fields)
	if err != nil {
		return badDate, err
	}
	var says string
	if r.plan.Flow != "" {
		if err := r.checkFlowTakes(j); err != nil {
			return flowIf, err
		}
		others := slices.Clone(j.Cells)
		others[r.table.Phone] = ""
		says = strings.Join(others, "\x00")
	} else {
		j.content, err = r.message.render(r.scope(fields))
		if err == nil {
			err = r.Outbox.Check(sdk.Outgoing{To: j.Phone + sdk.PhoneSuffix, Content: j.content})
		}
		if err != nil {
			return invalid, err
		}
		says = string(r.DB.Encode(&j.content))
	}
	if r.lacksTemplate() && r.Outbox.NeedsTemplate(chat, clock.Later(j.due, r.DB.Clock.Now())) {
		return provider.WindowClosed, errors.New("the person has not written in the 24 hours before its time, so only a template can reach them")
	}
	sum := sha256.Sum256(fmt.Append(nil, slices.Min(phone.Forms(j.Phone)), " ", j.due.Unix(), " ", says))
	if first, seen := r.seen[[16]byte(sum[:])]; seen {
		return repeat, fmt.Errorf("it repeats line %d", first)
	}
	r.seen[[16]byte(sum[:])] = int32(j.line)
	return "", nil
}

func (r *reader) lacksTemplate() bool {
	return r.flow.lacksTemplate || r.plan.Flow == "" && r.plan.Template == nil
}

func (r *reader) dueOf(from sheet.Row, fields map[string]any) (time.Time, error) {
	if r.message.sendAt == nil {
		return time.Time{}, nil
	}
	if r.tab != "" {
		dates := make([]string, len(from.Cells))
		for i := range dates {
			dates[i] = strings.TrimSuffix(from.Date(i), " 00:00:00") // another cell may have the time
		}
		fields = r.plan.fields(dates)
	}
	value, err := r.message.sendAt.Value(r.scope(fields))
	if err != nil {
		return time.Time{}, err
	}
	return r.country.ParseTime(sdk.Text(value), r.zone())
}
