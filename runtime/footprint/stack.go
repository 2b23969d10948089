package footprint

// GrowStack makes the calling goroutine's stack 16 kB or more in one step. A short-lived goroutine that is about to
// go deep would else have it doubled and copied several times, each time with more frames to adjust.
func GrowStack() { reserve(false) }

//go:noinline
func reserve(use bool) byte {
	if use { // never, so that the room is not cleared
		var room [10 << 10]byte
		return first(room[:])
	}
	return 0
}

//go:noinline
func first(room []byte) byte { return room[0] }
