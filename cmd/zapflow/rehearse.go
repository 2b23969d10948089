package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gabriel-vasile/mimetype"
	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/base/egress"
	"github.com/zapflow/zapflow/runtime/base/zone"
	"github.com/zapflow/zapflow/runtime/doors/testrun"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/sdk"
)

// rehearsalReport is what zapflow rehearse prints.
type rehearsalReport struct {
	Events    int                  `json:"events"`
	Played    int                  `json:"chats_played"`
	Different int                  `json:"chats_different"`
	Since     time.Time            `json:"since"`
	Chats     []testrun.ChatReport `json:"chats"`
	// What --live used.
	InputTokens  int `json:"input_tokens,omitempty"`
	OutputTokens int `json:"output_tokens,omitempty"`
}

func rehearseCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "rehearse", Short: "Play the service's real events through the edited files, and show what would differ", Args: cobra.NoArgs,
		Long: "Plays the running service's real events through the files that ran at the time and through those of --config, on virtual time. " +
			"Nothing is sent, and requests are answered from the record.",
	}
	since := moment{time.Now().AddDate(0, 0, -1)}
	command.Flags().Var(&since, "since", "from when: "+momentForms)
	command.Flags().Lookup("since").DefValue = "24h"
	live := command.Flags().Bool("live", false, "ask the model again, with the key of the edited files; this costs tokens")
	query := queryFlags(command, map[string]string{"instance": "only this instance", "chat": "only this chat, by phone or id"})
	return asClient(command, func(c *client, _ []string) error {
		rehearsal, done, err := c.newRehearsal(command.Flag("config").Value.String(), *live)
		if err != nil {
			return err
		}
		defer done()
		asked := query()
		instances, err := list[operations.Summary](c, "/v1/instances", url.Values{"instance": asked["instance"]}, 0)
		asked.Del("instance")
		asked.Set("since", since.String())
		asked.Set("history", strconv.FormatBool(*live))
		asked.Set("uploads", "true")
		report := rehearsalReport{Chats: []testrun.ChatReport{}}
		for i := 0; err == nil && i < len(instances); i++ {
			err = report.add(c, rehearsal, "/v1/instances/"+instances[i].Name+"/recording?"+asked.Encode())
		}
		if err != nil {
			return err
		}
		report.InputTokens, report.OutputTokens = rehearsal.Used.InputTokens, rehearsal.Used.OutputTokens
		return c.show(report, func() { report.print(c.out, *live) })
	})
}

func (c *client) newRehearsal(config string, live bool) (_ *testrun.Rehearsal, done func(), _ error) {
	rehearsal := &testrun.Rehearsal{Source: func(hash string) (flows.Source, error) { return get[flows.Source](c, "/v1/flows/"+hash) }}
	before, after := newLanguage(testrun.Client), newLanguage(testrun.Client)
	if live {
		after, rehearsal.Live = newLanguage(egress.New().Client), c.openMedia
	}
	options, err := before.options(config)
	if err != nil {
		return nil, nil, err
	}
	restoreZone, err := zone.Use(options.Env)
	if err != nil {
		return nil, nil, err
	}
	done = func() {
		before.close()
		after.close()
		restoreZone()
	}
	edited, _ := after.options(config) // the same .env
	if err := rehearsal.Load(config, options, edited); err != nil {
		done()
		return nil, nil, err
	}
	return rehearsal, done, nil
}

func (c *client) openMedia(ctx context.Context, instance, id string) (*sdk.File, error) {
	const largest = 64 << 20 // above what a model is shown
	body, err := c.open(ctx, http.MethodGet, "/v1/media/"+url.PathEscape(id)+"?instance="+instance, nil)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, largest))
	content := struct {
		io.ReadSeeker
		io.Closer
	}{bytes.NewReader(data), io.NopCloser(nil)}
	return &sdk.File{ReadSeekCloser: content, MimeType: mimetype.Detect(data).String(), Size: int64(len(data))}, err
}

func (r *rehearsalReport) add(c *client, rehearsal *testrun.Rehearsal, path string) error {
	recording, err := get[testrun.Recording](c, path)
	if err != nil {
		return err
	}
	chats, err := rehearsal.Compare(&recording)
	r.Events, r.Played, r.Since, r.Chats = r.Events+len(recording.Events), r.Played+len(recording.Chats), recording.Since, append(r.Chats, chats...)
	for _, chat := range chats {
		if len(chat.Differences) > 0 {
			r.Different++
		}
	}
	return err
}

func (r *rehearsalReport) print(out io.Writer, live bool) {
	unanswered, alike := 0, map[string][]string{} // the chats that do not differ, by what the record lacked
	for _, chat := range r.Chats {
		name := chat.Instance + ", " + cmp.Or(oneLine(shortChat(chat.Chat)), "outside any chat")
		unanswered += min(len(chat.Unanswered), 1)
		if len(chat.Differences) > 0 {
			printDifferences(out, name, chat)
			continue
		}
		for _, missed := range chat.Unanswered {
			alike[missed] = append(alike[missed], name)
		}
	}
	for _, missed := range slices.Sorted(maps.Keys(alike)) {
		names := alike[missed]
		if len(names) > namedChats {
			names = append(names[:namedChats], fmt.Sprintf("and %d more", len(names)-namedChats))
		}
		fmt.Fprintf(out, "%s\n  ! %s\n\n", strings.Join(names, "; "), oneLine(missed))
	}
	if r.Events+len(r.Chats) == 0 {
		fmt.Fprintf(out, "Nothing has come since %s, so nothing was played.\n", localTime(r.Since))
		return
	}
	fmt.Fprintf(out, "Played %s in %s since %s: ", counted(r.Events, "event"), counted(r.Played, "chat"), localTime(r.Since))
	if r.Different == 0 {
		fmt.Fprintln(out, "no difference.")
	} else {
		fmt.Fprintf(out, "%d would differ.\n", r.Different)
	}
	if unanswered > 0 {
		fmt.Fprintf(out, "In %d the record had no answer (!), so more may differ there.%s\n", unanswered, map[bool]string{false: " --live asks the model again."}[live])
	}
	if live {
		fmt.Fprintf(out, "Asking again used %d input and %d output tokens, which are on no instance's bill.\n", r.InputTokens, r.OutputTokens)
	}
}

func printDifferences(out io.Writer, name string, chat testrun.ChatReport) {
	fmt.Fprintln(out, name)
	sideBySide(out, []string{"BEFORE"}, []string{"AFTER"})
	for _, difference := range chat.Differences {
		about := difference.About
		if !difference.At.IsZero() {
			about = localTime(difference.At) + " " + about
		}
		fmt.Fprintf(out, "  > %.300s\n", oneLine(about))
		sideBySide(out, difference.Before, difference.After)
	}
	for _, missed := range chat.Unanswered {
		fmt.Fprintf(out, "  ! %s\n", oneLine(missed))
	}
	fmt.Fprintln(out)
}

const (
	columnWidth = 58
	namedChats  = 3
)

func sideBySide(out io.Writer, left, right []string) {
	columns := [2][]string{wrap(left), wrap(right)}
	for i := range max(len(columns[0]), len(columns[1])) {
		var cells [2]string
		for side, lines := range columns {
			if i < len(lines) {
				cells[side] = lines[i]
			}
		}
		fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("    %-*s | %s", columnWidth, cells[0], cells[1]), " "))
	}
}

// wrap breaks texts between words where it can. A line that goes on is indented.
func wrap(texts []string) (lines []string) {
	if len(texts) == 0 {
		return []string{"(nothing)"}
	}
	for _, text := range texts {
		rest := []rune(oneLine(text))
		for len(rest) > columnWidth {
			cut := columnWidth
			for cut > columnWidth/2 && rest[cut] != ' ' {
				cut--
			}
			if rest[cut] != ' ' {
				cut = columnWidth
			}
			lines, rest = append(lines, string(rest[:cut])), append([]rune{' '}, rest[cut:]...)
		}
		lines = append(lines, string(rest))
	}
	return lines
}
