package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/runtime/core/campaigns"
	"github.com/zapflow/zapflow/runtime/operations"
)

func campaignPath(name, rest, instance string) string {
	return "/v1/campaigns/" + url.PathEscape(name) + rest + "?" + url.Values{"instance": {instance}}.Encode()
}

func campaignLine(c operations.Campaign) string {
	status := c.Status
	if c.Reason != "" {
		status += " (" + c.Reason + ")"
	}
	line := fmt.Sprintf("%s %s: %d queued, %d sent, %d delivered, %d read, %d replied, %d failed, %d opted out, %d left out",
		c.Name, status, c.Queued, c.Sent, c.Delivered, c.Read, c.Replied, c.Failed, c.OptedOut, c.LeftOut)
	if c.Cancelled > 0 {
		line += fmt.Sprintf(", %d cancelled", c.Cancelled)
	}
	if c.Skipped > 0 {
		line += fmt.Sprintf(", %d skipped by the flow", c.Skipped)
	}
	return oneLine(line)
}

// followCampaign shows how a campaign stands, and if asked, each change for as long as it has something to send.
func (c *client) followCampaign(now operations.Campaign, instance string, follow bool) (err error) {
	shown := ""
	for follow && now.Status == campaigns.Running && now.Queued > 0 {
		if shown == "" {
			fmt.Fprintf(os.Stderr, "Ctrl-C stops only the watching. `zapflow campaign cancel %s` stops the campaign.\n", now.Name)
		}
		if line := campaignLine(now); line != shown {
			shown = line
			fmt.Fprintln(os.Stderr, line)
		}
		follow = c.pause(time.Second)
		if follow {
			now, err = get[operations.Campaign](c, campaignPath(now.Name, "", instance))
		}
		if err != nil {
			return err
		}
	}
	err = c.show(now, func() { fmt.Fprintln(c.out, campaignLine(now)) })
	if follow && now.Reason != "" {
		return fmt.Errorf("the campaign has paused itself (%s); `zapflow campaign resume %s` lets it go on", now.Reason, now.Name)
	}
	return err
}

func instanceFlag(command *cobra.Command) *string {
	return command.Flags().String("instance", "", "only on this instance, and not on all")
}

func campaignStatusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status [NAME]", Short: "Show how the campaigns stand", Args: cobra.MaximumNArgs(1)}
	instance, follow := instanceFlag(command), command.Flags().Bool("follow", false, "with a NAME, show each change")
	return asClient(command, func(c *client, args []string) error {
		if len(args) == 1 {
			now, err := get[operations.Campaign](c, campaignPath(args[0], "", *instance))
			if err != nil {
				return err
			}
			return c.followCampaign(now, *instance, *follow)
		}
		page, err := get[operations.Page[operations.Campaign]](c, "/v1/campaigns?"+url.Values{"instance": {*instance}}.Encode())
		if err != nil {
			return err
		}
		return c.show(page.Items, func() {
			for _, each := range page.Items {
				fmt.Fprintln(c.out, campaignLine(each))
			}
		})
	})
}

func campaignControl(verb, short string) *cobra.Command {
	command := &cobra.Command{Use: verb + " NAME", Short: short, Args: cobra.ExactArgs(1)}
	instance := instanceFlag(command)
	return asClient(command, func(c *client, args []string) error {
		now, err := call[operations.Campaign](c, http.MethodPost, campaignPath(args[0], "/"+verb, *instance), nil)
		if err != nil {
			return err
		}
		return c.followCampaign(now, *instance, false)
	})
}

func campaignReportCommand() *cobra.Command {
	command := &cobra.Command{Use: "report NAME FILE", Short: "Save a campaign's rows with their outcomes, as .csv or .xlsx", Args: cobra.ExactArgs(2)}
	instance := instanceFlag(command)
	return asClient(command, func(c *client, args []string) error {
		ending := strings.ToLower(filepath.Ext(args[1]))
		if ending != ".csv" && ending != ".xlsx" {
			return errors.New("name a file that ends in .csv or .xlsx")
		}
		report, err := c.open(c.ctx, http.MethodGet, campaignPath(args[0], "/report"+ending, *instance), nil)
		if err != nil {
			return err
		}
		defer report.Close()
		file, err := os.OpenFile(args[1], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) // it may be the campaign's own file
		if err != nil {
			return err
		}
		_, err = io.Copy(file, report)
		if err := cmp.Or(err, file.Close()); err != nil {
			return errors.Join(err, os.Remove(args[1]))
		}
		return nil
	})
}
