package store_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/runtime/store/storetest"
)

var compressed = store.Compressed("compressed")

// foldRaw puts a row into the tables as it is.
func foldRaw(t *testing.T, backend store.Backend, key string, value []byte) {
	part, err := backend.Open(t.Context(), "test")
	if err != nil {
		t.Fatal(err)
	}
	defer part.Close()
	if err := part.Fold([]store.Op{{Table: compressed, Row: store.Row{Key: key, Value: value}}}); err != nil {
		t.Fatal(err)
	}
}

func TestCompressedRowsAreReadAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.SliceOfN(rapid.Byte(), 0, 300).Draw(t, "piece")
		value := append([]byte("{"), bytes.Repeat(piece, rapid.IntRange(0, 1000).Draw(t, "times"))...)
		db := storetest.Open(t, new(store.Memory), clock.System{})
		db.Update(func(tx *store.Tx) { tx.Put(compressed, "key", value) })
		if err := db.Flush(); err != nil {
			t.Fatal(err)
		}
		if row, _ := db.First(compressed, store.Range{}); !bytes.Equal(row.Value, value) || !bytes.Equal(db.Get(compressed, "key"), value) {
			t.Fatalf("read %q", row.Value)
		}
	})
}

const storedEvent = `{"id":"01ABC","type":"message.received","instance":"shop","chat":{"id":"5511970000000@s.whatsapp.net","type":"direct",` +
	`"phone":"5511970000000"},"message":{"id":"3A25","type":"text","text":"Good morning"}}`

func TestCompressedRowIsSmallerAndKeepsItsWordsLegible(t *testing.T) {
	backend := new(store.Memory)
	db := storetest.Open(t, backend, clock.System{})
	db.Update(func(tx *store.Tx) { tx.Put(compressed, "key", []byte(storedEvent)) })
	_ = db.Close()
	part, _ := backend.Open(t.Context(), "test")
	stored, _ := part.Get(compressed, "key")
	if len(stored) > len(storedEvent)*2/3 || !bytes.Contains(stored, []byte("Good morning")) {
		t.Errorf("%d bytes were stored as %d: %q", len(storedEvent), len(stored), stored)
	}
}

// It fails if the dictionary is changed.
func TestRowsOfEarlierReleasesOpen(t *testing.T) {
	const packed = "\x00\xcb\x01,{\"id\":\"01ABC\x19/v5\x01\fshopR\x1b\x01\x0470\t\x01F\xcf\x00r#\x01\x117V\xd0\x00\x0425\x19\x986\xc7\x008Good morning\"}}"
	for name, stored := range map[string]string{"as it is": storedEvent, "compressed": packed} {
		backend := new(store.Memory)
		foldRaw(t, backend, "key", []byte(stored))
		if got := storetest.Open(t, backend, clock.System{}).Get(compressed, "key"); string(got) != storedEvent {
			t.Errorf("%s, it reads %q", name, got)
		}
	}
}

// S2 may refer to its dictionary only from the first 64 KB of a value, so pieces of that are put on both sides of the line.
func TestRowsThatQuoteTheDictionaryAroundItsReachAreReadAsWritten(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	db := storetest.Open(t, new(store.Memory), clock.System{})
	for noise := 1<<16 - 2*len(storedEvent); noise < 1<<16+8; noise++ {
		value := bytes.Repeat([]byte("{"), noise)
		_, _ = random.Read(value[noise-40:])
		value = append(value, storedEvent+storedEvent...)
		db.Update(func(tx *store.Tx) { tx.Put(compressed, "key", value) })
		if err := db.Flush(); err != nil || !bytes.Equal(db.Get(compressed, "key"), value) {
			t.Fatalf("after %d bytes: %v", noise, errors.Join(err, db.Err()))
		}
	}
}
