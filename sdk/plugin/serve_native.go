//go:build !wasip1

package plugin

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"

	"github.com/zapflow/zapflow/sdk/abi"
	"github.com/zapflow/zapflow/sdk/abi/rpc"
)

const connectWithin = 30 * time.Second

// Serve runs the plugin for zapflow. Call it last in main.
func Serve(p *Plugin) {
	// zapflow ends the program. If zapflow is killed, the broken stream does, or this timer when there is none yet.
	signal.Ignore(syscall.SIGTERM)
	abandoned := time.AfterFunc(connectWithin, func() { os.Exit(1) })
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: rpc.Handshake, GRPCServer: rpc.NewServer, Logger: hclog.NewNullLogger(),
		Plugins: rpc.Plugins(func(stream rpc.Stream) {
			abandoned.Stop()
			p.serve(stream)
		}),
	})
}

func (p *Plugin) serve(stream rpc.Stream) {
	context.AfterFunc(stream.Context(), func() { os.Exit(0) })
	limit, _ := strconv.ParseInt(os.Getenv(rpc.MemoryVariable), 10, 64)
	watchdog := abi.NewWatchdog(limit)
	exchange := func(message []byte) []byte {
		answer, err := stream.Exchange(message)
		if err != nil {
			os.Exit(0)
		}
		return answer
	}
	for invocation, err := stream.Receive(); err == nil; {
		stop := watchdog.Watch(func() {})
		last := p.Handle(invocation, exchange)
		stop()
		invocation, err = stream.Exchange(last)
	}
}
