package provider

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// As returns a provider as one of the interfaces in this file, or ErrUnsupported.
func As[Ability any](p Provider) (Ability, error) {
	ability, has := p.(Ability)
	if has {
		return ability, nil
	}
	if name := p.Capabilities().Name; name != "" {
		return ability, fmt.Errorf("%w: the number is on %s", ErrUnsupported, name)
	}
	return ability, ErrUnsupported
}

// Annotator adds to a parcel's message.sent what the provider's received messages have too, such as their kind.
type Annotator interface {
	Annotate(parcel *Parcel, sent *sdk.Message)
}

// Shaper chooses the form of a message just before each attempt, as between a text and its template. Without it, a
// template is ignored and a menu goes as numbered text.
type Shaper interface {
	Shape(ctx context.Context, chat *sdk.Chat, content sdk.Content) (Shape, error)
}

// Windowed is a provider that reaches a person with anything but a template only for a while after they wrote.
type Windowed interface {
	WindowEnd(chat chats.Key) time.Time
}

// Shape is the form that a message takes.
type Shape struct {
	// Content goes into the parcel. Its attachments are among those that were given.
	Content sdk.Content
	// Shown is what the person will see, when Content does not tell. Only its type, text, location and frame count.
	Shown *sdk.Message
	// Prepared comes back as Parcel.Prepared.
	Prepared any
}

// Limiter holds a message back until WhatsApp can take it. Its error is the context's.
type Limiter interface {
	Wait(ctx context.Context, chat *sdk.Chat) error
}

// TemplateLister has templates.
type TemplateLister interface {
	Templates(ctx context.Context) ([]ListedTemplate, error)
}

// ListedTemplate is a template of the account.
type ListedTemplate struct {
	Name     string       `json:"name"`
	Language string       `json:"language"`
	Status   string       `json:"status" doc:"Such as approved, pending, rejected or paused. Only an approved one can be sent."`
	Category string       `json:"category" doc:"marketing, utility or authentication."`
	Text     string       `json:"text" doc:"Its body."`
	Params   []string     `json:"params" doc:"The names or numbers of its body's parameters, in order."`
	Header   string       `json:"header,omitempty" doc:"What its header is: text, image, video, document or location."`
	Title    string       `json:"title,omitempty" doc:"The text of its header."`
	Footer   string       `json:"footer,omitempty"`
	Buttons  []sdk.Choice `json:"buttons,omitempty"`
}

// NumberChecker can tell who is on WhatsApp. Without it, a phone is sent to as it was typed.
type NumberChecker interface {
	// Lookup returns the chat of the first of these phones that is on WhatsApp, or nil.
	Lookup(ctx context.Context, phones []string) (*sdk.Chat, error)
}

// GroupFetcher can ask WhatsApp about groups.
type GroupFetcher interface {
	// FetchGroup returns ErrNoSuchGroup for one that the number is not in.
	FetchGroup(ctx context.Context, id string) (Group, error)
	FetchGroups(ctx context.Context) ([]Group, error)
}

// PhotoFetcher can ask WhatsApp for the photo of a person or a group.
type PhotoFetcher interface {
	FetchPhoto(ctx context.Context, query PhotoQuery) (Photo, error)
}

// PhotoQuery asks for a photo, unless it is still the one with KnownID.
type PhotoQuery struct {
	ChatID, KnownID string
	Community       bool
}

// Photo is empty for none or a hidden one. The known one comes without Content.
type Photo struct {
	ID      string
	Content io.ReadCloser // a JPEG
}

// Pairer links a number through its phone.
type Pairer interface {
	// Pair returns the current QR code. If no round of codes is running, it starts one and waits for its first.
	Pair(ctx context.Context) (sdk.QRData, error)
	// PairPhone returns the code to type on a phone, in place of scanning. It lasts as long as the round.
	PairPhone(ctx context.Context, phone string) (code string, err error)
	// Logout unlinks the number, or stops the pairing.
	Logout(ctx context.Context) error
}

// Reconnector can try at once where it would wait or has given up.
type Reconnector interface {
	Reconnect(tx *store.Tx)
}

// PasskeyPairer continues a pairing for which WhatsApp demands the account's passkey.
type PasskeyPairer interface {
	// Passkey returns the step that the pairing is at.
	Passkey() Passkey
	// AnswerPasskey passes on a browser's response, the JSON of a PublicKeyCredential.
	AnswerPasskey(ctx context.Context, credential []byte) error
	// ConfirmPasskey says that the phone shows the same code, which finishes the pairing.
	ConfirmPasskey(ctx context.Context) error
}

// The steps of a pairing with a passkey.
const (
	PasskeyNone         = "none"
	PasskeyChallenge    = "challenge"    // waits for AnswerPasskey
	PasskeyWaiting      = "waiting"      // for the phone
	PasskeyConfirmation = "confirmation" // waits for ConfirmPasskey
)

// Passkey is how far a pairing with a passkey has come. Only a page of whatsapp.com may use the passkey, so a person
// takes the request to a browser and brings the response back.
type Passkey struct {
	Step    string
	Request json.RawMessage // for PublicKeyCredential.parseRequestOptionsFromJSON
	Code    string          // to compare with the one on the phone
}
