package main

import (
	"testing"

	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/plugin"
	"github.com/zapflow/zapflow/sdk/plugintest"
)

func TestRedacts(t *testing.T) {
	for text, want := range map[string]string{
		"my CPF is 529.982.247-25.":          "my CPF is [CPF].",
		"52998224725 and 529 982 247 25":     "[CPF] and [CPF]",
		"4111-1111-1111-1111":                "[card]",
		"4111 1111 1111 1111 12/29":          "[card] 12/29",
		"order 7 5555555555554444":           "order 7 [card]",
		"529.982.247-26 is no CPF, R$ 10.50": "529.982.247-26 is no CPF, R$ 10.50",
	} {
		result, err := new(plugintest.Host).Run(plugin.New(redactEvent), plugintest.Message(text), nil)
		if got := sdk.ObjectOf(result).Object("message").String("text"); got != want || err != nil {
			t.Errorf("%q became %q (%v), want %q", text, got, err, want)
		}
	}
}
