package plugin

import (
	"encoding/json"
	"math/rand/v2"
	"runtime"
	"unsafe"

	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/abi"
)

//go:wasmimport zapflow_v1 save
func hostSave(runs uint32) (served uint32)

//go:wasmimport zapflow_v1 next
func hostNext() uint32

//go:wasmimport zapflow_v1 read
func hostRead(into *byte)

//go:wasmimport zapflow_v1 call
func hostCall(message *byte, size uint32) uint32

//go:wasmimport zapflow_v1 finish
func hostFinish(message *byte, size uint32)

// The state of math/rand is saved with all else and cannot be seeded, so each run skips to a stretch of its own.
// Saving again now and then keeps the skip short.
const (
	drawsPerRun = 512
	runsPerSave = 8
)

// Serve runs the plugin for zapflow. Call it last in main.
func Serve(p *Plugin) {
	p.warmUp()
	for served := uint32(runsPerSave); served == runsPerSave; {
		served = hostSave(runsPerSave)
		for range served * drawsPerRun {
			rand.Uint64()
		}
	}
	// A halt never comes back here, so there is no need for the goroutine of Handle, which is dear in WASM.
	last := p.handle(incoming(hostNext()), func(request []byte) []byte {
		return incoming(hostCall(unsafe.SliceData(request), uint32(len(request))))
	})
	hostFinish(unsafe.SliceData(last), uint32(len(last)))
}

// warmUp does before the instance is saved what each run would else do again: a collection that is due, and
// encoding/json's study of each type.
func (p *Plugin) warmUp() {
	runtime.GC()
	_, _ = json.Marshal([]any{
		abi.Invocation{}, abi.Request{}, abi.Reply{}, ending{}, p.args, Answer{}, Response{}, sdk.Content{}, sdk.Object{"": 0},
	})
}

func incoming(size uint32) []byte {
	message := make([]byte, size)
	hostRead(unsafe.SliceData(message))
	return message
}
