package main

import (
	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/plugins/builtin"
	"github.com/zapflow/zapflow/sdk"
)

// language is the steps and plugin kinds that flows are compiled with.
type language struct {
	steps []*sdk.Step
}

// newLanguage's steps make their requests through clients, which may be nil when none will run.
func newLanguage(clients builtin.Clients) *language { return &language{steps: builtin.Steps(clients)} }

// options is for the config at a path, with the .env that is beside it now.
func (l *language) options(configPath string) (flows.Options, error) {
	env, err := flows.ReadEnv(configPath)
	return flows.Options{Steps: l.steps, Env: env}, err
}

func (l *language) load(configPath string) (*flows.Config, error) {
	options, err := l.options(configPath)
	if err != nil {
		return nil, err
	}
	return flows.Load(configPath, options)
}
