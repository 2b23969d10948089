package directory

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	groupRows store.Table = "wa.groups" // id -> group

	cachedGroups = 128
	// Notices keep a group current. It is asked for again after groupLasts in case one was missed.
	groupLasts = 7 * 24 * time.Hour
	// After a failure, no message waits for a group that is not known for groupRetry.
	groupRetry = time.Minute
)

// group is what is known of one. Events share its members, so a change makes a new slice.
type group struct {
	Name      string            `json:"name,omitempty"`
	Members   []sdk.Member      `json:"members,omitempty"`
	Community bool              `json:"community,omitempty"`
	Settings  sdk.GroupSettings `json:"settings,omitzero"`
	// Announcements is nil in a row from before this and the timer were kept.
	Announcements *bool     `json:"announcements,omitempty"`
	AskAgain      time.Time `json:"ask_again"`

	admins map[string]bool
	hidden map[string]bool // the members whose phone is not known
}

// evictGroupsOf has the groups of someone whose phone was learned read anew.
func (d *Directory) evictGroupsOf(lid string) {
	for _, id := range d.groups.Keys() {
		if known, _ := d.groups.Peek(id); known.hidden[lid] {
			d.groups.Remove(id)
		}
	}
}

// group returns what is known of a group, which may be nothing.
func (d *Directory) group(tx *store.Tx, id string) *group {
	g, cached := d.groups.Get(id)
	if !cached {
		g = new(group)
		tx.GetJSON(groupRows, id, g)
		if g.Announcements == nil {
			g.AskAgain = time.Time{}
		}
		for i, member := range g.Members {
			if member.Phone == "" {
				g.Members[i] = asMember(d.identify(member.ID), member.Role)
			}
		}
		d.groups.Add(id, g.indexed())
	}
	return g
}

func (d *Directory) putGroup(tx *store.Tx, id string, g group) {
	if cmp.Or(d.Names(id)...) != g.Name {
		d.onNames(tx, id, g.Name)
	}
	tx.PutJSON(groupRows, id, g)
	d.groups.Add(id, g.indexed())
}

func (d *Directory) deleteGroup(tx *store.Tx, id string) {
	tx.Delete(groupRows, id)
	d.groups.Remove(id)
}

func asMember(person *sdk.Chat, role string) sdk.Member {
	return sdk.Member{ID: person.ID, Phone: person.Phone, Role: role}
}

func (g *group) indexed() *group {
	g.admins, g.hidden = map[string]bool{}, map[string]bool{}
	for _, member := range g.Members {
		if member.Role != "" {
			g.admins[member.ID] = true
		}
		if member.Phone == "" {
			g.hidden[member.ID] = true
		}
	}
	return g
}

// describe fills in an event's chat, and its sender if it has one.
func (g *group) describe(chat *sdk.Chat, sender *sdk.Sender) {
	chat.Name = cmp.Or(g.Name, chat.Name)
	if g.Members == nil {
		return
	}
	chat.Members = slices.Clip(g.Members)
	if sender != nil {
		sender.Admin = g.admins[sender.ID] || g.admins[sender.LID]
	}
}

// SaveGroup stores WhatsApp's description of a group.
func (d *Directory) SaveGroup(tx *store.Tx, described provider.Group) {
	d.putGroup(tx, described.ID, group{
		Name: described.Name, Members: described.Members, Community: described.Community, Announcements: &described.Announcements,
		Settings: described.Settings, AskAgain: tx.Clock.Now().Add(groupLasts),
	})
}

// KnownGroup returns what is known of a group, and whether asking WhatsApp about it can wait.
func (d *Directory) KnownGroup(tx *store.Tx, id string) (known provider.Group, current bool) {
	g := d.group(tx, id)
	known = provider.Group{
		ID: id, Name: g.Name, Members: slices.Clip(g.Members), Community: g.Community, Announcements: g.Announcements != nil && *g.Announcements,
		Settings: g.Settings,
	}
	return known, tx.Clock.Now().Before(g.AskAgain)
}

// PostponeGroup puts off the next question about a group that WhatsApp did not describe.
func (d *Directory) PostponeGroup(tx *store.Tx, id string) {
	g := *d.group(tx, id)
	g.AskAgain = tx.Clock.Now().Add(groupRetry)
	d.putGroup(tx, id, g)
}

func (d *Directory) groupChat(tx *store.Tx, id string) sdk.Chat {
	chat := sdk.Chat{ID: id, Type: sdk.ChatGroup}
	d.Describe(tx, &sdk.Event{Chat: &chat})
	return chat
}

// Groups asks WhatsApp for the groups that the number is in, and returns them in the order of their ids.
func (d *Directory) Groups(ctx context.Context) ([]sdk.Chat, error) {
	fetcher, err := provider.As[provider.GroupFetcher](d.provider)
	if err != nil {
		return nil, err
	}
	joined, err := fetcher.FetchGroups(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]sdk.Chat, len(joined))
	for i, described := range joined {
		all[i] = d.saveFetched(described)
	}
	slices.SortFunc(all, func(a, b sdk.Chat) int { return cmp.Compare(a.ID, b.ID) })
	return all, d.db.Err()
}

func (d *Directory) saveFetched(described provider.Group) (chat sdk.Chat) {
	d.db.Update(func(tx *store.Tx) {
		d.SaveGroup(tx, described)
		chat = d.groupChat(tx, described.ID)
	})
	return chat
}

// Group returns a group, and asks WhatsApp only if it is not known or what is known is old.
func (d *Directory) Group(ctx context.Context, id string) (chat sdk.Chat, err error) {
	digits := strings.TrimSuffix(id, sdk.GroupSuffix)
	if digits == "" || len(digits) > 64 || strings.Trim(digits, "0123456789-") != "" {
		return chat, provider.ErrNoSuchGroup
	}
	id = digits + sdk.GroupSuffix
	var current bool
	d.db.Update(func(tx *store.Tx) {
		chat = d.groupChat(tx, id)
		_, current = d.KnownGroup(tx, id)
	})
	if chat.Members != nil && current {
		return chat, nil
	}
	fetcher, err := provider.As[provider.GroupFetcher](d.provider)
	if err != nil {
		return sdk.Chat{}, err
	}
	described, err := fetcher.FetchGroup(ctx, id)
	switch {
	case errors.Is(err, provider.ErrOffline) && chat.Members != nil:
		return chat, nil
	case err != nil:
		return sdk.Chat{}, err
	}
	return d.saveFetched(described), d.db.Err()
}
