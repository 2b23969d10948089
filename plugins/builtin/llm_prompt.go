package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/zapflow/zapflow/sdk"
)

const longestHistory = 500

const roleSystem, roleUser, roleAssistant = "system", "user", "assistant"

type llmMessage struct {
	role, text string
	images     []string // URLs
	documents  []*sdk.Media
	pdfs       []pdf // those of the documents that were read in as files
	inlines    []inline
}

// opening is what the model is shown before any tool is used.
type opening struct {
	before    []llmMessage
	prompt    string
	images    []string // media ids and URLs
	documents []*sdk.Media
	files     bool // the documents are to be shown
}

func parseHistory(text string, now time.Time) (limit int, since time.Time, err error) {
	if count, err := strconv.Atoi(cmp.Or(text, "0")); err == nil && count >= 0 && count <= longestHistory {
		return count, since, nil
	}
	length, err := sdk.ParseDuration(text)
	if err != nil {
		return 0, since, fmt.Errorf("history is a count of messages up to %d, or a duration such as 2h", longestHistory)
	}
	return longestHistory, now.Add(-length), nil
}

func (args llmArgs) opening(host sdk.Host) (o opening, err error) {
	limit, since, err := parseHistory(args.History, host.Now())
	if err != nil {
		return o, err
	}
	history, event := host.History(limit, since), host.Event()
	inGroup := event.Chat != nil && event.Chat.Type == sdk.ChatGroup
	o.prompt, o.files = args.Prompt, args.Files
	if o.prompt == "" && !endsWithAnAnswer(history, host.Messages()) {
		// The run's own messages come last, though replies to earlier ones may have been sent since.
		history = slices.DeleteFunc(history, func(said sdk.Said) bool { return isAmong(said.Message, host.Messages()) })
		o.prompt = spoken(event.Sender, inGroup, host.Messages()...)
	}
	if args.System != "" {
		o.before = append(o.before, llmMessage{role: roleSystem, text: args.System})
	}
	for _, used := range host.ToolsUsed() {
		o.before = append(o.before, llmMessage{role: roleSystem, text: "You were interrupted after using a tool. Do not repeat it. It was: " + used})
	}
	o.documents = documentsIn(slices.DeleteFunc(slices.Clone(host.Messages()), func(own *sdk.Message) bool {
		return slices.ContainsFunc(history, func(said sdk.Said) bool { return said.Message.ID == own.ID })
	})...)
	for _, said := range history {
		if text := spoken(said.Sender, inGroup, said.Message); said.Message.FromMe {
			o.before = append(o.before, llmMessage{role: roleAssistant, text: text})
		} else {
			o.before = append(o.before, llmMessage{role: roleUser, text: text, documents: documentsIn(said.Message)})
		}
	}
	o.images = args.images(host)
	if o.prompt == "" && len(o.before)+len(o.images) == 0 {
		return o, errors.New("there is nothing to ask: give a prompt")
	}
	return o, nil
}

func isAmong(message *sdk.Message, messages []*sdk.Message) bool {
	return slices.ContainsFunc(messages, func(other *sdk.Message) bool { return other.ID == message.ID })
}

// endsWithAnAnswer reports whether the run has heard more than its own messages, through a question.
func endsWithAnAnswer(history []sdk.Said, own []*sdk.Message) bool {
	for _, said := range slices.Backward(history) {
		if !said.Message.FromMe {
			return !isAmong(said.Message, own)
		}
	}
	return false
}

func (args llmArgs) images(host sdk.Host) (images []string) {
	switch given := args.Images.(type) {
	case bool:
		for _, message := range host.Messages() {
			if given && message.Type == sdk.MessageImage && message.Media != nil {
				images = append(images, message.Media.ID)
			}
		}
	case []any:
		for _, item := range given {
			images = append(images, sdk.Text(item))
		}
	case string:
		images = []string{given}
	}
	return slices.DeleteFunc(images, func(image string) bool { return image == "" })
}

// messages reads the images and documents in, so it belongs inside Network.
func (o opening) messages(ctx context.Context, host sdk.Host) ([]llmMessage, error) {
	last := llmMessage{role: roleUser, text: o.prompt, documents: o.documents}
	for _, image := range o.images {
		url, err := last.imageURL(ctx, host, image)
		if err != nil {
			return nil, fmt.Errorf("the image %s: %w", image, err)
		}
		last.images = append(last.images, url)
	}
	messages := slices.Clone(o.before)
	if o.prompt != "" || len(o.images) > 0 {
		messages = append(messages, last)
	}
	if !o.files {
		return messages, nil
	}
	return messages, readDocuments(ctx, host, messages)
}
