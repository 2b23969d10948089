// Package console is the web console: static files that use only the public API, and have no build step.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"
	"github.com/klauspost/compress/gzhttp"
)

//go:embed static
var embedded embed.FS

// policy lets nothing run but these files, and no text become markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data: blob:; media-src blob:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the page at /, and its files under /console/.
func Handler() http.Handler {
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, isFile := strings.CutPrefix(r.URL.Path, "/console/")
		if !isFile {
			name = "index.html"
		}
		if name == "" {
			w.Header().Set("Location", "../")
			w.WriteHeader(http.StatusFound)
			return
		}
		content, err := read(name)
		kind, served := types[path.Ext(name)]
		if err != nil || !served {
			http.NotFound(w, r)
			return
		}
		header := w.Header()
		header.Set("Content-Type", kind)
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-cache")
		header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}))
}

// types does not ask the system, since Windows may call a script text/plain, which a browser will not run.
var types = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8",
	".css": "text/css; charset=utf-8", ".svg": "image/svg+xml", ".json": "application/json",
}

func read(name string) ([]byte, error) {
	switch name {
	case "texts.json":
		return allTexts()
	case "main.js":
		return bundle()
	}
	return embedded.ReadFile("static/" + name)
}

var allTexts = sync.OnceValues(func() ([]byte, error) {
	texts, err := catalogs()
	if err != nil {
		return nil, err
	}
	return json.Marshal(texts)
})

// catalogs merges the files of texts/, which give each English text in Portuguese and Spanish.
func catalogs() (map[string][]string, error) {
	names, _ := fs.Glob(embedded, "static/texts/*.json") // the pattern is well formed
	texts := map[string][]string{}
	for _, name := range names {
		content, _ := embedded.ReadFile(name) // it was just listed
		if err := json.Unmarshal(content, &texts); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return texts, nil
}
