package main

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/runtime/core/chats"
)

func forgetCommand() *cobra.Command {
	var instance string
	command := &cobra.Command{
		Use: "forget PHONE", Short: "Erase all that is held about a person", Args: cobra.ExactArgs(1),
		Long:    "Erases a person's messages, events, runs, webhooks, files, state, notes, contact and waiting work, for good. An opt-out is still honoured.",
		Example: `  zapflow forget "+55 11 98888-7777"`,
	}
	command.Flags().StringVar(&instance, "instance", "", "only in this instance, and not in all")
	return asClient(command, func(c *client, args []string) error {
		path := "/v1/people/" + url.PathEscape(args[0]) + "?" + url.Values{"instance": {instance}}.Encode()
		erased, err := callWithin[chats.Erased](c.ctx, c, http.MethodDelete, path, nil)
		if err != nil {
			return err
		}
		return c.show(erased, func() {
			if erased == (chats.Erased{}) {
				fmt.Fprintf(c.out, "Found no message, event or contact of %s. Check that the phone has its country code.\n", args[0])
				return
			}
			fmt.Fprintf(c.out, "Erased messages: %d, events: %d, runs: %d, webhooks: %d, files: %d, queued sends: %d, quotes: %d, contacts: %d, campaign rows: %d.\n",
				erased.Messages, erased.Events, erased.Runs, erased.Deliveries, erased.Media, erased.Queued, erased.Quotes, erased.Contacts, erased.CampaignRows)
			fmt.Fprintln(c.out, "Run `zapflow compact` to clear the space that they took in the data directory.")
		})
	})
}
