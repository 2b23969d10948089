package operations

import (
	"context"
	"fmt"
	"strings"

	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/sdk"
)

// checkSomeoneHas refuses a phone that is nobody's, for a change that would else seem to have reached the person who was
// meant. A phone that has no chat yet may still be someone's, who can opt out before the first message.
func checkSomeoneHas(ctx context.Context, in *Instance, chat *sdk.Chat, typed string) error {
	if known := in.parts.Chats.Describe(in.parts.Chats.Known(chat)); chat.Phone == "" || known.LID != "" {
		return nil // only WhatsApp gives out a LID
	}
	if !strings.ContainsAny(typed, "+@") && !phones.Valid(chat.Phone) && !in.parts.Chats.Exists(chat.Phone) {
		return Invalid("id", fmt.Sprintf("there is no chat with +%s, and no country has that number; start the phone with + and its country code", chat.Phone))
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if _, onWhatsApp, err := in.parts.Outbox.LookUp(ctx, chat.ID); err == nil && !onWhatsApp {
		return Invalid("id", fmt.Sprintf("there is no chat with +%s, which is not on WhatsApp; check the phone and its country code", chat.Phone))
	}
	return nil
}
