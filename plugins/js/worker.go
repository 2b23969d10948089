package js

import (
	"bytes"
	"errors"
	"runtime"
	"runtime/debug"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
	"github.com/goccy/go-json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/zapflow/zapflow/plugins/worker"
	"github.com/zapflow/zapflow/sdk/abi"
)

const (
	bundleName   = "zapflow-bundle"
	keptSnippets = 256
)

// script is a worker's side of a plugin. Only compiled code outlives a run: each has a JavaScript world of its own.
type script struct {
	program  *goja.Program // nil in the workers of the js step
	snippets *lru.Cache[snippet, *goja.Program]
	steps    []string
	tokens   jsontext.Decoder
}

// Load is the worker.Loader of scripts.
func Load(setup worker.Setup, code []byte) (serve func(*worker.Line), err error) {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(300) // nearly all that a run allocates is garbage at its end
	s := &script{steps: setup.Steps}
	if len(code) > 0 {
		s.program, err = compile(code)
	} else {
		s.snippets, err = lru.New[snippet, *goja.Program](keptSnippets)
	}
	watchdog := abi.NewWatchdog(setup.Memory)
	return func(line *worker.Line) {
		for {
			invocation := line.Next()
			r := newRun(s, line)
			stop := watchdog.Watch(r.tick)
			last := r.execute(invocation)
			stop()
			line.Finish(last)
		}
	}, err
}

func compile(bundle []byte) (*goja.Program, error) {
	if bytes.Contains(bundle, []byte("toLocale")) { // the others are spared its time
		bundle = bytes.Replace(bundle, []byte(banner), []byte(banner+useLocales), 1)
	}
	parsed, err := goja.Parse(bundleName, string(bundle), noFiles)
	if err != nil {
		return nil, err
	}
	return goja.CompileAST(parsed, false)
}

// noFiles keeps goja from opening the file that a sourceMappingURL comment names, as in code given to eval.
var noFiles = parser.WithSourceMapLoader(func(string) ([]byte, error) { return nil, errors.ErrUnsupported })

func (s *script) compileSnippet(source snippet) (*goja.Program, error) {
	if program, known := s.snippets.Get(source); known {
		return program, nil
	}
	bundle, err := source.build()
	if err != nil {
		return nil, err
	}
	program, err := compile(bundle)
	if err == nil {
		s.snippets.Add(source, program)
	}
	return program, err
}
