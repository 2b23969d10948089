package keystore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	wastore "go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types"

	"github.com/zapflow/zapflow/runtime/store"
)

// hashed bounds a key with parts that someone else chose.
func hashed(parts ...string) string {
	sum := sha256.Sum256([]byte(store.Key(parts...)))
	return string(sum[:16])
}

func secretKey(chat, sender types.JID, id types.MessageID) string {
	return hashed(chat.User, chat.Server, sender.User, sender.Server, id)
}

// PutMessageSecret implements MsgSecretStore.
func (k *Keys) PutMessageSecret(ctx context.Context, chat, sender types.JID, id types.MessageID, secret []byte) error {
	return k.PutMessageSecrets(ctx, []wastore.MessageSecretInsert{{Chat: chat, Sender: sender, ID: id, Secret: secret}})
}

// PutMessageSecrets implements MsgSecretStore. A message keeps its first secret.
func (k *Keys) PutMessageSecrets(_ context.Context, inserts []wastore.MessageSecretInsert) error {
	return k.update(func(tx *store.Tx) {
		for _, insert := range inserts {
			if key := secretKey(insert.Chat, insert.Sender, insert.ID); tx.Get(secrets, key) == nil {
				tx.Put(secrets, key, dated(tx.Clock.Now(), insert.Secret))
			}
		}
	})
}

// GetMessageSecret implements MsgSecretStore, under either form of the chat and of the sender.
func (k *Keys) GetMessageSecret(_ context.Context, chat, sender types.JID, id types.MessageID) ([]byte, types.JID, error) {
	for _, chat := range k.forms(chat) {
		for _, sender := range k.forms(sender) {
			if row := k.db.Get(secrets, secretKey(chat, sender, id)); row != nil {
				_, secret := cutDate(row)
				return bytes.Clone(secret), sender, nil
			}
		}
	}
	return nil, types.EmptyJID, k.db.Err()
}

// AddOutgoingEvent implements EventBuffer.
func (k *Keys) AddOutgoingEvent(_ context.Context, chat types.JID, id types.MessageID, format string, plaintext []byte) error {
	return k.update(func(tx *store.Tx) {
		// The chat is there for an erasure to find the row by.
		tx.Put(outgoing, hashed(chat.String(), id), dated(tx.Clock.Now(), append([]byte(store.Key(format+" "+chat.String())), plaintext...)))
	})
}

// GetOutgoingEvent implements EventBuffer.
func (k *Keys) GetOutgoingEvent(_ context.Context, chat, otherForm types.JID, id types.MessageID) (string, []byte, error) {
	for _, chat := range []types.JID{chat, otherForm} {
		if row := k.db.Get(outgoing, hashed(chat.String(), id)); row != nil {
			_, rest := cutDate(row)
			format, plaintext := store.CutKey(string(rest))
			format, _, _ = strings.Cut(format, " ")
			return format, []byte(plaintext), nil
		}
	}
	return "", nil, fmt.Errorf("no message %.64q was sent to %s lately", id, chat)
}

// token has its times in seconds, with 0 for none.
type token struct {
	Token        []byte
	Given, Asked int64
}

// PutPrivacyTokens implements PrivacyTokenStore. An older token never replaces a newer one.
func (k *Keys) PutPrivacyTokens(_ context.Context, given ...wastore.PrivacyToken) error {
	return k.update(func(tx *store.Tx) {
		for _, next := range given {
			var known token
			if tx.GetJSON(tokens, formKey(next.User), &known) && next.Timestamp.Unix() < known.Given {
				continue
			}
			known.Token, known.Given = next.Token, next.Timestamp.Unix()
			if !next.SenderTimestamp.IsZero() {
				known.Asked = next.SenderTimestamp.Unix()
			}
			tx.PutJSON(tokens, formKey(next.User), known)
		}
	})
}

// GetPrivacyToken implements PrivacyTokenStore: the newest under either form of the person.
func (k *Keys) GetPrivacyToken(_ context.Context, person types.JID) (newest *wastore.PrivacyToken, err error) {
	for _, form := range k.forms(person) {
		var known token
		if !k.db.GetJSON(tokens, formKey(form), &known) || newest != nil && known.Given <= newest.Timestamp.Unix() {
			continue
		}
		newest = &wastore.PrivacyToken{User: person.ToNonAD(), Token: known.Token, Timestamp: time.Unix(known.Given, 0)}
		if known.Asked != 0 {
			newest.SenderTimestamp = time.Unix(known.Asked, 0)
		}
	}
	return newest, k.db.Err()
}

// DeleteExpiredPrivacyTokens implements PrivacyTokenStore.
func (k *Keys) DeleteExpiredPrivacyTokens(_ context.Context, cutoff time.Time) (deleted int64, err error) {
	k.db.Sweep(tokens, store.Range{}, func(tx *store.Tx, row store.Row) {
		var known token
		if tx.Decode(row.Value, &known) && known.Given < cutoff.Unix() {
			tx.Delete(tokens, row.Key)
			deleted++
		}
	})
	return deleted, k.db.Err()
}
