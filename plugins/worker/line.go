package worker

import (
	"bytes"
	"math"
	"os"

	"github.com/zapflow/zapflow/plugins/session"
)

// Line is a worker's way to zapflow. It ends the process when zapflow is gone.
type Line struct {
	pipes
	batch   bytes.Reader // the invocations that are still to come
	batched bool         // the run is one of a batch
	called  bool         // and has asked for something that cannot be guessed
	guesser session.Guesser
}

func (l *Line) receive() (message []byte, isBatch bool) {
	message, isBatch, err := l.read(math.MaxInt32)
	if err != nil {
		os.Exit(0)
	}
	return message, isBatch
}

// Next returns the next invocation.
func (l *Line) Next() (invocation []byte) {
	l.called = false
	if l.batch.Len() == 0 {
		invocation, l.batched = l.receive()
		if !l.batched {
			return invocation
		}
		l.batch.Reset(invocation)
	}
	invocation, _, _ = readFrame(&l.batch, math.MaxInt32) // zapflow wrote it
	state, _, _ := readFrame(&l.batch, math.MaxInt32)
	l.guesser = session.Guesser{Copy: state}
	return invocation
}

// Call sends a request and returns the reply. An empty one halts the run.
func (l *Line) Call(request []byte) (reply []byte) {
	if l.batched {
		return l.guess(request)
	}
	l.write(request, true)
	reply, _ = l.receive()
	return reply
}

func (l *Line) guess(request []byte) (reply []byte) {
	if !l.called {
		reply = l.guesser.Reply(request)
	}
	l.called = reply == nil
	if !l.called {
		l.write(request, true)
		l.write(reply, true)
	}
	return reply
}

// Finish ends the run with its last message.
func (l *Line) Finish(last []byte) {
	if l.called {
		last = nil
	}
	l.write(last, false)
	if l.batch.Len() == 0 {
		_ = l.out.Flush() // now, since cleaning up after the run may take a while
	}
}
