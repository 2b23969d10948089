package scale

import (
	"fmt"
	"io"
	"net/http"
	"syscall"
	"testing"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// floodOfTexts times messages that are marked from 0 and encrypted beforehand.
func floodOfTexts(b *testing.B, s *harness.Service, sink *rig.Sink, name string, texts []simclient.Message, chats int) rig.Span {
	all := rig.Span{To: len(texts)}
	s.Signal(syscall.SIGSTOP)
	s.Sim.Write(texts...)
	reportWork(b, s, name, len(texts), func() {
		s.Signal(syscall.SIGCONT)
		sink.Await(all)
	})
	wantInOrder(b, sink, all, chats)
	return all
}

// BenchmarkGroup reads and writes in a group of this many members. Each webhook lists them all.
func BenchmarkGroup(b *testing.B) {
	atSizes(b, 100, func(b *testing.B, size int) {
		sink := rig.NewSink(b, 0)
		s := paired(b, gateway(sink))
		group := simclient.Group{ID: "120363000000000001@g.us", Name: "Neighbours", Members: []simclient.Member{{Phone: harness.Shop}}}
		for i := range size - 1 {
			group.Members = append(group.Members, simclient.Member{Phone: rig.Phone(i)})
		}
		harness.Must(b, s.Sim.Group(b.Context(), group))
		texts := rig.Texts(harness.Shop, rig.Span{To: 2000}, 50)
		for i := range texts {
			texts[i].Chat = group.ID
		}
		floodOfTexts(b, s, sink, "received", texts, 1)
		send := func(count, total int) func() {
			return func() {
				for range count {
					s.Call("POST /v1/messages", map[string]string{"to": group.ID, "text": "Hello"}).Want(http.StatusAccepted)
				}
				awaitSent(b, s, total)
			}
		}
		reportMillis(b, "first-send", timed(send(1, 1)))
		reportWork(b, s, "sent", 10, send(10, 11))
	})
}

// BenchmarkMedia receives a document of this many megabytes, reads it through the API, and sends it on.
func BenchmarkMedia(b *testing.B) {
	atSizes(b, 50, func(b *testing.B, size int) {
		sink := rig.NewSink(b, 0)
		s := paired(b, gateway(sink))
		id := s.Sim.Write(simclient.Message{From: harness.Maria, Text: rig.Mark(0), Media: &simclient.Media{Type: "document", Size: int64(size) << 20}})[0]
		reportWork(b, s, "received-MB", size, func() {
			sink.Await(rig.Span{To: 1})
			request, _ := http.NewRequest(http.MethodGet, s.URL+"/v1/media/"+id, nil)
			request.Header.Set("Authorization", "Bearer "+harness.AdminToken)
			response, err := http.DefaultClient.Do(request)
			harness.Must(b, err)
			defer response.Body.Close()
			if read, err := io.Copy(io.Discard, response.Body); err != nil || read != int64(size)<<20 {
				b.Fatalf("%s, with %d bytes: %v", response.Status, read, err)
			}
		})
		reportWork(b, s, "sent-MB", size, func() {
			s.Call("POST /v1/messages", fmt.Sprintf(`{"to":%q,"media":{"type":"document","id":%q}}`, harness.Joao, id)).Want(http.StatusAccepted)
			awaitSent(b, s, 1)
		})
	})
}

// BenchmarkLatency is the time from the simulator to the webhook, for this many seconds at 200 messages a second.
func BenchmarkLatency(b *testing.B) {
	atSizes(b, 3, func(b *testing.B, size int) {
		sink := rig.NewSink(b, 0)
		s := paired(b, gateway(sink))
		reportLatency(b, "latency", sink.Latencies(rig.Span{To: size * rig.Pace}, func(n int) error {
			_, err := s.Sim.Send(b.Context(), rig.Text(harness.Shop, n, 50))
			return err
		}))
	})
}
