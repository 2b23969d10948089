package inbox

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
)

// viewerLife is how long someone counts as being in a chat after saying so.
const viewerLife = 10 * time.Second

// Viewer is someone of the team who has a chat on their screen.
type Viewer struct {
	Name   string `json:"name"`
	Typing bool   `json:"typing"`
}

type visit struct {
	chat chats.Key
	name string
}

type sighting struct {
	typing bool
	at     time.Time
}

// viewers is kept only in memory. In a cluster all requests about an instance reach its one node, so that is enough.
type viewers struct {
	mu   sync.Mutex
	seen map[visit]sighting
}

// Visit notes that someone is in a chat, or has left it, and returns the others who are.
func (b *Inbox) Visit(chat chats.Key, who Viewer, left bool) []Viewer {
	v, now := &b.viewers, b.db.Clock.Now()
	v.mu.Lock()
	defer v.mu.Unlock()
	own := visit{chat, who.Name}
	maps.DeleteFunc(v.seen, func(each visit, last sighting) bool { return each == own || now.Sub(last.at) > viewerLife })
	others := []Viewer{}
	for each, last := range v.seen {
		if each.chat == chat {
			others = append(others, Viewer{each.name, last.typing})
		}
	}
	slices.SortFunc(others, func(a, b Viewer) int { return cmp.Compare(a.Name, b.Name) })
	if !left {
		v.seen[own] = sighting{who.Typing, now}
	}
	return others
}
