package js

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/plugins/session"
	"github.com/zapflow/zapflow/sdk"
)

type inlineArgs struct {
	Code string         `json:"code" type:"code" doc:"The body of an async function that sees event, zap and args. ${{ }} is not expanded in it."`
	Args map[string]any `json:"args,omitempty" doc:"Values for it, such as the results of earlier steps."`
}

// snippet is the code of a js step, and where it was written.
type snippet struct {
	Code string `json:"code"`
	File string `json:"file"`
	Line int    `json:"line"`
}

// Step is the js step. Its pool's workers are given no code: each invocation brings its own.
func Step(pool *session.Pool) *sdk.Step {
	return &sdk.Step{
		Spec: sdk.Spec{
			Name: "js", Shorthand: "code", Args: sdk.FieldsOf[inlineArgs](), AnyResult: true, Retried: true, Timed: true,
			Example: `js: "return {words: event.message.text.split(' ').length}"`,
			Doc:     "Runs JavaScript, and gives what it returns. It is a [script](plugins-js.md) with no grants and the default limits.",
		},
		Check: func(literal sdk.Object) error {
			_, err := snippet{Code: literal.String("code"), File: "code", Line: 1}.build()
			return err
		},
		Run: func(host sdk.Host, args sdk.Object) (any, error) {
			step := host.Step()
			source := snippet{args.String("code"), filepath.Base(step.CodeFile), step.CodeLine}
			return pool.Run(host, map[string]any{"snippet": source, "args": args["args"]}, flows.DefaultPluginTimeout)
		},
	}
}

// build makes a bundle whose lines are numbered as in the flows file.
func (s snippet) build() ([]byte, error) {
	function := "function"
	if strings.Contains(s.Code, "await") { // else a promise would be a fifth of its time
		function = "async function"
	}
	text := register + "(" + function + " (event, zap, args) {" + strings.Repeat("\n", max(s.Line-1, 0)) + strings.TrimSpace(s.Code) + "\n})"
	result := api.Build(buildOptions(&api.StdinOptions{Contents: text, Sourcefile: s.File}, nil))
	if len(result.Errors) == 0 {
		return result.OutputFiles[0].Contents, nil
	}
	first := result.Errors[0]
	if first.Location == nil {
		return nil, fmt.Errorf("%s", first.Text)
	}
	return nil, fmt.Errorf("line %d of the code: %s", first.Location.Line, first.Text)
}
