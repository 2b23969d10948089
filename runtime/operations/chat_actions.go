package operations

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/sdk"
)

// LabelChange names labels by their names or ids.
type LabelChange struct {
	Add    flows.List `json:"add,omitempty" doc:"Names or ids of labels to put on the chat."`
	Remove flows.List `json:"remove,omitempty" doc:"Names or ids of labels to take off it."`
}

type labelArgs struct {
	InChat
	LabelChange
}

type chatLabels struct {
	Labels []string `json:"labels" doc:"The names of the labels that the chat has now."`
}

type archiveArgs struct {
	InChat
	Archived *bool `json:"archived,omitempty" doc:"false brings the chat back."`
}

type muteArgs struct {
	InChat
	Duration *sdk.Duration `json:"duration,omitempty" doc:"For how long, such as 8h. The default is for good, and 0s ends it."`
	Muted    *bool         `json:"muted,omitempty" doc:"false ends it."`
}

type pinArgs struct {
	InChat
	Pinned *bool `json:"pinned,omitempty" doc:"false unpins the chat."`
}

type blockArgs struct {
	InChat
	Blocked *bool `json:"blocked,omitempty" doc:"false unblocks the person."`
}

// on reads a switch that is on unless it is given as false.
func on(given *bool) bool { return given == nil || *given }

// onChat gives an action the chat that its arguments name, as WhatsApp has it.
func onChat[Args, Result any](do func(Call, provider.ChatManager, *sdk.Chat, Args) (Result, error)) func(Call, provider.ChatManager, Args) (Result, error) {
	return func(call Call, chats provider.ChatManager, args Args) (result Result, err error) {
		field, typed := any(&args).(aimed).aim()
		chat, err := call.Phones.Chat(*typed)
		if err != nil {
			return result, Invalid(field, err.Error())
		}
		name, exists := chat.ID, false
		if chat.Phone != "" && !strings.Contains(*typed, "@") {
			name = chat.Phone
		}
		chat, exists, err = call.Outbox.LookUp(call, name)
		switch {
		case err != nil:
			return result, err
		case !exists:
			return result, Invalid(field, "is not on WhatsApp")
		case chat.Type != sdk.ChatDirect && chat.Type != sdk.ChatGroup:
			return result, Invalid(field, "is neither a person nor a group")
		}
		return do(call, chats, chat, args)
	}
}

var (
	labelAction = Action[provider.ChatManager, labelArgs, chatLabels]{
		Name: "label", Shorthand: "add", Example: "label: Paid", Raises: sdk.ChatLabeled, Do: onChat(labelChat),
		Doc: "Puts WhatsApp Business's labels on a chat, or takes them off. The labels themselves are made on the phone.",
	}
	archiveAction = Action[provider.ChatManager, archiveArgs, Empty]{
		Name: "archive", Shorthand: "archived", Example: "archive", Doc: "Archives a chat on the phone, which also unpins it.",
		Do: onChat(func(call Call, chats provider.ChatManager, chat *sdk.Chat, args archiveArgs) (Empty, error) {
			return Empty{}, chats.ArchiveChat(call, chat, on(args.Archived), call.Conversations.LatestIn(call.Chats.Find(chat.ID)))
		}),
	}
	muteAction = Action[provider.ChatManager, muteArgs, Empty]{
		Name: "mute", Shorthand: "duration", Example: "mute: 8h", Doc: "Silences a chat on the phone. Its events still arrive.",
		Do: onChat(func(call Call, chats provider.ChatManager, chat *sdk.Chat, args muteArgs) (Empty, error) {
			if !on(args.Muted) || args.Duration != nil && args.Duration.Duration <= 0 {
				return Empty{}, chats.MuteChat(call, chat, false, 0)
			}
			return Empty{}, chats.MuteChat(call, chat, true, cmp.Or(args.Duration, new(sdk.Duration)).Duration)
		}),
	}
	pinAction = Action[provider.ChatManager, pinArgs, Empty]{
		Name: "pin", Shorthand: "pinned", Example: "pin", Doc: "Pins a chat to the top of the phone's list.",
		Do: onChat(func(call Call, chats provider.ChatManager, chat *sdk.Chat, args pinArgs) (Empty, error) {
			return Empty{}, chats.PinChat(call, chat, on(args.Pinned))
		}),
	}
	blockAction = Action[provider.ChatManager, blockArgs, Empty]{
		Name: "block", Shorthand: "blocked", Example: "block", Doc: "Blocks a person, whose messages and calls then no longer arrive.",
		Do: onChat(func(call Call, chats provider.ChatManager, chat *sdk.Chat, args blockArgs) (Empty, error) {
			if chat.Type != sdk.ChatDirect {
				return Empty{}, Invalid("chat", "is a group, and only a person can be blocked")
			}
			return Empty{}, chats.Block(call, chat, on(args.Blocked))
		}),
	}
)

var chatActions = slices.Concat(
	labelAction.operations(), archiveAction.operations(), muteAction.operations(), pinAction.operations(), blockAction.operations(),
	[]*Operation{Declare(Spec{ID: "list-labels", Route: "GET /v1/labels", Summary: "List the number's labels, as its phone has them.", Needs: CanRead, Or: CanManage},
		func(ctx context.Context, c Caller, in *OfInstance) (Page[sdk.Label], error) {
			return askWhatsApp(ctx, c, in.Instance, func(_ context.Context, open *Instance) (Page[sdk.Label], error) {
				_, err := able[provider.ChatManager](open.parts, "labels")
				return Page[sdk.Label]{Items: open.parts.Directory.Labels()}, err
			})
		})},
)

func (l *labelArgs) check() error {
	if len(l.Add)+len(l.Remove) == 0 {
		return Invalid("add", "name a label to add or to remove")
	}
	return nil
}

func labelChat(call Call, chats provider.ChatManager, chat *sdk.Chat, args labelArgs) (chatLabels, error) {
	known, key := call.Directory.Labels(), call.Chats.Find(chat.ID)
	wanted := map[sdk.Label]bool{}
	for i, name := range slices.Concat(args.Remove, args.Add) {
		label, err := findLabel(known, strings.TrimSpace(name))
		if err != nil {
			return chatLabels{}, err
		}
		wanted[label] = i >= len(args.Remove)
	}
	for _, label := range known {
		if put, named := wanted[label]; named {
			call.Directory.Expect(call.Ancestry, sdk.ChatLabeled, string(key), label.ID)
			if err := chats.LabelChat(call, chat, label.ID, put); err != nil {
				return chatLabels{}, err
			}
		}
	}
	return chatLabels{call.Directory.LabelsOf(key)}, nil
}

func findLabel(known []sdk.Label, name string) (sdk.Label, error) {
	at := slices.IndexFunc(known, func(label sdk.Label) bool { return strings.EqualFold(strings.TrimSpace(label.Name), name) })
	if at < 0 {
		at = slices.IndexFunc(known, func(label sdk.Label) bool { return label.ID == name })
	}
	if at >= 0 {
		return known[at], nil
	}
	names := make([]string, len(known))
	for i, label := range known {
		names[i] = label.Name
	}
	return sdk.Label{}, Invalid("labels", fmt.Sprintf("the number has no label %.60q, only %q; labels are made in the WhatsApp Business app", name, names))
}

// PhoneChange is the part of a change to a chat that its actions do.
type PhoneChange struct {
	Labels   *LabelChange  `json:"labels,omitempty" doc:"It needs the permission manage, as do the fields below."`
	Archived *bool         `json:"archived,omitempty"`
	Pinned   *bool         `json:"pinned,omitempty"`
	Muted    *bool         `json:"muted,omitempty"`
	MuteFor  *sdk.Duration `json:"mute_for,omitempty" doc:"Mute it for this long. 0s ends it."`
	Blocked  *bool         `json:"blocked,omitempty"`
}

// perform does the actions in turn, and stops at the first that fails.
func (p PhoneChange) perform(ctx context.Context, c Caller, instance, id string) (err error) {
	request := ActionRequest{OfInstance: OfInstance{instance}}
	if p.Labels != nil {
		_, err = labelAction.serve(ctx, c, request, id, labelArgs{LabelChange: *p.Labels})
	}
	if err == nil && p.Archived != nil {
		_, err = archiveAction.serve(ctx, c, request, id, archiveArgs{Archived: p.Archived})
	}
	if err == nil && p.Pinned != nil {
		_, err = pinAction.serve(ctx, c, request, id, pinArgs{Pinned: p.Pinned})
	}
	if err == nil && (p.Muted != nil || p.MuteFor != nil) {
		_, err = muteAction.serve(ctx, c, request, id, muteArgs{Muted: p.Muted, Duration: p.MuteFor})
	}
	if err == nil && p.Blocked != nil {
		_, err = blockAction.serve(ctx, c, request, id, blockArgs{Blocked: p.Blocked})
	}
	return err
}
