package delivery

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/zapflow/zapflow/runtime/store"
)

var records = store.Compressed("delivery") // seq -> record, written once

const (
	states store.Table = "delivery.state"  // seq -> state; none before the first attempt
	queued store.Table = "delivery.queue"  // endpoint, lane, order -> seq once it has a state, else nothing
	dead   store.Table = "delivery.dead"   // seq -> endpoint
	paused store.Table = "delivery.paused" // endpoint -> hash of the URL that answered 410
)

// The statuses of a delivery.
const (
	StatusPending   = "pending"
	StatusDelivered = "delivered"
	StatusDead      = "dead"
)

// record is what to send. It is stored as texts behind their lengths and then the body, so sending it decodes nothing.
type record struct {
	webhookID, id, endpoint, chat, kind, eventID string
	body                                         []byte
}

func (r record) marshal() []byte {
	data := make([]byte, 0, len(r.webhookID)+len(r.id)+len(r.endpoint)+len(r.chat)+len(r.kind)+len(r.eventID)+len(r.body)+8)
	for _, text := range []string{r.webhookID, r.id, r.endpoint, r.chat, r.kind, r.eventID} {
		data = appendText(data, text)
	}
	return append(data, r.body...)
}

func unmarshalRecord(data []byte) (r record) {
	for _, text := range []*string{&r.webhookID, &r.id, &r.endpoint, &r.chat, &r.kind, &r.eventID} {
		*text, data = cutText(data)
	}
	r.body = data
	return r
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func cutText(data []byte) (text string, rest []byte) {
	size, read := binary.Uvarint(data)
	if read <= 0 || size > uint64(len(data)-read) {
		return "", nil
	}
	return string(data[read:][:size]), data[read:][size:]
}

// mustRecord reads the record that an index points to.
func (q *Queue) mustRecord(seq store.Seq) record {
	r := unmarshalRecord(q.DB.Get(records, seq.Key()))
	if r.id == "" {
		q.DB.Fail(fmt.Errorf("the store is damaged: delivery %d is queued but missing", seq))
	}
	return r
}

// Attempt is one request, and what came of it.
type Attempt struct {
	Time       time.Time `json:"time" doc:"When it began; the request's webhook-timestamp."`
	Host       string    `json:"host" doc:"Where it went."`
	DurationMS int       `json:"duration_ms" doc:"How long it took."`
	Status     int       `json:"status,omitempty" doc:"The response's status."`
	Response   string    `json:"response,omitempty" doc:"The start of the response's body."`
	Error      string    `json:"error,omitempty" doc:"Why there was no response."`
}

const attemptsKept = 10

// state is what has happened to a delivery.
type state struct {
	Status     string    `json:"status"`
	Count      int       `json:"count"`
	Rejections int       `json:"rejections,omitempty"`
	Since      time.Time `json:"since"`          // when retry_for began to count
	Due        store.Seq `json:"due,omitempty"`  // set while it has stepped aside
	Ended      time.Time `json:"ended,omitzero"` // when it was delivered, or died
	Reason     string    `json:"reason,omitempty"`
	Attempts   []Attempt `json:"attempts,omitempty"`
}

func (s *state) note(attempt Attempt) {
	s.Count++
	s.Attempts = append(s.Attempts[max(len(s.Attempts)-attemptsKept+1, 0):], attempt)
}

// The state of a delivery that succeeded at once is a few bytes behind this one. Any other is JSON.
const (
	shortState       = 1
	shortStateHeader = 1 + 8 + 4 + 2
	shortResponse    = 200
)

func marshalSuccess(attempt Attempt) []byte {
	response := attempt.Response[:min(len(attempt.Response), shortResponse)]
	data := append(make([]byte, 0, shortStateHeader+1+len(attempt.Host)+len(response)), shortState)
	data = binary.BigEndian.AppendUint64(data, uint64(store.SeqAt(attempt.Time)))
	data = binary.BigEndian.AppendUint32(data, uint32(attempt.DurationMS))
	data = binary.BigEndian.AppendUint16(data, uint16(attempt.Status))
	return append(appendText(data, attempt.Host), response...)
}

func (q *Queue) stateOf(seq store.Seq) state {
	return q.unmarshalState(seq, q.DB.Get(states, seq.Key()))
}

func (q *Queue) unmarshalState(seq store.Seq, data []byte) state {
	s := state{Status: StatusPending, Since: seq.Time()}
	switch {
	case len(data) > shortStateHeader && data[0] == shortState:
		host, response := cutText(data[shortStateHeader:])
		s.note(Attempt{
			Time: store.Seq(binary.BigEndian.Uint64(data[1:])).Time(), DurationMS: int(binary.BigEndian.Uint32(data[9:])),
			Status: int(binary.BigEndian.Uint16(data[13:])), Host: host, Response: string(response),
		})
		s.Status, s.Ended = StatusDelivered, s.Attempts[0].Time
	case data != nil:
		q.DB.Decode(data, &s)
	}
	return s
}

// success says that a delivery succeeded at once. These are written in batches, a moment later: one that a crash loses
// only repeats its id.
type success struct {
	queueKey string
	seq      store.Seq
	state    []byte
}

const successDelay = 10 * time.Millisecond

func (q *Queue) addSuccess(m success) {
	q.successes = append(q.successes, m)
	if len(q.successes) == 1 {
		q.stopSuccessTimer = q.at(q.DB.Clock.Now().Add(successDelay), func(*store.Tx) {})
	}
}

func (q *Queue) writeSuccesses(tx *store.Tx) {
	for _, m := range q.successes {
		tx.Delete(queued, m.queueKey)
		tx.Put(states, m.seq.Key(), m.state)
	}
	q.stopSuccessTimer()
	q.successes = nil
}
