// Package rpc carries the messages of package abi over go-plugin: one gRPC stream that lasts as long as the program.
package rpc

import (
	"context"
	"fmt"
	"math"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/zapflow/zapflow/sdk/abi"
)

// Handshake is what go-plugin compares before anything else is said.
var Handshake = plugin.HandshakeConfig{ProtocolVersion: abi.Version, MagicCookieKey: "ZAPFLOW_PLUGIN", MagicCookieValue: "step"}

// Name is the one plugin that a program serves.
const Name = "step"

// MemoryVariable is the environment variable with a program's memory limit in bytes.
const MemoryVariable = "ZAPFLOW_PLUGIN_MEMORY"

// window is fixed, since gRPC would otherwise follow each message with a ping to size it.
const window = 4 << 20

var (
	service = fmt.Sprintf("zapflow.v%d.Plugin", abi.Version)
	talk    = grpc.StreamDesc{StreamName: "Talk", ServerStreams: true, ClientStreams: true}
)

// Stream is either end of the stream.
type Stream struct {
	raw interface {
		Context() context.Context
		SendMsg(any) error
		RecvMsg(any) error
	}
}

// Context ends when the stream breaks.
func (s Stream) Context() context.Context { return s.raw.Context() }

// Exchange sends a message and returns the next one.
func (s Stream) Exchange(message []byte) ([]byte, error) {
	_ = s.raw.SendMsg(wrapperspb.Bytes(message)) // gRPC gives the cause of a failed send to the next receive
	return s.Receive()
}

// Receive returns the next message.
func (s Stream) Receive() ([]byte, error) {
	var message wrapperspb.BytesValue
	err := s.raw.RecvMsg(&message)
	return message.Value, err
}

// Plugins is the set for both sides. The program's side gives serve, which is called with its end of the stream.
func Plugins(serve func(Stream)) plugin.PluginSet { return plugin.PluginSet{Name: step{serve: serve}} }

// NewServer is plugin.ServeConfig.GRPCServer. It trusts zapflow with the size of what it sends.
func NewServer(options []grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(math.MaxInt32), grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window))...)
}

// DialOptions is plugin.ClientConfig.GRPCDialOptions.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window)}
}

type step struct {
	plugin.NetRPCUnsupportedPlugin
	serve func(Stream)
}

func (s step) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	method := talk
	method.Handler = func(_ any, stream grpc.ServerStream) error {
		s.serve(Stream{stream})
		return nil
	}
	server.RegisterService(&grpc.ServiceDesc{ServiceName: service, Streams: []grpc.StreamDesc{method}}, nil)
	return nil
}

// GRPCClient gives a Stream.
func (step) GRPCClient(ctx context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	stream, err := conn.NewStream(ctx, &talk, "/"+service+"/"+talk.StreamName, grpc.MaxCallRecvMsgSize(abi.MaxMessage))
	return Stream{stream}, err
}
