package simulator

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"go.mau.fi/util/random"
	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/appstate"
	"go.mau.fi/whatsmeow/proto/waCommon"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/proto/waHistorySync"
	"go.mau.fi/whatsmeow/proto/waWeb"

	"github.com/zapflow/zapflow/runtime/simulator/internal/cdn"
	"github.com/zapflow/zapflow/runtime/simulator/internal/wire"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// pastChat is a chat that the phone had before it linked the client.
type pastChat struct {
	*person      // nil for a group
	savedName    string
	conversation *waHistorySync.Conversation
}

func (s *Server) parseHistory(history []simclient.PastChat) (chats []pastChat, err error) {
	for _, chat := range history {
		past := pastChat{savedName: chat.SavedName, conversation: &waHistorySync.Conversation{ID: &chat.Phone, Name: optional(chat.Group)}}
		if chat.Group == "" {
			past.person, err = s.parsePerson("history.phone", chat.Phone)
			if err != nil {
				return nil, err
			}
			updateText(&past.name, chat.Name)
			past.conversation = &waHistorySync.Conversation{
				ID: new(past.lid.String()), PnJID: new(past.phone.String()),
				TcToken: random.Bytes(11), TcTokenTimestamp: new(uint64(now())), EphemeralExpiration: &chat.DisappearsAfter,
			}
		}
		for _, message := range slices.Backward(chat.Messages) {
			web, err := s.pastMessage(past.conversation.ID, message)
			if err != nil {
				return nil, err
			}
			past.conversation.Messages = append(past.conversation.Messages, &waHistorySync.HistorySyncMsg{Message: web})
		}
		chats = append(chats, past)
	}
	return chats, nil
}

// pastMessage is a message as the phone's history has it: reactions are on it, a deleted one is only a stub, and an
// edited one is only its last edit.
func (s *Server) pastMessage(chat *string, m simclient.PastMessage) (*waWeb.WebMessageInfo, error) {
	web := &waWeb.WebMessageInfo{
		Key:              &waCommon.MessageKey{RemoteJID: chat, FromMe: &m.FromMe, ID: new(cmp.Or(m.ID, newMessageID()))},
		MessageTimestamp: new(uint64(cmp.Or(m.Time, time.Now().Add(-time.Minute)).Unix())), Message: &waE2E.Message{Conversation: &m.Text},
	}
	if m.From != "" {
		author, err := s.parsePerson("history.messages.from", m.From)
		if err != nil {
			return nil, err
		}
		web.Participant = new(author.lid.String())
	}
	if m.FromMe {
		web.Status = waWeb.WebMessageInfo_READ.Enum()
	}
	if m.Failed {
		web.Status = waWeb.WebMessageInfo_ERROR.Enum()
	}
	switch {
	case m.Deleted && m.From != "":
		web.Message, web.MessageStubType = nil, waWeb.WebMessageInfo_ADMIN_REVOKE.Enum()
	case m.Deleted:
		web.Message, web.MessageStubType = nil, waWeb.WebMessageInfo_REVOKE.Enum()
	case m.Edited:
		edit := &waE2E.ProtocolMessage{Type: waE2E.ProtocolMessage_MESSAGE_EDIT.Enum(), Key: web.Key, EditedMessage: web.Message}
		web.Key = &waCommon.MessageKey{RemoteJID: chat, FromMe: &m.FromMe, ID: new(newMessageID())}
		web.Message = &waE2E.Message{EditedMessage: &waE2E.FutureProofMessage{Message: &waE2E.Message{ProtocolMessage: edit}}}
	}
	if m.Reaction != "" {
		web.Reactions = []*waWeb.Reaction{{Key: &waCommon.MessageKey{RemoteJID: chat, FromMe: new(true), ID: new(newMessageID())}, Text: &m.Reaction}}
	}
	return web, nil
}

// firstSync has the phone tell a new client its name, its address book and its chats.
func (s *Server) firstSync(d *device, chats []pastChat) (err error) {
	if d.account.name != "" {
		err = s.syncSetting(d, appstate.BuildSettingPushName(d.account.name))
	}
	if len(chats) == 0 {
		return err
	}
	recent := &waHistorySync.HistorySync{SyncType: waHistorySync.HistorySync_INITIAL_BOOTSTRAP.Enum()}
	names := &waHistorySync.HistorySync{SyncType: waHistorySync.HistorySync_PUSH_NAME.Enum()}
	for _, chat := range chats {
		recent.Conversations = append(recent.Conversations, chat.conversation)
		if chat.person == nil {
			continue
		}
		d.account.knows[chat.person], d.account.heard[chat.person] = true, true
		phone, lid := chat.phone.String(), chat.lid.String()
		if len(chat.conversation.Messages) == 0 { // a phone may be only on its conversation
			recent.PhoneNumberToLidMappings = append(recent.PhoneNumberToLidMappings, &waHistorySync.PhoneNumberToLIDMapping{PnJID: &phone, LidJID: &lid})
		}
		if chat.name != "" {
			names.Pushnames = append(names.Pushnames, &waHistorySync.Pushname{ID: &phone, Pushname: new(chat.name)})
		}
		if chat.savedName != "" {
			err = errors.Join(err, s.syncSetting(d, addressBookEntry(chat.person, chat.savedName)))
		}
	}
	return errors.Join(err, s.sendHistory(d, recent, ""), s.sendHistory(d, names, ""))
}

// sendHistory uploads a chunk, and tells the client where it is. repeats is the id of the notice that it replaces, if any.
func (s *Server) sendHistory(d *device, chunk *waHistorySync.HistorySync, repeats string) error {
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	_, err := packer.Write(wire.Proto(chunk))
	if err := errors.Join(err, packer.Close()); err != nil {
		return err
	}
	sealed, err := cdn.Encrypt(func() io.Reader { return bytes.NewReader(packed.Bytes()) }, whatsmeow.MediaHistory)
	if err != nil {
		return err
	}
	id := newMessageID()
	d.chunks[id] = chunk
	return d.deliverFromPhone(id, &waE2E.ProtocolMessage{
		Type: waE2E.ProtocolMessage_HISTORY_SYNC_NOTIFICATION.Enum(),
		HistorySyncNotification: &waE2E.HistorySyncNotification{
			SyncType: waE2E.HistorySyncType(chunk.GetSyncType()).Enum(), OriginalMessageID: optional(repeats),
			DirectPath: new(d.account.directPath(s.files.Put(sealed.File))), MediaKey: sealed.Key,
			FileSHA256: sealed.SHA256, FileEncSHA256: sealed.EncSHA256, FileLength: &sealed.Length,
		},
	})
}

// serveDelete counts the client's word that it is done with a chunk.
func (s *Server) serveDelete(_ http.ResponseWriter, r *http.Request) {
	s.countTransfer(r, simclient.QueryMediaDelete)
}
