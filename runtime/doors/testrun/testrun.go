// Package testrun runs *.test.yaml conversations on a real instance, with the flowtest provider, a virtual clock and a
// store in memory. It plays a service's recordings in the same way, to rehearse an edit or to write a chat as a test. Nothing leaves the process.
package testrun

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/testfile"
	"github.com/zapflow/zapflow/runtime/base/zone"
	"github.com/zapflow/zapflow/sdk"
)

// Result is how one test went.
type Result struct {
	File, Name string
	Took       time.Duration
	// Failure is empty for a test that passed. Otherwise it says where and why, with the conversation so far.
	Failure string
}

// Run runs the tests of a file. language gives what the config at a path is compiled with; its steps must make their
// requests through Client, and its plugins must not have started, since they get the file's TZ.
// The error is for files that do not load.
func Run(path string, language func(configPath string) (flows.Options, error)) ([]Result, error) {
	file, err := testfile.Read(path)
	if err != nil {
		return nil, err
	}
	options, err := language(file.Config)
	if err != nil {
		return nil, err
	}
	outer := options.Env
	options.Env = func(name string) (string, bool) {
		if value, given := file.Env[name]; given {
			return value, true
		}
		return outer(name)
	}
	restoreZone, err := zone.Use(options.Env)
	if err != nil {
		return nil, err
	}
	defer restoreZone()
	mocks := new(mocks)
	mocks.install(&options)
	config, err := flows.Load(file.Config, options)
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(file.Tests))
	for i, test := range file.Tests {
		started := time.Now()
		results[i] = Result{File: path, Name: test.Name, Failure: play(config, mocks, test)}
		results[i].Took = time.Since(started)
	}
	return results, nil
}

func instanceOf(config *flows.Config, test *testfile.Test) (string, error) {
	names := slices.Sorted(maps.Keys(config.Instances))
	if test.Settings != nil && config.Instances[test.Instance] != nil {
		return "", fmt.Errorf("settings is for an instance that the config does not have, and it has %s", test.Instance)
	}
	if test.Settings != nil {
		names = nil
	}
	if test.Instance == "" && len(names) > 0 {
		return names[0], nil
	}
	if test.Instance != "" && len(names) > 0 && config.Instances[test.Instance] == nil {
		return "", fmt.Errorf("the config has no instance %q", test.Instance)
	}
	return cmp.Or(test.Instance, "test"), nil // with none in the file, they are all made through the API
}

// play runs one test, and returns its failure.
func play(config *flows.Config, mocks *mocks, test *testfile.Test) string {
	for _, key := range slices.Sorted(maps.Keys(test.Mocks)) {
		if err := config.CheckStep(key); err != nil {
			return fmt.Sprintf("%s: mocks: %v", test.Pos, err)
		}
	}
	w, err := newWorld(config, mocks, test, nil)
	if err != nil {
		return fmt.Sprintf("%s: %v", test.Pos, err)
	}
	defer w.close()
	at := test.Pos
	for _, line := range test.Script {
		at = line.Pos
		if line.Event != nil || line.Kind == testfile.Wait || line.Kind == testfile.Team {
			err = w.act(line)
		} else {
			err = w.expect(line)
		}
		if err != nil {
			return w.report(at, err)
		}
	}
	if err := w.unexpected("the end of the script"); err != nil {
		return w.report(at, err)
	}
	return ""
}

// act does what a line says, once all that happened before it has been expected.
func (w *world) act(line *testfile.Line) error {
	if err := w.unexpected(line.Kind); err != nil {
		return err
	}
	switch {
	case line.Event != nil:
		w.raise(line.Event)
	case line.Kind == testfile.Team:
		w.setStatus(line.Status)
	default:
		w.say("wait", line.Wait.String())
	}
	w.clock.Advance(line.Wait, w.settle)
	w.mu.Lock()
	defer w.mu.Unlock()
	return cmp.Or(w.broken, w.parts.DB.Err())
}

// unexpected fails on a message or a failed run that the script has passed over.
func (w *world) unexpected(next string) error {
	for _, kind := range []string{testfile.Failure, testfile.Bot} {
		if seen := w.pending(kind); len(seen) > 0 {
			return fmt.Errorf("expected %s\n     got %s: %s", next, kind, seen[0].summary)
		}
	}
	return nil
}

func (w *world) expect(line *testfile.Line) error {
	var candidates []*transcriptLine
	switch line.Kind {
	case testfile.State, testfile.Global:
		values := w.state(line.Kind == testfile.Global)
		candidates = []*transcriptLine{{value: values, summary: sdk.Text(values)}}
	case testfile.Chat:
		values := w.standing()
		candidates = []*transcriptLine{{value: values, summary: sdk.Text(values)}}
	case testfile.Bot:
		candidates = w.pendingMessages()
	default:
		candidates = w.pending(line.Kind)
	}
	got := "nothing"
	for i, candidate := range candidates {
		if line.Want.Matches(candidate.value) {
			candidate.expected = true
			return nil
		}
		if i == 0 {
			got = candidate.summary
		} else {
			got += "\n     and " + candidate.summary
		}
	}
	if failures := w.pending(testfile.Failure); len(failures) > 0 && line.Kind != testfile.Failure {
		got += "\n     and failure: " + failures[0].summary
	}
	return fmt.Errorf("expected %s: %s\n     got %s", line.Kind, line.Want, got)
}

// pendingMessages is what a bot line may match: the next message, or an action before it. Actions need not be expected.
func (w *world) pendingMessages() (candidates []*transcriptLine) {
	for _, seen := range w.happened {
		if seen.expected || seen.unsent != "" || seen.kind != testfile.Bot && seen.kind != kindAction {
			continue
		}
		candidates = append(candidates, seen)
		if seen.kind == testfile.Bot {
			break
		}
	}
	return candidates
}
