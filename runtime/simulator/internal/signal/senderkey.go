package signal

import (
	"go.mau.fi/libsignal/groups"
	groupRecord "go.mau.fi/libsignal/groups/state/record"
	"go.mau.fi/libsignal/protocol"

	"github.com/zapflow/zapflow/runtime/simulator/internal/wire"
)

var senderKeyName = protocol.NewSenderKeyName("group", address)

// SenderKey encrypts, or decrypts, what one device says in one group.
type SenderKey struct {
	builder *groups.SessionBuilder
	cipher  *groups.GroupCipher
}

// NewSenderKey returns a key that is empty until Distribute or Receive fills it.
func NewSenderKey() *SenderKey {
	keys := &senderKeyStore{groupRecord.NewSenderKey(serializer.SenderKeyRecord, serializer.SenderKeyState)}
	builder := groups.NewGroupSessionBuilder(keys, serializer)
	return &SenderKey{builder, groups.NewGroupCipher(builder, senderKeyName, keys)}
}

// Distribute returns what a member needs to decrypt the messages that follow.
func (k *SenderKey) Distribute() ([]byte, error) {
	message, err := k.builder.Create(background, senderKeyName)
	if err != nil {
		return nil, err
	}
	return message.Serialize(), nil
}

// Receive takes in a key that the client distributed.
func (k *SenderKey) Receive(distribution []byte) error {
	message, err := protocol.NewSenderKeyDistributionMessageFromBytes(distribution, serializer.SenderKeyDistributionMessage)
	if err != nil {
		return err
	}
	return k.builder.Process(background, senderKeyName, message)
}

// Encrypt returns an enc node for a padded plaintext.
func (k *SenderKey) Encrypt(padded []byte) (wire.Node, error) {
	message, err := k.cipher.Encrypt(background, padded)
	if err != nil {
		return wire.Node{}, err
	}
	return wire.Leaf("enc", wire.Attrs{"v": "2", "type": "skmsg"}, message.SignedSerialize()), nil
}

// Decrypt returns the plaintext of an enc node, without its padding.
func (k *SenderKey) Decrypt(enc wire.Node) ([]byte, error) {
	message, err := protocol.NewSenderKeyMessageFromBytes(wire.Bytes(enc), serializer.SenderKeyMessage)
	if err != nil {
		return nil, err
	}
	return unpad(k.cipher.Decrypt(background, message))
}
