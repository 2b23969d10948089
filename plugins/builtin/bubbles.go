package builtin

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

const (
	mostBubbles   = 10
	longestBubble = 4096 // characters, which is the most that the Cloud API takes

	timePerCharacter            = 30 * time.Millisecond
	shortestPause, longestPause = time.Second, 5 * time.Second
)

// sendBubbles queues all the paragraphs at once, so that nothing comes between them and a takeover drops the rest.
// The first has the quote, and the last all else that the message holds.
func sendBubbles(host sdk.Host, content sdk.Content) (result any, err error) {
	texts := bubbles(content.Text)
	if len(texts) < 2 || content.Template != nil { // a template stands for the whole text
		return flows.Send(host, sdk.Outgoing{Content: content})
	}
	for i, text := range texts {
		bubble := sdk.Outgoing{Content: sdk.Content{
			QuotedID: content.QuotedID, Expires: content.Expires, Batch: content.Batch, Preview: content.Preview, SendAt: content.SendAt, Hours: content.Hours,
		}}
		if i == len(texts)-1 {
			bubble.Content = content
		}
		bubble.Content.Text = text
		if i > 0 {
			bubble.Content.QuotedID, bubble.Pause = "", min(shortestPause+time.Duration(utf8.RuneCountInString(text))*timePerCharacter, longestPause)
		}
		if i > 0 && content.SendAt+content.Hours == "" { // typing would show now
			if _, err := host.Send(sdk.Outgoing{Action: sdk.ActionTyping}); err != nil {
				return nil, err
			}
		}
		result, err = flows.Send(host, bubble)
		if sent, _ := result.(map[string]any); err != nil || sent["skipped"] != nil {
			break
		}
	}
	return result, err
}

// bubbles cuts a text at its empty lines, but not inside a block of code.
func bubbles(text string) (all []string) {
	var current strings.Builder
	end := func() {
		all = append(all, cutLong(current.String())...)
		current.Reset()
	}
	inCode := false
	for line := range strings.Lines(text) {
		inCode = inCode != (strings.Count(line, "```")%2 == 1)
		if strings.TrimSpace(line) == "" && !inCode && len(all) < mostBubbles-1 {
			end()
		} else {
			current.WriteString(line)
		}
	}
	end()
	return all
}

// cutLong cuts a paragraph that is too long for one message, between words where it can.
func cutLong(paragraph string) (parts []string) {
	for rest := []rune(strings.TrimSpace(paragraph)); len(rest) > 0; {
		part := string(rest[:min(len(rest), longestBubble)])
		if at := strings.LastIndexFunc(part, unicode.IsSpace); len(rest) > longestBubble && at > len(part)/2 {
			part = part[:at]
		}
		rest = rest[utf8.RuneCountInString(part):]
		if part := strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}
