package linked

import (
	"fmt"
	"sync"
	"time"

	waBinary "go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/zapflow/zapflow/runtime/store"
)

const (
	// maxWaiting stays under the 2,048 stanzas of whatsmeow's queue, past which it gives up their order.
	maxWaiting = 1500
	// stallLimit is how long the handler may stand still before we read on, since it may wait for an answer behind them.
	stallLimit = 250 * time.Millisecond
	// peerLimit ends the wait for a message that whatsmeow never hands over, such as a repeat.
	peerLimit = 5 * time.Second

	groupNotice = "w:gp2"
)

// inbox follows the stanzas that have arrived and are not acknowledged yet.
type inbox struct {
	mu       sync.Mutex
	messages map[stanzaID]*waBinary.Node
	notices  []string                 // the ids of the group notices, in order
	unstored map[string]chan struct{} // by id, the messages from our own phone; closed once stored
	waiting  int
	stalled  bool
	progress wakeup
}

type stanzaID struct {
	id                string
	chat, participant types.JID
}

// idOf names a stanza, or the one that it answers. peer is the attribute that holds the other side.
func idOf(node *waBinary.Node, peer string) (id stanzaID) {
	id.id, _ = node.Attrs["id"].(string)
	id.chat, _ = node.Attrs[peer].(types.JID)
	id.participant, _ = node.Attrs["participant"].(types.JID)
	return id
}

// arrived sees each stanza in the goroutine that reads the socket, before whatsmeow queues it.
func (c *connection) arrived(node *waBinary.Node) {
	switch node.Tag {
	case "message", "receipt", "notification", "call":
		c.inbox.add(node, c.ended)
	case "ack":
		c.overlap.noteAck(node)
	case "iq":
		if isPing(node) {
			go c.answerPing(node)
		}
	}
	if c.pairing && takesSecret(node) {
		c.codes.secretTaken.Store(true)
	}
	if end, isEnd := endingIn(node); isEnd {
		if end.cause == loggedOut {
			// Keeps whatsmeow from deleting the keys, which we do in one commit with the events.
			c.account.db.Update(func(tx *store.Tx) { c.keys.Retire(tx) })
		}
		c.end(end)
	}
}

func (in *inbox) add(node *waBinary.Node, ended <-chan struct{}) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.waiting >= maxWaiting && !in.stalled {
		in.mu.Unlock()
		stalled := true
		select {
		case <-in.progress:
			stalled = false
		case <-time.After(stallLimit):
		case <-ended:
		}
		in.mu.Lock()
		in.stalled = stalled
	}
	in.waiting++
	if node.Tag == "notification" && node.Attrs["type"] == groupNotice {
		in.notices = append(in.notices, fmt.Sprint(node.Attrs["id"], " ", node.Attrs["t"]))
	}
	if node.Tag == "message" {
		if in.messages == nil {
			in.messages = map[stanzaID]*waBinary.Node{}
		}
		id := idOf(node, "from")
		in.messages[id] = node
		if node.Attrs["category"] == "peer" && in.unstored[id.id] == nil {
			in.unstored[id.id] = make(chan struct{})
		}
	}
}

// awaitStored holds back the receipt that whatsmeow sends for a message from our own phone while we are still handling it.
func (in *inbox) awaitStored(id string, closed <-chan struct{}) {
	in.mu.Lock()
	stored := in.unstored[id]
	in.mu.Unlock()
	if stored == nil {
		return
	}
	select {
	case <-stored:
	case <-closed:
	case <-time.After(peerLimit):
		in.stored(id)
	}
}

func (in *inbox) stored(id string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if stored := in.unstored[id]; stored != nil {
		close(stored)
		delete(in.unstored, id)
	}
}

// notice names the group notice that is being handled, so that a repeat of it is known. whatsmeow's events leave its id out.
func (in *inbox) notice() string {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.notices) == 0 {
		return time.Now().String()
	}
	return in.notices[0]
}

// noteAnswer notes an answer, and returns the message that it is the first answer to, if any.
func (in *inbox) noteAnswer(answer *waBinary.Node) (message *waBinary.Node) {
	in.mu.Lock()
	defer in.mu.Unlock()
	kind := answer.Attrs["type"]
	switch {
	case answer.Tag == "ack" && answer.Attrs["class"] != "message":
		if kind == groupNotice && len(in.notices) > 0 {
			in.notices = in.notices[1:]
		}
	case answer.Tag == "ack", kind == nil, kind == "inactive", kind == "sender", kind == "peer_msg", kind == "retry":
		id := idOf(answer, "to")
		message = in.messages[id]
		delete(in.messages, id)
		if kind == "retry" {
			return message // its ack follows
		}
	default:
		return nil // a receipt of our own making, such as read
	}
	in.waiting, in.stalled = max(in.waiting-1, 0), false
	if in.waiting == 0 && len(in.messages) == 0 {
		in.messages = nil // gives back the room that a backlog took
	}
	in.progress.wake()
	return message
}

// leaving sees each stanza before it is written to the gate. A message that was read is answered with a receipt, after
// its event. One that could not be read is answered first, with a request to send it again or a bare ack, and gets its
// event afterwards or never. So that event is stored here, ahead of the answer.
func (c *connection) leaving(answer *waBinary.Node) {
	if answer.Tag == "message" {
		c.overlap.noteWritten(answer)
	}
	if answer.Tag != "ack" && answer.Tag != "receipt" {
		c.account.db.Hurry() // a message or a query, which someone waits for
		return
	}
	defer c.account.db.FailOnPanic()
	switch answer.Attrs["type"] {
	case refreshNotice:
		if c.pairing {
			c.renewSecret() // here and not on arrival, so that it is in turn with whatsmeow's handlers
		}
	case "peer_msg":
		c.inbox.awaitStored(idOf(answer, "to").id, c.closed)
	}
	message := c.inbox.noteAnswer(answer)
	if message == nil || answer.Tag == "receipt" && answer.Attrs["type"] != "retry" {
		return
	}
	info, err := c.client.DangerousInternals().ParseMessageInfo(message) //nolint:staticcheck // the only way to whatsmeow's parser
	if err != nil || info.Chat.Server == types.NewsletterServer {        // a channel's post always gets a bare ack
		return
	}
	if len(message.GetChildren()) == len(message.GetChildrenByTag("verified_name")) {
		return // it has only names, so nothing was left unread
	}
	event := &events.UndecryptableMessage{Info: *info}
	for _, child := range message.GetChildren() {
		if child.Tag == "unavailable" {
			event.UnavailableType = events.UnavailableType(child.AttrGetter().OptionalString("type"))
		} else if child.Attrs["decrypt-fail"] == string(events.DecryptFailHide) {
			event.DecryptFailMode = events.DecryptFailHide
		}
	}
	stored := c.unreadable(event)
	if stored && answer.Attrs["error"] != nil { // a refusal asks for no resend
		stored = c.releasePlaceholder(info)
	}
	if !stored {
		c.closeSocket()
	}
}
