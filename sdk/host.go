package sdk

import (
	"context"
	"errors"
	"io"
	"time"
)

// Host is what the runtime offers to a step. It may be used only by the goroutine that called the step, and not from
// inside the functions given to Network and Compute, unless a method says otherwise.
//
// A run that waited or crashed is run again from its start, with what already finished answered from its record. A step
// that never waits runs once, atomically. One that waits runs again, so it must reach the same Control calls in the same
// order, and put its Effects inside Once. It passes on any error for which Halts is true.
type Host interface {
	Surroundings
	Control
	Effects
}

// Surroundings is what a step can read.
type Surroundings interface {
	// Step says how the flow wrote this step.
	Step() StepInfo
	// Event is the event of this run, with the amendments of earlier steps.
	Event() *Event
	// Messages is the run's message, or all of them after a debounce.
	Messages() []*Message
	// History is the chat's last messages since a time, oldest first: both sides, with transcripts and edits applied,
	// and replies that are still queued. It leaves out what the chat wrote after the last message that this run has seen.
	History(limit int, since time.Time) []Said
	Now() time.Time
	// StoredState is the chat's state as JSON. The read is not recorded, so nothing may come to depend on it.
	StoredState() []byte
	// Place is the instance's time zone and locale, by name. Each is empty when it has none.
	Place() (timezone, locale string)
	OpenAI() OpenAI
	// MCPServer is the settings of a server under mcp, with the instance's vars and secrets in them.
	MCPServer(name string) (MCPServer, error)
	// ToolsUsed says what tools did, in the runs of this flow that were interrupted before they had answered.
	ToolsUsed() []string
	// CheckTokens fails when the instance has used up its daily_tokens. Call it inside Network.
	CheckTokens() error
	// Spend counts what a request to a model has used, whatever came of it. Call it inside Network.
	Spend(model string, used Usage)
	// Lookup searches the instance's knowledge. Call it inside Network.
	Lookup(ctx context.Context, q Lookup) (Found, error)
	// Instance is the number as the runtime's own steps work on it. It means nothing to any other step.
	Instance() any
	// CachedPhoto is the media id of a person's or group's photo, and whether that needs no lookup.
	CachedPhoto(id string) (mediaID string, current bool)
	// Photo looks a photo up. Call it inside Network.
	Photo(ctx context.Context, id string) (mediaID string, err error)
	// OpenMedia opens a file, waiting for its download. Call it inside Network.
	OpenMedia(ctx context.Context, id string) (*File, error)
	// SaveMedia streams a file into the instance's media. Call it inside Network.
	SaveMedia(ctx context.Context, content io.Reader, mimeType, fileName string) (id string, size int64, err error)
}

// Control is the calls whose results are recorded. Results are given back in plain form.
type Control interface {
	// Once calls do, unless its result is on record.
	Once(name string, do func() (any, error)) (any, error)
	// Network is Once for what leaves the process. It holds this flow in this chat, and nothing else. Each attempt has
	// the step's timeout, or else this one, and an error made by Temporary is tried again.
	Network(name string, timeout time.Duration, do func(ctx context.Context) (any, error)) (any, error)
	// Compute runs a plugin. It holds the chat, but lets other chats go on. The context ends when the runtime stops.
	Compute(do func(ctx context.Context, guest Guest) (any, error)) (any, error)
	// AfterCompute makes calls for a plugin that has already returned. They must not wait, and take no time on its clock.
	AfterCompute(do func(guest Guest) (any, error)) (any, error)
	// Sleep parks the run on a stored timer.
	Sleep(d time.Duration) error
	// Ask sends a question when it is this run's turn, and parks the run until the answer. That is nil after a timeout.
	Ask(question Content, timeout time.Duration) (*Message, error)
	// Test evaluates a condition with extra variables. The variable message replaces the run's own.
	Test(condition Condition, vars Object) (bool, error)
	// Run runs a block with extra variables, and gives the result of the last step that ran.
	Run(block Block, vars Object) (any, error)
	// Call runs another built-in step as a part of this one. The trace shows it.
	Call(step string, args Object) (any, error)
	// UseTool lets what do does finish even when the run is interrupted. The next run then finds it in ToolsUsed.
	UseTool(call string, do func() (result string, err error)) (string, error)
	// Stop ends the run well. The step returns the error that it gives.
	Stop(handled bool) error
}

// Effects is what a step can change. Each is stored together with the record of the step.
type Effects interface {
	// Send queues a message or an action. With no To, it answers in the run's chat, if that may be answered.
	Send(outgoing Outgoing) (Sent, error)
	// Deliver queues a webhook, and says how many deliveries that made.
	Deliver(webhook Webhook) (int, error)
	// Emit raises an event.
	Emit(event *Event) error
	// Cause gives the ancestry of an event that the step is about to bring about from outside, or says which limit forbids it.
	Cause(eventType string) (Ancestry, error)
	// Set writes keys of the chat's state, or the instance's. A nil value deletes its key.
	Set(global bool, values Object) error
	// Pause keeps the flows that have a handoff out of the chat for d. With 0 it lets them back in, and takes the chat from the team.
	Pause(d time.Duration) error
	// Assign has the chat wait in the inbox, for one member of the team or with an empty name for any.
	Assign(to, note string) error
	// OptOut stops or allows paced messages to the chat.
	OptOut(out bool) error
	// Amend changes the event for the steps after this one.
	Amend(amendment Amendment)
	// Log writes a line at the level debug, info, warn or error, with secrets hidden.
	Log(level, text string)
}

// Guest is a plugin's way to the runtime. Calls come one at a time, from any goroutine, until the plugin returns.
// After an error for which Halts is true, end the plugin: it must not catch that.
type Guest interface {
	// Call is the one host call: any built-in step that the plugin was granted, with arguments in plain form.
	// A call that differs from the record of an earlier pass fails the run.
	Call(step string, args any) (any, error)
	// State reads a key of the chat's state or the instance's; with an empty key, all of it. The read is recorded.
	State(global bool, key string) (any, error)
	// Recall gives what an earlier pass recorded at this point, if it got this far. If not, Record may follow.
	Recall(name string) (value any, found bool, err error)
	// Record keeps a value that the plugin could not compute the same again.
	Record(name string, value any) error
	// Now is when the plugin's last call ended, or its step began. A replay is told the same.
	Now() time.Time
	// OnWait names a function to call when a call begins to wait, for the network or for another run. What that returns
	// is called when the wait is over. The plugin's process is of no use to this run in between.
	OnWait(begin func() (end func()))
	// Restart says that the plugin begins again, as when it has lost its process. Its calls so far are answered from the record.
	Restart()
}

// ErrHalted is in the chain of every error that says "this run goes no further here": it is parked, stopped, has left
// its record, or the runtime is shutting down.
var ErrHalted = errors.New("the run does not continue here")

// Halts reports whether an error must be passed on untouched.
func Halts(err error) bool { return errors.Is(err, ErrHalted) }

// ErrStrayed is in the chain of the error of a run that does something else than its record says it did.
var ErrStrayed = errors.New("the run differs from its record")

// ErrRefused is in the chain of an error that kept a request from an address. Trying again does not help.
var ErrRefused = errors.New("refused")

// ErrMayBeDone is for a request that ran out of time and is not safe to repeat. Any other is tried again.
var ErrMayBeDone = errors.New("it may have been done, so it is not tried again")

// TemporaryError is a fault that may pass.
type TemporaryError struct {
	Err   error
	After time.Duration // what the other side asked for, or 0
}

// Temporary marks an error as worth another attempt, not before after.
func Temporary(err error, after time.Duration) error { return &TemporaryError{err, after} }

func (e *TemporaryError) Error() string { return e.Err.Error() }
func (e *TemporaryError) Unwrap() error { return e.Err }

// StepInfo is what stands beside a step in its flow.
type StepInfo struct {
	ID      string        // empty when a plugin called the step
	Timeout time.Duration // 0 when not given
	Resumed bool          // the step has made a Control call before, and is being run again
	// CodeFile and CodeLine are where its argument of TypeCode begins.
	CodeFile string
	CodeLine int
}

// Said is a message in a chat's history.
type Said struct {
	Message *Message
	Sender  *Sender // nil for our own
}

// OpenAI is the settings of the server that transcribes and completes.
type OpenAI struct {
	APIKey, BaseURL, API                                string
	Model, TranscribeModel, SpeechModel, EmbeddingModel string
	CentsPerMinute                                      *float64 // nil for the model's own price
	DailyTokens                                         int      // 0 for no limit
	PublicOnly                                          bool     // the operator did not write BaseURL, so it may not be private
	Fallback                                            *OpenAI  // its Model is empty when it has the step's
}

// MCPServer is a server whose tools flows may use.
type MCPServer struct {
	URL     URL               `json:"url,omitzero" doc:"Its address, for Streamable HTTP."`
	Headers map[string]string `json:"headers,omitempty" doc:"Sent with each request, such as Authorization."`
	Command []string          `json:"command,omitempty" doc:"In place of url, a program and its arguments. Each instance gets a process of its own."`
	Env     map[string]string `json:"env,omitempty" doc:"The program's variables. It sees none of zapflow's keys."`
	Allow   []string          `json:"allow" doc:"The tools that may be used, by name or glob."`
	Folder  string            `json:"-"` // where the program starts
}

// Randomness names the Once call that gives a plugin its seed.
const Randomness = "randomness"

// ListTools names the Network call in which llm asks an MCP server for its tools.
const ListTools = "tools"

// Usage is what an instance is billed for.
type Usage struct {
	InputTokens      int     `json:"input_tokens" doc:"The tokens that models read."`
	OutputTokens     int     `json:"output_tokens" doc:"The tokens that they wrote, their reasoning included."`
	AudioSeconds     float64 `json:"audio_seconds" doc:"The length of what was transcribed or spoken."`
	MessagesReceived int     `json:"messages_received" doc:"The messages that came in."`
	MessagesSent     int     `json:"messages_sent" doc:"Those that left, from flows and the API."`
}

// Add counts more.
func (u *Usage) Add(more Usage) {
	u.InputTokens, u.OutputTokens, u.AudioSeconds = u.InputTokens+more.InputTokens, u.OutputTokens+more.OutputTokens, u.AudioSeconds+more.AudioSeconds
	u.MessagesReceived, u.MessagesSent = u.MessagesReceived+more.MessagesReceived, u.MessagesSent+more.MessagesSent
}

// File is an open media file.
type File struct {
	io.ReadSeekCloser
	MimeType, FileName string
	Size               int64
}

// Sent is what became of a send.
type Sent struct {
	ID      string `json:"id,omitempty" doc:"The id of the queued message."`
	Skipped string `json:"skipped,omitempty" doc:"Why nothing was sent, as for a status post or an old message."`
}

// Webhook is what to deliver: the run's events, or Event in their place, or Body as it is.
type Webhook struct {
	To    string // an endpoint; empty for all that subscribe
	Event *Event
	Body  []byte
}

// Amendment is a change to a run's event.
type Amendment struct {
	Texts  map[string]string `json:"texts,omitempty"`  // by message id
	Photos map[string]string `json:"photos,omitempty"` // media ids by the id of a person or group; empty for none
}
