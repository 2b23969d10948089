package flows

import (
	"errors"
	"fmt"
	"time"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/sdk"
)

// Send queues a message for a step, and gives the step's result.
func Send(host sdk.Host, outgoing sdk.Outgoing) (any, error) {
	sent, err := host.Send(outgoing)
	switch {
	case err != nil:
		return nil, err
	case sent.Skipped != "":
		return map[string]any{"skipped": sent.Skipped}, nil
	}
	return map[string]any{"id": sent.ID}, nil
}

// CheckTime refuses an argument that is written out and is no time.
func CheckTime(literal sdk.Object, name string) error {
	if text := literal.String(name); text != "" {
		if _, err := expression.ParseTime(text, time.UTC); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// CheckMessage finds, as the flow is loaded, what would fail every run.
func CheckMessage(literal sdk.Object) error {
	if to, given := literal["to"].(string); given {
		if err := phones.Check(to); err != nil {
			return fmt.Errorf("to: %w", err)
		}
	}
	if err := CheckTime(literal, "send_at"); err != nil {
		return err
	}
	if hours := literal.String("hours"); hours != "" {
		if _, err := expression.ParseHours(hours); err != nil {
			return fmt.Errorf("hours: %w", err)
		}
	}
	for _, kind := range []string{"text", "media", "location", "contact", "poll", "reaction", "template"} {
		if value, given := literal[kind]; given && value != "" {
			return nil
		}
	}
	return errors.New("there is nothing to send; give a text, or media, location, contact, poll, reaction or template")
}
