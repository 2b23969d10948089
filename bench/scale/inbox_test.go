package scale

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
)

// BenchmarkInbox has this many chats wait for a person, restarts, and makes the requests that open each view, one after another.
// Then it opens each view in Chromium.
func BenchmarkInbox(b *testing.B) {
	atSizes(b, 10_000, func(b *testing.B, size int) {
		s := paired(b, "instances: {shop: }\nflows: [{name: desk, on: message.received, steps: [{assign: admin}]}]\n")
		reportWork(b, s, "chats", size, func() {
			poster(b, s).Flood(rig.Span{To: size}, func(n int) string {
				return fmt.Sprintf(`{"type":"message.received","chat":{"phone":"%d"},"message":{"text":"Where is order %d?"}}`, 5511920000000+n, n)
			})
			harness.Eventually(b, "all to wait", func() bool { return s.Call("GET /v1/inbox", nil).Text("waiting.chats") == fmt.Sprint(size) })
		})
		crash(b, s, "shop")
		for view, list := range map[string]string{"mine": "inbox/mine", "waiting": "inbox/waiting", "all": "chats"} {
			reportMillis(b, view, timed(func() {
				for _, route := range []string{"status", "inbox", "instances"} {
					s.Call("GET /v1/"+route, nil).Want(http.StatusOK)
				}
				if shown := s.Call("GET /v1/"+list+"?limit=40", nil).Items("items"); len(shown) != 40 {
					b.Fatalf("%s has %d chats", view, len(shown))
				}
			}))
		}
		features{b: b, s: s}.console([][3]string{
			{"first", "signin?token=" + harness.AdminToken, "shop"},
			{"mine", "inbox?view=mine", "Where is order"}, {"waiting", "inbox?view=waiting", "Where is order"}, {"all", "inbox?view=all", "Where is order"},
		})
	})
}
