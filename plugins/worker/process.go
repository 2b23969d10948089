// Package worker runs sandboxed plugins in copies of this program. Neither goja nor wazero can stop every loop or bound
// every allocation from inside, and a process can always be ended.
package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/plugins/session"
	"github.com/zapflow/zapflow/sdk/abi"
)

// Argument is the first argument of a worker. A program that starts workers must call Serve when it is given that.
const Argument = "plugin-worker"

// loadWithin is long because compiling a large module on a small machine is.
const loadWithin = 3 * time.Minute

// Setup is what a worker is told before its code.
type Setup struct {
	Kind   string   `json:"kind"`
	Memory int64    `json:"memory"`
	Steps  []string `json:"steps,omitempty"` // the built-in steps that a plugin can call
	Cache  string   `json:"cache,omitempty"` // a folder for compiled code
}

type process struct {
	command *exec.Cmd
	pipes   pipes
	calling bool
	output  *session.Output
	memory  int64
	exited  chan struct{}
}

// NewPool is the workers for one plugin. What they print goes to printed.
func NewPool(setup Setup, code []byte, printed func(line string)) *session.Pool {
	return session.NewPool(func(ctx context.Context) (session.Process, error) {
		p, err := start(setup.Memory, printed)
		if err != nil {
			return nil, fmt.Errorf("starting a worker: %w", err)
		}
		ctx, cancel := context.WithTimeout(ctx, loadWithin)
		defer cancel()
		defer context.AfterFunc(ctx, p.Kill)()
		if err := p.load(setup, code); err != nil {
			p.Kill()
			return nil, err
		}
		return p, nil
	})
}

func start(memory int64, printed func(string)) (*process, error) {
	self, err := "/proc/self/exe", error(nil) // still this version when the file has been replaced
	if runtime.GOOS != "linux" {
		self, err = os.Executable()
		if err != nil {
			return nil, err
		}
	}
	p := &process{command: session.Command(self, Argument), output: &session.Output{Line: printed}, memory: memory, exited: make(chan struct{})}
	p.command.Args[0], p.command.Stderr = os.Args[0], p.output
	in, err := p.command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := p.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	p.pipes = newPipes(out, in)
	go func() {
		_ = p.command.Wait() // ProcessState says how it went
		close(p.exited)
	}()
	return p, nil
}

func (p *process) load(setup Setup, code []byte) error {
	header, err := json.Marshal(setup)
	if err != nil {
		return err
	}
	p.pipes.write(header, false)
	refusal, err := p.Exchange(code)
	if err == nil && len(refusal) > 0 {
		err = errors.New(string(refusal))
	}
	return err
}

func (p *process) Exchange(message []byte) ([]byte, error) {
	p.pipes.write(message, false)
	return p.receive()
}

// Try implements session.Sandbox.
func (p *process) Try(trials []*session.Trial) (tried []session.Tried, err error) {
	var batch []byte
	for _, trial := range trials {
		batch = appendFrame(appendFrame(batch, trial.Invocation, false), trial.State, false)
	}
	p.pipes.write(batch, true)
	tried = make([]session.Tried, len(trials))
	for i := 0; i < len(tried) && err == nil; i++ {
		tried[i], err = p.receiveTried()
	}
	return tried, err
}

func (p *process) receiveTried() (tried session.Tried, _ error) {
	for {
		message, err := p.receive()
		if err != nil || !p.calling {
			tried.Last = message
			return tried, err
		}
		reply, err := p.receive()
		if err != nil {
			return tried, err
		}
		tried.Guesses = append(tried.Guesses, session.Guess{Request: message, Reply: reply})
	}
}

// Calling implements session.Sandbox.
func (p *process) Calling() bool { return p.calling }

func (p *process) receive() (answer []byte, err error) {
	answer, p.calling, err = p.pipes.read(abi.MaxMessage)
	if err == nil || errors.Is(err, abi.ErrTooLarge) {
		return answer, err
	}
	if !errors.Is(err, io.EOF) {
		p.Kill()
	}
	<-p.exited
	return nil, p.output.Death(p.command.ProcessState, p.memory)
}

func (p *process) Used() time.Duration { return session.ProcessorTime(p.command.Process.Pid) }

func (p *process) Kill() { _ = p.command.Process.Kill() }

func (p *process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}
