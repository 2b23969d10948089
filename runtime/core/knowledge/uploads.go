package knowledge

import (
	"context"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const (
	filesTable    store.Table = "knowledge.files"    // knowledge, file -> File
	passagesTable store.Table = "knowledge.passages" // knowledge, file -> its passages
)

// uploads is the files of one knowledge that an instance was given through the API. Only their text is kept.
type uploads struct {
	db   *store.DB
	name string
}

func (u uploads) all() store.Range { return store.Prefix(store.Key(u.name)) }

// key is the same for a name that macOS and Windows spell differently.
func (u uploads) key(file string) string { return store.Key(u.name, norm.NFC.String(file)) }

func (u uploads) exist() bool {
	_, found := u.db.First(filesTable, u.all())
	return found
}

func (u uploads) list() (files []File, _ error) {
	for row := range u.db.Rows(filesTable, u.all()) {
		var file File
		u.db.Decode(row.Value, &file)
		files = append(files, file)
	}
	return files, u.db.Err()
}

func (u uploads) read(name string) (passages []sdk.Passage, _ error) {
	u.db.GetJSON(passagesTable, u.key(name), &passages)
	return passages, u.db.Err()
}

// Put adds a file to the instance's own, or replaces the one of that name. Its error says what is wrong with the file.
func (l *Library) Put(ctx context.Context, name, fileName string, data []byte) (File, error) {
	fileName = norm.NFC.String(fileName)
	if !utf8.ValidString(fileName) || strings.ContainsFunc(fileName, unicode.IsControl) {
		return File{}, errors.New("its name is not one line of text")
	}
	passages, err := passagesOf(ctx, fileName, data)
	if err != nil {
		return File{}, err
	}
	return l.keep(name, File{Name: fileName, Size: int64(len(data))}, passages)
}

func (l *Library) keep(name string, file File, passages []sdk.Passage) (_ File, err error) {
	own, encoded := uploads{l.db, name}, l.db.Encode(passages)
	file.Passages = len(passages)
	l.db.Update(func(tx *store.Tx) {
		others, _ := own.list() // a store that fails says so at the barrier
		count, total := 1, len(passages)
		for _, other := range others {
			if other.Name != file.Name {
				count, total = count+1, total+other.Passages
			}
		}
		switch {
		case count > mostFiles:
			err = errTooManyFiles
		case total > mostPassages:
			err = errTooManyPassages
		default:
			file.Changed = tx.Next().Time().UTC()
			tx.Put(passagesTable, own.key(file.Name), encoded)
			tx.PutJSON(filesTable, own.key(file.Name), file)
		}
	})
	l.of(name).uploaded.changed()
	return file, err
}

// Delete removes one of the instance's own files, and reports whether it had that.
func (l *Library) Delete(name, fileName string) (found bool) {
	own := uploads{l.db, name}
	l.db.Update(func(tx *store.Tx) {
		found = tx.Get(filesTable, own.key(fileName)) != nil
		tx.Delete(filesTable, own.key(fileName))
		tx.Delete(passagesTable, own.key(fileName))
		if found && !own.exist() {
			tx.DeleteRange(vectorsTable, own.all())
		}
	})
	if found {
		l.of(name).uploaded.changed()
	}
	return found
}

// Upload is one of an instance's own files, as a rehearsal takes it along.
type Upload struct {
	Knowledge string        `json:"knowledge"`
	Name      string        `json:"name"`
	Passages  []sdk.Passage `json:"passages"`
}

// Uploads gives all of the instance's own files. A store that fails says so at the barrier.
func (l *Library) Uploads() (all []Upload) {
	for _, name := range l.config().Knowledge() {
		own := uploads{l.db, name}
		files, _ := own.list()
		for _, file := range files {
			passages, _ := own.read(file.Name)
			all = append(all, Upload{name, file.Name, passages})
		}
	}
	return all
}

// Restore adds files that Uploads gave.
func (l *Library) Restore(all []Upload) (err error) {
	for _, each := range all {
		_, refused := l.keep(each.Knowledge, File{Name: each.Name}, each.Passages)
		err = errors.Join(err, refused)
	}
	return err
}
