package harness

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Process is a program that runs until it is stopped, or the test ends.
type Process struct {
	t       T
	command *exec.Cmd
	exited  chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// Start runs a program in a folder. It gets env, and none of zapflow's, OpenAI's or AWS's variables from this process.
func Start(t T, dir string, env []string, program string, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, command: exec.Command(program, args...), exited: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "ZAPFLOW_") || strings.HasPrefix(variable, "OPENAI_") || strings.HasPrefix(variable, "AWS_")
	})
	inherited = append(inherited, "AWS_EC2_METADATA_DISABLED=true") // no test asks this machine for its role
	p.command.Dir, p.command.Env, p.command.Stdout, p.command.Stderr = dir, slices.Concat(inherited, env), p, p
	p.command.WaitDelay = time.Second
	Must(t, p.command.Start())
	go func() {
		_ = p.command.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("from the output of %v:\n%s", args, excerpt(p.Output()))
		}
	})
	return p
}

var (
	crashLine = regexp.MustCompile(`(?m)^(panic|fatal error|runtime): `)
	qrLine    = regexp.MustCompile(`.*[█▀▄].*\n`)
)

// excerpt is the start of a crash, whose cause would otherwise be hidden by the stacks after it, or else the end of the output.
func excerpt(output string) string {
	const size = 3000
	output = qrLine.ReplaceAllString(output, "")
	if at := crashLine.FindStringIndex(output); at != nil {
		return output[at[0]:min(len(output), at[0]+size)]
	}
	return output[max(0, len(output)-size):]
}

// Run runs zapflow to its end, and returns what it printed and its exit code.
func Run(t T, dir string, args ...string) (output string, code int) {
	t.Helper()
	p := Start(t, dir, nil, Binary(t), args...)
	code = p.Wait()
	return p.Output(), code
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// Output is all that it has printed, on both streams.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Await waits for output that matches a pattern, and returns the pattern's last group.
func (p *Process) Await(pattern string) string {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	var found []string
	Eventually(p.t, "the output "+pattern, func() bool {
		exited := p.Exited()
		found = wanted.FindStringSubmatch(p.Output())
		if found == nil && exited {
			p.t.Fatalf("%v ended without printing %s:\n%s", p.command.Args, pattern, p.Output())
		}
		return found != nil
	})
	return found[len(found)-1]
}

// PID is the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Exited reports whether it has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns the exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, "the process to end", p.Exited)
	return p.command.ProcessState.ExitCode()
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) { _ = p.command.Process.Signal(signal) }

// Stop asks it to end, as a service manager would, and returns the exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill is kill -9.
func (p *Process) Kill() {
	_ = p.command.Process.Kill()
	<-p.exited
}
