package knowledge

import (
	"cmp"
	"context"
	"database/sql"
	"hash/fnv"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	_ "modernc.org/sqlite" // its FTS5 ranks by BM25

	"github.com/zapflow/zapflow/sdk"
)

const (
	// A row's id is its file's and then the passage's number, which is below mostPassages.
	passageBits = 16
	// Lookups wait while a table is changed in place. For more passages than this, a new one is made beside it.
	mostInPlace = 2000
)

// index is the passages of some files, in memory. It never changes, but its words may have gone on to a newer one.
type index struct {
	files    []File
	passages []sdk.Passage
	byID     map[int64]placed
	words    *words
}

// placed is a file, and the place of its first passage.
type placed struct {
	*File
	first int
}

// words is a table of the terms of each passage of an index.
type words struct {
	mu sync.Mutex
	db *sql.DB
	of *index
}

// newIndex takes over the words of old, if there is one and little has changed. It ranks the same either way.
func newIndex(files []File, old *index) (*index, error) {
	x := &index{files: files, byID: map[int64]placed{}}
	for i, file := range files {
		hash := fnv.New64a()
		hash.Write([]byte(file.Name))
		id := int64(hash.Sum64() >> (passageBits + 2))
		for x.byID[id].File != nil {
			id++
		}
		x.byID[id] = placed{&files[i], len(x.passages)}
		x.passages = append(x.passages, file.passages...)
	}
	if old != nil && x.countMissingIn(old)+old.countMissingIn(x) <= min(mostInPlace, len(x.passages)) {
		return x, old.words.moveTo(x)
	}
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // each connection has a database of its own
	w := &words{db: db, of: &index{}}
	runtime.AddCleanup(w, func(db *sql.DB) { _ = db.Close() }, db)
	if _, err := db.Exec(`CREATE VIRTUAL TABLE passages USING fts5(terms, content='', tokenize='ascii')`); err != nil {
		return nil, err
	}
	return x, w.moveTo(x)
}

// missingIn gives the ids of the files that other lacks, or has in another form. FTS5 takes rows fastest in their order.
func (x *index) missingIn(other *index) []int64 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(x.byID)), func(id int64) bool {
		theirs := other.byID[id]
		return theirs.File != nil && theirs.readsAs(*x.byID[id].File)
	})
}

func (x *index) countMissingIn(other *index) (passages int) {
	for _, id := range x.missingIn(other) {
		passages += len(x.byID[id].passages)
	}
	return passages
}

func (w *words) moveTo(x *index) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	tx, err := w.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after the commit
	if err := w.of.write(tx, `INSERT INTO passages(passages, rowid, terms) VALUES ('delete', ?, ?)`, w.of.missingIn(x)); err != nil {
		return err
	}
	if err := x.write(tx, `INSERT INTO passages(rowid, terms) VALUES (?, ?)`, x.missingIn(w.of)); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	w.of, x.words = x, w
	return nil
}

// write runs a statement with the row and the terms of each passage of some files.
func (x *index) write(tx *sql.Tx, statement string, files []int64) error {
	prepared, err := tx.Prepare(statement)
	if err != nil {
		return err
	}
	defer prepared.Close()
	known := vocabulary{}
	for _, id := range files {
		for i, passage := range x.byID[id].passages {
			title := strings.TrimSuffix(passage.Source, path.Ext(passage.Source))
			if _, err := prepared.Exec(id<<passageBits+int64(i), known.terms(title+"\n"+passage.Text)); err != nil {
				return err
			}
		}
	}
	return nil
}

// search gives the best passages that have any word of the query, by their places in the index that it gives.
func (w *words) search(query string, limit int) (_ *index, best []int, _ error) {
	terms := queryTerms(query)
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(terms) == 0 {
		return w.of, nil, nil
	}
	// A query that is cancelled would cost the connection, and the index with it.
	rows, err := w.db.QueryContext(context.Background(),
		`SELECT rowid, bm25(passages) AS score FROM passages WHERE passages MATCH ? ORDER BY score, rowid LIMIT ?`, `"`+strings.Join(terms, `" OR "`)+`"`, limit)
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()
	scores := map[int]float64{}
	for rows.Next() {
		var row int64
		var score float64
		if err := rows.Scan(&row, &score); err != nil {
			return nil, nil, err
		}
		scores[w.of.byID[row>>passageBits].first+int(row%(1<<passageBits))] = score
	}
	return w.of, slices.SortedFunc(maps.Keys(scores), func(a, b int) int { return cmp.Or(cmp.Compare(scores[a], scores[b]), a-b) }), rows.Err()
}
