package knowledge

import (
	"context"
	"database/sql"
	"path"
	"runtime"
	"strings"

	_ "modernc.org/sqlite" // its FTS5 ranks by BM25

	"github.com/zapflow/zapflow/sdk"
)

// index is the passages of some files, in memory. It never changes.
type index struct {
	files    []File
	passages []sdk.Passage
	words    *sql.DB
}

func newIndex(files []File) (*index, error) {
	words, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	words.SetMaxOpenConns(1) // each connection has a database of its own
	x := &index{files: files, words: words}
	runtime.AddCleanup(x, func(words *sql.DB) { _ = words.Close() }, words)
	for _, file := range files {
		x.passages = append(x.passages, file.passages...)
	}
	return x, x.fill()
}

func (x *index) fill() error {
	tx, err := x.words.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after the commit
	if _, err := tx.Exec(`CREATE VIRTUAL TABLE passages USING fts5(terms, content='', tokenize='ascii')`); err != nil {
		return err
	}
	known := vocabulary{}
	for i, passage := range x.passages {
		title := strings.TrimSuffix(passage.Source, path.Ext(passage.Source))
		if _, err := tx.Exec(`INSERT INTO passages(rowid, terms) VALUES (?, ?)`, i, known.terms(title+"\n"+passage.Text)); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// byKeywords gives the places of the best passages that have any word of the query.
func (x *index) byKeywords(query string, limit int) (best []int, _ error) {
	defer runtime.KeepAlive(x)
	terms := queryTerms(query)
	if len(terms) == 0 {
		return nil, nil
	}
	// A query that is cancelled would cost the connection, and the index with it.
	rows, err := x.words.QueryContext(context.Background(),
		`SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY bm25(passages), rowid LIMIT ?`, `"`+strings.Join(terms, `" OR "`)+`"`, limit)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var place int
		if err := rows.Scan(&place); err != nil {
			return nil, err
		}
		best = append(best, place)
	}
	return best, rows.Err()
}
