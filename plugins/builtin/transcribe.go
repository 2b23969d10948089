package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

const (
	transcribeTimeout      = 2 * time.Minute
	defaultTranscribeModel = openai.AudioModelGPTTranscribe
)

// centsPerMinute is the price in the settings, or else OpenAI's.
func centsPerMinute(settings sdk.OpenAI, model string) float64 {
	switch {
	case settings.CentsPerMinute != nil:
		return *settings.CentsPerMinute
	case strings.HasPrefix(model, openai.AudioModelGPTTranscribe):
		return 0.45
	}
	return 0.6
}

type transcribeArgs struct {
	Language string         `json:"language,omitempty" doc:"The ISO 639-1 code of what is spoken, such as pt. Without it, the model tells."`
	Prompt   string         `json:"prompt,omitempty" doc:"Names and terms that the model should expect."`
	Model    string         `json:"model,omitempty" doc:"openai.transcribe_model when absent, or else gpt-transcribe."`
	Message  map[string]any `json:"message,omitempty" doc:"A message to transcribe instead of the run's own, such as steps.ask.message."`
}

type transcript struct {
	Text            string  `json:"text" doc:"The words. The text of a message that is not audio passes through."`
	Language        string  `json:"language" doc:"An ISO 639-1 code."`
	DurationSeconds float64 `json:"duration_seconds" doc:"The length of the audio."`
	CostCents       float64 `json:"cost_cents" doc:"That length at openai.cents_per_minute, to four places."`
}

func transcribeStep(clients Clients) *sdk.Step {
	return flows.DefineStep[transcribeArgs, transcript](sdk.Spec{
		Name: "transcribe", Retried: true, Timed: true, Example: "transcribe: {language: pt}",
		Spends: func(sdk.OpenAI) bool { return true },
		Doc:    "Turns the audio in messages into words, puts them in this run's message.text, and raises message.transcribed. It takes files up to 25 MB. AMR, raw AAC and other formats that OpenAI does not read need ffmpeg.",
	}, func(host sdk.Host, args transcribeArgs) (any, error) {
		messages := host.Messages()
		if args.Message != nil {
			messages = []*sdk.Message{{}}
			if err := sdk.Object(args.Message).Decode(messages[0]); err != nil {
				return nil, fmt.Errorf("message: %w", err)
			}
		}
		args.Model = cmp.Or(args.Model, host.OpenAI().TranscribeModel, defaultTranscribeModel)
		var all transcript
		var lines []string
		heard := map[string]string{}
		for _, message := range messages {
			text := message.Text
			if message.Type == sdk.MessageAudio {
				one, err := args.transcribe(host, clients, message)
				if err != nil {
					return nil, err
				}
				text, heard[message.ID], all.Language = one.Text, one.Text, cmp.Or(all.Language, one.Language)
				all.DurationSeconds, all.CostCents = all.DurationSeconds+one.DurationSeconds, fourPlaces(all.CostCents+one.CostCents)
			}
			if text != "" {
				lines = append(lines, text)
			}
		}
		all.Text = strings.Join(lines, "\n")
		if len(heard) > 0 {
			host.Amend(sdk.Amendment{Texts: heard})
		}
		return all, nil
	})
}

func fourPlaces(number float64) float64 { return math.Round(number*1e4) / 1e4 }

// transcribe does one message, and raises the event that says how it went.
func (args transcribeArgs) transcribe(host sdk.Host, clients Clients, message *sdk.Message) (one transcript, err error) {
	options, err := openAIOptions(host.OpenAI(), clients)
	if err != nil && !host.Step().Resumed {
		return one, err
	}
	price := centsPerMinute(host.OpenAI(), args.Model)
	one, err = network[transcript](host, "transcription", transcribeTimeout, func(ctx context.Context) (any, error) {
		if err := host.CheckTokens(); err != nil {
			return nil, err
		}
		one, err := args.request(ctx, host, options, message)
		one.CostCents = fourPlaces(one.DurationSeconds / 60 * price)
		return one, err
	})
	if sdk.Halts(err) {
		return one, err
	}
	data := sdk.TranscriptData{Status: "failed", Provider: "openai", Model: args.Model}
	if err != nil {
		data.Error = err.Error()
	} else {
		data.Status, data.Text, data.Language, data.DurationSeconds, data.CostCents = "success", one.Text, one.Language, one.DurationSeconds, one.CostCents
	}
	announce := func() (any, error) {
		about, event := *message, host.Event()
		about.Text = data.Text
		return nil, host.Emit(&sdk.Event{Type: sdk.MessageTranscribed, Chat: event.Chat, Sender: event.Sender, Message: &about, Data: sdk.ObjectOf(data)})
	}
	if err != nil {
		// Not through Once: the step ends here, and a retry must find the failed request last on the record.
		_, unraised := announce()
		return one, errors.Join(err, unraised)
	}
	_, err = host.Once("event", announce)
	return one, err
}

func (args transcribeArgs) request(ctx context.Context, host sdk.Host, options []option.RequestOption, message *sdk.Message) (transcript, error) {
	if message.Media == nil {
		return transcript{}, errors.New("WhatsApp did not give the audio of this message")
	}
	file, err := host.OpenMedia(ctx, message.Media.ID)
	if err != nil {
		return transcript{}, fmt.Errorf("the audio: %w", err)
	}
	defer file.Close()
	audio, ending, err := uploadableAudio(ctx, file)
	if err != nil {
		return transcript{}, err
	}
	params := openai.AudioTranscriptionNewParams{
		File:  openai.File(audio, "audio."+ending, "application/octet-stream"),
		Model: args.Model, ResponseFormat: openai.AudioResponseFormatVerboseJSON,
	}
	if strings.HasPrefix(args.Model, "gpt-") {
		params.ResponseFormat = openai.AudioResponseFormatJSON // all that these have
	}
	switch {
	case args.Language == "":
	case strings.HasPrefix(args.Model, openai.AudioModelGPTTranscribe):
		params.Languages = []string{languageCode(args.Language)}
	default:
		params.Language = openai.String(languageCode(args.Language))
	}
	if args.Prompt != "" {
		params.Prompt = openai.String(args.Prompt)
	}
	service := openai.NewAudioTranscriptionService(options...)
	answer, err := service.New(ctx, params)
	if err != nil {
		return transcript{}, openAIError(err)
	}
	if len(answer.Languages) > 0 {
		answer.Language = answer.Languages[0].Code
	}
	seconds := fourPlaces(cmp.Or(answer.Duration, answer.Usage.Seconds, float64(message.Media.Duration)))
	host.Spend(args.Model, sdk.Usage{AudioSeconds: seconds, InputTokens: int(answer.Usage.InputTokens), OutputTokens: int(answer.Usage.OutputTokens)})
	return transcript{Text: strings.TrimSpace(answer.Text), Language: languageCode(cmp.Or(answer.Language, args.Language)), DurationSeconds: seconds}, nil
}
