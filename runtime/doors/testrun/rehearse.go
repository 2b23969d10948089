package testrun

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/sdk"
)

// Rehearsal plays recordings twice, through the files that ran at the time and through edited ones, and compares the two.
// So whatever a replay cannot know, such as a plugin's randomness, is the same on both sides, and what differs is the edit.
type Rehearsal struct {
	// Source gives the files of a version that the service has run.
	Source func(hash string) (flows.Source, error)
	// Live, when set, has the edited files ask the model again. It opens the media that the model is shown.
	Live func(ctx context.Context, instance, mediaID string) (*sdk.File, error)

	// Used adds up what asking again has cost.
	Used sdk.Usage

	before, after side
	edited        *flows.Config
}

// side is the files of one of the two worlds.
type side struct {
	options flows.Options
	mocks   mocks
	configs sync.Map // by hash
}

// Load reads the edited files. Each side needs options with plugins of its own. Those after make real requests if the rehearsal is live.
func (r *Rehearsal) Load(path string, before, after flows.Options) (err error) {
	r.before.options, r.after.options = before, after
	r.before.mocks.install(&r.before.options)
	r.after.mocks.install(&r.after.options)
	r.edited, err = flows.Load(path, r.after.options)
	return err
}

func (r *Rehearsal) version(hash string) (*flows.Config, error) {
	if config, known := r.before.configs.Load(hash); known {
		return config.(*flows.Config), nil
	}
	source, err := r.Source(hash)
	if err != nil {
		return nil, err
	}
	config, err := flows.Restore(source, r.before.options)
	if err != nil {
		return nil, fmt.Errorf("the files that ran at the time do not load here, as when a variable is missing:\n%w", err)
	}
	r.before.configs.Store(hash, config)
	return config, nil
}

// Compare plays a recording, and returns the chats that are not the same or that the record could not answer.
func (r *Rehearsal) Compare(recording *Recording) (chats []ChatReport, _ error) {
	if recording.Settings == nil && r.edited.Instances[recording.Instance] == nil {
		return nil, fmt.Errorf("the edited files have no instance %s; put it back, or name another with --instance", recording.Instance)
	}
	var before, after *world
	var beforeErr, afterErr error
	var both sync.WaitGroup
	past := &replay{Recording: recording, files: r.version, versions: recording.Versions, lookups: recalledKeywords}
	if r.Live != nil {
		past.lookups = recalled
	}
	both.Go(func() { before, beforeErr = past.play(&r.before.mocks) })
	after, afterErr = (&replay{Recording: recording, files: only(r.edited), versions: []engine.Version{{}}, live: r.Live}).play(&r.after.mocks)
	both.Wait()
	for _, w := range []*world{before, after} {
		if w != nil {
			defer w.close()
		}
	}
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	for row := range after.parts.Usage.Days("", "") {
		r.Used.Add(sdk.Usage{InputTokens: row.InputTokens, OutputTokens: row.OutputTokens})
	}
	was, would := before.outcomes(), after.outcomes()
	ids := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(would)))
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if report := compare(was[id], would[id]); len(report.Differences)+len(report.Unanswered) > 0 {
			report.Instance, report.Chat = recording.Instance, id
			chats = append(chats, report)
		}
	}
	return chats, nil
}

func only(config *flows.Config) func(string) (*flows.Config, error) {
	return func(string) (*flows.Config, error) { return config, nil }
}
