package main

import (
	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/runtime/simulator"
)

const simAddress = "127.0.0.1:8090"

func simCommand() *cobra.Command {
	var address string
	var logging logFlags
	command := &cobra.Command{
		Use:   "sim",
		Short: "Run the WhatsApp simulator alone",
		Long:  "Runs the WhatsApp simulator alone, so that it outlives a service that is restarted. Connect with zapflow run --sim URL.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			log, err := logging.logger()
			if err != nil {
				return err
			}
			listener, err := listenOnLoopback(address, "--listen")
			if err != nil {
				return err
			}
			server := simulator.New(simulator.Options{Log: log})
			defer server.Close()
			log.Info("the simulator is running", "url", "http://"+listener.Addr().String())
			return serveHTTP(command.Context(), listener, server, log)
		},
	}
	command.Flags().StringVar(&address, "listen", simAddress, "where it listens, on loopback")
	logging.register(command.Flags())
	return command
}
