package operations

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/zapflow/zapflow/runtime/providers/provider"
)

// Summary is how a number stands.
type Summary struct {
	ID          string `json:"id" doc:"What webhooks call chip_id or instanceId."`
	Name        string `json:"name"`
	Phone       string `json:"phone,omitempty" doc:"The linked number, or the only one that may pair."`
	ProfileName string `json:"profile_name,omitempty" doc:"The linked number's name on WhatsApp."`
	Provider    string `json:"provider" enum:"linked,cloud" doc:"How it reaches WhatsApp."`
	Status      string `json:"status" enum:"unpaired,pairing,connecting,connected,disconnected,logged_out,banned"`
	Detail      string `json:"detail,omitempty" doc:"Why it has this status, and what to do."`
	Node        string `json:"node,omitempty" doc:"For the admin of a cluster, the node that has it."`
	InFile      bool   `json:"in_file" doc:"It is declared in the flows file, and can be changed only there."`
	Backlog     int    `json:"backlog" doc:"Events that wait for their flows."`
	Queued      int    `json:"queued" doc:"Messages that wait to be sent."`
	Paused      bool   `json:"paused" doc:"A ban has paused sending until resume."`

	Restricted      bool      `json:"restricted" doc:"WhatsApp refuses messages to people who have not written."`
	RestrictedUntil time.Time `json:"restricted_until,omitzero" doc:"When that ends, or when such messages are next tried."`
}

type pairRequest struct {
	Named
	Body *struct {
		Phone string `json:"phone,omitempty" doc:"Pair by a code that is typed on this phone, instead of a QR code."`
	}
}

type pairing struct {
	Code        string   `json:"code,omitempty" doc:"What the QR code holds."`
	QRCode      string   `json:"qrcode,omitempty" doc:"The QR code as a PNG data URL."`
	PairingCode string   `json:"pairing_code,omitempty" doc:"The code to type on the phone."`
	Passkey     *Passkey `json:"passkey,omitempty" doc:"In place of a code, once WhatsApp has demanded the number's passkey."`
}

var connectionOperations = []*Operation{
	Declare(Spec{ID: "pair", Route: "POST /v1/instances/{name}/pair", Summary: "Get the current QR code, or a pairing code.", Needs: CanPair}, pair),
	Declare(Spec{ID: "logout", Route: "POST /v1/instances/{name}/logout", Summary: "Unlink the number.", Needs: CanPair},
		changeConnection(func(ctx context.Context, in *Instance) error {
			pairer, err := provider.As[provider.Pairer](in.parts.Provider)
			if err != nil {
				return err
			}
			return pairer.Logout(ctx)
		})),
	Declare(Spec{
		ID: "resume", Route: "POST /v1/instances/{name}/resume", Needs: CanSend,
		Summary: "Restart a send queue that a ban paused or a restriction held, and reconnect if the instance had given up.",
	}, changeConnection(func(_ context.Context, in *Instance) error {
		in.parts.DB.Update(in.parts.Outbox.Resume)
		if reconnector, reconnects := in.parts.Provider.(provider.Reconnector); reconnects {
			in.parts.DB.Update(reconnector.Reconnect)
		}
		return nil
	})),
}

// changeConnection is a handler that answers with how the instance stands afterwards.
func changeConnection(change func(context.Context, *Instance) error) func(context.Context, Caller, *Named) (Summary, error) {
	return func(ctx context.Context, c Caller, in *Named) (Summary, error) {
		_, err := askWhatsApp(ctx, c, in.Name, func(ctx context.Context, open *Instance) (Empty, error) { return Empty{}, change(ctx, open) })
		if err != nil {
			return Summary{}, err
		}
		return c.Describe(in.Name)
	}
}

func pair(ctx context.Context, c Caller, in *pairRequest) (pairing, error) {
	return askWhatsApp(ctx, c, in.Name, func(ctx context.Context, open *Instance) (pairing, error) {
		pairer, err := provider.As[provider.Pairer](open.parts.Provider)
		if err := cmp.Or(err, open.parts.Writable()); err != nil {
			return pairing{}, err
		}
		if in.Body == nil || in.Body.Phone == "" {
			qr, err := pairer.Pair(ctx)
			if passkeys, asks := pairer.(provider.PasskeyPairer); asks && errors.Is(err, provider.ErrPasskeyNeeded) {
				return pairing{Passkey: new(describePasskey(passkeys.Passkey()))}, nil
			}
			return pairing{Code: qr.Code, QRCode: qr.QRCode}, err
		}
		digits, err := open.parts.Phones.Digits(in.Body.Phone)
		if err != nil {
			return pairing{}, Invalid("phone", err.Error())
		}
		code, err := pairer.PairPhone(ctx, digits)
		return pairing{PairingCode: code}, err
	})
}
