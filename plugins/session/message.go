package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/abi"
)

const (
	maxResult = 1 << 20
	maxDepth  = 100
	maxError  = 4 << 10
)

func parse(message []byte) (request abi.Request, err error) {
	if err := json.Unmarshal(message, &request); err != nil {
		return abi.Request{}, fmt.Errorf("the plugin sent something that is not a request: %w", err)
	}
	return request, nil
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

// value reads what a plugin gave into plain form.
func value(data json.RawMessage) (any, error) {
	if len(data) == 0 {
		return nil, nil
	}
	parsed, err := sdk.ParseJSON(data)
	if err == nil && deeperThan(maxDepth, parsed) {
		return nil, fmt.Errorf("the plugin gave a value that is nested deeper than the limit of %d", maxDepth)
	}
	return parsed, err
}

func deeperThan(levels int, parsed any) bool {
	if levels < 0 {
		return true
	}
	switch container := parsed.(type) {
	case map[string]any:
		for _, field := range container {
			if deeperThan(levels-1, field) {
				return true
			}
		}
	case []any:
		for _, item := range container {
			if deeperThan(levels-1, item) {
				return true
			}
		}
	}
	return false
}
