package scale

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
)

// BenchmarkSearch stores this many messages in a tenth as many chats, and searches them on each store.
func BenchmarkSearch(b *testing.B) {
	for _, backend := range []string{"bbolt", "postgres"} {
		b.Run(backend, func(b *testing.B) {
			atSizes(b, 100_000, func(b *testing.B, size int) {
				s := prepare(b, "instances: {shop: {}}\n")
				if backend == "postgres" {
					s.Args = []string{"--database", harness.NewPostgres(b).URL}
				}
				launch(b, s)
				const perPost = 500
				reportWork(b, s, "messages", size, func() {
					for from := 0; from < size; from += perPost {
						events := make([]string, perPost)
						for i := range events {
							events[i] = written(from+i, size/10)
						}
						s.Call("POST /v1/events", "["+strings.Join(events, ",")+"]").Want(http.StatusAccepted)
					}
				})
				var slowest time.Duration
				for query, finds := range map[string]bool{
					"PAO": true, "pedido amanha": true, "pedido 7": true, "conceicao": true, rig.Phone(42)[7:]: true, "absent": false, "obrigado absent": false,
				} {
					slowest = max(slowest, timed(func() {
						page := s.Call("GET /v1/search?q="+url.QueryEscape(query), nil).Want(http.StatusOK)
						if (page.At("items.0") != nil) != finds {
							b.Errorf("%q found %.200s", query, page.Document)
						}
					}))
				}
				reportMillis(b, "slowest-search", slowest)
				reportMillis(b, "chats", timed(func() { s.Call("GET /v1/chats?limit=50", nil).Want(http.StatusOK) }))
			})
		})
	}
}

var commonWords = strings.Fields("bom dia obrigado pão queijo amanhã entrega quero dois preço endereço pode por favor hoje cartão pix bolo")

// written is message n, with common words, a rare one and a number.
func written(n, chats int) string {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	text := fmt.Sprintf("pedido %d %c%c%cdo", n, 'a'+random.IntN(26), 'a'+random.IntN(26), 'a'+random.IntN(26))
	for range 5 {
		text += " " + commonWords[random.IntN(len(commonWords))]
	}
	return fmt.Sprintf(`{"type":"message.received","chat":{"id":"%[1]s@s.whatsapp.net"},"sender":{"id":"%[1]s@s.whatsapp.net","name":"Maria Conceição"},`+
		`"message":{"id":"M%[2]d","type":"text","text":"%[3]s"}}`, rig.Phone(n%chats), n, text)
}
