package testrun

import (
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/zapflow/zapflow/flows/yamltree"
)

// kindAction is typing, a read mark or a deletion. A bot line may expect one, and need not.
const kindAction = "action"

// transcriptLine is a line of the conversation.
type transcriptLine struct {
	kind, summary string
	chat          string   // in a replay
	request       *request // of a line that says how one was answered
	value         map[string]any
	at            time.Duration
	expected      bool
	unsent        string // why a message was not sent
}

func (w *world) note(kind string, value map[string]any, summary string) *transcriptLine {
	return w.noteIn("", kind, value, summary)
}

func (w *world) noteIn(chat, kind string, value map[string]any, summary string) *transcriptLine {
	w.mu.Lock()
	defer w.mu.Unlock()
	seen := &transcriptLine{chat: chat, kind: kind, value: value, summary: summary, at: w.clock.Now().Sub(w.test.Start)}
	w.happened = append(w.happened, seen)
	return seen
}

func (w *world) say(who, what string) { w.note(who, nil, what) }

func (w *world) pending(kind string) (found []*transcriptLine) {
	for _, seen := range w.happened {
		if seen.kind == kind && !seen.expected && seen.unsent == "" {
			found = append(found, seen)
		}
	}
	return found
}

const longestLine = 300

func (w *world) report(at yamltree.Pos, problem error) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s:\n%v\n\nThe conversation so far:\n", at, problem)
	for _, seen := range w.happened {
		summary := fmt.Sprintf("%.*s", longestLine, seen.summary)
		if summary != seen.summary {
			summary += "…"
		}
		if seen.unsent != "" {
			summary += " (not sent: " + seen.unsent + ")"
		}
		fmt.Fprintf(&text, "%10s  %-8s %s\n", seen.at, seen.kind, strings.ReplaceAll(summary, "\n", "\n"+strings.Repeat(" ", 21)))
	}
	return w.hide(text.String())
}

func (w *world) hide(text string) string { return w.parts.Config().HideCredentials(text) }

// logLines puts what the log step writes into the conversation.
type logLines struct{ world *world }

func (logLines) Enabled(context.Context, slog.Level) bool { return true }
func (l logLines) WithAttrs([]slog.Attr) slog.Handler     { return l }
func (l logLines) WithGroup(string) slog.Handler          { return l }

func (l logLines) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if attr.Key == "text" {
			l.world.say("log", attr.Value.String())
		}
	}
	return nil
}

// WriteJUnit writes results as the XML that CI servers read.
func WriteJUnit(out io.Writer, results []Result) error {
	type failure struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	type testCase struct {
		Name    string   `xml:"name,attr"`
		Class   string   `xml:"classname,attr"`
		Time    string   `xml:"time,attr"`
		Failure *failure `xml:"failure"`
	}
	type suite struct {
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Cases    []testCase `xml:"testcase"`
	}
	var suites []*suite
	for _, result := range results {
		if len(suites) == 0 || suites[len(suites)-1].Name != result.File {
			suites = append(suites, &suite{Name: result.File})
		}
		current, added := suites[len(suites)-1], testCase{Name: result.Name, Class: result.File, Time: fmt.Sprintf("%.3f", result.Took.Seconds())}
		if result.Failure != "" {
			headline, _, _ := strings.Cut(result.Failure, "\n\n")
			added.Failure = &failure{strings.Join(strings.Fields(headline), " "), result.Failure}
			current.Failures++
		}
		current.Tests, current.Cases = current.Tests+1, append(current.Cases, added)
	}
	document, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suites  []*suite `xml:"testsuite"`
	}{Suites: suites}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, document)
	}
	return err
}
