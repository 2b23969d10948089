package js

import (
	_ "embed"
	"encoding/base64"
	"slices"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja_nodejs/url"
	"github.com/google/uuid"
)

//go:embed web.js
var webSource string

var webProgram = sync.OnceValue(func() *goja.Program { return goja.MustCompile("zapflow-web", webSource, true) })

var webGlobals = []string{
	"console", "fetch", "Headers", "Response", "URL", "URLSearchParams", "TextEncoder", "TextDecoder", "atob", "btoa",
	"crypto", "structuredClone", "queueMicrotask", "setTimeout", "clearTimeout", "self", "Intl", intlGlobal,
}

// offerWebGlobals puts the globals of web.js behind the global object, to be made when a script first names one.
func (r *run) offerWebGlobals() {
	_ = r.vm.GlobalObject().SetPrototype(r.vm.NewDynamicObject(lazyGlobals{r}))
}

type lazyGlobals struct{ *run }

func (g lazyGlobals) Keys() []string              { return nil }
func (g lazyGlobals) Delete(string) bool          { return true }
func (g lazyGlobals) Set(string, goja.Value) bool { return false }
func (g lazyGlobals) Has(key string) bool         { return slices.Contains(webGlobals, key) }

func (g lazyGlobals) Get(key string) goja.Value {
	switch {
	case !g.Has(key):
		return nil
	case key == intlGlobal:
		return g.intl()
	case key == "Intl":
		return g.intl().Get(key)
	}
	if g.web == nil {
		build, _ := goja.AssertFunction(must(g.vm.RunProgram(webProgram())))
		g.web = must(build(nil, g.vm.ToValue(g.natives()))).(*goja.Object)
	}
	return g.web.Get(key)
}

// natives is what web.js builds on.
func (r *run) natives() map[string]any {
	return map[string]any{
		"call": r.call,
		"urls": func() goja.Value {
			module := r.vm.NewObject()
			_ = module.Set("exports", r.vm.NewObject())
			url.Require(r.vm, module)
			return module.Get("exports")
		},
		"encode": func(text string) goja.ArrayBuffer { return r.vm.NewArrayBuffer([]byte(text)) },
		"decode": func(data []byte) string { return string([]rune(string(data))) },
		"fromBase64": func(text string) goja.Value {
			data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(text), ""), "="))
			if err != nil {
				panic(r.vm.NewTypeError("the text is not base64"))
			}
			characters := make([]rune, len(data))
			for i, b := range data {
				characters[i] = rune(b)
			}
			return r.vm.ToValue(string(characters))
		},
		"toBase64": func(text string) string {
			var data []byte
			for _, character := range text {
				if character > 0xFF {
					panic(r.vm.NewTypeError("btoa takes only Latin-1 text"))
				}
				data = append(data, byte(character))
			}
			return base64.StdEncoding.EncodeToString(data)
		},
		"fill": func(data []byte) { _, _ = r.randomness().Read(data) },
		"uuid": func() string { return uuid.Must(uuid.NewRandomFromReader(r.randomness())).String() },
	}
}

// fireTimer runs the next callback of setTimeout, and reports whether there was one.
func (r *run) fireTimer() (bool, error) {
	if r.web == nil {
		return false, nil
	}
	fire, _ := goja.AssertFunction(r.web.Get("fireTimer"))
	fired, err := fire(nil)
	return err == nil && fired.ToBoolean(), err
}
