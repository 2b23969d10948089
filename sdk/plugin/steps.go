package plugin

import (
	"time"

	"github.com/zapflow/zapflow/sdk"
)

// Each method here is Call for the step of its name. One whose args is `any` takes the step's shorthand, or its named
// arguments as an sdk.Object or a struct.

// Answer is the result of Ask.
type Answer struct {
	Text     string       `json:"text"`
	Option   string       `json:"option"`
	Message  *sdk.Message `json:"message,omitempty"`
	TimedOut bool         `json:"timed_out"`
	Invalid  bool         `json:"invalid"`
}

// Response is the result of HTTP. Body is parsed when it is JSON, and is text otherwise.
type Response struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    any               `json:"body"`
}

func result[T any](z *Zap, step string, args any) (given T, err error) {
	err = z.Call(step, args, &given)
	return given, err
}

// Reply queues a message to this chat: a text, or an sdk.Content.
func (z *Zap) Reply(args any) error { return z.Call("reply", args, nil) }

// Send queues a message to any chat.
func (z *Zap) Send(to string, content sdk.Content) error {
	return z.Call("send", struct {
		To string `json:"to"`
		sdk.Content
	}{to, content}, nil)
}

// Ask sends a question, and parks the run until the answer.
func (z *Zap) Ask(args any) (Answer, error) { return result[Answer](z, "ask", args) }

// Wait parks the run on a stored timer.
func (z *Zap) Wait(d time.Duration) error { return z.Call("wait", d.String(), nil) }

// HTTP makes a request to a host that the plugin was granted.
func (z *Zap) HTTP(args any) (Response, error) { return result[Response](z, "http", args) }

// LLM asks a language model.
func (z *Zap) LLM(args any) (sdk.Object, error) { return result[sdk.Object](z, "llm", args) }

// Lookup finds passages in the instance's knowledge.
func (z *Zap) Lookup(args any) (sdk.Object, error) { return result[sdk.Object](z, "lookup", args) }

// Speak turns a text into a voice note.
func (z *Zap) Speak(args any) (sdk.Object, error) { return result[sdk.Object](z, "speak", args) }

// MCP calls a tool of an MCP server.
func (z *Zap) MCP(args any) (sdk.Object, error) { return result[sdk.Object](z, "mcp", args) }

// Transcribe gives the words of the run's audio.
func (z *Zap) Transcribe(args any) (sdk.Object, error) {
	return result[sdk.Object](z, "transcribe", args)
}

// Webhook queues the event, or a body of your own, for an endpoint.
func (z *Zap) Webhook(args any) error { return z.Call("webhook", args, nil) }

// Emit raises custom.NAME.
func (z *Zap) Emit(args any) error { return z.Call("emit", args, nil) }

// Log writes a line to zapflow's log.
func (z *Zap) Log(args any) error { return z.Call("log", args, nil) }

// React reacts to the current message.
func (z *Zap) React(emoji string) error { return z.Call("react", emoji, nil) }

// MarkRead shows the sender that the current message was read.
func (z *Zap) MarkRead() error { return z.Call("mark_read", nil, nil) }

// Typing shows the chat that the number is typing.
func (z *Zap) Typing() error { return z.Call("typing", nil, nil) }

// Delete deletes the current message for everyone.
func (z *Zap) Delete() error { return z.Call("delete", nil, nil) }

// CachePhoto makes the photo ids current for the steps after the plugin.
func (z *Zap) CachePhoto() error { return z.Call("cache_photo", nil, nil) }

// Set writes several keys of the chat's state at once.
func (z *Zap) Set(values sdk.Object) error { return z.Call("set", values, nil) }

// SetGlobal writes several keys of the instance's state at once.
func (z *Zap) SetGlobal(values sdk.Object) error { return z.Call("set_global", values, nil) }

// Pause hands the chat to a person.
func (z *Zap) Pause(d time.Duration) error { return z.Call("pause", d.String(), nil) }

// Assign has the chat wait in the inbox, for one member of the team or with an empty name for any. note may be empty.
func (z *Zap) Assign(to, note string) error {
	return z.Call("assign", sdk.Object{"to": to, "note": note}, nil)
}

// Resume ends the handoff.
func (z *Zap) Resume() error { return z.Call("resume", nil, nil) }

// OptOut stops paced messages to the chat.
func (z *Zap) OptOut() error { return z.Call("opt_out", nil, nil) }

// OptIn undoes OptOut.
func (z *Zap) OptIn() error { return z.Call("opt_in", nil, nil) }

// Stop ends the whole run well, and does not return. With handled, later flows do not answer the message.
func (z *Zap) Stop(handled bool) error { return z.Call("stop", sdk.Object{"handled": handled}, nil) }
