// Package abi is the messages that zapflow and a plugin exchange, whatever carries them. Each is one JSON object.
//
// zapflow sends an Invocation. The plugin sends Requests, each of which gets a Reply, until one says that it is done.
// In place of a Reply may come an empty message, the halt: the plugin must then drop what it is doing and say it is done.
package abi

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"github.com/zapflow/zapflow/sdk"
)

// Version changes when a plugin that was built for the last one would no longer work.
const Version = 1

// MaxMessage is the size in bytes of the largest message that a plugin may send.
const MaxMessage = 16 << 20

// ErrTooLarge is the error of a plugin that sent more than MaxMessage.
var ErrTooLarge = fmt.Errorf("the plugin sent a message larger than the limit of %d MB", MaxMessage>>20)

// Invocation starts a plugin.
type Invocation struct {
	Describe bool            `json:"describe,omitempty"` // it is to give its sdk.Spec as its result, and do nothing
	Event    *sdk.Event      `json:"event,omitempty"`
	Messages []*sdk.Message  `json:"messages,omitempty"` // only when a debounce gathered several
	Args     json.RawMessage `json:"args,omitempty"`
	Now      int64           `json:"now"`                // milliseconds since 1970
	Timezone string          `json:"timezone,omitempty"` // the instance's, if it has one
	Locale   string          `json:"locale,omitempty"`
	Seed     string          `json:"seed,omitempty"`
	Timeout  int64           `json:"timeout"` // milliseconds of computing
}

// What Request.Get can read.
const (
	State  = "state"
	Global = "global"
)

// Request is what a plugin says. One of Call, Get, Recall, Record and Done is set.
type Request struct {
	Call string          `json:"call,omitempty"` // a built-in step
	Args json.RawMessage `json:"args,omitempty"`

	Get string `json:"get,omitempty"`
	Key string `json:"key,omitempty"`

	Recall string `json:"recall,omitempty"` // asks for what an earlier pass recorded here under this name
	Record string `json:"record,omitempty"` // records Result, after a Recall that found nothing

	Done   bool            `json:"done,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// Reply answers a Request.
type Reply struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
	Found  bool            `json:"found,omitempty"` // for a Recall
	Now    int64           `json:"now"`
}

// Failure is the last message of a plugin that failed.
func Failure(err error) []byte {
	message, _ := json.Marshal(Request{Done: true, Error: err.Error()})
	return message
}

// Halted is the last message of a plugin that was told to halt.
const Halted = `{"done":true}`

// Random is the randomness that an Invocation's seed stands for.
func Random(seed string) *rand.ChaCha8 { return rand.NewChaCha8(sha256.Sum256([]byte(seed))) }

// TooSlow is the error of a plugin that used up its time.
func TooSlow(limit fmt.Stringer) error {
	return fmt.Errorf("the plugin computed for longer than its timeout of %s", limit)
}

// OutOfMemory is the error of a plugin that used up its memory.
func OutOfMemory(limit int64) error {
	return fmt.Errorf("the plugin needed more than its memory limit of %d MB", limit>>20)
}
