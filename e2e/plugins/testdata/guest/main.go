// Command guest is the Go plugin that the contract is tested with, as WASM and as a program. guest.ts does the same.
package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/plugin"
)

// The tests change this in the built file, which makes another version at no cost.
var version = "version-one"

var remembered any

type arguments struct {
	Do    string `json:"do"`
	Step  string `json:"step,omitempty"`
	With  any    `json:"with,omitempty"`
	Count int    `json:"count,omitempty" default:"3"`
}

func recurse(depth int) int { return recurse(depth+1) + 1 }

func increase(zap *plugin.Zap) error { return zap.State.Set("n", counted(zap)+1) }

func counted(zap *plugin.Zap) (n int) {
	_ = zap.State.Get("n", &n)
	return n
}

// mark is time and randomness from each source that is recorded.
func mark(zap *plugin.Zap) string {
	once, _ := plugin.Once(zap, "mark", func() (string, error) { return fmt.Sprint(time.Now().UnixNano(), os.Getpid()), nil })
	text := fmt.Sprint(zap.Now().UnixMilli(), " ", zap.Rand().Int64(), " ", once)
	if runtime.GOOS == "wasip1" {
		text += fmt.Sprint(" ", time.Now().UnixMilli(), " ", rand.Text())
	}
	return text
}

func run(event *sdk.Event, zap *plugin.Zap, args arguments) (result any, err error) {
	switch args.Do {
	case "echo":
		return sdk.Object{"event": event, "with": args.With, "count": args.Count}, nil
	case "call":
		err = zap.Call(args.Step, args.With, &result)
	case "catch":
		return sdk.Object{"caught": fmt.Sprint(zap.Call(args.Step, args.With, nil))}, nil
	case "count":
		for range args.Count {
			err = errors.Join(err, increase(zap))
		}
		err = errors.Join(err, zap.Set(sdk.Object{"other": true}), zap.State.Get("", &result))
	case "global":
		err = zap.Global.Get("key", &result)
	case "fail":
		err = errors.New("on purpose")
	case "panic":
		return args.With.(map[string]any)["field"], nil // MARK panic
	case "dialog":
		return dialog(zap)
	case "fetch":
		sent := mark(zap)
		_ = increase(zap)
		response, err := zap.HTTP(sdk.Object{"url": args.With, "body": sent})
		return sdk.Object{"same": response.Body == sent, "n": counted(zap)}, err
	case "remember":
		result = sdk.Object{"before": remembered, "drawn": fmt.Sprint(mathrand.Uint64())}
		remembered = strings.Repeat(event.Chat.ID, args.Count)
	case "secrets":
		file, _ := os.ReadFile("flows.yaml")
		result = sdk.Object{"found": os.Getenv("ZAPFLOW_TOKEN"), "file": len(file) > 0}
	case "print":
		fmt.Println("printed", args.With)
	case "exit":
		os.Exit(3)
	case "loop":
		for {
			args.Count++
		}
	case "hog":
		for kept := [][]byte{}; ; {
			kept = append(kept, bytes.Repeat([]byte("x"), 1<<20))
		}
	case "recurse":
		result = recurse(0)
	case "big":
		result = strings.Repeat("x", args.Count)
	case "deep":
		for range args.Count {
			result = []any{result}
		}
	case "chatter":
		for {
			counted(zap)
		}
	case "bench":
		result = sdk.Object{"words": len(strings.Fields(event.Data.String("text")))}
	}
	return result, err
}

func dialog(zap *plugin.Zap) (any, error) {
	defer func() {
		if recover() != nil {
			_ = zap.Reply("a halt was caught")
		}
	}()
	_ = increase(zap)
	began, sent := zap.Now(), mark(zap)
	answer, err := zap.Ask(version + " " + sent)
	err = errors.Join(err, zap.Wait(50*time.Millisecond))
	waited := zap.Now().Sub(began) >= 50*time.Millisecond
	return sdk.Object{"version": version, "mark": sent, "answer": answer.Text, "n": counted(zap), "waited": waited}, err
}

func main() { plugin.Serve(plugin.New(run)) }
