package directory

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/zapflow/zapflow/runtime/core/timers"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	contacts store.Table = "wa.contacts" // id -> contact

	contactTimer timers.Kind = "wa.contact" // by id, with the reasons so far
	// contactQuiet is how long the changes of one contact are gathered into one event.
	contactQuiet = 3 * time.Second
)

// Why a contact.updated is raised, in the order that an event lists them.
const (
	reasonNew   = "upsert"
	reasonName  = "update"
	reasonPhoto = "photo"
)

type contact struct {
	SavedName    string    `json:"saved,omitempty"`
	Name         string    `json:"name,omitempty"`
	BusinessName string    `json:"business,omitempty"`
	RemovedAt    time.Time `json:"removed,omitzero"`
}

// Contact returns what is known of a person, by either form of their id.
func (d *Directory) Contact(id string) (sdk.Profile, bool) {
	person := d.identify(id)
	var c contact
	known := d.db.GetJSON(contacts, person.ID, &c)
	return d.profile(person, c), known
}

// Contacts lists the people whose id sorts after the given one.
func (d *Directory) Contacts(after string) iter.Seq[sdk.Profile] {
	return func(yield func(sdk.Profile) bool) {
		for row := range d.db.Rows(contacts, store.Range{}.Past(after)) {
			var c contact
			if !d.db.Decode(row.Value, &c) {
				return
			}
			if !yield(d.profile(d.identify(row.Key), c)) {
				return
			}
		}
	}
}

func (d *Directory) profile(person *sdk.Chat, c contact) sdk.Profile {
	return sdk.Profile{
		ID: person.ID, Phone: person.Phone, LID: person.LID, PhotoID: d.photos.get(person.ID).MediaID,
		SavedName: c.SavedName, Name: c.Name, BusinessName: c.BusinessName, RemovedAt: c.RemovedAt,
	}
}

// name gives the names that we know to a sender whose message had none.
func (d *Directory) name(sender *sdk.Sender) {
	if sender.Name != "" {
		return
	}
	var c contact
	if d.db.GetJSON(contacts, sender.ID, &c) {
		sender.Name, sender.BusinessName = c.Name, cmp.Or(sender.BusinessName, c.BusinessName)
	}
}

// Rename records a person, with the names that have changed.
func (d *Directory) Rename(tx *store.Tx, id string, names provider.Names) {
	d.changeContact(tx, id, func(c *contact) {
		if names.Own != nil {
			c.Name = *names.Own
		}
		if names.Business != nil {
			c.BusinessName = *names.Business
		}
		if names.Saved == nil {
			return
		}
		c.SavedName, c.RemovedAt = *names.Saved, time.Time{}
		if c.SavedName == "" {
			c.RemovedAt = tx.Clock.Now().UTC().Truncate(time.Millisecond)
		}
	})
}

// changeContact records a person, and has the change reported together with the given reasons.
func (d *Directory) changeContact(tx *store.Tx, id string, change func(*contact), reasons ...string) {
	person := d.identify(id)
	if !isPerson(person) || d.isSelf(person.Phone, person.LID) {
		return
	}
	var before contact
	known := tx.GetJSON(contacts, person.ID, &before)
	after := before
	change(&after)
	switch {
	case !known:
		reasons = append(reasons, reasonNew)
	case after != before:
		reasons = append(reasons, reasonName)
	}
	if !known || after != before {
		d.onNames(tx, person.ID, after.names()...)
	}
	if len(reasons) > 0 {
		tx.PutJSON(contacts, person.ID, after)
		d.reportContact(tx, person.ID, tx.Clock.Now().Add(contactQuiet), reasons)
	}
}

// reportContact adds to the report that is waiting, or starts one. The first change sets the time.
func (d *Directory) reportContact(tx *store.Tx, id string, due time.Time, reasons []string) {
	if at, earlier, waiting := d.options.Timers.Pending(contactTimer, id); waiting {
		due, reasons = at, append(reasons, strings.Fields(string(earlier))...)
	}
	ordered := slices.DeleteFunc([]string{reasonNew, reasonName, reasonPhoto}, func(r string) bool { return !slices.Contains(reasons, r) })
	d.options.Timers.Set(tx, contactTimer, id, due, []byte(strings.Join(ordered, " ")))
}

func (d *Directory) contactDue(tx *store.Tx, id string, reasons []byte) {
	if profile, known := d.Contact(id); known {
		data := sdk.ContactData{Contact: profile, Reasons: strings.Fields(string(reasons))}
		d.options.Journal.Append(tx, &sdk.Event{Type: sdk.ContactUpdated, Data: sdk.ObjectOf(data)}, "")
	}
}

// moveContact files under a person's phone what was known under their LID.
func (d *Directory) moveContact(tx *store.Tx, from, into string) {
	var hidden, c contact
	if !tx.GetJSON(contacts, from, &hidden) {
		return
	}
	tx.GetJSON(contacts, into, &c)
	c.SavedName, c.Name, c.BusinessName = cmp.Or(c.SavedName, hidden.SavedName), cmp.Or(hidden.Name, c.Name), cmp.Or(hidden.BusinessName, c.BusinessName)
	tx.PutJSON(contacts, into, c)
	d.onNames(tx, into, c.names()...)
	tx.Delete(contacts, from)
	due, reasons, waiting := d.options.Timers.Pending(contactTimer, from)
	if !waiting {
		due, reasons = tx.Clock.Now().Add(contactQuiet), []byte(reasonName)
	}
	d.options.Timers.Cancel(tx, contactTimer, from)
	d.reportContact(tx, into, due, strings.Fields(string(reasons)))
}
