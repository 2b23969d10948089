package api

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/store"
)

const (
	streamPause     = 20 * time.Millisecond // between two reads, so that a busy stream reads in batches
	streamHeartbeat = 15 * time.Second
	streamTimeout   = time.Minute // for one write to a reader that has stopped reading
)

type streamRequest struct {
	operations.EventFilter
	LastEventID string `header:"Last-Event-ID" doc:"The id line of the last event that was read. Without it, the stream starts now."`
	Until       string `header:"Zapflow-Until" hidden:"true"`
}

// stream follows the journals. It reads them at its own pace, so a slow reader holds nothing and delays nobody.
type stream struct {
	instance string
	feed     *operations.Feed
	start    store.Seq
}

func (a *API) streamRoute() {
	handleRaw(a, operations.Spec{
		ID: "stream-events", Route: "GET /v1/events/stream", Needs: operations.CanRead, Inbox: true, Gives: "text/event-stream",
		Summary: "Follow events as server-sent events. Last-Event-ID continues where a stream broke off.",
	}, a.streamEvents)
}

func (a *API) streamEvents(_ context.Context, c *caller, in *streamRequest) (*huma.StreamResponse, error) {
	start, err := operations.ParseCursor("Last-Event-ID", in.LastEventID)
	s := &stream{instance: in.Instance, start: cmp.Or(start, store.SeqAt(time.Now()))}
	if err == nil {
		s.feed, err = operations.NewFeed(c, in.EventFilter)
	}
	if err == nil && in.Instance != "" {
		_, err = c.declared(in.Instance)
	}
	if err != nil {
		return nil, err
	}
	if c.FromPeer() {
		return s.stretch(c, in.Until)
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		request, w := humago.Unwrap(ctx)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Accel-Buffering", "no")
		out := &deadlineWriter{w: w, ResponseController: http.NewResponseController(w)}
		fmt.Fprintf(out, "id: %s\n\n", operations.CursorOf(s.start))
		for attempt := c.attempt; out.Flush() == nil; time.Sleep(streamPause) {
			// The token is checked again each time, so that a stream ends with its app.
			c = a.identify(c.header)
			if c == nil || !c.Can(operations.CanRead) && !c.Can(operations.CanInbox) {
				return
			}
			c.attempt = attempt
			next, err := s.catchUp(c, out)
			if time.Since(out.last) >= streamHeartbeat {
				fmt.Fprint(out, ":\n\n")
			}
			if err == nil {
				err = out.Flush()
			}
			if err != nil {
				return
			}
			select {
			case <-next:
			case <-time.After(streamHeartbeat):
			case <-request.Context().Done():
				return
			}
		}
	}}, nil
}

// catchUp writes what is on disk and not yet written, and returns when to do so again. All instances are read up to one
// moment and merged, so that the id of any event is a place to continue from for all of them.
func (s *stream) catchUp(c *caller, out io.Writer) (next <-chan struct{}, err error) {
	if c.attempt != nil {
		return s.catchUpInCluster(c, out)
	}
	next = c.service.NextEvent()
	sources, err := s.sources(c, store.SeqAt(time.Now()))
	if err == nil {
		_, err = writeFrames(out, sources)
	}
	return next, err
}

// sources gives the events of this node's instances up to a moment that has passed.
func (s *stream) sources(c *caller, moment store.Seq) ([]iter.Seq[operations.Frame], error) {
	instances, err := c.instancesHere(s.instance)
	if err != nil {
		return nil, err
	}
	return s.feed.Stretch(c, instances, s.start, moment, c.service.Members == nil)
}

// writeFrames merges sources into a stream, and returns the last event that it wrote. A source's error has no Seq, so it
// comes before any later event.
func writeFrames(out io.Writer, sources []iter.Seq[operations.Frame]) (last store.Seq, err error) {
	for _, next := range operations.Merged(sources, func(a, b operations.Frame) bool { return a.Seq < b.Seq }) {
		if next.Err != nil {
			return last, next.Err
		}
		if _, err := fmt.Fprintf(out, "id: %s\ndata: %s\n\n", operations.CursorOf(next.Seq), next.Data); err != nil {
			return last, err
		}
		last = next.Seq
	}
	return last, nil
}

type deadlineWriter struct {
	w io.Writer
	*http.ResponseController
	last time.Time
}

func (d *deadlineWriter) Write(data []byte) (int, error) {
	d.last = time.Now()
	_ = d.SetWriteDeadline(d.last.Add(streamTimeout))
	return d.w.Write(data)
}
