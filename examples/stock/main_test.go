package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/plugin"
	"github.com/zapflow/zapflow/sdk/plugintest"
)

func TestSaysWhatIsLeftAfterTheAnswer(t *testing.T) {
	file := filepath.Join(t.TempDir(), "stock.csv")
	if err := os.WriteFile(file, []byte("item,left\nrye,3\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	host := plugintest.Host{Mocks: map[string]func(any) (any, error){"ask": func(any) (any, error) {
		return plugin.Answer{Option: "rye"}, os.WriteFile(file, []byte("item,left\nspelt,9\nrye,1\n"), 0o600)
	}}}
	_, err := host.Run(plugin.New(checkStock), plugintest.Message("stock"), sdk.Object{"file": file})
	if err != nil || !slices.Equal(host.Said, []string{"Which item?", "We have 1 left."}) {
		t.Errorf("it said %q (%v)", host.Said, err)
	}
}
