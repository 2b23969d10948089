package simclient

import (
	"time"

	"github.com/goccy/go-json"
)

// AccountHeader, on the websocket request, names the phone that is about to log in.
// The handshake reveals it too late for the Offline fault to look like a failed dial.
const AccountHeader = "X-Simulator-Account"

// Scan makes a phone scan a QR code or type a pairing code.
type Scan struct {
	Code    string     `json:"code"`
	Account string     `json:"account"`
	Name    string     `json:"name,omitempty"`
	History []PastChat `json:"history,omitempty"`
}

// PastChat is a chat that the phone has when it scans. It reaches the client in the first sync.
type PastChat struct {
	Phone           string `json:"phone"`
	Name            string `json:"name,omitempty"`
	SavedName       string `json:"saved_name,omitempty"`
	DisappearsAfter uint32 `json:"disappears_after,omitempty"` // in seconds
	// Group makes it a group of this name, with the id in Phone.
	Group    string        `json:"group,omitempty"`
	Messages []PastMessage `json:"messages,omitempty"` // oldest first
}

// PastMessage is a message of a PastChat.
type PastMessage struct {
	ID       string    `json:"id,omitempty"`
	Text     string    `json:"text,omitempty"`
	Time     time.Time `json:"time,omitzero"`     // a minute ago when absent
	From     string    `json:"from,omitempty"`    // in a group
	FromMe   bool      `json:"from_me,omitempty"` // it shows as read
	Deleted  bool      `json:"deleted,omitempty"` // in a group, by an admin
	Edited   bool      `json:"edited,omitempty"`
	Failed   bool      `json:"failed,omitempty"`   // the phone could not send it
	Reaction string    `json:"reaction,omitempty"` // of the account
}

// PasskeyChallenge is what a passkey is asked to sign, in unpadded base64url.
type PasskeyChallenge struct {
	Challenge string `json:"challenge"`
}

// Message is a message for an account. Text is the whole content, the caption of Media or the
// new text of Edit; every other content field stands alone.
type Message struct {
	Account string `json:"account"`
	From    string `json:"from,omitempty"`

	Text     string          `json:"text,omitempty"`
	Message  json.RawMessage `json:"message,omitempty"` // a waE2E.Message as protojson
	Cloud    json.RawMessage `json:"cloud,omitempty"`   // a message as Meta's webhooks have it, without its id and sender
	Media    *Media          `json:"media,omitempty"`
	Poll     *Poll           `json:"poll,omitempty"`
	Vote     *Vote           `json:"vote,omitempty"`
	Reaction *Reaction       `json:"reaction,omitempty"`
	Edit     *Edit           `json:"edit,omitempty"`
	Delete   string          `json:"delete,omitempty"`    // the id to delete for everyone
	ViewOnce bool            `json:"view_once,omitempty"` // alone, WhatsApp withholds the content

	Name    string    `json:"name,omitempty"`
	ID      string    `json:"id,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Chat    string    `json:"chat,omitempty"`    // a group, status@broadcast, a broadcast list or a newsletter
	Address string    `json:"address,omitempty"` // "lid" (the default) or "phone"
	Device  uint16    `json:"device,omitempty"`  // the sender's device; 0 is the phone
	FromMe  bool      `json:"from_me,omitempty"` // typed on the account's phone, to From
	Garbled bool      `json:"garbled,omitempty"` // unreadable until the client asks for it again
}

// Media is a file that the simulator encrypts and serves.
type Media struct {
	Type     string `json:"type"` // image, video, audio, voice, document or sticker
	MimeType string `json:"mime_type,omitempty"`
	Data     []byte `json:"base64,omitempty"`
	Size     int64  `json:"size,omitempty"` // instead of Data: this many zero bytes, never held in memory
	FileName string `json:"file_name,omitempty"`
	Seconds  uint32 `json:"seconds,omitempty"`
	Expired  bool   `json:"expired,omitempty"` // served only once the phone is asked to upload it again
	Lost     bool   `json:"lost,omitempty"`    // expired, and the phone no longer has it
}

// Poll asks a question.
type Poll struct {
	Name    string   `json:"name"`
	Options []string `json:"options"`
}

// Vote answers the poll with that message id. No options withdraws the vote.
type Vote struct {
	ID      string   `json:"id"`
	Options []string `json:"options,omitempty"`
}

// Reaction reacts to the message with that id. No emoji removes the reaction.
type Reaction struct {
	ID        string `json:"id"`
	Emoji     string `json:"emoji,omitempty"`
	Encrypted bool   `json:"encrypted,omitempty"`
}

// Edit replaces the text of the message with that id.
type Edit struct {
	ID        string `json:"id"`
	Encrypted bool   `json:"encrypted,omitempty"`
}

// Sent is a message of the account as its recipient read it.
type Sent struct {
	ID      string          `json:"id"`
	To      string          `json:"to"` // a phone, or the id of a group or newsletter
	Text    string          `json:"text"`
	Message json.RawMessage `json:"message,omitempty"`
	WAMID   string          `json:"wamid,omitempty"` // Meta's id, on the Cloud API
	Biz     string          `json:"biz,omitempty"`   // the stanza's <biz> node as XML
	Error   string          `json:"error,omitempty"` // why a recipient could not read it

	PrivacyToken   bool `json:"privacy_token,omitempty"` // the stanza had one
	ReportingToken bool `json:"reporting_token,omitempty"`
}

// Account is the state of a number.
type Account struct {
	Linked    bool           `json:"linked"`
	Cloud     bool           `json:"cloud,omitempty"`
	Connected bool           `json:"connected"`
	Pending   int            `json:"pending"` // stanzas not yet acknowledged
	Sent      int            `json:"sent"`    // the length of the list of sent messages
	Logins    int            `json:"logins"`
	LID       string         `json:"lid"`
	Queries   map[string]int `json:"queries"` // keyed by the Query constants

	DeviceName  string `json:"device_name,omitempty"` // as the phone lists the client
	Platform    string `json:"platform,omitempty"`
	PasskeyCode string `json:"passkey_code,omitempty"` // what the phone shows at the end of a passkey exchange
}

// What Account.Queries counts.
const (
	QueryGroup            = "group"
	QueryGroupCreate      = "group_create"
	QueryJoinedGroups     = "joined_groups"
	QueryPicture          = "picture"
	QueryUsers            = "users"
	QueryOnWhatsApp       = "on_whatsapp"
	QueryPictureDownload  = "picture_download"
	QueryMediaDownload    = "media_download"
	QueryMediaUpload      = "media_upload"
	QueryRefusedSend      = "refused_send"
	QueryMediaDelete      = "media_delete"
	QueryAppState         = "app_state"
	QueryAppStateRecovery = "app_state_recovery"
	QueryTemplates        = "templates"
	QueryPong             = "pong"
	QueryInactiveReceipt  = "inactive_receipt"
)

// Activity is something other than a message that the account did.
type Activity struct {
	Kind string   `json:"kind"` // presence, typing, receipt, call, phone_request, logout, or a setting such as archive
	Type string   `json:"type,omitempty"`
	To   string   `json:"to,omitempty"`
	IDs  []string `json:"ids,omitempty"`
	Name string   `json:"name,omitempty"` // of a presence
}

// Receipt is one receipt stanza for messages that the account sent.
type Receipt struct {
	Account string   `json:"account"`
	From    string   `json:"from,omitempty"`
	IDs     []string `json:"ids"`
	Type    string   `json:"type"` // delivered, read, played, inactive, retry or read-self
	Group   string   `json:"group,omitempty"`
	Members []string `json:"members,omitempty"` // instead of From: one grouped receipt from all of these
	Address string   `json:"address,omitempty"`
	Device  uint16   `json:"device,omitempty"`
	NewKeys bool     `json:"new_keys,omitempty"` // the device that asks for a retry has lost its keys
}

// Call rings the account.
type Call struct {
	Account string `json:"account"`
	From    string `json:"from"`
	ID      string `json:"id,omitempty"`
	Video   bool   `json:"video,omitempty"`
	Group   string `json:"group,omitempty"`
}

// Contact creates or changes a person. Fields left out stay as they are.
type Contact struct {
	Phone        string   `json:"phone"`
	Name         string   `json:"name,omitempty"`
	BusinessName string   `json:"business_name,omitempty"`
	SavedName    string   `json:"saved_name,omitempty"` // in the address book of every linked account
	Photo        []byte   `json:"photo,omitzero"`       // empty but not nil removes it
	Exists       *bool    `json:"exists,omitempty"`
	HidePhone    *bool    `json:"hide_phone,omitempty"`
	HidePhoto    *bool    `json:"hide_photo,omitempty"`
	Devices      []uint16 `json:"devices,omitzero"` // the numbers of all their devices beside the phone

	RefusesGroups *bool `json:"refuses_groups,omitempty"` // their privacy settings let no account add them
	Blocks        *bool `json:"blocks,omitempty"`         // they have blocked every account, which then cannot add them
	NoStatus      *bool `json:"no_status,omitempty"`      // every account hides its statuses from them
}

// Group creates or changes a group. Fields left out stay as they are.
type Group struct {
	ID      string   `json:"id"`
	Name    string   `json:"name,omitempty"`
	Photo   []byte   `json:"photo,omitzero"`   // empty but not nil removes it
	Members []Member `json:"members,omitzero"` // the whole list, linked accounts included
	By      string   `json:"by,omitempty"`     // who made the change
	// DisappearsAfter is the timer of its messages in seconds; 0 turns it off.
	DisappearsAfter *int `json:"disappears_after,omitempty"`
	// Announcements makes it a community's announcement group, for good.
	Announcements bool `json:"announcements,omitempty"`
	// Invite is the code of its link, and Approval has those who use that wait for an admin.
	Invite   string `json:"invite,omitempty"`
	Approval *bool  `json:"approval,omitempty"`
}

// Join has someone use a group's link.
type Join struct {
	ID     string `json:"id"`
	Member string `json:"member"`
}

// Label is a change on the account's phone. It makes the label if that is new, and puts it on Chat if there is one.
type Label struct {
	Account string `json:"account"`
	Name    string `json:"name"`
	Chat    string `json:"chat,omitempty"`   // a phone, or a group's id with its ending
	Remove  bool   `json:"remove,omitempty"` // takes it off the chat, or without one deletes it
}

// Member is a person in a group.
type Member struct {
	Phone string `json:"phone"`
	Admin string `json:"admin,omitempty"` // "admin" or "superadmin"
}

// Leave takes a member out of a group. With By, that person removes them.
type Leave struct {
	ID     string `json:"id"`
	Member string `json:"member"`
	By     string `json:"by,omitempty"`
}

// Fault makes something go wrong. What Code and Expires (seconds) mean depends on Kind.
type Fault struct {
	Account string  `json:"account,omitempty"`
	Kind    string  `json:"kind"`
	Code    int     `json:"code,omitempty"`
	Expires float64 `json:"expires,omitempty"`
	Reason  string  `json:"reason,omitempty"` // of a stream error, such as ack
}

// The kinds of Fault.
const (
	Drop          = "drop"           // closes the socket once
	DropOnSend    = "drop_on_send"   // takes the next send, then closes the socket without acknowledging it
	Offline       = "offline"        // unreachable until Online
	Online        = "online"         // ends Offline
	Silent        = "silent"         // the open socket carries nothing more, pings included
	Logout        = "logout"         // Code is 401 (the default), 403, 406 or 516
	Ban           = "ban"            // Code is the reason; lapses after Expires, if given
	StreamError   = "stream_error"   // Code defaults to 500
	Replaced      = "replaced"       // another client took the session
	Outdated      = "outdated"       // refuses clients older than the served version; Code sets its revision
	OutdatedAll   = "outdated_all"   // refuses every version
	RefuseSends   = "refuse_sends"   // Code is the error in the acknowledgement, 479 by default
	RefuseUploads = "refuse_uploads" // Code is the HTTP status, 500 by default
	Restrict      = "restrict"       // the reach-out timelock: error 463 for first contacts, for Expires
	Passkey       = "passkey"        // scanning demands a passkey; the phone misses the first Code responses
	ShortQR       = "short_qr"       // no account: a round has Code QR codes and ends after Expires
	Clear         = "clear"          // ends the account's faults, or with no account all faults

	RefreshQR       = "refresh_qr"        // the next scan fails, and the client is asked for a new secret
	FailLogin       = "fail_login"        // closes the socket, and fails one login with Code, 503 by default
	HideVersion     = "hide_version"      // no account: the page with the current version is down
	RefuseDownloads = "refuse_downloads"  // Code is the HTTP status, 500 by default
	RefuseAppState  = "refuse_app_state"  // queries for app state fail
	LoseSyncKey     = "lose_sync_key"     // the key to app state comes only when the client asks for it
	BadPatch        = "bad_patch"         // changes to app state fail their check, but a full sync works
	BadSnapshot     = "bad_snapshot"      // so does a full sync, and only the phone's copy works
	EmptyLookups    = "empty_lookups"     // asking whether a number is on WhatsApp gets an empty list
	RateLimit       = "rate_limit"        // changes to groups get error 429
	LoseAnswer      = "lose_answer"       // the next change to a group is made, and never answered
	MissSettings    = "miss_settings"     // the client is not told of changes on the phone, so its own conflict
	MissDevices     = "miss_devices"      // the client is not told when someone's devices change
	RoundTrip       = "round_trip"        // the socket's round trip is Code milliseconds
	DelayResends    = "delay_resends"     // contacts resend nothing until Clear
	Ping            = "ping"              // WhatsApp pings the client, which must answer
	PhoneResends    = "phone_resends"     // the phone gives its copy of a message that the client could not read
	PhoneHasNoCopy  = "phone_has_no_copy" // the phone answers that request with no content
)
