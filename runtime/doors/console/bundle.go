package console

import (
	"fmt"
	"path"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
)

// bundle is main.js with all that it imports. A browser would otherwise ask for some sixty files, level by level, each time it opens the page.
var bundle = sync.OnceValues(func() ([]byte, error) {
	built := api.Build(api.BuildOptions{
		EntryPoints: []string{"./main.js"}, Bundle: true, Format: api.FormatESModule, Charset: api.CharsetUTF8,
		Plugins: []api.Plugin{{Name: "embedded", Setup: readEmbedded}},
	})
	if len(built.Errors) > 0 {
		return nil, fmt.Errorf("the console's scripts: %s", api.FormatMessages(built.Errors, api.FormatMessagesOptions{})[0])
	}
	return built.OutputFiles[0].Contents, nil
})

func readEmbedded(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: "."}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		if args.Path == "preact" { // as its hooks name it
			args.Path = "preact.mjs"
		}
		return api.OnResolveResult{Namespace: "console", Path: path.Join(path.Dir(args.Importer), args.Path)}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: "."}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		source, err := embedded.ReadFile("static/" + args.Path)
		return api.OnLoadResult{Contents: new(string(source))}, err
	})
}
