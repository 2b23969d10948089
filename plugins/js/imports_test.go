package js

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/flows"
)

func TestDataComesOnlyFromTheScriptsFolderAndItsPackages(t *testing.T) {
	root := t.TempDir()
	write := func(name, content string) {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{
		"app/own/a.json", "app/own/more/a.txt", "app/own/.keys/a.json", "app/own2/a.json", "app/a.json", "app/a.txt",
		"app/node_modules/.pnpm/p/a.json", "other/node_modules/p/a.json",
	} {
		write(name, `"content"`)
	}
	write("app/common.js", `export default "content"`)
	for link, target := range map[string]string{"linked": "app", "app/own/link.json": "app/a.json", "app/node_modules/p": "app/node_modules/.pnpm/p"} {
		if err := os.Symlink(filepath.Join(root, target), filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	outside := fmt.Sprintf("%q", filepath.Join(root, "app/a.json"))
	for source, allowed := range map[string]bool{
		`"./a.json"`: true, `"./more/a.txt"`: true, `"p/a.json"`: true, `"../common.js"`: true,
		`"../a.json"`: false, `"../a.txt"`: false, `"../own2/a.json"`: false, outside: false, `"./link.json"`: false, `"./.keys/a.json"`: false,
		`"../../other/node_modules/p/a.json"`: false, `"../common.js" with {type: "text"}`: false,
	} {
		write("app/own/p.js", "import a from "+source+"\nexport default () => a")
		for _, script := range []string{"app/own/p.js", "linked/own/p.js"} {
			_, _, err := Build(flows.Plugin{Path: "p.js"}, filepath.Join(root, script))
			if allowed != (err == nil) || err != nil && !strings.Contains(err.Error(), "p.js:1:15: a script cannot import") {
				t.Errorf("%s from %s: %v", source, script, err)
			}
		}
	}
	if code, _ := (snippet{Code: "return require(" + outside + ")", File: "code"}).build(); strings.Contains(string(code), `"content"`) {
		t.Error("inline code has read a file")
	}
}
