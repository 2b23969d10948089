package testrun

import (
	"context"
	"time"

	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/sdk"
)

const (
	lookupStep = "lookup"
	// kindFound is a line with the passages that a lookup of a replay gave.
	kindFound = "found"
)

// lookups says where a replay gets passages.
type lookups int

const (
	searched lookups = iota // in the knowledge as it is now
	recalled                // from the record, since the knowledge may have changed
	// recalledKeywords is for beside a replay that cannot search by meaning. What was found by meaning is searched for again, as there.
	recalledKeywords
)

// lookupHost is the host of a lookup in a replay.
type lookupHost struct {
	sdk.Host
	world *world
	args  sdk.Object
}

func (h lookupHost) Network(part string, timeout time.Duration, search func(context.Context) (any, error)) (any, error) {
	w, event, from := h.world, h.Event(), h.world.replay.lookups
	r := &request{step: lookupStep, id: h.Step().ID, part: part, args: trace.Show(h.args, w.parts.Config().Redact)}
	recall := from == recalled || from == recalledKeywords && h.OpenAI().EmbeddingModel == ""
	return h.Host.Network(part, timeout, func(ctx context.Context) (result any, err error) {
		found := w.replay.answers.take(event, r)
		if recall && found != nil && found.Result != nil && sdk.Text(found.step.Args) == sdk.Text(r.args) {
			result = map[string]any(found.Result)
		} else {
			result, err = search(ctx)
		}
		if err == nil {
			w.noteIn(chatOf(event), kindFound, map[string]any{"passages": sdk.ObjectOf(result)["passages"]}, r.id)
		}
		return result, err
	})
}

// lookupMocks is what the lookup steps of a replay found, since a test has neither uploads nor embeddings.
func (w *world) lookupMocks() map[string][]any {
	all, named := map[string][]any{}, false
	for _, seen := range w.happened {
		named = named || seen.kind == kindFound && seen.summary == lookupStep
	}
	for _, seen := range w.happened {
		id := seen.summary
		if id == "" && named { // the lookup of an llm has no id, and takes the mock of its name
			id = lookupStep
		}
		if seen.kind == kindFound && id != "" {
			all[id] = append(all[id], seen.value)
		}
	}
	return all
}
