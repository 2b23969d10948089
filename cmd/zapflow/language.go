package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/plugins"
	"github.com/zapflow/zapflow/plugins/builtin"
	"github.com/zapflow/zapflow/sdk"
)

// language is the steps and plugin kinds that flows are compiled with.
type language struct {
	steps   []*sdk.Step
	plugins *plugins.Host
}

// newLanguage's steps make their requests through clients, which may be nil when none will run.
func newLanguage(clients builtin.Clients) *language {
	steps := builtin.Steps(clients)
	host, inline := plugins.NewHost(steps)
	host.Printed = func(plugin, line string) { fmt.Fprintf(os.Stderr, "%s: %s\n", plugin, printable(line)) }
	return &language{steps: append(steps, inline), plugins: host}
}

// close ends the processes of plugins.
func (l *language) close() { l.plugins.Close() }

// options is for the config at a path, with the .env that is beside it now.
func (l *language) options(configPath string) (flows.Options, error) {
	env, err := flows.ReadEnv(configPath)
	return flows.Options{
		Steps: l.steps, Env: env, BuildPlugin: plugins.Build,
		OpenPlugin: func(plugin flows.Plugin, code []byte) (*sdk.Step, error) {
			return l.plugins.Open(filepath.Dir(configPath), plugin, code)
		},
	}, err
}

// loadConfig checks the config at a path, and leaves no process running.
func loadConfig(configPath string) (*flows.Config, error) {
	l := newLanguage(nil)
	defer l.close()
	options, err := l.options(configPath)
	if err != nil {
		return nil, err
	}
	return flows.Load(configPath, options)
}
