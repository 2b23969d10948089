// Command zapflow links to WhatsApp numbers and runs what happens on them through flows.
// This package is the command line and all the wiring; the work is in runtime, flows and plugins.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	_ "time/tzdata"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/plugins"
)

// errReported ends a command that has already said what is wrong.
var errReported = errors.New("reported")

func main() {
	plugins.ServeWorker()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	err := profiled(func() error { return rootCommand().ExecuteContext(ctx) })
	if err == nil {
		return
	}
	if problems, listed := errors.AsType[flows.Problems](err); listed {
		fmt.Fprintln(os.Stderr, problems)
	} else if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "zapflow:", printable(err.Error()))
	}
	os.Exit(1)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "zapflow",
		Short:         "Runs WhatsApp numbers through flows, and loses nothing",
		Version:       zapflowVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
		Long: "zapflow links to WhatsApp numbers, turns what happens on them into events, and runs each through flows.yaml.\n\n" +
			"The flags of run can also be set in the environment, or in a .env beside the config: --data is ZAPFLOW_DATA.",
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return flagsFromEnv(command) },
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Write flows", initCommand(), devCommand(), checkCommand(), testCommand(), rehearseCommand(), newCommand(), schemaCommand(), typesCommand(), listenCommand(), simCommand())
	group("Run the service", runCommand(), restoreCommand(), compactCommand(), migrateCommand())
	group("Talk to a running service", statusCommand(), pairCommand(), sendCommand(), campaignCommand(), tailCommand(), runsCommand(), deliveriesCommand(), backupCommand(), forgetCommand(), mcpCommand())
	root.AddCommand(versionCommand())
	explainArguments(root)
	return root
}

// explainArguments has each command answer the wrong number of arguments with those that it takes.
func explainArguments(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		explainArguments(command)
		if check := command.Args; check != nil {
			command.Args = func(command *cobra.Command, args []string) error {
				if err := check(command, args); err != nil {
					return fmt.Errorf("%w; write it as: %s", err, command.UseLine())
				}
				return nil
			}
		}
	}
}

// release is set by the linker in a release build.
var release string

func zapflowVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" && info.Main.Version != "" {
		return info.Main.Version
	}
	return release
}

// fromEnv marks a flag that ZAPFLOW_NAME sets when the command line does not.
const fromEnv = "env"

func shared(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		_ = flags.SetAnnotation(name, fromEnv, []string{"ZAPFLOW_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))})
	}
}

func configFlag(flags *pflag.FlagSet, path *string) {
	flags.StringVarP(path, "config", "c", "flows.yaml", "the flows file")
	shared(flags, "config")
}

// flagsFromEnv reads the environment first, since that may say where the config and its .env are.
func flagsFromEnv(command *cobra.Command) error {
	flags := command.Flags()
	if err := setUnchanged(flags, os.LookupEnv); err != nil || flags.Lookup("config") == nil {
		return err
	}
	env, err := flows.ReadEnv(flags.Lookup("config").Value.String())
	if err != nil {
		return err
	}
	return setUnchanged(flags, env)
}

func setUnchanged(flags *pflag.FlagSet, env func(string) (string, bool)) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, name := range flag.Annotations[fromEnv] {
			if value, _ := env(name); value != "" && !flag.Changed {
				if bad := flags.Set(flag.Name, value); bad != nil {
					err = fmt.Errorf("%s: %w", name, bad)
				}
			}
		}
	})
	return err
}
