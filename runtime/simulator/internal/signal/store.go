package signal

import (
	"context"

	"go.mau.fi/libsignal/ecc"
	groupRecord "go.mau.fi/libsignal/groups/state/record"
	"go.mau.fi/libsignal/keys/identity"
	"go.mau.fi/libsignal/protocol"
	"go.mau.fi/libsignal/state/record"
)

// sessionStore shows libsignal a single live session, which it changes in place.
type sessionStore struct {
	*Identity
	session *record.Session
	client  [32]byte
}

func (s *sessionStore) LoadSession(context.Context, *protocol.SignalAddress) (*record.Session, error) {
	return s.session, nil
}

func (s *sessionStore) StoreSession(context.Context, *protocol.SignalAddress, *record.Session) error {
	return nil
}

func (s *sessionStore) IsTrustedIdentity(_ context.Context, _ *protocol.SignalAddress, key *identity.Key) (bool, error) {
	return key.PublicKey().PublicKey() == s.client, nil
}

func (s *sessionStore) SaveIdentity(context.Context, *protocol.SignalAddress, *identity.Key) error {
	return nil
}

func (s *sessionStore) LoadPreKey(_ context.Context, id uint32) (*record.PreKey, error) {
	pair := ecc.NewECKeyPair(ecc.NewDjbECPublicKey(*s.preKey.Pub), ecc.NewDjbECPrivateKey(*s.preKey.Priv))
	return record.NewPreKey(id, pair, nil), nil
}

// senderKeyStore shows libsignal a single live sender key.
type senderKeyStore struct{ key *groupRecord.SenderKey }

func (s *senderKeyStore) LoadSenderKey(context.Context, *protocol.SenderKeyName) (*groupRecord.SenderKey, error) {
	return s.key, nil
}

func (s *senderKeyStore) StoreSenderKey(_ context.Context, _ *protocol.SenderKeyName, key *groupRecord.SenderKey) error {
	s.key = key
	return nil
}
