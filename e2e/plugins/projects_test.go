package plugins

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
)

func command(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	run := exec.Command(program, args...)
	run.Dir = dir
	output, err := run.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
	return string(output)
}

// needNPM skips a test whose tool `npm ci` has not installed.
func needNPM(t *testing.T, tool string) string {
	path := filepath.Join(harness.Root(), "node_modules", ".bin", tool)
	if _, err := os.Stat(path); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%s is not installed; run npm ci", tool)
	}
	return path
}

// project writes files, given as names and contents, into a new folder.
func project(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		harness.Must(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
	return dir
}

func codeBlocks(t *testing.T, page, languages string) (blocks []string) {
	text, err := os.ReadFile(filepath.Join(harness.Root(), "docs", page))
	harness.Must(t, err)
	for _, block := range regexp.MustCompile("(?s)```(?:"+languages+")\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, block[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s", page, languages)
	}
	return blocks
}

// quotes checks that a page's code is taken from the files at the top of these folders.
func quotes(t *testing.T, page string, dirs ...string) {
	var all strings.Builder
	for _, dir := range dirs {
		names, _ := fs.Glob(os.DirFS(dir), "*")
		for _, name := range names {
			content, _ := os.ReadFile(filepath.Join(dir, name))
			all.Write(content)
		}
	}
	for _, block := range codeBlocks(t, page, "go|ts|yaml") {
		if !strings.Contains(all.String(), block) {
			t.Errorf("%s has code that no tested file has:\n%s", page, block)
		}
	}
}

func example(name string) string { return filepath.Join(harness.Root(), "examples", name) }

func TestExamplesPassTheirTests(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"ordering", "redactor", "stock", "tracking"} {
		t.Run(name, func(t *testing.T) {
			if name == "tracking" {
				quotes(t, "plugins-abi.md", example(name))
				needNPM(t, "asc")
			}
			if name != "ordering" {
				command(t, example(name), "make")
			}
			command(t, example(name), harness.Binary(t), "test")
			command(t, harness.MovedToCloud(t, example(name)), harness.Binary(t), "test")
		})
	}
}

func TestNewPluginBuildsAndPassesOutsideTheCheckout(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		dir := filepath.Join(t.TempDir(), "greeter")
		command(t, filepath.Dir(dir), harness.Binary(t), "new", k.name, "greeter")
		quotes(t, "plugins-"+k.name+".md", dir, example("stock"), example("redactor"))
		if k.name != script.name {
			command(t, dir, "make")
		}
		command(t, dir, harness.Binary(t), "test")
		if schema := command(t, dir, harness.Binary(t), "schema", "flows.yaml"); !strings.Contains(schema, `"greeting"`) {
			t.Error("the schema lacks the plugin's argument")
		}
		if output, code := harness.Run(t, dir, "new", k.name, dir); code != 1 || !strings.Contains(output, "not empty") {
			t.Errorf("a second new gave %d: %s", code, output)
		}
		switch k.name {
		case script.name:
			t.Run("types", func(t *testing.T) { command(t, dir, needNPM(t, "tsc"), "--noEmit") })
		case native.name:
			command(t, dir, "go", "test", ".")
			if imports := command(t, dir, "go", "list", "-deps", "."); strings.Contains(imports, "whatsmeow") {
				t.Error("the SDK imports whatsmeow")
			}
		}
	})
}

func TestFlowInTheOverviewIsGood(t *testing.T) {
	t.Parallel()
	dir := project(t, "flows.yaml", codeBlocks(t, "plugins.md", "yaml")[0], "orders.ts", codeBlocks(t, "plugins.md", "ts")[0])
	command(t, dir, harness.Binary(t), "check")
}

func sized(content string) string { return string([]byte{byte(len(content))}) + content }

// wasmModule has one import, and a _start that is given as its instructions.
func wasmModule(from, code string) string {
	return "\x00asm\x01\x00\x00\x00" +
		"\x01" + sized("\x02\x60\x00\x01\x7f\x60\x00\x00") +
		"\x02" + sized("\x01"+sized(from)+sized("next")+"\x00\x00") +
		"\x03" + sized("\x01\x01") + "\x05" + sized("\x01\x00\x01") +
		"\x07" + sized("\x02"+sized("memory")+"\x02\x00"+sized("_start")+"\x00\x01") +
		"\x0a" + sized("\x01"+sized("\x00"+code+"\x0b"))
}

func TestNothingOfARunStaysInAModule(t *testing.T) {
	t.Parallel()
	const trapIf = "\x04\x40\x00\x0b"
	from := sized("zapflow_v1")
	code := "\x41\x03\x10\x00\x1a\x10\x01\x1a" + // save(3); next()
		"\x23\x00" + trapIf + "\x41\x01\x24\x00" + // the global is 0, and becomes 1
		"\xd0\x70\x41\x01\xfc\x0f\x00" + trapIf + // the table is empty, and grows
		"\x41\x01\x40\x00\x41\x01\x47" + trapIf + // the memory has one page, and grows
		"\x41\x00\x28\x02\x80\x80\x04" + trapIf + "\x41\x00\x41\x01\x36\x02\x80\x80\x04" + // the new page is empty, and is written
		"\x41\x00\x41\x0d\x10\x02" // finish(0, 13)
	module := "\x00asm\x01\x00\x00\x00" +
		"\x01" + sized("\x04\x60\x01\x7f\x01\x7f\x60\x00\x01\x7f\x60\x02\x7f\x7f\x00\x60\x00\x00") +
		"\x02" + sized("\x03"+from+sized("save")+"\x00\x00"+from+sized("next")+"\x00\x01"+from+sized("finish")+"\x00\x02") +
		"\x03" + sized("\x01\x03") + "\x04" + sized("\x01\x70\x00\x00") + "\x05" + sized("\x01\x00\x01") +
		"\x06" + sized("\x01\x7f\x01\x41\x00\x0b") +
		"\x07" + sized("\x02"+sized("memory")+"\x02\x00"+sized("_start")+"\x00\x03") +
		"\x0a" + sized("\x01"+sized("\x00"+code+"\x0b")) +
		"\x0b" + sized("\x01\x00\x41\x00\x0b"+sized(`{"done":true}`))
	dir := project(t, "p.wasm", module,
		"flows.yaml", "plugins: {p: p.wasm}\nflows: [{name: a, on: message.received, steps: [p, p, p, p, p, p, p, p, p, {reply: clean}]}]",
		"a.test.yaml", "tests: [{name: a, script: [{user: hi}, {bot: clean}]}]")
	command(t, dir, harness.Binary(t), "test")
}

func TestCheckNamesWhatIsWrongWithAPlugin(t *testing.T) {
	t.Parallel()
	const function = "export default function () {}\n"
	for _, c := range []struct{ file, content, step, want string }{
		{"p.wasm", function, "p", "flows.yaml:1:14: plugin p: the file is not a WebAssembly module"},
		{"p.wasm", wasmModule("zapflow_v1", "")[:30], "p", "the module does not compile"},
		{"p.wasm", wasmModule("zapflow_v2", ""), "p", "built for the ABI zapflow_v2"},
		{"p.wasm", wasmModule("env", ""), "p", "imports env.next"},
		{"p.wasm", wasmModule("zapflow_v1", ""), "p", "ended without a result"},
		{"p.wasm", wasmModule("zapflow_v1", "\x00"), "p", "crashed: wasm error: unreachable"},
		{"p.wasm", wasmModule("zapflow_v1", "\x10\x01"), "p", "stack overflow"},
		{"p", function, "p", "did not start as a zapflow go-plugin program"},
		{"p", "#!/bin/sh\necho hello\n", "p", "did not start as a zapflow go-plugin program"},
		{"p", "#!/bin/sh\necho '1|9|unix|none|grpc'\n", "p", "Plugin version: 9"},
		{"p.js", wasmModule("env", ""), "p", "p.js:1:1: Unexpected"},
		{"p.ts", function + "const é: = 1", "p", "p.ts:2:10: Unexpected"},
		{"p.ts", "import fs from 'node:fs'\nfs()\n" + function, "p", "p.ts:1:16: Could not resolve"},
		{"p.js", "import secrets from './.env' with {type: 'text'}\nexport default () => secrets", "p", "p.js:1:21: a script cannot import .env"},
		{"p.js", function + "try { require('./token') } catch {}", "p", "p.js:2:15: a script cannot import token"},
		{"p.js", "export const a = 1", "p", "no default export"},
		{"p.js", function + "new Date().toLocaleString()\nnew Date().toLocaleDateString('pt-BR', {era: 'long'})", "p", "p.js:3: RangeError"},
		{"p.js", "export default 1", "p", "not a function"},
		{"p.js", function + "throw new Error('early')", "p", "p.js:2: early"},
		{"p.js", function + "export const spec = {args: [{name: 'a', type: 'steps'}]}", "p", `a: the type "steps"`},
		{"p.js", function + "export const spec = {args: [{name: 'limit'}]}", "{p: {limt: 1}}", `unknown argument "limt"`},
		{"p.js", function, `{js: "let a = 1\nreturn a +* 2"}`, "line 2 of the code"},
	} {
		dir := project(t, c.file, c.content, ".env", "A=b", "token", "abc", "flows.yaml", "plugins: {p: "+c.file+"}\nflows: [{name: a, on: message.received, steps: ["+c.step+"]}]")
		if output, code := harness.Run(t, dir, "check"); code != 1 || !strings.Contains(output, c.want) {
			t.Errorf("%s with %q: exit %d, want %q in: %s", c.file, c.content, code, c.want, output)
		}
	}
}

func TestPluginThatIsNotBuiltIsOneMistake(t *testing.T) {
	t.Parallel()
	dir := project(t, "flows.yaml", "plugins: {p: p.wasm}\nflows: [{name: a, on: message.received, steps: [{p: hello}, {p: [1]}, {p: {a: 1}}]}]")
	if output, _ := harness.Run(t, dir, "check"); output != "flows.yaml:1:14: plugin p: there is no file p.wasm; has it been built?\n" {
		t.Errorf("check said: %s", output)
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	harness.Must(t, os.CopyFS(dir, os.DirFS("testdata/scripts")))
	harness.Must(t, os.Rename(filepath.Join(dir, "packages"), filepath.Join(dir, "node_modules")))
	command(t, dir, harness.Binary(t), "test")
}
