package js

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/dop251/goja"
)

const shownFrames = 4

var (
	promiseType = reflect.TypeFor[*goja.Promise]()
	// A line of a goja stack is "at name (file:line:column(pc))", or the same with no name and no outer brackets.
	stackFrame = regexp.MustCompile(`(?m)^\tat (?:[^(\n]* \()?(.+):(\d+):\d+\(\d+\)\)?$`)
)

// explain turns what goja returns into an error that names the author's file and line.
func (r *run) explain(err error) error {
	if interrupted, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return located(fmt.Sprint(interrupted.Value()), interrupted.String())
	}
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return located(fmt.Sprintf("the script's calls are nested deeper than the limit of %d", maxCallDepth), overflow.String())
	}
	if exception, ok := errors.AsType[*goja.Exception](err); ok {
		return located(r.describe(exception.Value()), exception.String())
	}
	return err
}

// thrown is the error of a promise that was rejected with this value.
func (r *run) thrown(value goja.Value) error {
	var stack string
	if object, isObject := value.(*goja.Object); isObject {
		stack = text(object.Get("stack"))
	}
	return located(r.describe(value), stack)
}

func (r *run) describe(thrown goja.Value) string {
	if object, isObject := thrown.(*goja.Object); isObject && object.ClassName() != "Error" {
		if asJSON, err := object.MarshalJSON(); err == nil {
			return string(asJSON)
		}
	}
	if message := strings.TrimPrefix(thrown.String(), "Error: "); message != "" {
		return message
	}
	return "the script threw an empty text"
}

// located puts the innermost place of a stack before a message, and its callers after.
func located(message, stack string) error {
	var places []string
	for _, frame := range stackFrame.FindAllStringSubmatch(stack, -1) {
		place := frame[1] + ":" + frame[2]
		if !strings.Contains(frame[1], "zapflow-") && !slices.Contains(places, place) && len(places) < shownFrames {
			places = append(places, place)
		}
	}
	switch len(places) {
	case 0:
		return errors.New(message)
	case 1:
		return fmt.Errorf("%s: %s", places[0], message)
	}
	return fmt.Errorf("%s: %s (called from %s)", places[0], message, strings.Join(places[1:], ", "))
}
