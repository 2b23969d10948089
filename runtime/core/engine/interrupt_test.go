package engine_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/zapflow/zapflow/runtime/store"
)

func TestWithInterruptEachMessageIsAnsweredOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		work := rapid.SampledFrom([]string{"", "{wait: 2s}, ", "{ponder: x}, ", "{ponder: x}, {wait: 1s}, {ponder: y}, "}).Draw(t, "work")
		extra := rapid.SampledFrom([]string{"", "debounce: 1s, "}).Draw(t, "extra")
		var r *rig
		ponder := networkStep("ponder", func(ctx context.Context, _ string) (any, error) { return nil, r.Idle(ctx, 2*time.Second) })
		ponder.Thinks = true
		r = newRig(t, `instances: {shop: {loop_guard: off}}
flows:
  - {name: agent, on: message.received, interrupt: true, `+extra+`steps: [`+work+`{reply: "${{ message.text }}"}, {wait: 1h}, {reply: follow-up}]}`, ponder)
		written := map[string][]string{}
		for n := range rapid.IntRange(1, 12).Draw(t, "messages") {
			// In a group each person has an exchange of their own.
			who := rapid.SampledFrom([][2]string{{maria, maria}, {group, maria}, {group, joao}}).Draw(t, "who")
			text := fmt.Sprint(who[0][:4], who[1][4:9], ".", n)
			written[text[:9]] = append(written[text[:9]], text)
			r.append(r.message(who[0], who[1], text))
			switch then := rapid.IntRange(0, 3).Draw(t, "then"); {
			case then == 0 && r.kills < 2: // a third would be laid to the run
				r.restart()
			case then < 3:
				r.pass(time.Duration(rapid.IntRange(0, 7).Draw(t, "seconds")) * time.Second)
			}
		}
		r.pass(2 * time.Hour)
		answered, followUps := map[string][]string{}, 0
		for _, line := range r.listed("test.sends") {
			_, texts, _ := strings.Cut(line, " ")
			for text := range strings.SplitSeq(texts, "\n") {
				if text == "follow-up" {
					followUps++
				} else if text != "typing" {
					answered[text[:9]] = append(answered[text[:9]], text)
				}
			}
		}
		if !maps.EqualFunc(answered, written, slices.Equal) || followUps != len(written) {
			t.Fatalf("answered %v with %d follow-ups, of %v\n%+v", answered, followUps, written, r.runs(""))
		}
		r.clock.Advance(48*time.Hour, r.settle)
		r.Expire(r.clock.Now())
		if _, left := r.db.First("engine.interrupts", store.Range{}); left {
			t.Fatal("an exchange outlasts its runs")
		}
	})
}
