package main

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/sdk"
)

// largestFile fits the API's limit on a body once it is base64.
const largestFile = 48_000_000

type sendBody struct {
	Instance string `json:"instance,omitempty"`
	To       string `json:"to"`
	sdk.Content
}

func sendCommand() *cobra.Command {
	var message sendBody
	var file, kind string
	var wait bool
	command := &cobra.Command{
		Use: "send TO [TEXT]", Short: "Send a message", Args: cobra.RangeArgs(1, 2),
		Long:    "Queues a message to a phone or a chat id, and prints its id. A TEXT of - is read from standard input; put -- before one that starts with a dash.",
		Example: `  zapflow send "+55 11 98888-7777" "Your order is ready"` + "\n" + `  zapflow send 5511988887777 "The menu" --file menu.jpg --as image --wait`,
	}
	flags := command.Flags()
	flags.StringVar(&message.Instance, "instance", "", "the instance, when there are several")
	flags.StringVar(&file, "file", "", "a file to send, with TEXT as its caption")
	flags.StringVar(&kind, "as", "document", "how the file is shown: image, video, audio, voice, document or sticker")
	flags.StringVar(&message.SendAt, "at", "", `send no earlier than this, such as "2027-01-31 09:00"`)
	flags.StringVar(&message.Hours, "hours", "", `send only within these hours, such as "mon-fri 09:00-18:00"`)
	flags.BoolVar(&wait, "wait", false, "wait until it has left, and exit with 1 if it fails")
	completes(command, "as", "image", "video", "audio", "voice", "document", "sticker")
	return asClient(command, func(c *client, args []string) (err error) {
		message.To = args[0]
		if len(args) > 1 {
			message.Text, err = textOrInput(args[1], command.InOrStdin())
		}
		if err == nil && file != "" {
			message.Media, err = attach(file, kind)
		}
		if err != nil {
			return err
		}
		if message.Text == "" && message.Media == nil {
			return errors.New("give a text, or --file")
		}
		accepted, err := call[map[string]string](c, http.MethodPost, "/v1/messages", message)
		if err != nil {
			return err
		}
		if wait {
			return c.awaitSent(accepted["messageId"])
		}
		return c.show(accepted, func() { fmt.Fprintln(c.out, oneLine(accepted["messageId"]), sdk.StatusQueued) })
	})
}

func textOrInput(text string, input io.Reader) (string, error) {
	if text != "-" {
		return text, nil
	}
	read, err := io.ReadAll(io.LimitReader(input, 1<<20)) // far past what the service takes
	return strings.TrimRight(strings.TrimPrefix(string(read), "\ufeff"), "\r\n"), err
}

func attach(path, kind string) (*sdk.Attachment, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, largestFile+1))
	if len(content) > largestFile {
		return nil, fmt.Errorf("%s is larger than %s; send it through the API, by its URL", path, humanize.Bytes(largestFile))
	}
	return &sdk.Attachment{Type: kind, Base64: base64.StdEncoding.EncodeToString(content), FileName: filepath.Base(path)}, err
}

func (c *client) awaitSent(id string) error {
	for polls := 1; ; polls++ {
		message, err := get[operations.OwnMessage](c, "/v1/messages/"+url.PathEscape(id))
		if err != nil {
			return err
		}
		if message.Status != sdk.StatusQueued {
			err = c.show(message, func() { fmt.Fprintln(c.out, oneLine(id+" "+message.Status)) })
			if message.Status == sdk.StatusFailed {
				err = errors.New(cmp.Or(message.Error, message.Reason))
			}
			return err
		}
		if polls == 10 {
			fmt.Fprintln(os.Stderr, oneLine(id), "is still queued; zapflow status says how its number stands")
		}
		goOn := c.pause(statusPoll)
		if !goOn {
			return fmt.Errorf("%s stays queued", id)
		}
	}
}
