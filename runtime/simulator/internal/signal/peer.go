package signal

import (
	"context"
	"errors"
	"slices"

	"go.mau.fi/libsignal/protocol"
	"go.mau.fi/libsignal/session"
	"go.mau.fi/libsignal/state/record"
	"go.mau.fi/whatsmeow/store"

	"github.com/zapflow/zapflow/runtime/simulator/internal/wire"
)

var (
	serializer = store.SignalProtobufSerializer
	// The stores hold one record each and never block, so neither an address nor a context matters.
	address    = protocol.NewSignalAddress("client", 0)
	background = context.Background()
)

// Peer is one simulated device's side of its sessions with one client.
type Peer struct {
	own      *Identity
	client   *Published
	sessions []*record.Session // oldest first; the newest is used for sending
}

// NewPeer returns a peer with no session yet.
func NewPeer(own *Identity, client *Published) *Peer { return &Peer{own: own, client: client} }

func (p *Peer) builder(on *record.Session) *session.Builder {
	return session.NewBuilderFromSignal(&sessionStore{p.own, on, p.client.Identity}, address, serializer)
}

func (p *Peer) cipher(on *record.Session) *session.Cipher {
	return session.NewCipher(p.builder(on), address)
}

// Restart begins a new session from the client's published keys.
func (p *Peer) Restart() error {
	fresh := record.NewSession(serializer.Session, serializer.State)
	if err := p.builder(fresh).ProcessBundle(background, p.client.take()); err != nil {
		return err
	}
	p.sessions = append(p.sessions, fresh)
	return nil
}

// Encrypt returns an enc node for a padded plaintext.
func (p *Peer) Encrypt(padded []byte) (wire.Node, error) {
	if len(p.sessions) == 0 {
		if err := p.Restart(); err != nil {
			return wire.Node{}, err
		}
	}
	message, err := p.cipher(p.sessions[len(p.sessions)-1]).Encrypt(background, padded)
	if err != nil {
		return wire.Node{}, err
	}
	kind := "msg"
	if message.Type() == protocol.PREKEY_TYPE {
		kind = "pkmsg"
	}
	return wire.Leaf("enc", wire.Attrs{"v": "2", "type": kind}, message.Serialize()), nil
}

// Decrypt returns the plaintext of an enc node, without its padding.
func (p *Peer) Decrypt(enc wire.Node) ([]byte, error) {
	if wire.Attr(enc, "type") == "pkmsg" {
		return unpad(p.decryptFirst(wire.Bytes(enc)))
	}
	return unpad(p.decryptLater(wire.Bytes(enc)))
}

func (p *Peer) decryptFirst(data []byte) ([]byte, error) {
	message, err := protocol.NewPreKeySignalMessageFromBytes(data, serializer.PreKeySignalMessage, serializer.SignalMessage)
	if err != nil {
		return nil, err
	}
	for _, known := range p.sessions {
		if known.HasSessionState(message.MessageVersion(), message.BaseKey().Serialize()) {
			return p.decryptOn(known, message.WhisperMessage())
		}
	}
	fresh := record.NewSession(serializer.Session, serializer.State)
	if _, err := p.builder(fresh).Process(background, fresh, message); err != nil {
		return nil, err
	}
	plaintext, err := p.decryptOn(fresh, message.WhisperMessage())
	if err == nil {
		p.sessions = append(p.sessions, fresh)
	}
	return plaintext, err
}

func (p *Peer) decryptLater(data []byte) ([]byte, error) {
	message, err := protocol.NewSignalMessageFromBytes(data, serializer.SignalMessage)
	if err != nil {
		return nil, err
	}
	for _, known := range p.sessions {
		if len(p.sessions) == 1 || known.SessionState().HasReceiverChain(message.SenderRatchetKey()) {
			return p.decryptOn(known, message)
		}
	}
	// A failed attempt turns the ratchet, so each candidate is tried as a copy.
	for i, known := range slices.Backward(p.sessions) {
		trial, err := record.NewSessionFromBytes(known.Serialize(), serializer.Session, serializer.State)
		if err != nil {
			return nil, err
		}
		if plaintext, err := p.decryptOn(trial, message); err == nil {
			p.sessions[i] = trial
			return plaintext, nil
		}
	}
	return nil, errors.New("no session decrypts it")
}

func (p *Peer) decryptOn(on *record.Session, message *protocol.SignalMessage) ([]byte, error) {
	plaintext, _, err := p.cipher(on).DecryptWithState(background, on.SessionState(), message)
	return plaintext, err
}

// Pad adds WhatsApp's padding.
func Pad(plaintext []byte) []byte { return append(slices.Clip(plaintext), 1) }

// Garble adds invalid padding, which a client treats like any other failure to decrypt.
func Garble(plaintext []byte) []byte { return append(slices.Clip(plaintext), 0, 2) }

func unpad(padded []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	if len(padded) == 0 || int(padded[len(padded)-1]) > len(padded) {
		return nil, errors.New("invalid padding")
	}
	return padded[:len(padded)-int(padded[len(padded)-1])], nil
}
