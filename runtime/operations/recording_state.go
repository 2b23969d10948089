package operations

import (
	"maps"
	"slices"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/redact"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/sdk"
)

// rewind works out what state was. A key that the recording's runs wrote has the value of its last write before them, or none.
type rewind struct {
	unknown map[string]bool
	earlier sdk.Object
}

func writes(run trace.Whole, step string) (values []map[string]any) {
	for _, done := range slices.Backward(run.Steps) {
		if fields, _ := done.Args.(map[string]any); done.Name == step && done.Status == trace.Done {
			values = append(values, fields)
		}
	}
	return values
}

func (r *rewind) undo(run trace.Whole, step string) {
	for _, values := range writes(run, step) {
		if r.unknown == nil {
			r.unknown, r.earlier = map[string]bool{}, sdk.Object{}
		}
		for key := range values {
			r.unknown[key], r.earlier[key] = true, nil
		}
	}
}

// recall is shown the earlier runs, newest first.
func (r *rewind) recall(run trace.Whole, step string) {
	for _, values := range writes(run, step) {
		for key, value := range values {
			if r.unknown[key] {
				r.earlier[key] = value
				delete(r.unknown, key)
			}
		}
	}
}

func (r *rewind) apply(now sdk.Object, config *flows.Config) sdk.Object {
	then := redact.Object(now, config.HideCredentials, false)
	maps.Copy(then, r.earlier)
	maps.DeleteFunc(then, func(_ string, value any) bool { return value == nil })
	return then
}
