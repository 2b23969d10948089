// Command redactor is a plugin that gives a copy of the event without CPF and card numbers.
package main

import (
	"slices"

	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/plugin"
)

// identifiers are the keys that hold ids and phones, which can pass a checksum by chance.
var identifiers = []string{"id", "uid", "quoted_id", "message_id", "message_ids", "mentions", "members", "phone", "lid", "photo_id"}

func redactEvent(event *sdk.Event, _ *plugin.Zap, _ struct{}) (any, error) {
	copied, err := sdk.Plain(event)
	return redactValue(copied), err
}

// redactValue goes through every text, so that captions, polls, file names and transcripts are covered too.
func redactValue(value any) any {
	switch v := value.(type) {
	case string:
		return redactText(v)
	case []any:
		for i, item := range v {
			v[i] = redactValue(item)
		}
	case map[string]any:
		for key, field := range v {
			if !slices.Contains(identifiers, key) {
				v[key] = redactValue(field)
			}
		}
	}
	return value
}

func main() {
	redactor := plugin.New(redactEvent)
	redactor.Doc = "Gives a copy of the event without CPF and card numbers."
	plugin.Serve(redactor)
}
