package main

import (
	"flag"
	"os"
	"testing"

	"github.com/zapflow/zapflow/flows"
)

var update = flag.Bool("update", false, "write the generated pages again")

func TestGeneratedPagesAreCurrent(t *testing.T) {
	steps := newLanguage(nil).steps
	for path, want := range map[string]string{
		"../../docs/steps.md":                  flows.Reference(steps),
		"../../docs/schemas/flows.schema.json": string(flows.Schema(steps)),
	} {
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s is out of date (%v); run: go test ./cmd/zapflow -update", path, err)
		}
	}
}
