// Package builtin has the steps that every flow can use. Each is a struct of arguments, from which its spec is read,
// and a function that reaches the runtime only through sdk.Host.
package builtin

import (
	"context"
	"net/http"
	"time"

	"github.com/zapflow/zapflow/sdk"
)

// Clients gives the HTTP client for an address, which keeps one that is not trusted away from private networks.
type Clients func(trusted bool) *http.Client

// Steps lists the built-in steps, in the order of the reference.
func Steps(clients Clients) []*sdk.Step {
	servers := newMCPClient(clients)
	return []*sdk.Step{
		webhookStep(), cachePhotoStep(), transcribeStep(clients),
		replyStep(), reactStep(), markReadStep(), typingStep(), deleteStep(),
		askStep(), waitStep(), setStep(false), setStep(true), httpStep(clients), llmStep(clients, servers), lookupStep(clients), speakStep(clients), mcpStep(servers),
		assignStep(), pauseStep(), resumeStep(), optStep(true), optStep(false),
		emitStep(), logStep(), stopStep(), chooseStep(), forEachStep(),
	}
}

// network is host.Network for a result that the step reads.
func network[Result any](host sdk.Host, name string, timeout time.Duration, do func(context.Context) (any, error)) (result Result, _ error) {
	recorded, err := host.Network(name, timeout, do)
	if fields, _ := recorded.(map[string]any); err == nil {
		err = sdk.Object(fields).Decode(&result)
	}
	return result, err
}

// none is the arguments, or the result, of a step that has none.
type none struct{}
