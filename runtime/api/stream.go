package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/zapflow/zapflow/runtime/instance"
	"github.com/zapflow/zapflow/runtime/journal"
	"github.com/zapflow/zapflow/runtime/store"
)

const (
	streamPause     = 20 * time.Millisecond // between two reads, so that a busy stream reads in batches
	streamHeartbeat = 15 * time.Second
	streamTimeout   = time.Minute // for one write to a reader that has stopped reading
)

type streamRequest struct {
	EventFilter
	LastEventID string `header:"Last-Event-ID" doc:"The id line of the last event that was read. Without it, the stream starts now."`
}

// stream follows the journals. It reads them at its own pace, so a slow reader holds nothing and delays nobody.
type stream struct {
	filter EventFilter
	query  func(*instance.Instance) journal.Query
	start  store.Seq
	read   map[string]store.Seq // by partition, how far
	seen   map[*instance.Instance]bool
}

func (a *API) streamEvents(_ context.Context, c *caller, in *streamRequest) (*huma.StreamResponse, error) {
	s := &stream{filter: in.EventFilter, read: map[string]store.Seq{}}
	var err error
	if s.start, err = parseCursor("Last-Event-ID", in.LastEventID); s.start == 0 {
		s.start = store.SeqAt(time.Now())
	}
	if err == nil {
		s.query, err = in.query()
	}
	if err == nil && in.Instance != "" {
		_, err = c.declared(in.Instance)
	}
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		request, w := humago.Unwrap(ctx)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Accel-Buffering", "no")
		out := deadlineWriter{w, http.NewResponseController(w)}
		fmt.Fprintf(out, "id: %s\n\n", cursorOf(s.start))
		for {
			next := a.service.NextEvent()
			// The token is checked again each time, so that a stream ends with its app.
			if c = a.identify(c.header); c == nil || !c.can(canRead) || s.catchUp(c, out) != nil || out.Flush() != nil {
				return
			}
			select {
			case <-next:
				time.Sleep(streamPause)
			case <-time.After(streamHeartbeat):
				fmt.Fprint(out, ":\n\n")
			case <-request.Context().Done():
				return
			}
		}
	}}, nil
}

// catchUp writes what is on disk and not yet written. All instances are read up to one moment and merged, so that the id
// of any event is a place to continue from for all of them.
func (s *stream) catchUp(c *caller, out io.Writer) error {
	instances, err := c.instances(s.filter.Instance)
	if err != nil {
		return err
	}
	moment := store.SeqAt(time.Now()) - 1
	var sources []iter.Seq[journal.Entry]
	seen := make(map[*instance.Instance]bool, len(instances))
	for _, in := range instances {
		var latest store.Seq
		in.DB.Update(func(*store.Tx) { latest = in.Latest() }) // in the Tx, so that no event is halfway in
		partition := in.Declared().Partition
		query := s.query(in)
		query.After, query.Before, seen[in] = max(s.read[partition], s.start), moment+1, true
		if s.seen[in] && latest <= query.After {
			continue
		}
		if latest > store.SeqAt(time.Now()) {
			query.Before = latest + 1 // the clock was set back, and would hold these for as long
		}
		if err := synced(in); err != nil {
			return err
		}
		s.read[partition] = max(query.Before-1, query.After)
		sources = append(sources, in.Journal.Entries(query))
	}
	s.seen = seen
	for _, entry := range merged(sources, func(a, b journal.Entry) bool { return a.Seq < b.Seq }) {
		if !s.filter.wants(entry.Event) {
			continue
		}
		data, err := json.Marshal(c.show(entry.Event))
		if err == nil {
			_, err = fmt.Fprintf(out, "id: %s\ndata: %s\n\n", cursorOf(entry.Seq), data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type deadlineWriter struct {
	w io.Writer
	*http.ResponseController
}

func (d deadlineWriter) Write(data []byte) (int, error) {
	_ = d.SetWriteDeadline(time.Now().Add(streamTimeout))
	return d.w.Write(data)
}
