// Package builtin has the steps that every flow can use. Each is a struct of arguments, from which its spec is read,
// and a function that reaches the runtime only through sdk.Host.
package builtin

import (
	"net/http"

	"github.com/zapflow/zapflow/sdk"
)

// Clients gives the HTTP client for an address, which keeps one that is not trusted away from private networks.
type Clients func(trusted bool) *http.Client

// Steps lists the built-in steps, in the order of the reference.
func Steps(clients Clients) []*sdk.Step {
	return []*sdk.Step{
		webhookStep(), cachePhotoStep(), transcribeStep(clients),
		replyStep(), sendStep(), reactStep(), markReadStep(), typingStep(), deleteStep(),
		askStep(), waitStep(), setStep(false), setStep(true), httpStep(clients), llmStep(clients),
		pauseStep(), resumeStep(), optStep(true), optStep(false),
		emitStep(), logStep(), stopStep(), chooseStep(), forEachStep(),
	}
}

// none is the arguments, or the result, of a step that has none.
type none struct{}

// define makes a step whose spec has the fields of Args and Result.
func define[Args, Result any](spec sdk.Spec, run func(sdk.Host, Args) (any, error)) *sdk.Step {
	spec.Args, spec.Result = sdk.FieldsOf[Args](), sdk.FieldsOf[Result]()
	read := readerOf[Args]()
	return &sdk.Step{Spec: spec, Run: func(host sdk.Host, given sdk.Object) (any, error) {
		args, err := read(given)
		if err != nil {
			return nil, err
		}
		return run(host, args)
	}}
}
