package registry

import (
	"errors"
	"testing"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/store"
)

// stalling is the catalog of a node that stands still once, just after it has read a table.
type stalling struct {
	store.Catalog
	after     store.Table
	meanwhile func()
}

func (s *stalling) Scan(table store.Table, span store.Range) ([]store.Row, error) {
	found, err := s.Catalog.Scan(table, span)
	if do := s.meanwhile; table == s.after && do != nil {
		s.meanwhile = nil
		do()
	}
	return found, err
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func setApp(r *Registry, name string, app *App) error {
	return r.EditApp(name, func(*App) (*App, error) { return app, nil })
}

func appOfShop(token string) *App {
	app := &App{Instances: Scope{"shop"}}
	app.SetToken(token)
	return app
}

func TestANodeThatIsLateToADeletionUndoesNothing(t *testing.T) {
	for _, table := range []store.Table{deletedTable, appsTable} {
		t.Run("stalled after "+string(table), func(t *testing.T) {
			catalog := new(store.Memory).Catalog()
			slow := &stalling{Catalog: catalog, after: table}
			prompt, late := New(catalog), New(slow)
			must(t, prompt.UseConfig(new(flows.Config)), prompt.AddInstance("shop", flows.Instance{}), setApp(prompt, "old", appOfShop("revoked")))
			deleted := *prompt.Snapshot().Instances["shop"]
			must(t, put(catalog, deletedTable, deleted.Partition, &deleted))
			slow.meanwhile = func() {
				must(t, setApp(prompt, "old", nil), prompt.AddInstance("shop", flows.Instance{}), setApp(prompt, "new", appOfShop("fresh")))
			}
			must(t, late.UseConfig(new(flows.Config)), prompt.Refresh())

			now := prompt.Snapshot()
			if now.AppOf("revoked") != nil {
				t.Error("a deleted app is back")
			}
			if now.Instances["shop"] == nil || !now.AppOf("fresh").Instances.Has("shop") {
				t.Errorf("the name's next instance is %v, and its app has %v", now.Instances["shop"], now.AppOf("fresh").Instances)
			}
		})
	}
}

// breaking is a catalog whose connection ends once, just as a row is committed.
type breaking struct {
	store.Catalog
	armed bool
}

func (b *breaking) Swap(table store.Table, key string, old, value []byte) (bool, error) {
	swapped, err := b.Catalog.Swap(table, key, old, value)
	if b.armed {
		b.armed, err = false, errors.New("the connection ended")
	}
	return swapped, err
}

func TestAChangeThatBrokeOffReachesEveryNode(t *testing.T) {
	catalog := &breaking{Catalog: new(store.Memory).Catalog()}
	first, second := New(catalog), New(catalog.Catalog)
	must(t, first.UseConfig(new(flows.Config)), setApp(first, "crm", appOfShop("revoked")), second.UseConfig(new(flows.Config)), first.Refresh())
	if catalog.armed = true; setApp(first, "crm", nil) == nil {
		t.Fatal("the change did not fail")
	}
	must(t, first.Refresh(), second.Refresh())
	if first.Snapshot().AppOf("revoked") != nil || second.Snapshot().AppOf("revoked") != nil {
		t.Error("the token of a deleted app still works")
	}
}
