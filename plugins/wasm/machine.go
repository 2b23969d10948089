package wasm

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"github.com/zapflow/zapflow/plugins/session"
	"github.com/zapflow/zapflow/plugins/worker"
	"github.com/zapflow/zapflow/sdk/abi"
)

// machine is a worker's side of a plugin. It has one instance of the module at a time, which serves as many runs as it
// asks for. One that returns, traps or is halted is replaced.
type machine struct {
	runtime  wazero.Runtime
	module   wazero.CompiledModule
	limit    int64
	watchdog abi.Watchdog
	line     *worker.Line

	// Of the run:
	invocation []byte
	taken      bool   // the instance has been given the invocation
	incoming   []byte // the invocation, or the last reply
	last       []byte // what it finished with
	random     io.Reader
	unwatch    func()
}

var (
	errHalted  = errors.New("halted")
	errNoRun   = errors.New("the plugin used call or finish with no run under way")
	errTwice   = errors.New("the plugin used next before finish")
	errOutside = errors.New("the plugin gave a place outside its memory")
)

func (m *machine) serve(line *worker.Line) {
	m.line = line
	for {
		m.begin()
		if err := m.runInstance(); errors.Is(err, errHalted) {
			m.last = []byte(abi.Halted)
		} else if m.last == nil {
			m.last = abi.Failure(err)
		}
		m.end()
	}
}

func (m *machine) begin() {
	m.invocation = m.line.Receive()
	m.taken, m.incoming, m.last, m.random = false, m.invocation, nil, nil
	m.unwatch = m.watchdog.Watch(worker.CheckParent)
}

// end comes only when the instance is back for more or gone, so whatever it does after finish counts as computing.
func (m *machine) end() {
	m.unwatch()
	m.line.Send(m.last)
}

// runInstance returns why the instance ended, which matters only if it had not finished its run.
func (m *machine) runInstance() error {
	memory, printed := &memory{limit: uint64(m.limit)}, new(session.Output)
	output := io.MultiWriter(printed, os.Stderr)
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().WithStdout(output).WithStderr(output).
		WithWalltime(m.now, sys.ClockResolution(time.Millisecond)).WithSysNanotime().WithSysNanosleep().WithRandSource(m)
	ctx := experimental.WithMemoryAllocator(context.Background(), memory)
	instance, err := m.runtime.InstantiateModule(ctx, m.module, config)
	if err == nil {
		defer instance.Close(ctx)
		_, err = instance.ExportedFunction(entryPoint).Call(ctx)
	}
	exit, exited := errors.AsType[*sys.ExitError](err)
	switch {
	case errors.Is(err, errHalted):
		return err
	case memory.refused:
		return abi.TooHungry(m.limit)
	case err == nil || exited && exit.ExitCode() == 0:
		return errors.New("the plugin ended without a result")
	case exited:
		return printed.Explain(fmt.Errorf("the plugin exited with code %d", exit.ExitCode()))
	}
	// The rest is a stack of the module's functions, with their lines if it has debug information.
	return fmt.Errorf("the plugin crashed: %s", strings.Replace(err.Error(), " (recovered by wazero)", "", 1))
}

// now is the run's recorded time. Few runs ask, so it is read only then.
func (m *machine) now() (seconds int64, nanoseconds int32) {
	var latest struct{ Now int64 }
	_ = json.Unmarshal(m.incoming, &latest) // zapflow wrote it
	now := time.UnixMilli(latest.Now)
	return now.Unix(), int32(now.Nanosecond())
}

// Read is the run's recorded randomness. What an instance draws as it starts belongs to no run.
func (m *machine) Read(into []byte) (int, error) {
	if !m.taken {
		return rand.Read(into)
	}
	if m.random == nil {
		var run struct{ Seed string }
		_ = json.Unmarshal(m.invocation, &run) // zapflow wrote it
		m.random = abi.Random("wasi " + run.Seed)
	}
	return m.random.Read(into)
}

// offerImports makes the ABI's functions. wazero turns a panic in one into the end of the instance.
func (m *machine) offerImports(ctx context.Context) error {
	builder := m.runtime.NewHostModuleBuilder(hostModule)
	offer := func(name string, parameters, results int, function api.GoModuleFunc) {
		i32 := []api.ValueType{api.ValueTypeI32, api.ValueTypeI32}
		builder.NewFunctionBuilder().WithGoModuleFunction(function, i32[:parameters], i32[:results]).Export(name)
	}
	offer("next", 0, 1, m.next)
	offer("read", 1, 0, m.read)
	offer("call", 2, 1, m.call)
	offer("finish", 2, 0, m.finish)
	_, err := builder.Instantiate(ctx)
	return err
}

func (m *machine) next(_ context.Context, _ api.Module, stack []uint64) {
	if m.taken {
		if m.last == nil {
			panic(errTwice)
		}
		m.end()
		m.begin()
	}
	m.taken, stack[0] = true, uint64(len(m.incoming))
}

func (m *machine) read(_ context.Context, instance api.Module, stack []uint64) {
	if !instance.Memory().Write(uint32(stack[0]), m.incoming) {
		panic(errOutside)
	}
}

func (m *machine) call(_ context.Context, instance api.Module, stack []uint64) {
	m.line.Send(m.message(instance, stack))
	if m.incoming = m.line.Receive(); len(m.incoming) == 0 {
		panic(errHalted)
	}
	stack[0] = uint64(len(m.incoming))
}

func (m *machine) finish(_ context.Context, instance api.Module, stack []uint64) {
	m.last = append([]byte{}, m.message(instance, stack)...)
}

func (m *machine) message(instance api.Module, stack []uint64) []byte {
	if !m.taken || m.last != nil {
		panic(errNoRun)
	}
	message, inside := instance.Memory().Read(uint32(stack[0]), uint32(stack[1]))
	if !inside {
		panic(errOutside)
	}
	return message
}

// memory is an instance's linear memory. It notes when it refuses to grow, since few modules say so clearly.
type memory struct {
	data    []byte
	limit   uint64
	refused bool
}

func (m *memory) Allocate(_, _ uint64) experimental.LinearMemory { return m }
func (m *memory) Free()                                          { m.data = nil }

func (m *memory) Reallocate(size uint64) []byte {
	if m.refused = size > m.limit; m.refused {
		return nil
	}
	m.data = slices.Grow(m.data, int(size)-len(m.data))[:size]
	return m.data
}
