package testrun

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/testfile"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/sdk"
)

const (
	mostWritten = 2000 // events

	writtenHeader = "# A real conversation. Known names, phones and e-mail addresses are replaced. Read it for\n" +
		"# whatever else is personal before you share it.\n"
)

// writtenTest is a test as its file has it.
type writtenTest struct {
	Name     string           `yaml:"name"`
	Instance string           `yaml:"instance"`
	Settings map[string]any   `yaml:"settings,omitempty"`
	Now      string           `yaml:"now"`
	State    map[string]any   `yaml:"state,omitempty"`
	Global   map[string]any   `yaml:"global,omitempty"`
	Mocks    map[string][]any `yaml:"mocks,omitempty"`
	Script   []map[string]any `yaml:"script"`
}

// WriteTest writes the recording of one chat as a test of the flows. It plays it twice: as a rehearsal, to learn which
// answers the steps take, and then as the test, to learn what is to be expected.
func WriteTest(source flows.Source, options flows.Options, real Recording) ([]byte, error) {
	real.Events = slices.DeleteFunc(slices.Clone(real.Events), func(arrival operations.Arrival) bool {
		return arrival.Event.Type == sdk.MessageStatus || arrival.Event.Type == sdk.ContactUpdated
	})
	switch {
	case len(real.Events) == 0:
		return nil, errors.New("nothing has come from this chat for as long as runs are kept")
	case len(real.Events) > mostWritten:
		return nil, fmt.Errorf("the chat has more than %d events; give a later since", mostWritten)
	}
	recording, err := anonymize(real)
	if err != nil {
		return nil, err
	}
	mocks := new(mocks)
	mocks.install(&options)
	config, err := flows.Restore(source, options)
	if err != nil {
		return nil, err
	}
	recording.Since = recording.Events[0].At.Truncate(time.Second)
	rehearsed, err := (&replay{Recording: recording, files: only(config), versions: []engine.Version{{}}, instant: true, lookups: recalled}).play(mocks)
	if err != nil {
		return nil, err
	}
	rehearsed.close()
	written := &writtenTest{
		Name: "a chat of " + recording.Since.Format(time.DateOnly), Instance: recording.Instance, Now: recording.Since.Format(time.RFC3339),
		Global: recording.Global, Mocks: rehearsed.usedMocks(),
	}
	if settings := rehearsed.test.Settings; settings != nil {
		usual := new(flows.Instance)
		_ = usual.Normalize() // the defaults are good
		written.Settings = sdk.ObjectOf(settings)
		maps.DeleteFunc(written.Settings, func(key string, value any) bool {
			return key != "loop_guard" && sdk.Text(value) == sdk.Text(sdk.ObjectOf(usual)[key]) // one key, so that settings is there
		})
	}
	if start := recording.Chats[testfile.DefaultPhone+sdk.PhoneSuffix]; start != nil {
		written.State = start.State
	}
	written.Script = scriptOf(recording)
	if err := written.addExpectations(config, mocks); err != nil {
		return nil, err
	}
	return written.file()
}

func (t *writtenTest) file() ([]byte, error) {
	text, err := yaml.Dump(map[string]any{"tests": []*writtenTest{t}}, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return append([]byte(writtenHeader), text...), err
}

// usedMocks is the answers that a replay took, in order, as mocks.
func (w *world) usedMocks() map[string][]any {
	all := w.lookupMocks()
	for _, seen := range w.happened {
		if asked := seen.request; asked != nil && asked.part != sdk.ListTools {
			key := cmp.Or(asked.id, asked.step)
			all[key] = append(all[key], asked.mock())
		}
	}
	return all
}

func (r *request) mock() map[string]any {
	var result sdk.Object
	mock := map[string]any{}
	if r.answer != nil {
		result = r.answer.Result
	}
	for _, key := range networkSteps[r.step] {
		if value := result[key]; value != nil && key != "usage" && key != "headers" {
			mock[key] = value
		}
	}
	if kind := result.Object("headers").String("content-type"); result["media"] != nil && r.step == "http" {
		mock["headers"] = map[string]any{"content-type": kind}
	}
	tools := map[string]any{}
	calls, _ := result["calls"].([]any)
	for _, call := range calls {
		fields, _ := call.(map[string]any)
		tools[sdk.Text(fields["name"])], _ = sdk.ParseJSON([]byte(cmp.Or(sdk.Text(fields["arguments"]), "{}")))
	}
	switch {
	case len(tools) > 0:
		mock = map[string]any{"tools": tools}
	case r.answer != nil && result == nil && r.answer.Error != "":
		mock = map[string]any{"error": r.answer.Error}
	case result == nil:
		mock = map[string]any{"error": errNoAnswer.Error()}
	}
	if r.takes > 0 {
		mock["takes"] = (r.takes + time.Millisecond).Truncate(time.Millisecond).String()
	}
	return mock
}

// scriptOf is the lines that make things happen.
func scriptOf(recording *Recording) (script []map[string]any) {
	now, referenced := recording.Since, map[string]bool{}
	for _, arrival := range recording.Events {
		if event, message := arrival.Event, arrival.Event.Message; message != nil {
			referenced[message.QuotedID], referenced[cmp.Or(message.Reaction, &sdk.Reaction{}).MessageID] = true, true
			referenced[message.ID] = referenced[message.ID] || event.Type != sdk.MessageReceived && event.Type != sdk.MessageSent
		}
	}
	waitFor := func(moment time.Time, unit time.Duration) {
		if length := moment.Sub(now).Truncate(unit); length > 0 {
			script, now = append(script, map[string]any{testfile.Wait: length.String()}), now.Add(length)
		}
	}
	for i, arrival := range recording.Events {
		if i > 0 {
			waitFor(arrival.At, time.Millisecond)
		}
		script = append(script, lineOf(arrival.Event, referenced))
	}
	waitFor(recording.Until, time.Second)
	return script
}

// lineOf is the line that makes an event happen. A message keeps its id only if another event names it.
func lineOf(event *sdk.Event, referenced map[string]bool) map[string]any {
	fields := sdk.ObjectOf(event)
	switch event.Type {
	case sdk.ChatUpdated:
		return map[string]any{testfile.Team: event.Data["status"]}
	case sdk.MessageReceived, sdk.MessageSent:
		said := fields.Object("message")
		maps.DeleteFunc(said, func(key string, value any) bool {
			return slices.Contains([]string{"uid", "kind", "links"}, key) || value == false || key == "type" && value == sdk.MessageText
		})
		if event.Chat.Type == sdk.ChatGroup {
			said["group"] = event.Chat.ID
		}
		if sender := event.Sender; sender != nil && sender.Phone != testfile.DefaultPhone {
			said["from"], said["name"], said["admin"] = sender.ID, sender.Name, sender.Admin
		}
		if !referenced[event.Message.ID] {
			delete(said, "id")
		}
		if text, isText := said["text"]; len(said) == 1 && isText {
			return map[string]any{testfile.User: text}
		}
		return map[string]any{testfile.User: map[string]any(said)}
	}
	maps.DeleteFunc(fields, func(key string, _ any) bool { return slices.Contains([]string{"id", "instance", "time"}, key) })
	return map[string]any{testfile.Event: map[string]any(fields)}
}

// addExpectations plays the script, and puts what each line brings about after it.
func (t *writtenTest) addExpectations(config *flows.Config, mocks *mocks) error {
	text, err := t.file()
	if err != nil {
		return err
	}
	file, err := testfile.Parse("chat.test.yaml", text)
	if err != nil {
		return err
	}
	w, err := newWorld(config, mocks, file.Tests[0], nil)
	if err != nil {
		return err
	}
	defer w.close()
	var script []map[string]any
	for i, line := range file.Tests[0].Script {
		if err := w.act(line); err != nil {
			return err
		}
		script = append(script, t.Script[i])
		for _, seen := range slices.Concat(w.pending(testfile.Bot), w.pending(testfile.Failure)) {
			seen.expected = true
			script = append(script, map[string]any{seen.kind: w.expectation(seen)})
		}
	}
	t.Script = script
	return nil
}

// expectation is a pattern for a line, which leaves out what has a secret in it or is made anew each time.
func (w *world) expectation(seen *transcriptLine) any {
	if seen.kind == testfile.Failure {
		return map[string]any{"flow": seen.value["flow"]}
	}
	text := sdk.Text(seen.value["text"])
	if media, _ := seen.value["media"].(map[string]any); media != nil {
		return map[string]any{"media": map[string]any{"type": media["type"]}}
	}
	if w.hide(text) != text || text == "" {
		return map[string]any{"to": seen.value["to"]}
	}
	return text
}
