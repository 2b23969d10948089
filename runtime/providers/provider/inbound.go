package provider

import (
	"time"

	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Inbound is the core as a provider sees it. Each method works in the caller's Tx, so what a provider stores of its
// own shares a commit with what it reports.
type Inbound interface {
	Messages
	Connection
	People
}

// Messages takes what happens in chats.
type Messages interface {
	// Event stores an event, and reports whether it was new. The core adds what it knows of the chat, the sender and a
	// quoted message, and drops an edit or a deletion of someone else's message. A message is a repeat by its id. Any
	// other event is one when once is not empty and was given before.
	Event(tx *store.Tx, event *sdk.Event, once string, files ...Download) (isNew bool)
	// Past is Event for what happened before the number was linked. It goes into its conversation, and is no event.
	// status is how far a message of ours had come.
	Past(tx *store.Tx, event *sdk.Event, status string, files ...Download) (isNewMessage bool)
	// Receipt says how far messages of ours have come. Receipts may repeat, come in any order, and overtake Send's return.
	Receipt(tx *store.Tx, receipt Receipt)
	// OptOut says that a person has told WhatsApp to stop the number's offers, or to allow them again.
	OptOut(tx *store.Tx, chatID string, out bool)
	// NumberedList says that a message shows its choices as numbered text, so that a typed answer is read as a tap.
	// Report it before the message leaves, and again with no choices if it did not.
	NumberedList(tx *store.Tx, chatID, messageID string, choices []sdk.Choice)
}

// Download is a file of a message, which the core will ask the provider for.
type Download struct {
	Media  *sdk.Media // within the event; the core gives it its id
	Source []byte     // stored, and given to Provider.Download
}

// Receipt is news of messages of ours.
type Receipt struct {
	IDs    []string // each a parcel's id or a Sent's ProviderID
	Status string   // sdk.StatusSent, StatusDelivered, StatusRead or StatusFailed
	At     time.Time
	// Failure is required with sdk.StatusFailed. With a ProviderID, one that is Retryable or has a RetryAfter has the message sent again.
	Failure *Failure
	// ProviderID may be set for one message, in case Send's answer with it was lost.
	ProviderID string
	// Pricing is the category that they are billed under, if the provider says.
	Pricing string
}

// Connection takes the state of the number. It raises no event: a provider raises instance.connected and its kin itself.
type Connection interface {
	// State replaces the last one. Report the first before Start.
	State(tx *store.Tx, state State)
	// Banned pauses the send queue until someone resumes the instance.
	Banned(tx *store.Tx)
	// Restricted says until when WhatsApp will refuse first contacts: zero if that is not known, and now once it no longer does.
	Restricted(tx *store.Tx, until time.Time)
	// LoggedOut fails the queued sends, and forgets the contacts, groups and photos.
	LoggedOut(tx *store.Tx)
}

// The statuses of a number. Sends leave only in StatusConnected.
const (
	StatusUnpaired     = "unpaired"
	StatusPairing      = "pairing"
	StatusConnecting   = "connecting"
	StatusConnected    = "connected"
	StatusDisconnected = "disconnected"
	StatusLoggedOut    = "logged_out"
	StatusBanned       = "banned"
)

// State is the number and its connection.
type State struct {
	Status string
	// Detail says why the status is what it is, and what to do. It is empty when all is well.
	Detail string
	// HoldingMessages says that messages may be waiting at WhatsApp, so a question must not time out yet.
	HoldingMessages bool
	// Phone, Name and JID, which has the device, are the number's own. LID has no device.
	Phone, Name, JID, LID string
}

// People takes what is learned of contacts and groups. A person's id is in either form.
type People interface {
	// SamePerson says that a phone's id and a LID are one person.
	SamePerson(tx *store.Tx, id, lid string)
	// Contact records a person, with the names that have changed.
	Contact(tx *store.Tx, id string, names Names)
	// PhotoChanged says that a person or a group has another picture, or none.
	PhotoChanged(tx *store.Tx, id, pictureID string, removed bool)

	// KnownGroup returns what is known of a group, and whether asking WhatsApp about it can wait.
	KnownGroup(tx *store.Tx, id string) (group Group, current bool)
	// Group records a whole description.
	Group(tx *store.Tx, group Group)
	// GroupUnavailable says that WhatsApp did not describe a group, so that it is not asked again at once.
	GroupUnavailable(tx *store.Tx, id string)
	// GroupChanged applies a notice, and raises its events.
	GroupChanged(tx *store.Tx, change GroupChange)

	// Label records one of the number's labels, or that it was deleted.
	Label(tx *store.Tx, label sdk.Label, deleted bool)
	// ChatLabeled records a change, which may repeat.
	ChatLabeled(tx *store.Tx, change LabelChange)
}

// LabelChange puts a label on a chat, or takes it off.
type LabelChange struct {
	Chat    *sdk.Chat
	LabelID string
	On      bool
	Past    bool // it is part of the first sync, and raises no event
}

// Names are a person's names. One that is nil has not changed.
type Names struct {
	Own, Business *string
	Saved         *string // in the address book; empty once the contact is removed from it
}

// Group describes a group.
type Group struct {
	ID, Name string
	Members  []sdk.Member
	// Community is set for a community itself, and Announcements for the group in which it speaks to all.
	Community, Announcements bool
	Settings                 sdk.GroupSettings
	Created                  time.Time
	Own                      bool // the number made it
}

// GroupChange is one notice about a group.
type GroupChange struct {
	ID   string
	Once string      // tells the notice from others, so that its repeats count once
	By   *sdk.Sender // nil when WhatsApp does not say
	At   time.Time   // zero for now
	Name *string
	// Settings has those that changed.
	Settings sdk.GroupSettings
	Photo    string // empty, or a PhotoNews
	// Entered says that the number itself is now in the group.
	Entered bool
	// These are ids, which may include the number's own.
	Joined, Promoted, Demoted, Left []string
	Requested                       []string // who asks to join
}

// PhotoNews is what group.updated says of a photo.
func PhotoNews(removed bool) string {
	if removed {
		return "removed"
	}
	return "changed"
}
