package simulator

import (
	"fmt"

	"go.mau.fi/util/random"
	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waCommon"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/util/gcmutil"
	"go.mau.fi/whatsmeow/util/hkdfutil"
	"google.golang.org/protobuf/proto"

	"github.com/zapflow/zapflow/runtime/simulator/internal/wire"
)

// target is an earlier message as seen by someone who votes on it, reacts to it, edits it or deletes it.
type target struct {
	key           *waCommon.MessageKey
	author, actor types.JID
	secret        []byte
	timeMS        *int64
}

// target looks up a message for e's sender. One that the simulator never saw is taken to be the sender's own.
func (a *account) target(e envelope, id string) target {
	author, original := e.sender.person, &waE2E.Message{}
	if past := a.history[id]; past != nil {
		author = past.sender.person
		_ = proto.Unmarshal(past.plaintext, original) // if it is unreadable it has no secret, which seal reports
	}
	chat := e.chat
	if chat.IsEmpty() {
		chat = a.address(e.by)
		if e.sender.person == a.person {
			chat = e.contact.address(e.by)
		}
	}
	t := target{
		key:    &waCommon.MessageKey{ID: &id, RemoteJID: new(chat.String()), FromMe: new(author == e.sender.person)},
		author: author.address(e.by),
		actor:  e.sender.address(e.by),
		secret: original.GetMessageContextInfo().GetMessageSecret(),
		timeMS: new(e.time * 1000),
	}
	if !e.chat.IsEmpty() && author != e.sender.person {
		t.key.Participant = new(t.author.String())
	}
	return t
}

// seal encrypts under a key derived from the target's message secret.
func (t target) seal(use whatsmeow.MsgSecretType, content proto.Message) (payload, iv []byte, err error) {
	id := t.key.GetID()
	if t.secret == nil {
		return nil, nil, fmt.Errorf("no message %q with a message secret has passed through this account", id)
	}
	var additional []byte
	if use == whatsmeow.EncSecretPollVote {
		additional = []byte(id + "\x00" + t.actor.String())
	}
	key := hkdfutil.SHA256(t.secret, nil, []byte(id+t.author.String()+t.actor.String()+string(use)), 32)
	iv = random.Bytes(12)
	payload, err = gcmutil.Encrypt(key, iv, wire.Proto(content), additional)
	return payload, iv, err
}

func (t target) vote(options []string) (*waE2E.Message, error) {
	payload, iv, err := t.seal(whatsmeow.EncSecretPollVote, &waE2E.PollVoteMessage{SelectedOptions: whatsmeow.HashPollOptions(options)})
	return &waE2E.Message{PollUpdateMessage: &waE2E.PollUpdateMessage{
		PollCreationMessageKey: t.key, Vote: &waE2E.PollEncValue{EncPayload: payload, EncIV: iv}, SenderTimestampMS: t.timeMS,
	}}, err
}

func (t target) react(emoji string, encrypted bool) (*waE2E.Message, error) {
	reaction := &waE2E.ReactionMessage{Text: &emoji, SenderTimestampMS: t.timeMS}
	if !encrypted {
		reaction.Key = t.key
		return &waE2E.Message{ReactionMessage: reaction}, nil
	}
	payload, iv, err := t.seal(whatsmeow.EncSecretReaction, reaction)
	return &waE2E.Message{EncReactionMessage: &waE2E.EncReactionMessage{TargetMessageKey: t.key, EncPayload: payload, EncIV: iv}}, err
}

func (t target) edit(text string, encrypted bool) (*waE2E.Message, error) {
	edit := &waE2E.Message{ProtocolMessage: &waE2E.ProtocolMessage{
		Type: waE2E.ProtocolMessage_MESSAGE_EDIT.Enum(), Key: t.key, EditedMessage: &waE2E.Message{Conversation: &text}, TimestampMS: t.timeMS,
	}}
	if !encrypted {
		return &waE2E.Message{EditedMessage: &waE2E.FutureProofMessage{Message: edit}}, nil
	}
	payload, iv, err := t.seal(whatsmeow.EncSecretMessageEdit, edit)
	return &waE2E.Message{SecretEncryptedMessage: &waE2E.SecretEncryptedMessage{
		TargetMessageKey: t.key, EncPayload: payload, EncIV: iv, SecretEncType: waE2E.SecretEncryptedMessage_MESSAGE_EDIT.Enum(),
	}}, err
}
