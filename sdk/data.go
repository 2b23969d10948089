package sdk

import "time"

// What each type of event carries in data. ObjectOf and Object.Decode convert.

// The statuses of a message of ours, in the order that it moves through them. Failed is final.
const (
	StatusQueued    = "queued"
	StatusSent      = "sent"
	StatusDelivered = "delivered"
	StatusRead      = "read"
	StatusFailed    = "failed"
)

// StatusData belongs to message.status.
type StatusData struct {
	MessageIDs []string `json:"message_ids" doc:"The messages that reached this status."`
	UIDs       []string `json:"uids" doc:"Their uids, in the same order."`
	Status     string   `json:"status" enum:"delivered,read,failed" doc:"The new status."`
	Reason     string   `json:"reason,omitempty" enum:"not_on_whatsapp,media_download_failed,media_invalid,media_upload_failed,invalid_message,instance_logged_out,instance_deleted,whatsapp_error,cancelled,expired,opted_out,window_closed" doc:"Why it failed."`
	Error      string   `json:"error,omitempty" doc:"What went wrong, in a sentence."`
	Pricing    string   `json:"pricing,omitempty" doc:"On the Cloud API, the category that Meta bills it under, such as service, utility or marketing."`
}

// VoteData belongs to message.voted.
type VoteData struct {
	Question string   `json:"question,omitempty" doc:"The poll's question."`
	Options  []string `json:"options" doc:"The options now chosen; empty when the vote is withdrawn."`
}

// TranscriptData belongs to message.transcribed.
type TranscriptData struct {
	Status          string  `json:"status" enum:"success,failed" doc:"How it ended."`
	Text            string  `json:"text,omitempty" doc:"The words."`
	Language        string  `json:"language,omitempty" doc:"An ISO 639-1 code."`
	DurationSeconds float64 `json:"duration_seconds,omitempty" doc:"The length of the audio."`
	CostCents       float64 `json:"cost_cents,omitempty" doc:"The duration at the price per minute."`
	Provider        string  `json:"provider,omitempty" doc:"Who transcribed."`
	Model           string  `json:"model,omitempty" doc:"With which model."`
	Error           string  `json:"error,omitempty" doc:"What went wrong."`
}

// QRData belongs to instance.qr.
type QRData struct {
	Code        string `json:"code" doc:"What the QR code holds."`
	QRCode      string `json:"qrcode" doc:"The QR code as a PNG data URL."`
	Attempt     int    `json:"attempt" doc:"Which code of the round this is, from 1."`
	MaxAttempts int    `json:"max_attempts" doc:"How many codes the round has."`
}

// LastingData belongs to instance.qr_loop and instance.silent.
type LastingData struct {
	Minutes int `json:"minutes" doc:"How long it has lasted."`
}

// ConnectedData belongs to instance.connected.
type ConnectedData struct {
	Phone string `json:"phone" doc:"The linked number."`
	Name  string `json:"name,omitempty" doc:"Its profile name, once WhatsApp has sent it."`
}

// DisconnectedData belongs to instance.disconnected.
type DisconnectedData struct {
	Reason        string `json:"reason" enum:"dropped,logged_out,replaced,refused,bad_session,client_outdated" doc:"Why it closed."`
	Terminal      bool   `json:"terminal" doc:"It will not simply recover in a few seconds."`
	WillReconnect bool   `json:"will_reconnect" doc:"zapflow keeps trying."`
	StatusCode    int    `json:"status_code,omitempty" doc:"WhatsApp's code."`
	BadSessions   int    `json:"bad_sessions" doc:"Failed logins in a row."`
}

// LoggedOutData belongs to instance.logged_out.
type LoggedOutData struct {
	StatusCode int `json:"status_code,omitempty" doc:"WhatsApp's code."`
}

// BannedData belongs to instance.banned.
type BannedData struct {
	Reason    string `json:"reason" enum:"sent_to_too_many_people,blocked_by_users,created_too_many_groups,sent_too_many_same_message,broadcast_list,unknown" doc:"Why."`
	ExpiresIn int    `json:"expires_in,omitempty" doc:"Seconds until it ends, when WhatsApp says."`
	Permanent bool   `json:"permanent,omitempty" doc:"The number was logged out too."`
}

// RestrictedData belongs to instance.restricted.
type RestrictedData struct {
	Reason string    `json:"reason,omitempty" doc:"What WhatsApp said."`
	Until  time.Time `json:"until,omitzero" doc:"When it ends, when WhatsApp says."`
}

// TokenLimitData belongs to instance.token_limit.
type TokenLimitData struct {
	Limit int       `json:"limit" doc:"Its daily_tokens."`
	Used  int       `json:"used" doc:"The tokens that it has used today."`
	Until time.Time `json:"until" doc:"When its next day begins."`
}

// CampaignData belongs to campaign.row.
type CampaignData struct {
	Campaign string         `json:"campaign" doc:"The campaign's name."`
	Flow     string         `json:"flow" doc:"The flow that it starts."`
	Hours    string         `json:"hours,omitempty" doc:"Its hours."`
	Line     int            `json:"line" doc:"The row's line in the file."`
	Row      map[string]any `json:"row" doc:"Its cells as texts, by the keys of their columns. An empty one is absent."`
}

// StreakData belongs to instance.bad_session_streak.
type StreakData struct {
	Streak int `json:"streak" doc:"Failed logins in a row."`
}

// Profile is what an instance knows of a person.
type Profile struct {
	ID           string    `json:"id" doc:"The phone form when the phone is known, else the LID."`
	Phone        string    `json:"phone,omitempty" doc:"Digits, unless hidden."`
	LID          string    `json:"lid,omitempty" doc:"The person's LID."`
	SavedName    string    `json:"saved_name,omitempty" doc:"The name in the phone's address book."`
	Name         string    `json:"name,omitempty" doc:"The profile name that the person chose."`
	BusinessName string    `json:"business_name,omitempty" doc:"The name that WhatsApp verified, for a business."`
	PhotoID      string    `json:"photo_id,omitempty" doc:"The media id of the photo, when it is cached."`
	RemovedAt    time.Time `json:"removed_at,omitzero" doc:"When it left the address book."`
}

// ContactData belongs to contact.updated.
type ContactData struct {
	Contact Profile  `json:"contact" doc:"The contact as it is now."`
	Reasons []string `json:"reasons" doc:"One or more of upsert (new), update (a name) and photo."`
}

// JoinedData belongs to group.joined.
type JoinedData struct {
	By string `json:"by,omitempty" doc:"Who added the number."`
}

// LeftData belongs to group.left.
type LeftData struct {
	Reason string `json:"reason" enum:"left,removed" doc:"Whether the number left by itself."`
	By     string `json:"by,omitempty" doc:"Who did it."`
}

// MembersData belongs to group.members.
type MembersData struct {
	Action  string   `json:"action" enum:"joined,left,promoted,demoted" doc:"What happened."`
	Members []Member `json:"members" doc:"To whom."`
	By      string   `json:"by,omitempty" doc:"Who did it."`
}

// CallData belongs to call.received.
type CallData struct {
	ID    string `json:"id" doc:"The call's id."`
	Video bool   `json:"video" doc:"It is a video call."`
}

// LoopData belongs to chat.loop.
type LoopData struct {
	Until time.Time `json:"until" doc:"When flows answer the chat again."`
}

// Where a chat stands in the inbox.
const (
	ChatBot     = "bot"
	ChatWaiting = "waiting"
	ChatOpen    = "open"
	ChatClosed  = "closed"
)

// ChatUpdateData belongs to chat.updated.
type ChatUpdateData struct {
	Changed  []string `json:"changed" doc:"Which of assignee, note, status and tags are new."`
	Status   string   `json:"status" enum:"bot,waiting,open,closed" doc:"Where the chat stands now."`
	Assignee string   `json:"assignee,omitempty" doc:"Who has it now."`
	Tags     []string `json:"tags,omitempty" doc:"All its tags."`
	Note     string   `json:"note,omitempty" doc:"The private note that was added."`
	By       string   `json:"by,omitempty" doc:"The app that did it, or admin."`
	Flow     string   `json:"flow,omitempty" doc:"The flow that did it."`
}

// FailureData belongs to flow.failed.
type FailureData struct {
	Flow      string `json:"flow" doc:"The flow's name."`
	Step      string `json:"step,omitempty" doc:"The id of the step that failed."`
	Error     string `json:"error" doc:"What went wrong."`
	Run       string `json:"run" doc:"The run's id, for /v1/runs/{id}."`
	EventID   string `json:"event_id" doc:"The event that started the run."`
	EventType string `json:"event_type" doc:"Its type."`
}

// ScheduleData belongs to schedule.
type ScheduleData struct {
	Flow string `json:"flow" doc:"The flow whose schedule fired."`
}
