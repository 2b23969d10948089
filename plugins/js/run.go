package js

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"

	"github.com/zapflow/zapflow/plugins/session"
	"github.com/zapflow/zapflow/plugins/worker"
	"github.com/zapflow/zapflow/sdk/abi"
)

const maxCallDepth = 5000

// run is one invocation of a script.
type run struct {
	*script
	line *worker.Line
	vm   *goja.Runtime

	now       int64
	seed      string
	random    *rand.ChaCha8
	unhandled []*goja.Promise
	web       *goja.Object // nil until a web global is used
	madeIntl  *goja.Object // likewise
	locale    string

	timeout  time.Duration
	deadline atomic.Pointer[time.Duration] // in processor time; nil while zapflow is at work
}

var pid = os.Getpid()

func (r *run) allow(left time.Duration) { r.deadline.Store(new(session.ProcessorTime(pid) + left)) }

// halt unwinds a script. goja lets no catch or finally see a panic of a type that it does not know.
type halt struct{}

func newRun(s *script, line *worker.Line) *run {
	r := &run{script: s, line: line, vm: goja.New()}
	r.vm.SetMaxCallStackSize(maxCallDepth)
	r.vm.SetParserOptions(noFiles)
	r.vm.SetTimeSource(func() time.Time { return time.UnixMilli(r.now) })
	r.vm.SetRandSource(func() float64 { return rand.New(r.randomness()).Float64() })
	r.vm.SetPromiseRejectionTracker(func(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
		if operation == goja.PromiseRejectionReject {
			r.unhandled = append(r.unhandled, promise)
		} else if at := slices.Index(r.unhandled, promise); at >= 0 {
			r.unhandled = slices.Delete(r.unhandled, at, at+1)
		}
	})
	r.offerWebGlobals()
	return r
}

func (r *run) randomness() *rand.ChaCha8 {
	if r.random == nil {
		r.random = abi.Random(r.seed)
	}
	return r.random
}

// tick interrupts a script that is out of time, which tells where it was. One that cannot be interrupted is ended by zapflow.
func (r *run) tick() {
	worker.CheckParent()
	if deadline := r.deadline.Load(); deadline != nil && session.ProcessorTime(pid) > *deadline {
		r.vm.Interrupt(abi.TooSlow(r.timeout))
	}
}

// execute returns the run's last message.
func (r *run) execute(invocation []byte) (last []byte) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case halt:
			last = []byte(abi.Halted)
		case error:
			last = abi.Failure(r.explain(cause))
		default:
			last = abi.Failure(fmt.Errorf("the script engine failed: %v", cause))
		}
	}()
	result, err := r.invoke(r.decode(invocation))
	if err != nil {
		return abi.Failure(r.explain(err))
	}
	return r.encode("done", r.vm.ToValue(true), "result", result)
}

func (r *run) invoke(invocation *goja.Object) (goja.Value, error) {
	r.now, r.seed = invocation.Get("now").ToInteger(), text(invocation.Get("seed"))
	r.locale = text(invocation.Get("locale"))
	useZone(text(invocation.Get("timezone")))
	r.timeout = time.Duration(invocation.Get("timeout").ToInteger()) * time.Millisecond
	program, args, err := r.choose(invocation.Get("args"))
	if err != nil {
		return nil, err
	}
	r.allow(r.timeout)
	var main, spec goja.Value
	_ = r.vm.Set(register, func(call goja.FunctionCall) goja.Value {
		main, spec = call.Argument(0), call.Argument(1)
		return goja.Undefined()
	})
	if _, err := r.vm.RunProgram(program); err != nil {
		return nil, err
	}
	function, isFunction := goja.AssertFunction(main)
	switch {
	case !isFunction:
		return nil, errors.New("the script's default export is not a function")
	case invocation.Get("describe") != nil:
		return spec, nil
	}
	result, err := function(goja.Undefined(), invocation.Get("event"), r.newZap(invocation), args)
	if err != nil {
		return nil, err
	}
	return r.settle(result)
}

// choose finds the code to run and its arguments. For the js step, one is among the other.
func (r *run) choose(args goja.Value) (program *goja.Program, _ goja.Value, err error) {
	program = r.program
	if program == nil {
		given := args.(*goja.Object)
		source := given.Get("snippet").(*goja.Object)
		program, err = r.compileSnippet(snippet{text(source.Get("code")), text(source.Get("file")), int(source.Get("line").ToInteger())})
		args = given.Get("args")
	}
	if _, isObject := args.(*goja.Object); !isObject {
		args = r.vm.NewObject()
	}
	return program, args, err
}

// settle awaits a result. Calls are answered as they are made, so only a timer can still move a pending promise.
func (r *run) settle(result goja.Value) (goja.Value, error) {
	if object, isObject := result.(*goja.Object); isObject && object.ExportType() == promiseType {
		promise := object.Export().(*goja.Promise)
		for promise.State() == goja.PromiseStatePending && len(r.unhandled) == 0 {
			if fired, err := r.fireTimer(); err != nil {
				return nil, err
			} else if !fired {
				return nil, errors.New("the script awaits a promise that nothing will settle")
			}
		}
		result = promise.Result()
		if promise.State() == goja.PromiseStateRejected {
			return nil, r.thrown(result)
		}
	}
	if len(r.unhandled) > 0 {
		return nil, r.thrown(r.unhandled[0].Result())
	}
	return result, nil
}

// request sends a request, given as keys and values, and returns the reply.
func (r *run) request(key string, value goja.Value, otherKey string, other goja.Value) *goja.Object {
	message := r.encode(key, value, otherKey, other)
	left := *r.deadline.Swap(nil) - session.ProcessorTime(pid)
	answer := r.line.Call(message)
	if len(answer) == 0 {
		panic(halt{})
	}
	r.allow(left)
	reply := r.decode(answer)
	r.now = reply.Get("now").ToInteger()
	return reply
}

func (r *run) encode(key string, value goja.Value, otherKey string, other goja.Value) []byte {
	message := r.vm.CreateObject(nil)
	_, _ = message.Set(key, value), message.Set(otherKey, other)
	data, err := message.MarshalJSON()
	if err != nil {
		panic(err)
	}
	return data
}

// must throws an error on into the script.
func must(value goja.Value, err error) goja.Value {
	if err != nil {
		panic(err)
	}
	return value
}

// text is empty for a property that is not there.
func text(value goja.Value) string {
	if value == nil || goja.IsUndefined(value) {
		return ""
	}
	return value.String()
}
