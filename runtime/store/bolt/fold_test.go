package bolt

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/runtime/store/storetest"
)

func TestStoreFileIsWholeAfterEachTransactionOfAFold(t *testing.T) {
	const rows = 10 * nodesPerTx
	file, path := open(t)
	defer file.Close()
	part := must(file.Open(context.Background(), "test"))
	every := func(value byte) (ops []store.Op) {
		for i := range rows {
			ops = append(ops, store.Op{Table: "rows", Row: store.Row{Key: fmt.Sprintf("%05d", i), Value: bytes.Repeat([]byte{value}, 1000)}})
		}
		return ops
	}
	check(part.Fold(every('a')))
	check(part.Append(store.Record(every('b'))))

	var crashes []string
	file.updates.stop()
	file.updates = startGroup(func(changes []func(*bbolt.Tx) error) error {
		defer func() { crashes = append(crashes, copyOf(path, t.TempDir())) }()
		return file.commit(changes)
	})
	check(part.Fold(every('b')))
	if left := must(part.Log()); len(crashes) < 4 || len(left) > 0 {
		t.Fatalf("%d transactions left %d records", len(crashes), len(left))
	}
	file.updates.stop()
	file.updates = startGroup(file.commit)

	for i, crashed := range crashes {
		check(os.WriteFile(LogPath(crashed), []byte(givenUp), 0o600))
		reopened := must(Open(crashed))
		for range 2 { // the first folds what was left
			db, count := storetest.Open(t, reopened, clock.System{}), 0
			for row := range db.Rows("rows", store.Range{}) {
				count += bytes.Count(row.Value[:1], []byte("b"))
			}
			check(db.Close())
			if count != rows {
				t.Errorf("after transaction %d, %d of %d rows are new", i, count, rows)
			}
		}
		if left := must(must(reopened.Open(context.Background(), "test")).Log()); len(left) > 0 {
			t.Errorf("after transaction %d, %d records stay", i, len(left))
		}
		check(reopened.Close())
	}
}

func TestCompressedRowsThatAFoldLeftAreReadAsWritten(t *testing.T) {
	const event = `{"type":"message.received"}`
	events := store.Compressed("events")
	file, path := open(t)
	defer file.Close()
	db := storetest.Open(t, file, clock.System{})
	write := func() {
		db.Update(func(tx *store.Tx) {
			for i := range 3 * nodesPerTx {
				tx.Put("chats", fmt.Sprint(i), make([]byte, 2500))
			}
			tx.Put(events, "key", []byte(event))
		})
		check(db.Flush())
	}
	write()
	var crashed string
	file.updates.stop()
	file.updates = startGroup(func(changes []func(*bbolt.Tx) error) error {
		err := file.commit(changes)
		if crashed == "" {
			crashed = copyOf(path, t.TempDir())
		}
		return err
	})
	write()
	check(db.Close())

	reopened := must(Open(crashed))
	defer reopened.Close()
	for _, when := range []string{"from the log", "from its table"} {
		db := storetest.Open(t, reopened, clock.System{})
		if got := db.Get(events, "key"); string(got) != event {
			t.Errorf("%s, the event reads %q", when, got)
		}
		check(db.Close())
	}
}
