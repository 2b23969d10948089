package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/zapflow/zapflow/runtime/media"
	"github.com/zapflow/zapflow/runtime/registry"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/runtime/store/bolt"
)

// dataDir is the data directory, held by this process.
type dataDir struct {
	path    string
	backend store.Backend
	blobs   media.Blobs
}

func storePath(dir string) string { return filepath.Join(dir, "zapflow.db") }
func tokenPath(dir string) string { return filepath.Join(dir, "token") }

func openData(dir string) (*dataDir, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("the data directory: %w", err)
	}
	file, err := bolt.Open(storePath(dir))
	if errors.Is(err, store.ErrHeld) {
		return nil, fmt.Errorf("another zapflow is using the data directory %s; stop it, or choose another with --data", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", storePath(dir), err)
	}
	return &dataDir{path: dir, backend: file, blobs: media.NewDisk(filepath.Join(dir, "media"))}, nil
}

// belongTo keeps real keys from the simulator and the other way round, since a refused login deletes them.
func (d *dataDir) belongTo(declared *registry.Registry, simulated bool) error {
	network, advice := "WhatsApp", "add --sim"
	if simulated {
		network, advice = "the simulator", "leave --sim out"
	}
	owner, err := declared.Fact("network", network)
	if err == nil && owner != network {
		err = fmt.Errorf("the data in %s belongs to %s, and %s would end its sessions; %s, or choose another --data", d.path, owner, network, advice)
	}
	return err
}

// adminToken returns the token and where it is kept, making one on the first start.
func (d *dataDir) adminToken(env func(string) (string, bool)) (token, place string, err error) {
	if token, _ = env("ZAPFLOW_TOKEN"); strings.TrimSpace(token) != "" {
		return strings.TrimSpace(token), "ZAPFLOW_TOKEN", nil
	}
	place = tokenPath(d.path)
	kept, err := os.ReadFile(place)
	if token = strings.TrimSpace(string(kept)); token != "" || err != nil && !errors.Is(err, os.ErrNotExist) {
		return token, place, err
	}
	token = registry.NewToken()
	return token, place, os.WriteFile(place, []byte(token+"\n"), 0o600)
}
