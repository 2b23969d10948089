package main

import (
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/zapflow/zapflow/flows/redact"
	"github.com/zapflow/zapflow/runtime/service/registry"
)

type logFlags struct {
	level, format string
	// declared knows the secrets to hide, once the service has started.
	declared *atomic.Pointer[registry.Registry]
}

func (f *logFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.level, "log-level", "info", "debug, info, warn or error; debug shows what people write")
	flags.StringVar(&f.format, "log-format", "text", "text or json")
	shared(flags, "log-level", "log-format")
	f.declared = new(atomic.Pointer[registry.Registry])
}

// hideSecrets is applied to every text and error that is logged.
func (f logFlags) hideSecrets(_ []string, attr slog.Attr) slog.Attr {
	if _, isError := attr.Value.Any().(error); !isError && attr.Value.Kind() != slog.KindString {
		return attr
	}
	text := attr.Value.String()
	if declared := f.declared.Load(); declared != nil && declared.Snapshot() != nil {
		text = declared.Snapshot().Config.HideCredentials(declared.Snapshot().HideOwnSecrets(text))
	}
	return slog.String(attr.Key, redact.Named(text))
}

func (f logFlags) logger() (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(f.level)); err != nil {
		return nil, fmt.Errorf("--log-level %s: use debug, info, warn or error", f.level)
	}
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: f.hideSecrets}
	switch f.format {
	case "text":
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	}
	return nil, fmt.Errorf("--log-format %s: use text or json", f.format)
}
