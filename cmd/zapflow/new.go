package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/plugins/scaffold"
)

func newCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "new js|wasm|go NAME",
		Short:     "Make a folder with a plugin, a flow that uses it, and its test",
		Args:      cobra.ExactArgs(2),
		ValidArgs: scaffold.Kinds,
		RunE: func(command *cobra.Command, args []string) error {
			kind, folder := args[0], args[1]
			if err := scaffold.Write(folder, kind, newLanguage(nil).steps); err != nil {
				return err
			}
			build := "make && "
			if kind == "js" {
				build = ""
			}
			fmt.Fprintf(command.OutOrStdout(), "Made %s. Try it with:\n\n  cd %[1]s && %szapflow test\n", folder, build)
			return nil
		},
	}
}
