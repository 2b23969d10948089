// Package directory keeps what an instance knows of people and groups: names, members and photos. A provider tells it
// what it learns, and is asked for what is missing.
package directory

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Options are what a Directory is made of.
type Options struct {
	DB      *store.DB
	Timers  *timers.Timers
	Chats   *chats.Registry
	Journal *journal.Journal
	Media   *media.Library
	Log     *slog.Logger
}

// Directory is the people and groups of one instance.
type Directory struct {
	options  Options
	db       *store.DB
	provider provider.Provider
	photos   *photos
	onNames  Named
	creating chan struct{} // full while a group is being made

	ctx     context.Context
	stop    context.CancelFunc
	working sync.WaitGroup

	// Guarded by the Tx.
	self   provider.State
	groups *simplelru.LRU[string, *group] // those in use, decoded
	echoes *simplelru.LRU[string, echo]
}

// New returns the directory of an instance.
func New(options Options) *Directory {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	d := &Directory{options: options, db: options.DB, photos: newPhotos(options.DB, options.Media), creating: make(chan struct{}, 1)}
	d.groups, _ = simplelru.NewLRU[string, *group](cachedGroups, nil) // fails only for a size below 1
	d.echoes, _ = simplelru.NewLRU[string, echo](mostEchoes, nil)
	d.onNames = func(*store.Tx, string, ...string) {}
	d.ctx, d.stop = context.WithCancel(context.Background())
	options.Timers.Handle(contactTimer, d.contactDue)
	return d
}

// SetProvider names who is asked for groups and photos. Call it before the directory is used.
func (d *Directory) SetProvider(p provider.Provider) { d.provider = p }

// SetSelf says whose number the instance is.
func (d *Directory) SetSelf(_ *store.Tx, state provider.State) { d.self = state }

// Stop ends the lookups of photos.
func (d *Directory) Stop() {
	d.db.Update(func(*store.Tx) { d.stop() })
	d.working.Wait()
}

// identify returns the forms that are known of an id. Only a person has a Phone or a LID.
func (d *Directory) identify(id string) *sdk.Chat {
	return cmp.Or(d.options.Chats.Describe(chats.Key(id)), &sdk.Chat{ID: id})
}

func isPerson(who *sdk.Chat) bool { return who.Phone != "" || who.LID != "" }

// isSelf needs the Tx.
func (d *Directory) isSelf(phone, lid string) bool {
	return phone != "" && phone == d.self.Phone || lid != "" && lid == d.self.LID
}

// Describe adds to an event what is known without asking WhatsApp: the group's name and members, whether the sender is
// an admin, the sender's names, and the photos that are cached.
func (d *Directory) Describe(tx *store.Tx, event *sdk.Event) {
	chat, sender := event.Chat, event.Sender
	if chat != nil {
		chat.PhotoID = cmp.Or(d.photos.get(chat.ID).MediaID, chat.PhotoID)
		if chat.Type == sdk.ChatGroup {
			d.group(tx, chat.ID).describe(chat, sender)
		}
	}
	if sender != nil {
		sender.PhotoID = cmp.Or(d.photos.get(sender.ID).MediaID, sender.PhotoID)
		d.name(sender)
	}
}

// CompleteQuote fills a quote in from our own copy of the message, since a sender can leave any of it out.
func (d *Directory) CompleteQuote(_ *store.Tx, event *sdk.Event) {
	message := event.Message
	if event.Chat == nil || message.QuotedID == "" || message.Quoted != nil && message.Quoted.ChatID != "" {
		return
	}
	entry, kept := d.options.Journal.Message(d.options.Chats.Find(event.Chat.ID), message.QuotedID)
	if !kept || entry.Event.Message.Type == sdk.MessageUnsupported {
		return
	}
	quoted := entry.Event.Message.Quote()
	if claimed := message.Quoted; claimed != nil && claimed.Text != "" {
		quoted.Text = claimed.Text // it may have been edited since
	}
	if quoted.FromMe {
		quoted.Author = d.self.Phone + sdk.PhoneSuffix
	} else if sender := entry.Event.Sender; sender != nil {
		quoted.Author = d.identify(sender.ID).ID
	}
	message.Quoted = quoted
}

// SamePerson links a phone's id and a LID.
func (d *Directory) SamePerson(tx *store.Tx, id, lid string) {
	// A LID that only the directory has heard of has no chat, so Resolve merges nothing for it.
	d.Merge(tx, chats.Key(lid), d.options.Chats.Resolve(tx, id, lid))
}

// Merge implements chats.Keeper.
func (d *Directory) Merge(tx *store.Tx, from, into chats.Key) {
	d.moveLabels(tx, from, into)
	id := d.identify(string(into)).ID
	if id == string(from) {
		return
	}
	d.moveContact(tx, string(from), id)
	d.photos.move(tx, string(from), id)
	d.evictGroupsOf(string(from))
}

// Expire implements chats.Keeper. Contacts, groups and photos do not age: they last until a logout.
func (d *Directory) Expire(time.Time) { d.expireCreations() }

// Erase implements chats.Eraser. The person may be a contact under a second form of their phone.
func (d *Directory) Erase(_ context.Context, person *chats.Erasure) error {
	for row := range d.db.Rows(contacts, store.Range{KeysOnly: true}) {
		if person.Is(row.Key) {
			d.Forget(chats.Key(row.Key))
			person.Counts.Contacts++
		}
	}
	return nil
}

// Forget implements chats.Forgetter. A person stays among the members of their groups.
func (d *Directory) Forget(chat chats.Key) {
	d.db.Update(func(tx *store.Tx) {
		id := d.identify(string(chat)).ID
		tx.Delete(contacts, id)
		tx.Delete(chatLabels, string(chat))
		d.options.Timers.Cancel(tx, contactTimer, id)
		d.deleteGroup(tx, id)
		d.photos.put(tx, id, photo{})
	})
}

// Clear forgets everyone, as after a logout.
func (d *Directory) Clear(tx *store.Tx) {
	for _, table := range []store.Table{contacts, groupRows, creations, labelRows, chatLabels} {
		tx.DeleteRange(table, store.Range{})
	}
	d.groups.Purge()
	for row := range tx.Rows(photoRows, store.Range{}) {
		d.photos.put(tx, row.Key, photo{})
	}
}
