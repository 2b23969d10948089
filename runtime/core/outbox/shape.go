package outbox

import (
	"context"
	"time"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/sdk"
)

// shape returns the form in which a job leaves now. It is nil for a provider that sends content as it was queued.
func (b *Box) shape(ctx context.Context, j *job, chat *sdk.Chat) (*provider.Shape, error) {
	shaper, shapes := b.provider.(provider.Shaper)
	if !shapes || j.Action != "" {
		return nil, nil
	}
	shape, err := shaper.Shape(ctx, chat, j.Content)
	return &shape, err
}

// NeedsTemplate reports whether only a template would reach a chat at a time, unless the person writes before it.
func (b *Box) NeedsTemplate(chat chats.Key, at time.Time) bool {
	windowed, hasWindow := b.provider.(provider.Windowed)
	return hasWindow && !windowed.WindowEnd(chat).After(at)
}

// leaving is the content that goes to the provider.
func (j *job) leaving(shape *provider.Shape) sdk.Content {
	if shape != nil {
		return shape.Content
	}
	content := j.Content
	content.Template = nil
	return content
}

// awaitTurn comes before a job is marked as tried, so that a crash during the wait leaves no doubt about it.
func (b *Box) awaitTurn(ctx context.Context, j *job, chat *sdk.Chat) error {
	if limiter, limits := b.provider.(provider.Limiter); limits && j.Action == "" {
		return limiter.Wait(ctx, chat)
	}
	return nil
}
