package main

import (
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/typescript"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema [FILE]",
		Short: "Print the JSON Schema of flows.yaml, for completion in editors",
		Long:  "Prints the JSON Schema of flows.yaml, for completion in editors. Given a flows file, it includes the arguments of its plugins.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			steps := newLanguage(nil).steps
			if len(args) > 0 {
				config, err := loadConfig(args[0])
				if err != nil {
					return err
				}
				steps = slices.DeleteFunc(steps, func(step *sdk.Step) bool { return config.Plugins[step.Name] != nil })
				for _, name := range slices.Sorted(maps.Keys(config.Plugins)) {
					steps = append(steps, config.Step(name))
				}
			}
			_, err := command.OutOrStdout().Write(flows.Schema(steps))
			return err
		},
	}
}

func typesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "types",
		Short: "Print the TypeScript declarations for scripts, to save as " + typescript.FileName,
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := io.WriteString(command.OutOrStdout(), typescript.Declarations(newLanguage(nil).steps))
			return err
		},
	}
}
