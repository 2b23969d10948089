package trace

import (
	"iter"
	"time"

	"github.com/zapflow/zapflow/flows/redact"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// mostKept bounds the results of one run's requests. A rehearsal has no answer for those past it.
const mostKept = 1 << 20

// Request is what a step got from the network, kept whole so that a rehearsal can answer from it.
type Request struct {
	Step   int           `json:"step" doc:"Which of the run's steps made it."`
	Part   string        `json:"part"`
	Result sdk.Object    `json:"result,omitempty" doc:"With secrets hidden. It has neither this nor an error when it was cut off."`
	Error  string        `json:"error,omitempty"`
	Took   time.Duration `json:"took,omitempty"`
}

// Whole is a trace as it is stored.
type Whole struct {
	Run
	Requests []Request `json:"requests,omitempty"`
}

// Requests lists those that a record has finished, by their place among its Steps.
func Requests(done *record.Record, hide func(string) string) (requests []Request) {
	var stepAt []int // by level, the step that is open
	steps, kept := 0, 0
	for _, entry := range done.Entries {
		stepAt = append(stepAt[:entry.Level], steps)
		if entry.Kind != record.KindInner {
			steps++
		}
		if !entry.Network || !entry.Done {
			continue
		}
		kept += Size(entry.Result.Value)
		if kept > mostKept {
			break
		}
		request := Request{Step: stepAt[entry.Level-1], Part: entry.Name, Error: entry.Error, Took: entry.Took}
		if fields, isObject := entry.Result.Value.(map[string]any); isObject {
			request.Result = redact.Object(fields, hide, true)
		}
		requests = append(requests, request)
	}
	return requests
}

// Wholes walks the traces of the runs in a range of their keys. Those that have not ended have no steps.
func (s *Store) Wholes(span store.Range) iter.Seq[Whole] {
	return func(yield func(Whole) bool) {
		for row := range s.DB.Rows(tracesTable, span) {
			var whole Whole
			s.DB.Decode(s.whole(row.Key, row.Value), &whole)
			s.name(&whole.Run, row.Key)
			if !yield(whole) {
				return
			}
		}
	}
}
