package operations

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"strings"
	"time"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/runtime/core/campaigns"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

// QueueFilter selects messages of ours.
type QueueFilter struct {
	Instance string    `query:"instance" doc:"Only this instance's."`
	Status   string    `query:"status" enum:"queued,failed" default:"queued" doc:"failed leaves out those that were cancelled."`
	Batch    string    `query:"batch" maxLength:"256" doc:"Only this batch's."`
	Q        string    `query:"q" maxLength:"256" doc:"Only those with this in their text, batch, phone or recipient's name, whatever the case and accents."`
	Since    time.Time `query:"since" doc:"Only those queued, or failed, at this time or later."`
}

type queueRequest struct {
	QueueFilter
	Paged
}

type queueCount struct {
	Total     int            `json:"total"`
	Instances map[string]int `json:"instances" nullable:"false" doc:"The share of each instance that has any."`
}

type batchRequest struct {
	Instance string `query:"instance" doc:"Only this instance's."`
	Batch    string `query:"batch" required:"true" minLength:"1" maxLength:"256" doc:"The label that the messages were sent with."`
}

type cancelled struct {
	Cancelled int `json:"cancelled" doc:"How many messages were still queued."`
}

func (f QueueFilter) rows(in *Instance, before store.Seq) iter.Seq[outbox.Message] {
	if f.Status == sdk.StatusFailed {
		return in.parts.Outbox.Failed(f.Since, before)
	}
	return in.parts.Outbox.Queued(before)
}

// item names a message's recipient, and reports whether the filter wants it.
func (f QueueFilter) item() func(*Instance, outbox.Message) (OwnMessage, bool) {
	words := expression.Fold(f.Q)
	digits, _, _ := phone.Written(f.Q)
	digits = strings.TrimLeft(digits, "0") // a trunk prefix
	return func(in *Instance, m outbox.Message) (OwnMessage, bool) {
		if f.Batch != "" && m.Batch != f.Batch || m.Seq.Time().Before(f.Since) {
			return OwnMessage{}, false
		}
		m.Chat.Name = in.chatName(m.Chat.ID, nil)
		found := words == "" || digits != "" && strings.Contains(m.Chat.Phone, digits) ||
			strings.Contains(expression.Fold(strings.Join([]string{m.Text, m.Batch, m.Chat.Name, m.Chat.ID}, "\n")), words)
		return OwnMessage{in.Name(), m}, found
	}
}

func listQueued(_ context.Context, c Caller, in *queueRequest) (Page[OwnMessage], error) {
	return history[outbox.Message, OwnMessage]{
		rows: in.rows, seq: func(m outbox.Message) store.Seq { return m.Seq }, item: in.item(),
	}.page(c, in.Instance, in.Paged)
}

func countQueued(ctx context.Context, c Caller, in *QueueFilter) (queueCount, error) {
	counted := queueCount{Instances: map[string]int{}}
	instances, err := c.Instances(in.Instance)
	if err != nil {
		return counted, err
	}
	for _, each := range instances {
		if count := in.count(ctx, each); count > 0 {
			counted.Instances[each.Name()] = count
		}
	}
	others, err := askPeers[queueCount](c, in.Instance)
	for _, other := range others {
		maps.Copy(counted.Instances, other.Instances)
	}
	for _, count := range counted.Instances {
		counted.Total += count
	}
	return counted, cmp.Or(err, ctx.Err())
}

func (f QueueFilter) count(ctx context.Context, in *Instance) (count int) {
	if f.Status != sdk.StatusFailed && f.Batch == "" && f.Q == "" && f.Since.IsZero() {
		return in.parts.Outbox.CountQueued()
	}
	item := f.item()
	for m := range f.rows(in, 0) {
		if ctx.Err() != nil {
			break
		}
		if _, wanted := item(in, m); wanted {
			count++
		}
	}
	return count
}

func cancelBatch(_ context.Context, c Caller, in *batchRequest) (cancelled, error) {
	cancel := func(each *Instance) int { // a campaign would else fill its batch again
		return each.parts.Campaigns.Set(in.Batch, campaigns.Cancelled) + each.parts.Outbox.CancelBatch(in.Batch)
	}
	count, err := changeEach(c, in.Instance, cancel, func(other cancelled) int { return other.Cancelled })
	return cancelled{count}, err
}
