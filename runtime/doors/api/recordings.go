package api

import (
	"context"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/base/clock"
	"github.com/zapflow/zapflow/runtime/doors/testrun"
	"github.com/zapflow/zapflow/runtime/operations"
)

type recordingRequest struct {
	operations.Named
	operations.RecordingRequest
}

type chatTestRequest struct {
	operations.ChatRequest
	Since time.Time `query:"since" doc:"The default is as far back as runs are kept."`
}

type versionRequest struct {
	Version string `path:"version" maxLength:"64"`
}

func (a *API) recordingRoutes(options Options) {
	handle(a, operations.Spec{
		ID: "get-recording", Route: "GET /v1/instances/{name}/recording", Needs: operations.OnlyAdmin,
		Summary: "Get the events that came to an instance and what the network answered, for zapflow rehearse.",
	}, func(_ context.Context, c *caller, in *recordingRequest) (testrun.Recording, error) {
		return c.record(in.Name, in.RecordingRequest)
	})
	handle(a, operations.Spec{
		ID: "get-flows-version", Route: "GET /v1/flows/{version}", Needs: operations.OnlyAdmin,
		Summary: "Get the files of a version of the flows that is still kept, with env unresolved.",
	}, func(_ context.Context, c *caller, in *versionRequest) (flows.Source, error) {
		return c.service.Registry.Definition(in.Version)
	})
	handleRaw(a, operations.Spec{
		ID: "get-chat-test", Route: "GET /v1/chats/{id}/test", Needs: operations.OnlyAdmin, Gives: "application/yaml",
		Summary: "Get a conversation as a flow test with its mocks, with names and phones replaced.",
	}, func(_ context.Context, c *caller, in *chatTestRequest) (*operations.Download, error) {
		recording, err := c.record(in.Instance, operations.RecordingRequest{Chat: in.ID, Since: clock.Later(in.Since, time.Unix(1, 0))})
		if err != nil {
			return nil, err
		}
		test, err := options.WriteTest(c.Config().Source, recording)
		if err != nil {
			return nil, operations.Invalid("id", err.Error())
		}
		return operations.NewDownload("application/yaml", "chat.test.yaml", test), nil
	})
}

func (c *caller) record(name string, request operations.RecordingRequest) (recording testrun.Recording, err error) {
	open, err := c.Instance(name)
	if err != nil {
		return recording, err
	}
	recording.Recording, err = open.Record(request)
	declared := c.snapshot.Instances[open.Name()]
	if !declared.InFile {
		recording.Settings = showSettings(declared)
	}
	recording.Endpoints = map[string]flows.Webhook{}
	for _, endpoint := range c.snapshot.EndpointsOf(declared) {
		if !endpoint.InFile {
			recording.Endpoints[endpoint.Name] = flows.Webhook{Format: endpoint.Format, Events: endpoint.Events, ReceiveSelfChat: endpoint.ReceiveSelfChat}
		}
	}
	return recording, err
}
