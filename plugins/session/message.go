package session

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/abi"
)

const (
	maxResult = 1 << 20
	maxError  = 4 << 10
)

func parse(message []byte) (request abi.Request, err error) {
	if err := json.Unmarshal(message, &request); err != nil {
		return abi.Request{}, fmt.Errorf("the plugin sent something that is not a request: %w", err)
	}
	return request, nil
}

func encodeReply(reply abi.Reply, result any) (message []byte, err error) {
	if result != nil {
		reply.Result, err = json.Marshal(result)
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(reply)
}

// outcome is what a plugin's last message comes to.
func outcome(last abi.Request) (any, error) {
	switch {
	case len(last.Error) > maxError:
		return nil, errors.New(strings.ToValidUTF8(last.Error[:maxError], "") + "…")
	case last.Error != "":
		return nil, errors.New(last.Error)
	case len(last.Result) > maxResult:
		return nil, fmt.Errorf("the plugin's result takes %d bytes, and the limit is %d MB", len(last.Result), maxResult>>20)
	}
	return value(last.Result)
}

func batchOutcome(last []byte) (any, error) {
	request, err := parse(last)
	if err != nil {
		return nil, err
	}
	return outcome(request)
}

// value reads what a plugin gave into plain form.
func value(data json.RawMessage) (any, error) {
	if len(data) == 0 {
		return nil, nil
	}
	parsed, err := sdk.ParseJSON(data)
	if err == nil {
		err = sdk.CheckNesting(parsed)
	}
	return parsed, err
}
