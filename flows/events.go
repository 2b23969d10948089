package flows

import (
	"errors"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/sdk"
)

// All stands for every instance, or every type of event.
const All = "*"

// The formats of a webhook.
const (
	FormatNative = "native"
	FormatHub    = "hub"
	FormatZapfy  = "zapfy"
)

var (
	eventTypes   = sdk.EventTypes()
	nativeEvents = namesOf(eventTypes, func(t sdk.EventType) string { return t.Name })
	formatEvents = map[string][]string{
		FormatNative: nativeEvents,
		FormatHub: {
			"message.received", "message.status", "message.transcribed", "chip.connected", "chip.disconnected", "chip.logged_out",
			"chip.banned", "chip.qr_loop", "chip.bad_session_streak", "chip.silent", "group.left", "contact.updated",
		},
		FormatZapfy: {"MESSAGE.RECEIVED", "MESSAGE.SENT", "MESSAGE.STATUS_UPDATED", "CONNECTION.UPDATED", "QRCODE.UPDATED"},
	}
)

// EventNames lists the events of a webhook format, in its own names.
func EventNames(format string) []string { return slices.Clone(formatEvents[format]) }

func namesOf[T any](things []T, name func(T) string) []string {
	names := make([]string, len(things))
	for i, thing := range things {
		names[i] = name(thing)
	}
	return names
}

func covers(instances []string, instance string) bool {
	return len(instances) == 0 || slices.Contains(instances, instance) || slices.Contains(instances, All)
}

func isGlob(pattern string) bool { return strings.Contains(pattern, "*") }

// matches reads * as any run of characters.
func matches(pattern, name string) bool {
	front, pattern, starred := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, front)
	if !starred {
		return ok && name == ""
	}
	for ok && isGlob(pattern) {
		front, pattern, _ = strings.Cut(pattern, "*")
		_, name, ok = strings.Cut(name, front)
	}
	return ok && strings.HasSuffix(name, pattern)
}

// MatchesAny reports whether a name is one of some names and globs.
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
}

// Types selects events as a flow's on does. With none, it is all.
type Types []string

// Check refuses a type or a glob that no event could match.
func (t Types) Check() error {
	for _, pattern := range t {
		if err := checkEvent(FormatNative, pattern); err != nil {
			return err
		}
	}
	return nil
}

// Has reports whether events of a type are selected.
func (t Types) Has(name string) bool { return len(t) == 0 || MatchesAny(t, name) }

func mayBeCustom(pattern string) bool {
	front, _, starred := strings.Cut(pattern, "*")
	return sdk.IsUserNamed(pattern) || starred && (matches(front+"*", sdk.CustomPrefix) || matches(front+"*", sdk.SourcePrefix))
}

// checkEvent refuses a type or a glob that no event of the format could match.
func checkEvent(format, pattern string) error {
	known := formatEvents[format]
	if strings.ContainsAny(pattern, ", ") {
		return errors.New("write several event types as a list: [" + strings.Join(strings.Fields(strings.ReplaceAll(pattern, ",", " ")), ", ") + "]")
	}
	if format == FormatNative && sdk.IsUserNamed(pattern) {
		return sdk.CheckType(strings.ReplaceAll(pattern, "*", "x"))
	}
	if format == FormatNative && mayBeCustom(pattern) || slices.ContainsFunc(known, func(name string) bool { return matches(pattern, name) }) {
		return nil
	}
	if format == FormatNative {
		return errors.New(suggest.Unknown("event type", pattern, append(slices.Clone(known), sdk.CustomPrefix+"NAME")))
	}
	return errors.New(suggest.Unknown(format+" event", pattern, known))
}

// dataShape describes what the events that match the patterns carry in data.
func dataShape(patterns []string) *expression.Shape {
	if len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return !strings.HasPrefix(pattern, sdk.SourcePrefix) }) {
		return &expression.Shape{Type: sdk.TypeObject, Fields: postFields()}
	}
	if len(patterns) == 0 || slices.ContainsFunc(patterns, mayBeCustom) {
		return &expression.Shape{Type: sdk.TypeObject}
	}
	shape := expression.Object(nil)
	for _, eventType := range eventTypes {
		if MatchesAny(patterns, eventType.Name) {
			shape = expression.Union(shape, expression.Object(eventType.Data))
		}
	}
	return shape
}
