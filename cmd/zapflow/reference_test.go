package main

import (
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk/plugin"
	"github.com/zapflow/zapflow/sdk/typescript"
)

var update = flag.Bool("update", false, "write the generated pages again")

func TestGeneratedPagesAreCurrent(t *testing.T) {
	steps := newLanguage(nil).steps
	for path, want := range map[string]string{
		"../../docs/steps.md":                  flows.Reference(steps),
		"../../docs/schemas/flows.schema.json": string(flows.Schema(steps)),
		"../../examples/ordering/zapflow.d.ts": typescript.Declarations(steps),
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

func TestGoSDKHasEveryStepThatAPluginCanCall(t *testing.T) {
	methods := map[string]bool{}
	for method := range reflect.TypeFor[*plugin.Zap]().Methods() {
		methods[strings.ToLower(method.Name)] = true
	}
	for _, step := range newLanguage(nil).steps {
		if has := methods[strings.ReplaceAll(step.Name, "_", "")]; has != step.Callable() {
			t.Errorf("%s: callable is %v, and a method of Zap is %v", step.Name, step.Callable(), has)
		}
	}
}
