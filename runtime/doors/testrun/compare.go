package testrun

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/zapflow/zapflow/flows/testfile"
	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// sameTimeWithin is how much sooner or later something may happen and be the same, since one request fewer moves all that follows.
const sameTimeWithin = time.Minute

// ChatReport is what an edit would change in one chat. The chat is empty for what belongs to none, such as global.
type ChatReport struct {
	Instance    string       `json:"instance"`
	Chat        string       `json:"chat,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	// Unanswered says where the record had no answer, so that what follows there may not be what would happen.
	Unanswered []string `json:"unanswered,omitempty"`
}

// Difference is what followed one event, or a chat's webhooks or its state at the end.
type Difference struct {
	At     time.Time `json:"at,omitzero"`
	About  string    `json:"about"`
	Before []string  `json:"before"`
	After  []string  `json:"after"`
}

// outcome is all that happened in one chat of a world.
type outcome struct {
	turns      []turn // the first is what came before any event
	webhooks   []string
	state      []string
	unanswered []string
	asked      map[*trace.Request]question // what each answer of the record was given to
	found      string                      // the passages for the model's next request
	said       []string                    // the texts of its replies
}

type question struct{ step, args, passages string }

type turn struct {
	at    time.Time
	about string
	lines []happening
}

type happening struct {
	after time.Duration
	text  string
}

// Each world makes ids of its own, and its events follow its own timing.
var generated = regexp.MustCompile(`\b[0-9A-Z]{26}\b|"(?:time|timestamp|\w+_at|\w+At)":(?:"[^"]*"|\d+)`)

func (w *world) outcomes() map[string]*outcome {
	all, since := map[string]*outcome{}, w.replay.Since
	of := func(chat string) *outcome {
		if known := w.parts.Chats.Describe(w.parts.Chats.Find(chat)); known != nil {
			chat = known.ID
		}
		if all[chat] == nil {
			all[chat] = &outcome{turns: []turn{{at: since, about: "the start"}}, asked: map[*trace.Request]question{}}
		}
		return all[chat]
	}
	for _, seen := range w.happened {
		if at := w.test.Start.Add(seen.at); !at.Before(since) && seen.unsent == "" {
			of(seen.chat).add(seen, at, func(text string) string { return generated.ReplaceAllString(w.hide(text), "…") })
		}
	}
	for id := range w.replay.Chats {
		of(id)
	}
	of("")
	w.parts.DB.Update(func(*store.Tx) {
		for id, o := range all {
			chat := w.parts.Chats.Find(id)
			state := w.parts.Engine.State.Of(chat)
			if id == "" {
				state = w.parts.Engine.State.Global()
			}
			for _, key := range slices.Sorted(maps.Keys(state)) {
				o.state = append(o.state, key+": "+generated.ReplaceAllString(w.hide(sdk.Text(state[key])), "…"))
			}
			if standing := w.parts.Inbox.Of(chat); standing.WithTeam() {
				o.state = append(o.state, "(in the inbox: "+strings.TrimSpace(standing.Status+" "+standing.Assignee)+")")
			}
			if w.parts.Outbox.OptedOut(chat) {
				o.state = append(o.state, "(opted out)")
			}
			slices.Sort(o.webhooks)
		}
	})
	return all
}

func (o *outcome) add(seen *transcriptLine, at time.Time, clean func(string) string) {
	last := &o.turns[len(o.turns)-1]
	did := func(text string) { last.lines = append(last.lines, happening{at.Sub(last.at), clean(text)}) }
	switch seen.kind {
	case kindInput:
		o.turns = append(o.turns, turn{at: at, about: clean(seen.summary)})
	case testfile.Bot:
		did(replyLine(seen.value))
		o.said = append(o.said, clean(sdk.Text(seen.value["text"])))
	case kindFound:
		if seen.summary == "" {
			o.found += clean(sdk.Text(seen.value))
		}
	case testfile.Did, testfile.Failure:
		did("(" + seen.kind + ": " + seen.summary + ")")
	case kindAction:
		if seen.value["action"] != string(sdk.ActionTyping) {
			did(seen.summary)
		}
	case testfile.Webhook:
		o.webhooks = append(o.webhooks, clean(seen.summary))
	case kindUnanswered:
		o.unanswered = append(o.unanswered, clean(seen.summary)+" failed, since the record has no answer to it")
	case kindAnswered:
		asked := seen.request
		if asked.part == sdk.ListTools { // which does not depend on the step's arguments
			return
		}
		if asked.answer != nil && !asked.live {
			o.asked[asked.answer.Request] = question{asked.step, clean(sdk.Text(asked.args)), o.found}
		}
		o.found = ""
		if asked.step == "http" || asked.step == "mcp" {
			did("(" + asked.step + " " + sdk.Text(asked.args) + ")")
		}
	}
}

// replyLine is a message's text, and then whatever else it has.
func replyLine(content map[string]any) string {
	rest := maps.Clone(content)
	for _, key := range []string{"text", "to", "batch"} {
		delete(rest, key)
	}
	if len(rest) == 0 {
		return sdk.Text(content["text"])
	}
	return strings.TrimSpace(sdk.Text(content["text"]) + " " + sdk.Text(rest))
}

func compare(before, after *outcome) (report ChatReport) {
	blank := &outcome{turns: []turn{{about: "the start"}}}
	before, after = cmp.Or(before, blank), cmp.Or(after, blank)
	for i := range min(len(before.turns), len(after.turns)) { // both have a turn for each of the chat's events
		was, would := before.turns[i], after.turns[i]
		if !slices.EqualFunc(was.lines, would.lines, func(a, b happening) bool { return a.text == b.text && (a.after-b.after).Abs() < sameTimeWithin }) {
			report.Differences = append(report.Differences, Difference{clock.Later(was.at, would.at), was.about, was.texts(), would.texts()})
		}
	}
	webhooks := [2][]string{before.webhooks, after.webhooks}
	if len(report.Differences) > 0 {
		webhooks = [2][]string{before.webhooksBesideReplies(), after.webhooksBesideReplies()}
	}
	for about, lines := range map[string][2][]string{"webhooks": webhooks, "state at the end": {before.state, after.state}} {
		if gone, added := without(lines[0], lines[1]), without(lines[1], lines[0]); len(gone)+len(added) > 0 {
			report.Differences = append(report.Differences, Difference{About: about, Before: gone, After: added})
		}
	}
	slices.SortStableFunc(report.Differences, func(a, b Difference) int { return cmp.Compare(a.rank(), b.rank()) })
	report.Unanswered = slices.Clone(after.unanswered)
	for _, missed := range without(before.unanswered, after.unanswered) {
		report.Unanswered = append(report.Unanswered, "before the edit, "+missed)
	}
	for request, asked := range after.asked {
		switch was, known := before.asked[request]; {
		case known && was.args != asked.args:
			report.Unanswered = append(report.Unanswered, asked.step+" was asked something else, and got the answer to the old request")
		case known && was.passages != asked.passages:
			report.Unanswered = append(report.Unanswered, asked.step+" was shown other passages, and got the answer to the old request")
		}
	}
	slices.Sort(report.Unanswered)
	report.Unanswered = slices.Compact(report.Unanswered)
	return report
}

// webhooksBesideReplies leaves the text of replies out, so that a webhook which only reports one does not show its difference again.
func (o *outcome) webhooksBesideReplies() (lines []string) {
	var pairs []string
	for _, text := range o.said {
		if text != "" {
			pairs = append(pairs, strings.Trim(sdk.Text([]any{text}), "[]"), `"(a reply)"`)
		}
	}
	replacer := strings.NewReplacer(pairs...)
	for _, line := range o.webhooks {
		lines = append(lines, replacer.Replace(line))
	}
	return lines
}

func (d Difference) rank() int {
	return slices.Index([]string{"webhooks", "state at the end"}, d.About)
}

func (t turn) texts() (texts []string) {
	for _, line := range t.lines {
		if line.after >= sameTimeWithin {
			line.text = fmt.Sprintf("[%s later] %s", line.after.Truncate(time.Minute), line.text)
		}
		texts = append(texts, line.text)
	}
	return texts
}

// without is the lines that the others do not have as often.
func without(lines, others []string) (rest []string) {
	counts := map[string]int{}
	for _, line := range others {
		counts[line]++
	}
	for _, line := range lines {
		counts[line]--
		if counts[line] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}
