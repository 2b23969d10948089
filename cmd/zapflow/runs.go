package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/sdk"
)

func runPath(id string) string { return "/v1/runs/" + url.PathEscape(id) }

func limitFlag(command *cobra.Command) *uint16 {
	return command.Flags().Uint16P("limit", "n", 20, "how many to list, newest first; 0 is all")
}

func runsCommand() *cobra.Command {
	command := &cobra.Command{Use: "runs [ID]", Short: "List runs, or show the steps of one", Args: cobra.MaximumNArgs(1)}
	limit, query := limitFlag(command), queryFlags(command, map[string]string{
		"instance": "only this instance's", "chat": "only this chat's, by phone or id", "flow": "only this flow's",
		"status": "only those that are running, waiting, done, stopped or failed",
	})
	completes(command, "status", trace.Running, trace.Waiting, trace.Done, trace.Stopped, trace.Failed)
	command.AddCommand(asClient(&cobra.Command{Use: "retry ID", Short: "Continue a failed run from the step that failed", Args: cobra.ExactArgs(1)},
		func(c *client, args []string) error {
			run, err := call[trace.Run](c, http.MethodPost, runPath(args[0])+"/retry", nil)
			if err != nil {
				return err
			}
			return c.show(run, func() { fmt.Fprintln(c.out, oneLine(run.ID), "goes on") })
		}))
	command.AddCommand(asClient(&cobra.Command{Use: "cancel ID", Short: "Cancel a run that waits for a time or an answer", Args: cobra.ExactArgs(1)},
		func(c *client, args []string) error {
			run, err := call[trace.Run](c, http.MethodDelete, runPath(args[0]), nil)
			if err != nil {
				return err
			}
			return c.show(run, func() { fmt.Fprintln(c.out, oneLine(run.ID), "is cancelled") })
		}))
	return asClient(command, func(c *client, args []string) error {
		if len(args) > 0 {
			run, err := get[operations.RunTrace](c, runPath(args[0]))
			if err != nil {
				return err
			}
			return c.show(run, func() { describeRun(c.out, run) })
		}
		runs, err := list[trace.Run](c, "/v1/runs", query(), int(*limit))
		if err != nil {
			return err
		}
		return c.show(runs, func() {
			rows := newTable(c.out, "ID", "STARTED", "INSTANCE", "FLOW", "STATUS", "CHAT", "")
			for _, run := range runs {
				rows.row(run.ID, localTime(run.StartedAt), run.Instance, run.Flow, run.Status, shortChat(run.Chat), run.Error)
			}
			rows.Flush()
		})
	})
}

func describeRun(out io.Writer, run operations.RunTrace) {
	fmt.Fprintln(out, oneLine(fmt.Sprintf("%s: %s, started %s", run.Flow, run.Status, localTime(run.StartedAt))))
	if run.Event != nil {
		fmt.Fprintln(out, eventLine(run.Event))
	}
	fmt.Fprintln(out)
	for _, step := range run.Steps {
		indent, title := strings.Repeat("  ", max(step.Level, 0)), cmp.Or(step.ID, step.Name)
		if step.OnError {
			title = "on_error " + title
		}
		title += "  " + step.Status
		if step.Micros > 0 {
			title += "  " + (time.Duration(step.Micros) * time.Microsecond).String()
		}
		fmt.Fprintln(out, indent+oneLine(title))
		for _, detail := range [][2]string{{"input ", sdk.Text(step.Args)}, {"result", sdk.Text(step.Result)}, {"error ", step.Error}, {"unsent", step.Reason}} {
			if detail[1] != "" {
				fmt.Fprintln(out, indent+" |", detail[0], oneLine(detail[1]))
			}
		}
	}
	if why := cmp.Or(run.Error, run.StoppedBy); why != "" {
		fmt.Fprintf(out, "\n%s\n", oneLine(run.Status+": "+why))
	}
}
