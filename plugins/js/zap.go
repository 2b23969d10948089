package js

import (
	"slices"

	"github.com/dop251/goja"

	"github.com/zapflow/zapflow/sdk/abi"
)

// zap is a script's second argument. Its members are made when they are asked for, since a run uses few of them.
type zap struct {
	*run
	invocation *goja.Object
}

var zapMembers = []string{abi.State, abi.Global, "messages"}

func (r *run) newZap(invocation *goja.Object) goja.Value {
	return r.vm.NewDynamicObject(zap{r, invocation})
}

func (z zap) Keys() []string              { return slices.Concat(zapMembers, z.steps) }
func (z zap) Has(key string) bool         { return slices.Contains(z.Keys(), key) }
func (z zap) Set(string, goja.Value) bool { return false }
func (z zap) Delete(string) bool          { return false }

func (z zap) Get(key string) goja.Value {
	switch {
	case key == abi.State:
		return z.store(key, "set")
	case key == abi.Global:
		return z.store(key, "set_global")
	case key == "messages":
		return z.messages()
	case slices.Contains(z.steps, key):
		return z.vm.ToValue(func(call goja.FunctionCall) goja.Value { return z.promise(key, call.Argument(0)) })
	}
	return nil
}

func (z zap) messages() goja.Value {
	if several := z.invocation.Get("messages"); several != nil {
		return several
	}
	if only := z.invocation.Get("event").ToObject(z.vm).Get("message"); only != nil {
		return z.vm.NewArray(only)
	}
	return z.vm.NewArray()
}

// store is zap.state or zap.global. Each read asks zapflow, so it is never stale.
func (z zap) store(name, setStep string) goja.Value {
	read := func(key string) goja.Value {
		return z.resultOf(z.request("get", z.vm.ToValue(name), "key", z.vm.ToValue(key)))
	}
	write := func(key, value goja.Value) goja.Value {
		if goja.IsUndefined(value) {
			value = goja.Null()
		}
		values := z.vm.CreateObject(nil)
		_ = values.Set(z.key(key), value)
		return z.call(setStep, values)
	}
	store := z.vm.NewObject()
	_ = store.Set("get", func(call goja.FunctionCall) goja.Value { return read(z.key(call.Argument(0))) })
	_ = store.Set("all", func(goja.FunctionCall) goja.Value { return read("") })
	_ = store.Set("set", func(call goja.FunctionCall) goja.Value { return write(call.Argument(0), call.Argument(1)) })
	_ = store.Set("delete", func(call goja.FunctionCall) goja.Value { return write(call.Argument(0), goja.Null()) })
	return store
}

func (r *run) key(given goja.Value) string {
	key := text(given)
	if key == "" {
		panic(r.vm.NewTypeError("the key is empty"))
	}
	return key
}

// call runs a step now, and throws if it fails.
func (r *run) call(step string, args goja.Value) goja.Value {
	return r.resultOf(r.request("call", r.vm.ToValue(step), "args", args))
}

// promise runs a step now, and gives a promise that is already settled. So calls happen in the order that they are
// written in, under Promise.all too, and a replay meets them in that order.
func (r *run) promise(step string, args goja.Value) goja.Value {
	promise, resolve, reject := r.vm.NewPromise()
	reply := r.request("call", r.vm.ToValue(step), "args", args)
	settle, outcome := resolve, reply.Get("result")
	if failure := r.failureOf(reply); failure != nil {
		settle, outcome = reject, failure
	} else if outcome == nil {
		outcome = goja.Undefined()
	}
	return must(r.vm.ToValue(promise), settle(outcome))
}

func (r *run) resultOf(reply *goja.Object) goja.Value {
	if failure := r.failureOf(reply); failure != nil {
		panic(failure)
	}
	if result := reply.Get("result"); result != nil {
		return result
	}
	return goja.Undefined()
}

// failureOf makes the Error of a reply that has one. It is made during the call, so its stack has the caller's line.
func (r *run) failureOf(reply *goja.Object) *goja.Object {
	message := reply.Get("error")
	if message == nil {
		return nil
	}
	failure := must(r.vm.New(r.vm.Get("Error"), message)).(*goja.Object)
	if result := reply.Get("result"); result != nil {
		_ = failure.Set("result", result)
	}
	return failure
}
