package bolt

// group lets one goroutine do, in one go, whatever has been asked of it since the last.
type group[T any] struct {
	requests chan request[T]
	stopped  chan struct{}
}

type request[T any] struct {
	item T
	done chan error
}

func startGroup[T any](do func([]T) error) *group[T] {
	g := &group[T]{requests: make(chan request[T], 1024), stopped: make(chan struct{})}
	go func() {
		defer close(g.stopped)
		for first := range g.requests {
			items, waiting := []T{first.item}, []chan error{first.done}
			for range len(g.requests) {
				next := <-g.requests
				items, waiting = append(items, next.item), append(waiting, next.done)
			}
			err := do(items)
			for _, done := range waiting {
				done <- err
			}
		}
	}()
	return g
}

func (g *group[T]) do(item T) error {
	done := make(chan error, 1)
	g.requests <- request[T]{item, done}
	return <-done
}

func (g *group[T]) stop() {
	close(g.requests)
	<-g.stopped
}
