// Package signal is the end-to-end encryption of a simulated phone, on libsignal.
// Sessions stay in memory as live objects, which spares serialising them around every message.
package signal

import (
	"encoding/binary"
	"errors"

	"go.mau.fi/libsignal/ecc"
	"go.mau.fi/libsignal/keys/identity"
	"go.mau.fi/libsignal/keys/prekey"
	"go.mau.fi/libsignal/util/optional"
	"go.mau.fi/whatsmeow/proto/waWa6"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/util/keys"

	"github.com/zapflow/zapflow/runtime/simulator/internal/wire"
)

// Identity holds a simulated phone's private keys. Its one prekey is never used up.
type Identity struct {
	*store.Device
	preKey *keys.PreKey
}

// NewIdentity generates keys.
func NewIdentity() *Identity {
	key := keys.NewKeyPair()
	return &Identity{
		Device: &store.Device{IdentityKey: key, SignedPreKey: key.CreateSignedPreKey(1), RegistrationID: 1},
		preKey: keys.NewPreKey(1),
	}
}

// Bundle returns the public keys as the answer to a key query lists them.
func (id *Identity) Bundle() []wire.Node {
	keyID := func(key *keys.PreKey) wire.Node {
		return wire.Leaf("id", nil, binary.BigEndian.AppendUint32(nil, key.KeyID)[1:])
	}
	signed := id.SignedPreKey
	return []wire.Node{
		wire.Leaf("registration", nil, binary.BigEndian.AppendUint32(nil, id.RegistrationID)),
		wire.Leaf("identity", nil, id.IdentityKey.Pub[:]),
		wire.El("key", nil, keyID(id.preKey), wire.Leaf("value", nil, id.preKey.Pub[:])),
		wire.El("skey", nil, keyID(signed), wire.Leaf("value", nil, signed.Pub[:]), wire.Leaf("signature", nil, signed.Signature[:])),
	}
}

// PreKey is the public half of a client's prekey.
type PreKey struct {
	id    uint32
	value [32]byte
}

// Published is what a client has told the server of its keys.
type Published struct {
	Identity     [32]byte
	OneTime      []PreKey
	registration uint32
	signed       PreKey
	signature    [64]byte
}

var errKeyLength = errors.New("a published key has the wrong length")

// FromRegistration reads the keys that a client presents when it asks to pair.
func FromRegistration(data *waWa6.ClientPayload_DevicePairingRegistrationData) (*Published, error) {
	signed, err := parsePreKey(data.GetESkeyID(), data.GetESkeyVal())
	if err != nil || len(data.GetEIdent()) != 32 || len(data.GetESkeySig()) != 64 || len(data.GetERegid()) != 4 {
		return nil, errKeyLength
	}
	return &Published{
		Identity:     [32]byte(data.GetEIdent()),
		registration: binary.BigEndian.Uint32(data.GetERegid()),
		signed:       signed,
		signature:    [64]byte(data.GetESkeySig()),
	}, nil
}

// Add stores uploaded one-time keys.
func (p *Published) Add(nodes []wire.Node) error {
	for _, node := range nodes {
		key, err := parsePreKey(wire.Bytes(node, "id"), wire.Bytes(node, "value"))
		if err != nil {
			return err
		}
		p.OneTime = append(p.OneTime, key)
	}
	return nil
}

func parsePreKey(id, value []byte) (PreKey, error) {
	if len(id) != 3 || len(value) != 32 {
		return PreKey{}, errKeyLength
	}
	return PreKey{id: uint32(id[0])<<16 | uint32(id[1])<<8 | uint32(id[2]), value: [32]byte(value)}, nil
}

// take uses up a one-time key, or does without when none is left.
func (p *Published) take() *prekey.Bundle {
	oneTimeID := optional.NewEmptyUint32()
	var oneTime ecc.ECPublicKeyable
	if len(p.OneTime) > 0 {
		oneTimeID, oneTime = optional.NewOptionalUint32(p.OneTime[0].id), ecc.NewDjbECPublicKey(p.OneTime[0].value)
		p.OneTime = p.OneTime[1:]
	}
	return prekey.NewBundle(p.registration, 0, oneTimeID, p.signed.id, oneTime, ecc.NewDjbECPublicKey(p.signed.value),
		p.signature, identity.NewKey(ecc.NewDjbECPublicKey(p.Identity)))
}
