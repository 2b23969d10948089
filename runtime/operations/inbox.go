package operations

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/inbox"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// adminName is what the inbox calls whoever has the admin's token.
const adminName = "admin"

// Standing is where a chat stands in the inbox.
type Standing struct {
	Status   string       `json:"status,omitempty" enum:"bot,waiting,open,closed" doc:"While it is waiting or open, flows do not answer it."`
	Assignee string       `json:"assignee,omitempty" doc:"The member of the team who has it."`
	Tags     []string     `json:"tags,omitempty"`
	Unread   int          `json:"unread,omitempty" doc:"How many messages nobody has read or answered."`
	Notes    []inbox.Note `json:"notes,omitempty" doc:"The team's private notes, oldest first. Lists leave them out."`
}

// StandingChange is the part of a chat's change that is about the inbox.
type StandingChange struct {
	Status     string   `json:"status,omitempty" enum:"bot,waiting,open,closed" doc:"waiting and open keep flows out. closed and bot give it back."`
	Assignee   *string  `json:"assignee,omitempty" maxLength:"64" doc:"A member of the team, or empty for nobody. Without a status, the chat opens."`
	IfAssignee *string  `json:"if_assignee,omitempty" maxLength:"64" doc:"Answer 409 and change nothing unless this is its assignee now; empty for nobody."`
	Tags       []string `json:"tags,omitempty" maxItems:"20" doc:"Replaces the tags."`
	Note       string   `json:"note,omitempty" maxLength:"4096" doc:"Adds a private note."`
}

// InboxSummary is the sizes of a caller's views.
type InboxSummary struct {
	Me      string              `json:"me" doc:"The caller's name as an assignee."`
	Mine    inbox.Count         `json:"mine" doc:"The waiting and open chats that are assigned to the caller."`
	Waiting inbox.Count         `json:"waiting"`
	Unread  int                 `json:"unread" doc:"How many chats of any status have messages that nobody has read."`
	Team    map[string][]string `json:"team" doc:"By instance, who can be given its chats."`
}

type inboxRequest struct {
	Instance string `query:"instance" doc:"Only this instance's."`
}

type viewRequest struct {
	View string `path:"view" enum:"mine,waiting,open" doc:"mine is the waiting and open chats that are assigned to the caller."`
	ListRequest
}

type presenceRequest struct {
	ChatRequest
	Body struct {
		Typing bool `json:"typing,omitempty"`
		Read   bool `json:"read,omitempty" doc:"The caller has seen all its messages. The contact is not told."`
		Left   bool `json:"left,omitempty" doc:"The caller has it on the screen no longer."`
	}
}

type presence struct {
	Others []inbox.Viewer `json:"others" nullable:"false" doc:"Who else has said in the last 10 seconds that they are in the chat."`
}

type answerRequest struct {
	OfInstance
	Body inbox.Answer
}

type namedAnswer struct {
	Named
	OfInstance
}

var inboxOperations = []*Operation{
	Declare(Spec{ID: "get-inbox", Route: "GET /v1/inbox", Summary: "Count the chats that wait, the caller's own and the unread.", Needs: CanRead, Inbox: true}, summarize),
	Declare(Spec{ID: "list-inbox", Route: "GET /v1/inbox/{view}", Summary: "List the chats of a view of the inbox, newest first.", Needs: CanRead, Inbox: true}, listView),
	Declare(Spec{ID: "visit-chat", Route: "POST /v1/chats/{id}/presence", Summary: "Say that the caller is in a chat, and learn who else is.", Needs: CanInbox}, visit),
	Declare(Spec{ID: "list-answers", Route: "GET /v1/answers", Summary: "List the team's saved answers.", Needs: CanRead, Inbox: true},
		func(ctx context.Context, c Caller, in *directoryRequest) (Page[inbox.Answer], error) {
			return askWhatsApp(ctx, c, in.Instance, func(_ context.Context, open *Instance) (Page[inbox.Answer], error) {
				return byName(in.Paged, slices.Values(open.parts.Inbox.Answers()), func(answer inbox.Answer) string { return answer.Name }), nil
			})
		}),
	Declare(Spec{ID: "save-answer", Route: "POST /v1/answers", Summary: "Save an answer for the team.", Needs: CanInbox, Example: `{"name": "hours", "text": "We open at 9."}`},
		func(_ context.Context, c Caller, in *answerRequest) (inbox.Answer, error) {
			open, err := c.Instance(in.Instance)
			if err != nil {
				return inbox.Answer{}, err
			}
			return within(open, func(tx *store.Tx) (inbox.Answer, error) {
				if err := open.parts.Inbox.SaveAnswer(tx, in.Body); err != nil {
					return inbox.Answer{}, Invalid("name", err.Error())
				}
				return in.Body, nil
			})
		}),
	DeclareRaw(Spec{ID: "delete-answer", Route: "DELETE /v1/answers/{name}", Summary: "Delete a saved answer.", Needs: CanInbox},
		func(_ context.Context, c Caller, in *namedAnswer) (*Empty, error) {
			open, err := c.Instance(in.Instance)
			if err != nil {
				return nil, err
			}
			return within(open, func(tx *store.Tx) (*Empty, error) {
				if existed := open.parts.Inbox.DeleteAnswer(tx, in.Name); !existed {
					return nil, NotFound("saved answer", in.Name)
				}
				return nil, nil
			})
		}),
}

// nameOf is the caller as an assignee, or as the author of a note.
func nameOf(c Caller) string { return cmp.Or(c.App(), adminName) }

// seesEvent keeps a token that has only the inbox to the events of conversations.
func seesEvent(c Caller, event *sdk.Event) bool {
	return strings.HasPrefix(event.Type, "message.") || event.Type == sdk.ChatUpdated || c.Can(CanRead)
}

func standingOf(in *Instance, key chats.Key) Standing {
	chat := in.parts.Inbox.Of(key)
	return Standing{Status: chat.Status, Assignee: chat.Assignee, Tags: chat.Tags, Unread: chat.Unread}
}

func teamOf(c Caller, in *Instance) []string {
	team := append(c.Team(in.Name()), adminName)
	slices.Sort(team)
	return slices.Compact(team)
}

func (s StandingChange) isEmpty() bool {
	return s.Status == "" && s.Assignee == nil && s.IfAssignee == nil && s.Tags == nil && s.Note == ""
}

// check refuses a change that would give a chat to someone who cannot see it, or take it from under another's hands.
func (s StandingChange) check(c Caller, in *Instance, chat chats.Key) error {
	const longestTag = 64
	if slices.ContainsFunc(s.Tags, func(tag string) bool { return len([]rune(tag)) > longestTag }) {
		return Invalid("tags", fmt.Sprintf("a tag has at most %d characters", longestTag))
	}
	// With no team here, the names are those of another system's people.
	if team := teamOf(c, in); s.Assignee != nil && *s.Assignee != "" && len(team) > 1 && !slices.Contains(team, *s.Assignee) {
		return Invalid("assignee", fmt.Sprintf("%q is not in the team of %s, which is %s", *s.Assignee, in.Name(), strings.Join(team, ", ")))
	}
	if has := in.parts.Inbox.Of(chat).Assignee; s.IfAssignee != nil && *s.IfAssignee != has {
		return huma.Error409Conflict("the chat is now assigned to " + cmp.Or(has, "nobody"))
	}
	return nil
}

func (s StandingChange) apply(c Caller, tx *store.Tx, in *Instance, chat chats.Key) {
	if !s.isEmpty() {
		in.parts.Engine.Takeovers.Change(tx, chat, inbox.Change{Status: s.Status, Assignee: s.Assignee, Tags: s.Tags, Note: s.Note, By: nameOf(c)})
	}
}

// checkIsAnswer keeps a member of the team from publishing in the number's name, as with a status or in a channel.
func checkIsAnswer(in *Instance, outgoing sdk.Outgoing) error {
	if chat, err := in.parts.Phones.Chat(outgoing.To); err == nil && chat.Type != sdk.ChatDirect && chat.Type != sdk.ChatGroup {
		return Forbidden(CanSend)
	}
	return nil // the queue names what is wrong with an address
}

// takeByWriting opens the chat that a member of the team has written in. It becomes theirs, unless another has it open.
func takeByWriting(c Caller, tx *store.Tx, in *Instance, chat *sdk.Chat) {
	key := recorded(tx, in, in.parts.Chats.Known(chat))
	if stands := in.parts.Inbox.Of(key); stands.Status != sdk.ChatOpen || stands.Assignee == "" {
		StandingChange{Assignee: new(nameOf(c))}.apply(c, tx, in, key)
	}
	in.parts.Inbox.MarkRead(tx, key)
}

// recorded registers a chat that something is about to be kept under, so that a merge moves that too.
func recorded(tx *store.Tx, in *Instance, key chats.Key) chats.Key {
	return in.parts.Chats.Resolve(tx, in.parts.Chats.Describe(key).ID, "")
}

func summarize(_ context.Context, c Caller, in *inboxRequest) (InboxSummary, error) {
	sum := InboxSummary{Me: nameOf(c), Team: map[string][]string{}}
	instances, err := c.Instances(in.Instance)
	if err != nil {
		return sum, err
	}
	parts, err := askPeers[InboxSummary](c, in.Instance)
	for _, each := range instances {
		box := each.parts.Inbox
		parts = append(parts, InboxSummary{
			Mine: box.Count(inbox.AssignedTo(sum.Me)), Waiting: box.Count(inbox.Waiting), Unread: box.Count(inbox.Everything).Unread,
			Team: map[string][]string{each.Name(): teamOf(c, each)},
		})
		err = cmp.Or(err, each.synced())
	}
	for _, part := range parts {
		sum.Mine.Add(part.Mine)
		sum.Waiting.Add(part.Waiting)
		sum.Unread += part.Unread
		maps.Copy(sum.Team, part.Team)
	}
	return sum, err
}

func listView(_ context.Context, c Caller, in *viewRequest) (Page[RecentChat], error) {
	view := inbox.View(in.View)
	if in.View == "mine" {
		view = inbox.AssignedTo(nameOf(c))
	}
	return history[inbox.Listed, RecentChat]{
		rows: func(each *Instance, before store.Seq) iter.Seq[inbox.Listed] {
			return each.parts.Inbox.List(view, before)
		},
		seq: func(listed inbox.Listed) store.Seq { return listed.Seq },
		item: func(each *Instance, listed inbox.Listed) (RecentChat, bool) {
			return recentChat(c, each, listed.Chat, each.lastMessage(listed.Chat)), true
		},
	}.page(c, in.Instance, in.Paged)
}

func visit(_ context.Context, c Caller, in *presenceRequest) (presence, error) {
	open, err := c.Instance(in.Instance)
	if err != nil {
		return presence{}, err
	}
	chat, err := open.parts.Phones.Chat(in.ID)
	if err != nil {
		return presence{}, Invalid("id", err.Error())
	}
	return within(open, func(tx *store.Tx) (presence, error) {
		key := open.parts.Chats.Known(chat)
		if in.Body.Read {
			open.parts.Inbox.MarkRead(tx, key)
		}
		return presence{open.parts.Inbox.Visit(key, inbox.Viewer{Name: nameOf(c), Typing: in.Body.Typing}, in.Body.Left)}, nil
	})
}
