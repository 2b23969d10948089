package console

import (
	"bytes"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

const literal = `"(?:[^"\\]|\\.)*"`

var (
	translated = regexp.MustCompile(`\b(?:t|rich)\((` + literal + `)|\bplural\([^"\n]*(` + literal + `),\s*(` + literal + `)`)
	computed   = regexp.MustCompile(`[^\w.](?:t|rich)\([^"].*`)
	place      = regexp.MustCompile(`\{\w+\}`)
)

// textsInUse finds the texts that the scripts ask to have translated, and a file of each.
func textsInUse(t *testing.T) map[string]string {
	used := map[string]string{}
	err := fs.WalkDir(embedded, "static", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".js" || name == "static/lib/i18n.js" {
			return err
		}
		source, err := embedded.ReadFile(name)
		if call := computed.Find(source); call != nil {
			t.Errorf("%s: a text to translate must be a literal in double quotes: %s", name, call)
		}
		for _, match := range translated.FindAllStringSubmatch(string(source), -1) {
			for _, quoted := range match[1:] {
				if text, err := strconv.Unquote(quoted); err == nil {
					used[text] = name
				}
			}
		}
		return err
	})
	if err != nil || len(used) == 0 {
		t.Fatalf("found %d texts: %v", len(used), err)
	}
	return used
}

func TestEveryTextIsInPortugueseAndSpanish(t *testing.T) {
	texts, err := catalogs()
	if err != nil {
		t.Fatal(err)
	}
	places := func(text string) []string { return slices.Sorted(slices.Values(place.FindAllString(text, -1))) }
	for text, file := range textsInUse(t) {
		if len(texts[text]) != 2 || slices.Contains(texts[text], "") {
			t.Errorf("%s: no file of static/texts has %q in Portuguese and Spanish", file, text)
		}
		for _, translation := range texts[text] {
			if !slices.Equal(places(translation), places(text)) {
				t.Errorf("%q does not have the places of %q", translation, text)
			}
		}
	}
}

func TestPreactIsTheRegistrysCopy(t *testing.T) {
	const installed = "../../../node_modules/preact/"
	if _, err := os.Stat(installed); err != nil {
		t.Skip("npm ci has not been run")
	}
	for _, name := range []string{"dist/preact.mjs", "hooks/dist/hooks.mjs", "LICENSE"} {
		theirs, err := os.ReadFile(installed + name)
		ours, _ := embedded.ReadFile("static/third_party/preact/" + path.Base(name))
		if err != nil || !bytes.Equal(ours, theirs) {
			t.Errorf("static/third_party/preact differs from node_modules/preact in %s (%v)", name, err)
		}
	}
}

func TestAFileThatHasNotChangedIsNotSentAgain(t *testing.T) {
	first, second := httptest.NewRecorder(), httptest.NewRecorder()
	request := httptest.NewRequest(http.MethodGet, "/console/main.js", nil)
	Handler().ServeHTTP(first, request)
	request.Header.Set("If-None-Match", first.Header().Get("ETag"))
	Handler().ServeHTTP(second, request)
	if first.Code != http.StatusOK || second.Code != http.StatusNotModified {
		t.Errorf("answered %d, then %d", first.Code, second.Code)
	}
}

func TestTheScriptsComeAsOne(t *testing.T) {
	script, err := read("main.js")
	if err != nil {
		t.Fatal(err)
	}
	if left := regexp.MustCompile(`(?m)^import .*`).Find(script); left != nil || !bytes.Contains(script, []byte("zapflow.token")) {
		t.Errorf("of %d bytes, the browser is left to %q", len(script), left)
	}
}
