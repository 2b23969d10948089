package builtin

import (
	"errors"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

var errNoMessage = errors.New("this event has no message")

type replyArgs struct {
	sdk.Content
	Split bool `json:"split,omitempty" doc:"Send each paragraph as a bubble of its own, with typing and a pause of 1 to 5 seconds between them."`
}

func replyStep() *sdk.Step {
	step := flows.DefineStep[replyArgs, sdk.Sent](sdk.Spec{
		Name: "reply", Shorthand: "text", Local: true, Example: `reply: "Hello, ${{ sender.name }}"`,
		Doc: "Queues a message to this chat. Status posts, channel posts and old messages get none, and the run goes on. " +
			"If the message was already handled, or a person has taken over, the run ends instead.",
	}, func(host sdk.Host, args replyArgs) (any, error) {
		if args.Split {
			return sendBubbles(host, args.Content)
		}
		return flows.Send(host, sdk.Outgoing{Content: args.Content})
	})
	step.Check = flows.CheckMessage
	return step
}

type reactArgs struct {
	Emoji string `json:"emoji" doc:"The emoji; empty takes our reaction back."`
}

func reactStep() *sdk.Step {
	return flows.DefineStep[reactArgs, sdk.Sent](sdk.Spec{
		Name: "react", Shorthand: "emoji", Local: true, Example: "react: 👍", Doc: "Reacts to the current message.",
	}, func(host sdk.Host, args reactArgs) (any, error) {
		message := host.Event().Message
		if message == nil {
			return nil, errNoMessage
		}
		return flows.Send(host, sdk.Outgoing{Content: sdk.Content{Reaction: &sdk.Reaction{MessageID: message.ID, Emoji: args.Emoji}}})
	})
}

// actionStep does something to each of the run's messages.
func actionStep(action sdk.Action, doc string) *sdk.Step {
	spec := sdk.Spec{Name: string(action), Local: true, Example: string(action), Doc: doc}
	return flows.DefineStep[none, none](spec, func(host sdk.Host, _ none) (any, error) {
		if len(host.Messages()) == 0 {
			return nil, errNoMessage
		}
		for _, message := range host.Messages() {
			if _, err := host.Send(sdk.Outgoing{Action: action, Target: message.ID}); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
}

func markReadStep() *sdk.Step {
	return actionStep(sdk.ActionMarkRead, "Shows the sender that the current message was read.")
}

func deleteStep() *sdk.Step {
	return actionStep(sdk.ActionDelete, "Deletes the current message for everyone: our own, or anyone's in a group where the number is an admin.")
}

func typingStep() *sdk.Step {
	return flows.DefineStep[none, none](sdk.Spec{
		Name: "typing", Local: true, Example: "typing", Doc: "Shows the chat that the number is typing, until its next message.",
	}, func(host sdk.Host, _ none) (any, error) {
		_, err := host.Send(sdk.Outgoing{Action: sdk.ActionTyping})
		return nil, err
	})
}
