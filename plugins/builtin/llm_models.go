package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/openai/openai-go/v3/option"

	"github.com/zapflow/zapflow/sdk"
)

// llmRequest is one request to a model, in the terms of neither API.
type llmRequest struct {
	llmArgs
	messages    []llmMessage
	rounds      []toolRound
	forbidTools bool
}

// llmAPI makes one request. Its turn has the tokens that were used even when it fails.
type llmAPI func(context.Context, llmRequest, []option.RequestOption) (turn, error)

func chooseAPI(settings sdk.OpenAI) llmAPI {
	if settings.API == "responses" || settings.API == "" && isOpenAI(settings.BaseURL) {
		return askResponses
	}
	return askChat
}

// models is an instance's model, and its fallback.
type models struct {
	host    sdk.Host
	clients Clients
	first   sdk.OpenAI
}

func (m models) ask(ctx context.Context, q llmRequest) (any, error) {
	if err := m.host.CheckTokens(); err != nil {
		return nil, err
	}
	answer, err := m.askEither(ctx, q)
	if err != nil {
		return nil, err
	}
	if q.Schema != nil && len(answer.Calls) == 0 {
		if _, err := q.result(answer.Text); err != nil {
			return nil, sdk.Temporary(err, 0) // asked again, a model answers differently
		}
	}
	return answer, nil
}

func (m models) askEither(ctx context.Context, q llmRequest) (turn, error) {
	second := m.first.Fallback
	if second == nil {
		return m.askServer(ctx, m.first, q)
	}
	var down error
	// Once the fallback has called tools it goes on, since only it can read its own reasoning.
	if len(q.rounds) == 0 || !q.rounds[len(q.rounds)-1].Fallback {
		deadline, _ := ctx.Deadline()
		half, cancel := context.WithTimeout(ctx, time.Until(deadline)/2) // so that one which hangs leaves time for the other
		defer cancel()
		answer, err := m.askServer(half, m.first, q)
		if _, temporary := errors.AsType[*sdk.TemporaryError](err); !temporary || ctx.Err() != nil {
			return answer, err
		}
		down = err
	}
	q.Model, q.rounds = cmp.Or(second.Model, q.Model), slices.Clone(q.rounds)
	for i, round := range q.rounds {
		if !round.Fallback {
			q.rounds[i].Items, q.rounds[i].Extra = nil, nil
		}
	}
	answer, err := m.askServer(ctx, *second, q)
	answer.Fallback = true
	if err != nil && down != nil {
		return answer, fmt.Errorf("%w; the fallback failed too: %w", down, err)
	}
	return answer, err
}

func (m models) askServer(ctx context.Context, server sdk.OpenAI, q llmRequest) (turn, error) {
	options, err := openAIOptions(server, m.clients)
	if err != nil {
		return turn{}, err
	}
	api := chooseAPI(server)
	options = append(options, withInlines(q.messages))
	answer, err := api(ctx, q, options)
	// Which models take these changes with each release, so the server is left to say.
	for _, optional := range []string{"temperature", "include"} {
		if refusesParameter(err, optional) {
			options = append(slices.Clip(options), option.WithJSONDel(optional))
			answer, err = api(ctx, q, options)
		}
	}
	// A PDF with a password, or a server that takes no files, must not silence the chat for as long as it is in the history.
	if refusesContent(err) && slices.ContainsFunc(q.messages, llmMessage.hasPDFs) {
		q.messages = withoutPDFs(ctx, q.messages)
		answer, err = api(ctx, q, options)
	}
	if answer.Usage != (tokens{}) {
		m.host.Spend(q.Model, sdk.Usage{InputTokens: answer.Usage.Input, OutputTokens: answer.Usage.Output})
	}
	answer.Model = q.Model
	if err != nil {
		return answer, openAIError(err)
	}
	return answer, nil
}

func refusesContent(err error) bool {
	failure, answered := errors.AsType[*apiError](err)
	return answered && slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, failure.response.StatusCode)
}
