package sdk

import "time"

// Content is a message to send: the body of POST /v1/messages, and the arguments of reply and send.
type Content struct {
	Text     string      `json:"text,omitempty" doc:"The text, the caption of media, or the body above buttons, a list or a carousel."`
	Media    *Attachment `json:"media,omitempty" doc:"A file."`
	Location *Location   `json:"location,omitempty" doc:"A place."`
	Contact  *Contact    `json:"contact,omitempty" doc:"A contact card."`
	Poll     *Poll       `json:"poll,omitempty" doc:"A poll."`
	Reaction *Reaction   `json:"reaction,omitempty" doc:"An emoji on a message."`
	Buttons  []Button    `json:"buttons,omitempty" doc:"Up to three reply buttons. From a linked number they are experimental: many phones do not show them."`
	List     *List       `json:"list,omitempty" doc:"A menu. On a linked number it goes as numbered text, and a typed answer comes back as button_reply."`
	Carousel []Card      `json:"carousel,omitempty" doc:"Cards side by side. Experimental."`
	Template *Template   `json:"template,omitempty" doc:"An approved template, for the Cloud API. Beside other content it is sent instead when the 24-hour window is closed, and a linked number ignores it."`
	QuotedID string      `json:"quoted_id,omitempty" doc:"The id of the message to answer."`
	Mentions People      `json:"mentions,omitempty" doc:"Phones or ids of the people to mention, or all for every member of a group."`
	Preview  bool        `json:"preview,omitempty" doc:"Visit the first link of a text, and show its title and picture. The visit can use up a one-time link."`
	Expires  Duration    `json:"expires,omitzero" doc:"Fail the message if it has not left within this time, such as 10m."`
	Batch    string      `json:"batch,omitempty" doc:"A label for sends that yield to all others and can be cancelled together."`
	SendAt   string      `json:"send_at,omitempty" doc:"Send no earlier than this, such as 2027-01-31 09:00: in the instance's time zone, unless it has an offset."`
	Hours    string      `json:"hours,omitempty" doc:"Send only within these hours of the instance's time zone, such as mon-fri 09:00-18:00."`
	// Menu is set when Text is a question with numbered options, which some providers can show as buttons or a list.
	Menu *Menu `json:"-"`
}

// Menu is a question and its options.
type Menu struct {
	Text    string   `json:"text"`
	Options []string `json:"options"`
}

// Attachment is a file to send, given by exactly one of URL, ID and Base64.
type Attachment struct {
	Type     string `json:"type" enum:"image,video,audio,voice,document,sticker" doc:"How WhatsApp shows it."`
	URL      URL    `json:"url,omitzero" doc:"Where to download it."`
	ID       string `json:"id,omitempty" doc:"The id of media that this instance has."`
	Base64   string `json:"base64,omitempty" doc:"Its bytes."`
	FileName string `json:"file_name,omitempty" doc:"A document's name."`
	MimeType string `json:"mime_type,omitempty" doc:"Found from its bytes when absent."`
}

// Button is a reply button.
type Button struct {
	ID   string `json:"id" doc:"Comes back in button_reply.id."`
	Text string `json:"text" doc:"The label."`
}

// List is a menu that opens from a button.
type List struct {
	Button   string    `json:"button" doc:"The label of the button that opens it."`
	Title    string    `json:"title,omitempty" doc:"A heading."`
	Sections []Section `json:"sections" doc:"Groups of rows."`
}

// Section is a group of rows in a list.
type Section struct {
	Title string `json:"title,omitempty" doc:"A heading."`
	Rows  []Row  `json:"rows" doc:"The options."`
}

// Row is an option in a list.
type Row struct {
	ID          string `json:"id" doc:"Comes back in button_reply.id."`
	Text        string `json:"text" doc:"The label."`
	Description string `json:"description,omitempty" doc:"A second line."`
}

// Card is one panel of a carousel.
type Card struct {
	Text    string      `json:"text" doc:"The card's body."`
	Media   *Attachment `json:"media,omitempty" doc:"An image or a video above it."`
	Buttons []Button    `json:"buttons,omitempty" doc:"Reply buttons under it."`
}

// URL is an address that knows whose text its host is. It reads and writes as a plain string, so that only the flow
// compiler can make a trusted one.
type URL struct {
	Text    string
	Trusted bool // the operator wrote the host in the file, so it may be private
	Pinned  bool // a plugin was granted this host, so a redirect may not leave it
}

// MarshalText gives the address.
func (u URL) MarshalText() ([]byte, error) { return []byte(u.Text), nil }

// UnmarshalText reads an address that is not trusted.
func (u *URL) UnmarshalText(text []byte) error {
	*u = URL{Text: string(text)}
	return nil
}

// Action is something done in a chat that is not a new message.
type Action string

// The actions.
const (
	ActionEdit     Action = "edit"
	ActionDelete   Action = "delete"
	ActionMarkRead Action = "mark_read"
	ActionTyping   Action = "typing"
)

// Outgoing is an entry for the send queue: a message, or with Action set, something done to the message Target.
type Outgoing struct {
	To       string        `json:"to"` // a chat id, or a phone as people type it
	Content  Content       `json:"content,omitzero"`
	Action   Action        `json:"action,omitempty"`
	Target   string        `json:"target,omitempty"`
	Forward  *Forward      `json:"forward,omitempty"`
	Pause    time.Duration `json:"pause,omitempty"` // how long it waits once it is first in its chat
	Origin   string        `json:"origin,omitempty"`
	Flow     string        `json:"flow,omitempty"` // the flow that queued it, whose handoff may drop it
	Run      uint64        `json:"run,omitempty"`  // which run of that flow, by its event's place in the journal
	Ancestry               // of the events about it
	// App is whose token queued it, and ByPerson says that a person wrote it there.
	App      string `json:"app,omitempty"`
	ByPerson bool   `json:"by_person,omitempty"`
}

// Forward marks a message as the copy of another.
type Forward struct {
	Media *Media `json:"media,omitempty"` // the original's
}
