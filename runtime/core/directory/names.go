package directory

import (
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// Named is told the names of a person or a group, best first. Some may be empty.
type Named func(tx *store.Tx, id string, names ...string)

func (c contact) names() []string { return []string{c.SavedName, c.BusinessName, c.Name} }

// groupName is the part of a group's row that has its name.
type groupName struct {
	Name string `json:"name"`
}

// Names returns the names of a person or a group, best first, or nil for one that is not known. It needs no Tx.
func (d *Directory) Names(id string) []string {
	if chat := sdk.ChatOf(id); chat != nil && chat.Type == sdk.ChatGroup {
		if g := new(groupName); d.db.GetJSON(groupRows, id, g) {
			return []string{g.Name}
		}
	} else if c := new(contact); d.db.GetJSON(contacts, id, c) {
		return c.names()
	}
	return nil
}

// OnNames has react told whenever the names of a person or a group have changed. Call it before the directory is used.
func (d *Directory) OnNames(react Named) { d.onNames = react }

// ContactsMigration shows every stored contact to visit.
func ContactsMigration(name string, visit Named) store.Migration {
	return store.Migration{Name: name, Table: contacts, Row: func(tx *store.Tx, row store.Row) {
		if c := new(contact); tx.Decode(row.Value, c) {
			visit(tx, row.Key, c.names()...)
		}
	}}
}

// GroupsMigration shows every stored group to visit.
func GroupsMigration(name string, visit Named) store.Migration {
	return store.Migration{Name: name, Table: groupRows, Row: func(tx *store.Tx, row store.Row) {
		if g := new(groupName); tx.Decode(row.Value, g) {
			visit(tx, row.Key, g.Name)
		}
	}}
}
