package engine

import (
	"time"

	"github.com/zapflow/zapflow/runtime/store"
)

const versionsTable store.Table = "engine.versions" // seq -> the hash of the definition that ran from then on

const mostVersions = 100

// Version is the files that an instance ran from a time on. They are kept as long as its runs, for a rehearsal to compare with.
type Version struct {
	From time.Time `json:"from"`
	Hash string    `json:"hash"`
}

func (e *Engine) noteVersion(tx *store.Tx) {
	if last, _ := tx.First(versionsTable, store.Range{Reverse: true}); string(last.Value) != e.setup.Config.Hash {
		tx.Put(versionsTable, tx.Next().Key(), []byte(e.setup.Config.Hash))
	}
}

// Versions lists those that are kept, oldest first.
func (e *Engine) Versions() (versions []Version) {
	for row := range e.DB.Rows(versionsTable, store.Range{}) {
		versions = append(versions, Version{store.SeqOf(row.Key).Time(), string(row.Value)})
	}
	return versions
}

// expireVersions forgets those that were replaced before a time.
func (e *Engine) expireVersions(before time.Time) {
	versions := e.Versions()
	for len(versions) > mostVersions || len(versions) > 1 && versions[1].From.Before(before) {
		e.DB.Update(func(tx *store.Tx) { tx.Delete(versionsTable, store.SeqAt(versions[0].From).Key()) })
		versions = versions[1:]
	}
}
