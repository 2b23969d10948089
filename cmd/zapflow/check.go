package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/runtime/core/knowledge"
)

func checkCommand() *cobra.Command {
	var path string
	command := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Name every mistake in a flows file",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				path = args[0]
			}
			config, err := loadConfig(path)
			if err != nil {
				return err
			}
			if problems := knowledge.Check(config); len(problems) > 0 {
				return errors.New(strings.Join(problems, "\n"))
			}
			fmt.Fprintf(command.OutOrStdout(), "%s is good: %s, %s, %s\n", path,
				counted(len(config.Instances), "instance"), counted(len(config.Webhooks), "webhook"), counted(len(config.Flows), "flow"))
			return nil
		},
	}
	configFlag(command.Flags(), &path)
	return command
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}
