package main

import (
	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/flows"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of flows.yaml, for completion in editors",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := command.OutOrStdout().Write(flows.Schema(newLanguage(nil).steps))
			return err
		},
	}
}
