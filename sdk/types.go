package sdk

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// The types of event. Anything that starts with CustomPrefix or SourcePrefix is a type too.
const (
	MessageReceived    = "message.received"
	MessageSent        = "message.sent"
	MessageStatus      = "message.status"
	MessageEdited      = "message.edited"
	MessageDeleted     = "message.deleted"
	MessageVoted       = "message.voted"
	MessageTranscribed = "message.transcribed"

	InstanceQR               = "instance.qr"
	InstanceQRExpired        = "instance.qr_expired"
	InstanceQRLoop           = "instance.qr_loop"
	InstanceConnected        = "instance.connected"
	InstanceDisconnected     = "instance.disconnected"
	InstanceLoggedOut        = "instance.logged_out"
	InstanceBanned           = "instance.banned"
	InstanceRestricted       = "instance.restricted"
	InstanceBadSessionStreak = "instance.bad_session_streak"
	InstanceSilent           = "instance.silent"
	InstanceTokenLimit       = "instance.token_limit"

	TemplateUpdated = "template.updated"
	QualityUpdated  = "quality.updated"
	AccountUpdated  = "account.updated"

	ContactUpdated = "contact.updated"
	GroupJoined    = "group.joined"
	GroupLeft      = "group.left"
	GroupMembers   = "group.members"
	GroupRequested = "group.requested"
	GroupUpdated   = "group.updated"
	CallReceived   = "call.received"
	ChatLabeled    = "chat.labeled"
	ChatUpdated    = "chat.updated"
	ChatLoop       = "chat.loop"
	FlowFailed     = "flow.failed"
	CampaignRow    = "campaign.row"
	Schedule       = "schedule"

	CustomPrefix = "custom."
	SourcePrefix = "source."
)

// EventType documents one type of event and what it carries in data.
type EventType struct {
	Name string
	Doc  string
	Data []Field
}

// EventTypes lists every type but the custom ones.
func EventTypes() []EventType {
	return []EventType{
		{MessageReceived, "Someone wrote to the number.", nil},
		{MessageSent, "The number sent a message: from a flow, the API or the phone.", nil},
		{MessageStatus, "Messages of ours were delivered or read, or one could not be sent.", FieldsOf[StatusData]()},
		{MessageEdited, "A message was edited. message has the id of the original and the new text.", nil},
		{MessageDeleted, "A message was deleted for everyone. message has its id.", nil},
		{MessageVoted, "Someone voted in a poll. message has the id of the poll.", FieldsOf[VoteData]()},
		{MessageTranscribed, "A transcription ended, well or not. message is the audio.", FieldsOf[TranscriptData]()},
		{InstanceQR, "A new QR code is ready.", FieldsOf[QRData]()},
		{InstanceQRExpired, "A round of QR codes ended with none scanned.", nil},
		{InstanceQRLoop, "The instance has been pairing for too long.", FieldsOf[LastingData]()},
		{InstanceConnected, "The number paired, connected or reconnected.", FieldsOf[ConnectedData]()},
		{InstanceDisconnected, "The connection closed.", FieldsOf[DisconnectedData]()},
		{InstanceLoggedOut, "The device was unlinked and must pair again.", FieldsOf[LoggedOutData]()},
		{InstanceBanned, "WhatsApp banned the number.", FieldsOf[BannedData]()},
		{InstanceRestricted, "WhatsApp stops the number from starting new chats.", FieldsOf[RestrictedData]()},
		{InstanceBadSessionStreak, "Logins keep failing, and the next failure is terminal.", FieldsOf[StreakData]()},
		{InstanceSilent, "The number is connected, but nothing has arrived for a long time.", FieldsOf[LastingData]()},
		{InstanceTokenLimit, "The instance has used up its daily_tokens.", FieldsOf[TokenLimitData]()},
		{TemplateUpdated, "On the Cloud API, a template changed status, quality or category.", FieldsOf[TemplateData]()},
		{QualityUpdated, "On the Cloud API, the number's quality or its daily limit changed.", FieldsOf[QualityData]()},
		{AccountUpdated, "On the Cloud API, Meta reviewed, restricted or otherwise changed the account.", FieldsOf[AccountData]()},
		{ContactUpdated, "A contact is new, or changed name or photo.", FieldsOf[ContactData]()},
		{GroupJoined, "The number joined a group.", FieldsOf[JoinedData]()},
		{GroupLeft, "The number left a group or was removed.", FieldsOf[LeftData]()},
		{GroupMembers, "People joined or left a group, or their role changed.", FieldsOf[MembersData]()},
		{GroupRequested, "The sender asks to join a group of which the number is an admin.", FieldsOf[RequestData]()},
		{GroupUpdated, "A group's name, photo or settings changed.", FieldsOf[GroupUpdateData]()},
		{CallReceived, "Someone is calling.", FieldsOf[CallData]()},
		{ChatLabeled, "A label was put on a chat, or taken off it.", FieldsOf[LabelData]()},
		{ChatUpdated, "A chat's status, assignee or tags changed, or it got a private note.", FieldsOf[ChatUpdateData]()},
		{ChatLoop, "The loop guard stopped flows from answering a chat.", FieldsOf[LoopData]()},
		{FlowFailed, "A run failed.", FieldsOf[FailureData]()},
		{CampaignRow, "A campaign starts a flow for a row of its file, in that person's chat.", FieldsOf[CampaignData]()},
		{Schedule, "A flow's schedule fired.", FieldsOf[ScheduleData]()},
	}
}

const longestType = 128

// CheckType refuses a name that no event can have.
func CheckType(name string) error {
	if _, custom, _ := strings.Cut(name, "."); IsUserNamed(name) {
		odd := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
		}
		if len(name) > longestType {
			return fmt.Errorf("%.40q is not a name for an event; a type has at most %d bytes", custom, longestType)
		}
		if custom == "" || strings.ContainsFunc(custom, odd) {
			return fmt.Errorf("%.40q is not a name for an event; use letters, digits, dots, dashes and underscores", custom)
		}
	} else if !slices.Contains(typeNames(), name) {
		return fmt.Errorf("%.40q is not a type of event; events of your own are named %sNAME", name, CustomPrefix)
	}
	return nil
}

// IsUserNamed reports whether a type is that of a custom event or of a source's.
func IsUserNamed(name string) bool {
	return strings.HasPrefix(name, CustomPrefix) || strings.HasPrefix(name, SourcePrefix)
}

var typeNames = sync.OnceValue(func() (names []string) {
	for _, known := range EventTypes() {
		names = append(names, known.Name)
	}
	return names
})
