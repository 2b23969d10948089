package flows_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/sdk"
)

const secret = "whsec_c2VjcmV0LW9mLXRoZS1jcm0tZW5kcG9pbnQ="

func step[Args, Result any](name, shorthand string) *sdk.Step {
	return &sdk.Step{Spec: sdk.Spec{Name: name, Doc: "Does " + name + ".", Shorthand: shorthand, Args: sdk.FieldsOf[Args](), Result: sdk.FieldsOf[Result]()}}
}

// testSteps has every kind of argument that a spec can describe.
func testSteps() []*sdk.Step {
	type none struct{}
	type text struct {
		Text string `json:"text"`
	}
	ask := step[struct {
		text
		Options []string      `json:"options,omitempty"`
		Valid   sdk.Condition `json:"valid,omitempty" sees:"answer"`
		Tries   int           `json:"tries,omitempty" default:"3"`
	}, struct {
		text
		Option   string `json:"option"`
		TimedOut bool   `json:"timed_out"`
	}]("ask", "text")
	ask.Check = func(literal sdk.Object) error {
		if literal["tries"] == 0 {
			return errors.New("tries must be at least 1")
		}
		return nil
	}
	request := step[struct {
		URL  sdk.URL `json:"url"`
		Body string  `json:"body,omitempty" type:"body"`
	}, struct {
		Body any `json:"body"`
	}]("http", "url")
	request.Retried, request.Timed, ask.Timed = true, true, true
	return []*sdk.Step{
		ask, step[sdk.Content, none]("reply", "text"), step[text, none]("log", "text"),
		step[none, none]("stop", ""), step[none, none]("cache_photo", ""),
		{Spec: sdk.Spec{Name: "set", AnyArgs: true}},
		step[struct {
			To string `json:"to,omitempty"`
		}, none]("webhook", "to"),
		step[struct {
			For sdk.Duration `json:"duration"`
		}, none]("wait", "duration"),
		step[struct {
			Code string `json:"code" type:"code"`
		}, none]("js", "code"),
		request,
		step[struct {
			Branches []struct {
				If    sdk.Condition `json:"if,omitempty"`
				Steps sdk.Block     `json:"steps"`
			} `json:"branches"`
		}, none]("choose", "branches"),
		step[struct {
			Items []any     `json:"items"`
			Steps sdk.Block `json:"steps" sees:"item,index"`
		}, none]("for_each", ""),
	}
}

func options() flows.Options {
	env := map[string]string{
		"CRM_SECRET": secret, "API": "http://localhost:9000/v1", "KEY": `k&y "1"/<x>`, "ON": "true", "TEMPLATE": "${{ 1 + 1 }} ${HOME}",
	}
	return flows.Options{
		Steps: testSteps(),
		Env:   func(name string) (string, bool) { value, ok := env[name]; return value, ok },
		OpenPlugin: func(p flows.Plugin, code []byte) (*sdk.Step, error) {
			return &sdk.Step{Spec: sdk.Spec{Name: p.Name, Doc: string(code), AnyArgs: true, AnyResult: true}}, nil
		},
	}
}

func parse(text string) (*flows.Config, error) {
	return flows.Restore(flows.Source{Main: "flows.yaml", Files: map[string][]byte{"flows.yaml": []byte(text)}}, options())
}

func mustParse(t testing.TB, text string) *flows.Config {
	t.Helper()
	config, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func folder(t testing.TB, files map[string]string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "a [shop]")
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func scope(text string) *flows.Scope {
	return &flows.Scope{Event: &sdk.Event{
		Type: sdk.MessageReceived, Instance: "shop", Chat: sdk.ChatOf("5511988887777@s.whatsapp.net"),
		Sender: &sdk.Sender{Name: "Maria"}, Message: &sdk.Message{Type: sdk.MessageText, Text: text},
		Data: sdk.Object{"object": map[string]any{"text": "a", "quoted_id": "b"}},
	}}
}
