package engine

import (
	"context"
	"io"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/engine/record"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// host is a run as its steps see it.
type host struct {
	surroundings
	control
	effects
}

var _ sdk.Host = (*host)(nil)

// surroundings implements sdk.Surroundings.
type surroundings struct{ run *run }

func (s surroundings) Step() sdk.StepInfo {
	r := s.run
	info := sdk.StepInfo{Resumed: r.record.Next() != nil}
	if r.record.Inside.Kind != record.KindCall {
		info.ID, info.Timeout = r.step.ID, r.step.Timeout
		info.CodeFile, info.CodeLine = r.step.CodePos.File, r.step.CodePos.Line
	}
	return info
}

func (s surroundings) Event() *sdk.Event        { return s.run.view.scope.Event }
func (s surroundings) Messages() []*sdk.Message { return s.run.view.scope.Messages }
func (s surroundings) Now() time.Time           { return s.run.now() }

func (s surroundings) StoredState() []byte { return s.run.engine.State.Stored(s.run.lane().chat) }

func (s surroundings) Instance() any { return s.run.engine.Operations() }

// OpenAI is not part of the flow, so a run gets the current settings.
func (s surroundings) OpenAI() sdk.OpenAI { return s.run.engine.setup.Config.Models }

// MCPServer is no part of the flow either.
func (s surroundings) MCPServer(name string) (sdk.MCPServer, error) {
	config := s.run.engine.setup.Config
	return config.MCPServer(name, &flows.Scope{Tenant: config.Tenant, Now: s.run.now(), Settings: func() map[string]any { return config.Vars }})
}

func (s surroundings) Place() (timezone, locale string) {
	setup := s.run.engine.setup
	return setup.Instance.Timezone, setup.Config.Tenant.Locale
}

func (s surroundings) CheckTokens() (err error) {
	e := s.run.engine
	e.DB.Update(func(tx *store.Tx) { err = e.Usage.CheckTokens(tx) })
	return err
}

func (s surroundings) Spend(model string, used sdk.Usage) {
	e := s.run.engine
	e.DB.Update(func(tx *store.Tx) {
		s.run.tokens += used.InputTokens + used.OutputTokens
		e.Usage.Add(tx, s.run.job.Flow, model, used)
	})
}

func (s surroundings) Lookup(ctx context.Context, q sdk.Lookup) (sdk.Found, error) {
	return s.run.engine.Lookup(ctx, q)
}

func (s surroundings) CachedPhoto(id string) (string, bool) {
	return s.run.engine.Files.CachedPhoto(id)
}

func (s surroundings) Photo(ctx context.Context, id string) (string, error) {
	return s.run.engine.Files.Photo(ctx, id)
}

func (s surroundings) OpenMedia(ctx context.Context, id string) (*sdk.File, error) {
	return s.run.engine.Files.OpenMedia(ctx, id)
}

func (s surroundings) SaveMedia(ctx context.Context, content io.Reader, mimeType, fileName string) (id string, size int64, err error) {
	return s.run.engine.Files.SaveMedia(ctx, content, mimeType, fileName)
}
