// Package knowledge searches the files that an instance answers from: a folder, or those that it was given through the API.
package knowledge

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// candidates is how many passages of each ranking are merged.
const candidates = 50

// Library is the knowledge of one instance. Its methods take the Tx themselves.
type Library struct {
	db     *store.DB
	config func() *flows.Config
	log    *slog.Logger
	named  sync.Map // name -> *knowledge
}

// knowledge is what an instance keeps in memory under one name.
type knowledge struct {
	uploaded collection
	meanings meanings
	own      uploads
}

// New makes a library, which reads nothing until it is asked.
func New(db *store.DB, config func() *flows.Config, log *slog.Logger) *Library {
	return &Library{db: db, config: config, log: log}
}

func (l *Library) of(name string) *knowledge {
	found, exists := l.named.Load(name)
	if !exists {
		k := &knowledge{own: uploads{l.db, name}}
		k.uploaded.source = k.own
		found, _ = l.named.LoadOrStore(name, k)
	}
	return found.(*knowledge)
}

// Close frees its memory.
func (l *Library) Close() {
	for _, k := range l.named.Range {
		k.(*knowledge).uploaded.latest.set(nil)
		k.(*knowledge).meanings.loaded.set(nil)
	}
}

// Contents is what an instance has under one name.
type Contents struct {
	Name    string `json:"name"`
	From    string `json:"from" enum:"uploads,folder,shared" doc:"Whose files are used: those that it was given, or else its own folder, or else the shared one."`
	Files   []File `json:"files"`
	Problem string `json:"problem,omitempty" doc:"Why the folder could not be read."`
}

// Contents lists the files that a lookup would search.
func (l *Library) Contents(ctx context.Context, name string) Contents {
	contents := Contents{Name: name, From: "uploads"}
	files, err := uploads{l.db, name}.list()
	if f := folder(l.config().Folder(name)); len(files) == 0 && f.Path != "" {
		contents.From = map[bool]string{true: "folder", false: "shared"}[f.Own]
		var x *index
		x, err = f.collection().index(ctx, l.log.With("knowledge", name))
		if err == nil {
			files = x.files
		}
	}
	if err != nil {
		contents.Problem = err.Error()
	}
	contents.Files = append([]File{}, files...)
	return contents
}

// Lookup gives the passages that fit a query. If embeddings fail, it answers by keywords and says why.
func (l *Library) Lookup(ctx context.Context, q sdk.Lookup) (sdk.Found, error) {
	found, config := sdk.Found{Passages: []sdk.Passage{}}, l.config()
	if !slices.Contains(config.Knowledge(), q.In) {
		return found, fmt.Errorf("%.70q is not under knowledge in the flows file", q.In)
	}
	k := l.of(q.In)
	from := &k.uploaded
	if f := folder(config.Folder(q.In)); f.Path != "" && !k.own.exist() {
		from = f.collection()
	}
	x, err := from.index(ctx, l.log.With("knowledge", q.In))
	if err != nil {
		return found, fmt.Errorf("the knowledge %s: %w", q.In, err)
	}
	x, best, err := x.words.search(q.Query, candidates)
	if err != nil {
		return found, err
	}
	if q.Embed != nil && q.Query != "" && len(x.passages) > 0 {
		nearest, err := k.meanings.nearest(ctx, k.own, x, q)
		best = merge(best, nearest)
		if err != nil {
			found.Warning = config.Redact("only keywords were used: " + err.Error())
		}
	}
	for _, place := range best[:min(len(best), q.Limit)] {
		found.Passages = append(found.Passages, x.passages[place])
	}
	return found, nil
}
