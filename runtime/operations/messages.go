package operations

import (
	"context"
	"errors"
	"net/http"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// maxMessageBody holds about 48 MB of base64 media. A larger file is given by its URL, and streamed.
const maxMessageBody = 64 << 20

// Message is what the step and the route send have in common.
type Message struct {
	To string `json:"to" doc:"A chat id, or a phone as people type it."`
	sdk.Content
}

type newMessage struct {
	InstanceInBody
	Handoff bool `json:"handoff,omitempty" doc:"A person wrote this, so the flows that have a handoff leave the chat."`
	Message
}

type sendRequest struct {
	OfInstance
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"255" doc:"A repeat with the same key gets the first message's id, and sends nothing."`
	Body           newMessage
}

type acceptedMessage struct {
	MessageID string `json:"messageId" doc:"The message's id on WhatsApp, and in every event about it."`
}

type editRequest struct {
	ByID
	Body struct {
		Text string `json:"text" minLength:"1" doc:"The new text."`
		InstanceInBody
	}
}

// ListRequest is the parameters of a list that all of a token's instances share.
type ListRequest struct {
	Instance string `query:"instance" doc:"Only this instance's."`
	Paged
}

var messageOperations = []*Operation{
	Declare(Spec{
		ID: "send", Tool: true, Route: "POST /v1/messages", Summary: "Queue a message. It is stored when this answers.",
		Needs: CanSend, Inbox: true, Status: http.StatusAccepted, MaxBody: maxMessageBody, Step: sendStep(), Example: `{"to": "+55 11 98888-7777", "text": "Hello"}`,
	}, send),
	Declare(Spec{ID: "list-queued", Route: "GET /v1/messages", Summary: "List the messages that wait to be sent, or those that failed, newest first.", Needs: CanRead}, listQueued),
	Declare(Spec{ID: "count-queued", Route: "GET /v1/queue", Summary: "Count the messages that wait to be sent, or those that failed.", Needs: CanRead}, countQueued),
	Declare(Spec{ID: "get-message", Route: "GET /v1/messages/{id}", Summary: "Get the status of a message of ours.", Needs: CanRead, Inbox: true},
		func(_ context.Context, c Caller, in *ByID) (OwnMessage, error) { return changeMessage(c, *in, nil) }),
	Declare(Spec{ID: "edit-message", Tool: true, Route: "PATCH /v1/messages/{id}", Summary: "Edit a message of ours.", Needs: CanSend, Status: http.StatusAccepted},
		func(_ context.Context, c Caller, in *editRequest) (OwnMessage, error) {
			name, err := either(c, in.Instance, in.Body.Instance)
			if err != nil {
				return OwnMessage{}, err
			}
			return changeMessage(c, ByID{in.ID, name}, func(tx *store.Tx, box *outbox.Box) error { return box.Edit(tx, in.ID, in.Body.Text) })
		}),
	Declare(Spec{
		ID: "delete-message", Tool: true, Route: "DELETE /v1/messages/{id}", Summary: "Cancel a message that is queued, or delete it for everyone.",
		Needs: CanSend, Status: http.StatusAccepted,
	}, func(_ context.Context, c Caller, in *ByID) (OwnMessage, error) {
		return changeMessage(c, *in, func(tx *store.Tx, box *outbox.Box) error { return box.Delete(tx, in.ID) })
	}),
	Declare(Spec{ID: "cancel-batch", Route: "DELETE /v1/messages", Summary: "Cancel what is still queued of a batch, on every instance unless one is named.", Needs: CanSend}, cancelBatch),
}

// sendStep queues through the run, so that the message is stored together with the step's record.
func sendStep() *sdk.Step {
	step := flows.DefineStep[Message, sdk.Sent](sdk.Spec{
		Name: "send", Example: `send: {to: "+55 11 99999-8888", text: A new order came in.}`, Doc: "Queues a message to any chat.",
	}, func(host sdk.Host, message Message) (any, error) {
		if message.To == "" {
			return nil, errors.New("to is empty")
		}
		return flows.Send(host, sdk.Outgoing{To: message.To, Content: message.Content})
	})
	step.Check = flows.CheckMessage
	return step
}

// OwnMessage is a message of ours, and where it stands.
type OwnMessage struct {
	Instance string `json:"instance"`
	outbox.Message
}

func send(ctx context.Context, c Caller, in *sendRequest) (acceptedMessage, error) {
	open, err := writableIn(c, in.Instance, in.Body.Instance)
	outgoing := sdk.Outgoing{To: in.Body.To, Content: in.Body.Content, Origin: sdk.OriginAPI, App: c.App()}
	outgoing.ByPerson = in.Body.Handoff || c.App() != "" && c.Can(CanInbox)
	if err == nil && !c.Can(CanSend) {
		err = checkIsAnswer(open, outgoing)
	}
	if err == nil {
		err = open.parts.Outbox.Stage(ctx, &outgoing)
	}
	if err != nil {
		return acceptedMessage{}, err
	}
	return within(open, func(tx *store.Tx) (acceptedMessage, error) {
		id, err := open.parts.Outbox.Enqueue(tx, outgoing, idempotencyKey(c, in.IdempotencyKey))
		if chat, badChat := open.parts.Phones.Chat(outgoing.To); err == nil && badChat == nil {
			if in.Body.Handoff {
				open.parts.Engine.Takeovers.PersonWrote(tx, open.parts.Chats.Known(chat))
			}
			if !c.Can(CanSend) { // so it is a member of the team, and no program
				takeByWriting(c, tx, open, chat)
			}
		}
		return acceptedMessage{id}, err
	})
}

// idempotencyKey keeps apart the keys of apps that share an instance.
func idempotencyKey(c Caller, key string) string {
	if key == "" {
		return ""
	}
	return store.Key(c.App()) + key
}

// changeMessage finds a message, applies change if there is one, and answers with the message as it is then.
func changeMessage(c Caller, target ByID, change func(*store.Tx, *outbox.Box) error) (OwnMessage, error) {
	look := func(in *Instance) (outbox.Message, bool) { return in.parts.Outbox.Message(target.ID) }
	open, message, err := find(c, target.Instance, "message", target.ID, look)
	if err != nil {
		return OwnMessage{}, err
	}
	if change != nil {
		_, err = within(open, func(tx *store.Tx) (Empty, error) { return Empty{}, change(tx, open.parts.Outbox) })
		message, _ = look(open)
	}
	return OwnMessage{open.Name(), message}, err
}
