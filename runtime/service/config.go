package service

import (
	"errors"
	"os"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/knowledge"
)

// Refusal is why the files on disk are not the ones that run.
type Refusal struct {
	At       time.Time `json:"at" doc:"When they were last tried."`
	Problems []string  `json:"problems" doc:"Each as file:line:column: message."`

	files []string // those that were looked for or have problems, and may be in no configuration yet
}

// Refusal returns why the last change to the files was refused, or nil when they are what runs.
func (s *Service) Refusal() *Refusal { return s.refusal.Load() }

func (s *Service) refuse(err error, sought []string) {
	refusal := &Refusal{At: time.Now().UTC(), Problems: []string{err.Error()}, files: sought}
	if problems, listed := errors.AsType[flows.Problems](err); listed {
		refusal.Problems = nil
		for _, problem := range problems {
			refusal.Problems, refusal.files = append(refusal.Problems, problem.Error()), append(refusal.files, problem.File)
		}
	}
	s.refusal.Store(refusal)
	for _, problem := range refusal.Problems {
		s.Log.Error(problem)
	}
	s.Log.Error("the flows file has mistakes, so its last good version runs", "file", s.ConfigPath)
}

func (s *Service) compile(load func(flows.Options) (*flows.Config, error)) (*flows.Config, error) {
	language, err := s.Language()
	if err != nil {
		return nil, err
	}
	return load(s.definitions.noting(language))
}

func (s *Service) readFiles() (config *flows.Config, sought []string, err error) {
	config, err = s.compile(func(language flows.Options) (*flows.Config, error) {
		language.Watch = func(path string) { sought = append(sought, path) }
		return flows.Load(s.ConfigPath, language)
	})
	return config, sought, err
}

func (s *Service) restore(source flows.Source) (*flows.Config, error) {
	return s.compile(func(language flows.Options) (*flows.Config, error) { return flows.Restore(source, language) })
}

// loadFirst runs the files, or the last good version of them if they are broken. A file that is not there is not broken:
// its name may be mistyped.
func (s *Service) loadFirst() error {
	config, sought, mistakes := s.readFiles()
	if mistakes == nil {
		return s.use(config)
	}
	if _, err := os.Stat(s.ConfigPath); err != nil {
		return mistakes
	}
	source, err := s.Registry.LastGood(s.configKey())
	if err == nil {
		config, err = s.restore(source)
	}
	if err != nil {
		return mistakes
	}
	s.refuse(mistakes, sought)
	return s.Registry.UseConfig(config)
}

// Reload checks the files whole, and swaps them in if they are good.
func (s *Service) Reload() {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	config, sought, err := s.readFiles()
	if err == nil {
		err = s.use(config)
	}
	if err != nil {
		s.refuse(err, sought)
		return
	}
	s.refusal.Store(nil)
	s.Log.Info("reloaded", "file", s.ConfigPath, "flows", len(config.Flows))
}

// checkKnowledge names the files that cannot be read, before a customer asks for what is in them.
func (s *Service) checkKnowledge() {
	if snapshot := s.Registry.Snapshot(); snapshot != nil {
		for _, problem := range knowledge.Check(snapshot.Config) {
			s.Log.Warn("knowledge cannot be used", "problem", problem)
		}
	}
}

// use stores a configuration before any run can start under it.
func (s *Service) use(config *flows.Config) error {
	if err := s.Registry.KeepDefinition(s.configKey(), config); err != nil {
		return err
	}
	s.definitions.remember(config)
	return s.Registry.UseConfig(config)
}
