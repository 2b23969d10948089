package main

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/runtime/core/campaigns"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/sdk"
)

func campaignCommand() *cobra.Command {
	var body operations.NewCampaign
	var more, file, kind string
	var yes, onlyPreview, detach bool
	command := &cobra.Command{
		Use: "campaign FILE", Short: "Send a message to each row of a spreadsheet", Args: cobra.ExactArgs(1),
		Long: "Reads a CSV, TSV or XLSX file, shows what would be sent, asks, and follows the progress. The same name and file never send twice.",
		Example: `  zapflow campaign clientes.csv --name january --text 'Olá ${{ row.nome }}' --hours "mon-fri 09:00-18:00"` + "\n" +
			`  zapflow campaign clientes.xlsx --name visits --flow confirm --at '${{ row.data }}'`,
	}
	flags := command.Flags()
	flags.StringVar(&body.Name, "name", "", "the campaign's name")
	flags.StringVar(&body.Instance, "instance", "", "the instance, when there are several")
	flags.StringVar(&body.Text, "text", "", "the text, in which ${{ row.KEY }} is a cell")
	flags.StringVar(&body.Flow, "flow", "", "in place of a message, the flow to start in each chat")
	flags.StringVar(&body.SendAt, "at", "", "when to send: a time, or a cell that has one")
	flags.StringVar(&body.Hours, "hours", "", `send only within these hours, such as "mon-fri 09:00-18:00"`)
	flags.StringVar(&body.Phone, "phone", "", "the column that has the phones, when it is not found")
	flags.StringVar(&body.Sheet, "sheet", "", "the tab of an Excel file, when not the first")
	flags.StringVar(&file, "file", "", "a file to send to everyone, with the text as its caption")
	flags.StringVar(&kind, "as", "document", "how that file is shown: image, video, audio, voice, document or sticker")
	flags.StringVar(&more, "message", "", "any other content, such as a template, as the JSON of POST /v1/messages")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&onlyPreview, "preview", false, "show the preview, and send nothing")
	flags.BoolVar(&detach, "detach", false, "do not follow the progress")
	_ = command.MarkFlagRequired("name")
	command.AddCommand(campaignStatusCommand(), campaignReportCommand(),
		campaignControl("pause", "Hold a campaign"), campaignControl("resume", "Let a paused campaign go on"), campaignControl("cancel", "Cancel what a campaign has not sent"))
	return asClient(command, func(c *client, args []string) (err error) {
		body.File, err = readSheet(args[0])
		if err == nil && more != "" {
			err = readContent(more, &body.Content)
		}
		if err == nil && file != "" {
			body.Media, err = attach(file, kind)
		}
		if err != nil {
			return err
		}
		if !yes || !c.json || onlyPreview {
			preview, err := callWithin[campaigns.Preview](c.ctx, c, http.MethodPost, "/v1/campaigns/preview", body)
			if err == nil {
				err = c.show(preview, func() { printPreview(c.out, preview, body.Flow) })
			}
			if err == nil && !onlyPreview && !yes && !preview.Exists && preview.Count > 0 {
				err = c.confirm(command.InOrStdin())
			}
			if err != nil || onlyPreview {
				return err
			}
		}
		started, err := callWithin[operations.Campaign](c.ctx, c, http.MethodPost, "/v1/campaigns", body)
		if err != nil {
			return err
		}
		return c.followCampaign(started, body.Instance, !detach)
	})
}

func readSheet(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, campaigns.MaxBytes+1))
	if len(content) > campaigns.MaxBytes {
		return "", campaigns.ErrTooLarge
	}
	return base64.StdEncoding.EncodeToString(content), err
}

func readContent(text string, into *sdk.Content) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("--message: %w", err)
	}
	return nil
}

func printPreview(out io.Writer, preview campaigns.Preview, flow string) {
	var keys []string
	for _, column := range preview.Columns {
		keys = append(keys, column.Key)
	}
	if preview.Sheet != "" {
		fmt.Fprintln(out, "Tab:", oneLine(preview.Sheet))
	}
	fmt.Fprintf(out, "Columns: %s. The phones are in %s.\n", oneLine(strings.Join(keys, ", ")), oneLine(preview.Phone))
	for _, sample := range preview.Messages {
		fmt.Fprintf(out, "\nLine %d, to +%s", sample.Line, oneLine(sample.To))
		if sample.Spelled != "" {
			fmt.Fprint(out, ", on ", oneLine(sample.Spelled))
		}
		says := sample.Text
		sample.Text, sample.SendAt = "", ""
		if rest := sdk.ObjectOf(sample.Content); len(rest) > 0 {
			says += "\n" + sdk.Text(map[string]any(rest))
		} else if flow != "" && says == "" {
			says = "starts " + flow + " with " + sdk.Text(sample.Row)
		}
		fmt.Fprint(out, ":\n")
		for line := range strings.Lines(strings.TrimSpace(says)) {
			fmt.Fprintln(out, " ", oneLine(strings.TrimRight(line, "\n")))
		}
	}
	if len(preview.LeftOut) > 0 {
		fmt.Fprintf(out, "\nLeft out: %d\n", preview.Total-preview.Count)
	}
	for _, row := range preview.LeftOut {
		fmt.Fprintf(out, "  line %d: %s\n", row.Line, oneLine(row.Error))
	}
	if preview.Exists {
		fmt.Fprintln(out, "\nThis campaign was posted before, so nothing is sent twice.")
		return
	}
	fmt.Fprintf(out, "\nTo send: %d of %d rows.", preview.Count, preview.Total)
	if preview.Count > 0 {
		fmt.Fprintf(out, " At this pace the last leaves on %s.", preview.EndsAt.Format("Monday, 2 January 2006, at 15:04 -07:00"))
	}
	if preview.Overdue > 0 {
		fmt.Fprintf(out, "\nRows whose time has passed, and which go at once: %d.", preview.Overdue)
	}
	fmt.Fprintln(out)
}

func (c *client) confirm(input io.Reader) error {
	fmt.Fprint(os.Stderr, "Send? [y/N] ")
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(input).ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-typed:
		if slices.Contains([]string{"y", "yes", "s", "sim", "si", "sí"}, answer) {
			return nil
		}
	case <-c.ctx.Done():
	}
	return errors.New("nothing was sent; --yes sends without asking")
}
