package plugin

import "unsafe"

//go:wasmimport zapflow_v1 next
func hostNext() uint32

//go:wasmimport zapflow_v1 read
func hostRead(into *byte)

//go:wasmimport zapflow_v1 call
func hostCall(message *byte, size uint32) uint32

//go:wasmimport zapflow_v1 finish
func hostFinish(message *byte, size uint32)

// Serve runs the plugin for zapflow. Call it last in main.
func Serve(p *Plugin) {
	for more := true; more; more = !p.Isolate {
		// A halt ends the whole instance, so there is no need for the goroutine of Handle, which is dear here.
		last := p.handle(incoming(hostNext()), func(request []byte) []byte {
			return incoming(hostCall(unsafe.SliceData(request), uint32(len(request))))
		})
		hostFinish(unsafe.SliceData(last), uint32(len(last)))
	}
}

func incoming(size uint32) []byte {
	message := make([]byte, size)
	hostRead(unsafe.SliceData(message))
	return message
}
