package plugintest_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/plugin"
	"github.com/zapflow/zapflow/sdk/plugintest"
)

func run(host *plugintest.Host, do func(*plugin.Zap) (any, error)) (any, error) {
	p := plugin.New(func(_ *sdk.Event, zap *plugin.Zap, _ struct{}) (any, error) { return do(zap) })
	return host.Run(p, plugintest.Message("hi"), nil)
}

func TestRandomnessThatIsNotRecordedIsFound(t *testing.T) {
	_, err := run(new(plugintest.Host), func(zap *plugin.Zap) (any, error) { return nil, zap.Log(rand.Int64()) })
	if err == nil || !strings.Contains(err.Error(), "would not survive a wait") {
		t.Error(err)
	}
}

func TestOnceRunsOnceAndWaitMovesTheClock(t *testing.T) {
	times := 0
	result, err := run(new(plugintest.Host), func(zap *plugin.Zap) (any, error) {
		began := zap.Now()
		drawn, _ := plugin.Once(zap, "draw", func() (int64, error) { times++; return rand.Int64(), nil })
		err := errors.Join(zap.Log(drawn), zap.Log(zap.Rand().Int64()), zap.Wait(time.Hour))
		return zap.Now().Sub(began).String(), err
	})
	if err != nil || result != "1h0m0s" || times != 1 {
		t.Errorf("%v, %v, after %d draws", result, err, times)
	}
}

func TestStopCannotBeRecoveredFrom(t *testing.T) {
	var host plugintest.Host
	_, err := run(&host, func(zap *plugin.Zap) (any, error) {
		defer func() { _, _ = recover(), zap.Reply("deferred") }()
		_ = zap.Stop(false)
		return nil, zap.Reply("after")
	})
	if !errors.Is(err, plugintest.ErrStopped) || len(host.Said) > 0 {
		t.Errorf("%v, and it said %q", err, host.Said)
	}
}
